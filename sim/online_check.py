"""Cross-check the online core: a stream check with targets, and the port that reads and writes weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
from pocketron.hw.options import CoreOptions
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
            yield Batch(x, np.maximum(targets, 0), targets.min(axis=1) >= 0)
        else:
            yield Batch(x, noisy_targets(model, x, random), random.random(len(x)) < 0.9)
        first += len(x)


def golden_learners(model: Model, options: CoreOptions) -> Callable[[], OnlineLearner | OnlineNetwork]:
    """Each call of the result gives the golden side of an online core, as it is after a reset."""
    if len(model.layers) > 1:
        return partial(OnlineNetwork, Network.for_online(model, options.weight_bits, options.rate))
    return partial(OnlineLearner, Learning.for_online(model, options.weight_bits, options.rate))


def check_online(
    driver: Driver,
    check: Check,
    batches: Iterable[Batch],
    seed: int,
    progress: Callable[[int], None],
    episodes: Sequence[Sequence[Batch]] = (),
) -> None:
    stream = StreamCheck(driver, check, golden_learners(driver.model, driver.sheet.options), seed)
    sample = stream.run(batches, progress)
    for number, episode in enumerate(episodes, 1):
        if "rst" in driver.sheet.widths:
            stream.episode(episode, f"further stream {number}")
    if check.ok and driver.sheet.options.readback:
        _check_readback(stream, sample, np.random.default_rng(seed))


def _check_readback(stream: StreamCheck, sample: Batch, random: np.random.Generator) -> None:
    """Swap every weight for one at or near a limit, learn on from there, and read them all again."""
    golden = stream.reference
    assert isinstance(golden, OnlineLearner | OnlineNetwork)
    port: Readback
    spans: tuple[Span, ...]  # of a bias weight, and of any other
    if isinstance(golden, OnlineNetwork):
        port, spans = NetworkReadback(golden.network), (Span.of_signed(golden.network.stored_bits),) * 2
    else:
        port, spans = Readback(golden.learning), golden.learning.weight_spans[:2]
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
