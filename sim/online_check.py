"""Cross-check the online core: a stream check with targets, and the port that reads and writes weights."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.online import OnlineNetwork
from pocketron.golden.backprop.state import as_matrix
from pocketron.golden.dataset import Rows
from pocketron.golden.inference import decisions, predict
from pocketron.golden.learning import Learning, Matrix
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Span
from pocketron.golden.online import OnlineLearner
from pocketron.hw.backprop.readback import NetworkReadback
from pocketron.hw.readback import Readback
from pocketron.sim.check import Check, Mismatch, MismatchError
from pocketron.sim.driver import Driver, transfers
from pocketron.sim.harness import Until
from pocketron.sim.stream_check import Batch, StreamCheck

_FLIPPED = 0.2


def noisy_targets(model: Model, x: Ints, random: np.random.Generator) -> Ints:
    """The model's own answers, with some changed so that there is always something to learn."""
    labels = np.maximum(decisions(model.activation, predict(model, x)), 0)
    classes = model.layers[-1].neurons if model.activation == "argmax" else 2
    changed = (labels + random.integers(1, classes, labels.shape)) % classes
    return np.where(random.random(labels.shape) < _FLIPPED, changed, labels)


def online_batches(model: Model, blocks: Iterable[Ints], data: Rows | None, seed: int) -> Iterator[Batch]:
    """A row with a don't-care is only answered, since the online core has no port for one."""
    random, first = np.random.default_rng(seed), 0
    for x in blocks:
        if data is not None and data.targets is not None:
            targets = data.targets[first : first + len(x)]
            yield Batch(x, np.maximum(targets, 0), (targets >= 0).all(axis=1))
        else:
            yield Batch(x, noisy_targets(model, x, random), random.random(len(x)) < 0.9)
        first += len(x)


def check_online(
    driver: Driver, check: Check, batches: Iterable[Batch], seed: int, progress: Callable[[int], None]
) -> None:
    model, options = driver.model, driver.sheet.options
    after_reset: Callable[[], OnlineLearner | OnlineNetwork]
    port: Readback
    spans: tuple[Span, ...]
    if len(model.layers) > 1:
        network = Network.for_online(model, options.weight_bits, options.rate)
        after_reset, port = partial(OnlineNetwork, network), NetworkReadback(network)
        spans = (Span.of_signed(network.stored_bits),) * 2
    else:
        learning = Learning.for_online(model, options.weight_bits, options.rate)
        after_reset, port = partial(OnlineLearner, learning), Readback(learning)
        spans = learning.weight_spans[:2]
    stream = StreamCheck(driver, check, after_reset, seed)
    sample = stream.run(batches, progress)
    if check.ok and options.readback:
        _check_readback(stream, port, spans, sample, np.random.default_rng(seed))


def _check_readback(
    stream: StreamCheck, port: Readback, spans: tuple[Span, ...], sample: Batch, random: np.random.Generator
) -> None:
    """Swap every weight for one at or near a limit, learn on from there, and read them all again.

    `spans` are those of a bias weight and of any other.
    """
    assert isinstance(golden := stream.reference, OnlineLearner | OnlineNetwork)
    lengths = [len(row) for row in golden.weights]
    high = np.array([spans[index > 0].high for length in lengths for index in range(length)])
    inward = np.minimum(random.integers(4, size=len(high)) ** 3, high)
    written = np.where(random.random(len(high)) < 0.5, ~high + inward, high - inward)
    _exchange(stream.driver, port, golden.weights, written)
    golden.weights = as_matrix(written, lengths)
    stream.compare(sample.pick(random.integers(len(sample.x), size=32)), "row {} after writing the weights")
    _exchange(stream.driver, port, golden.weights, None)


def _exchange(driver: Driver, port: Readback, expected: Matrix, written: Ints | None) -> None:
    """Read every weight, and write it too if `written` is given."""
    places = [(neuron, index) for neuron, row in enumerate(expected) for index in range(len(row))]
    addresses = np.array([port.address(*place) for place in places])
    requests = driver.session.commands(
        len(places), w_valid=1, w_address=addresses, until=Until.TAKEN, limit=driver.patience, stall=4
    )
    if written is not None:
        requests.set(w_write=1, w_value=written)
    records = driver.session.run(requests, driver.drain(len(places), stall=4))
    replies = records.pick(transfers(records, "r"))
    if len(replies) != len(places):
        raise MismatchError(
            Mismatch("readback", driver.session.clock, "the count of replies", len(places), len(replies))
        )
    values = replies.fields("r_value", [port.value_bits], signed=True)[:, 0].tolist()
    for (neuron, index), found, clock in zip(places, values, replies["clock"].tolist(), strict=True):
        if found != expected[neuron][index]:
            fault = f"w{index} of neuron {neuron}", expected[neuron][index], found
            raise MismatchError(Mismatch("readback", clock, *fault))
