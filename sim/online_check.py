"""Cross-check the online core: a stream check with targets, and the port that reads and writes weights."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pocketron.golden.dataset import Rows
from pocketron.golden.inference import decisions, predict
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.online import OnlineLearner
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
    options = driver.sheet.options
    learning = Learning.for_online(driver.model, options.weight_bits, options.rate)
    stream = StreamCheck(driver, check, lambda: OnlineLearner(learning), seed)
    sample = stream.run(batches, progress)
    if check.ok and options.readback:
        _check_readback(stream, learning, sample, np.random.default_rng(seed))


def _check_readback(
    stream: StreamCheck, learning: Learning, sample: Batch, random: np.random.Generator
) -> None:
    """Swap every weight for one at or near a limit, learn on from there, and read them all again."""
    spans = learning.weight_spans
    low, high = np.array([span.low for span in spans]), np.array([span.high for span in spans])
    shape = (learning.neurons, len(spans))
    inward = np.minimum(random.integers(4, size=shape) ** 3, high)
    written = np.where(random.random(shape) < 0.5, low + inward, high - inward)
    _exchange(stream, learning, written)
    assert isinstance(stream.reference, OnlineLearner)
    stream.reference.weights = tuple(map(tuple, written.tolist()))
    stream.compare(sample.pick(random.integers(len(sample.x), size=32)), "row {} after writing the weights")
    _exchange(stream, learning, None)


def _exchange(stream: StreamCheck, learning: Learning, written: Ints | None) -> None:
    """Read every weight, and write it too if `written` is given."""
    assert isinstance(stream.reference, OnlineLearner)
    driver, port, expected = stream.driver, Readback(learning), np.array(stream.reference.weights)
    addresses = np.array([port.address(*place) for place in np.ndindex(expected.shape)])
    requests = driver.session.commands(
        expected.size, w_valid=1, w_address=addresses, until=Until.TAKEN, limit=driver.patience, stall=4
    )
    if written is not None:
        requests.set(w_write=1, w_value=written.ravel())
    records = driver.session.run(requests, driver.drain(expected.size, stall=4))
    replies = records.pick(transfers(records, "r"))
    if len(replies) != expected.size:
        raise MismatchError(
            Mismatch("readback", driver.session.clock, "the count of replies", expected.size, len(replies))
        )
    found = replies.fields("r_value", [port.value_bits], signed=True).reshape(expected.shape)
    for neuron, index in np.argwhere(found != expected)[:1].tolist():
        clock = int(replies["clock"][neuron * expected.shape[1] + index])
        fault = f"w{index} of neuron {neuron}", int(expected[neuron, index]), int(found[neuron, index])
        raise MismatchError(Mismatch("readback", clock, *fault))
