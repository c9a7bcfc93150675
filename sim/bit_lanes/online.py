"""The bulk of a long check of an online core: many short streams of random rows, each from reset."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from pocketron.golden import kernels
from pocketron.golden.inference import activate
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port
from pocketron.golden.operands import is_narrow, learning_rows, starting_neurons
from pocketron.sim.bit_lanes.engine import LANES, BitLanes, side_by_side
from pocketron.sim.device import Device
from pocketron.sim.prove.budget import Unproved
from pocketron.sim.stream_check import Batch

LEAST_ROWS = 250_000  # below this, building the lanes would take longer than they save
_MOST_PRODUCT_BITS = 40_000  # of a core, past which its gates would take minutes to compile
_LEFT_ROWS = 4096  # for the check with corners, boundaries and stalls
_JOB_WORDS, _FEWEST_CLOCKS, _MOST_THREADS, _LANES_AT_ONCE = 1 << 19, 32, 8, 64
_START_CLOCKS = 2
# The low bits of a lane's first word, in the order of the ports below.
_RESET, _VALID, _READY, _LEARN = (np.uint64(1 << bit) for bit in range(4))
_TAKES, _ANSWERS, _SATURATED = _RESET, _VALID, _READY


class Bulk(NamedTuple):
    rows: int
    clocks: int
    suspect: Batch | None = None  # the rows of a lane that differed from the golden model


class _Fields(NamedTuple):
    """Numbers in a lane's words. Each is `((word >> shift & mask) ^ flip) * scale + offset`."""

    ends: Ints  # for each word, the count of fields up to its end
    shifts: Ints
    masks: Ints
    flips: Ints
    scales: Ints
    offsets: Ints

    @classmethod
    def of(
        cls, ports: Sequence[Port], starts: Ints, scales: Ints | None = None, lows: Ints | None = None
    ) -> "_Fields":
        """By default they are the ports' values."""
        return cls(
            np.cumsum(np.bincount(starts // 64)),
            (starts % 64).astype(np.uint64),
            np.array([(1 << port.bits) - 1 for port in ports], np.uint64),
            np.array([(port.kind == "signed") << port.bits - 1 for port in ports], np.uint64),
            np.array([1 + (port.kind == "bipolar") for port in ports]) if scales is None else scales,
            np.array([port.span.low for port in ports]) if lows is None else lows,
        )


def check_in_bit_lanes(
    model: Model, device: Device, rows: int, seed: int, progress: Callable[[int], None]
) -> Bulk:
    """Checks most of `rows`, or none if the core or the count does not suit."""
    sheet, options = device.datasheet, device.datasheet.options
    plain = options.core == "online" and len(model.layers) == 1 and not options.lanes and sheet.fixed_timing
    if not plain or rows < LEAST_ROWS or "saturated" not in sheet.widths:
        return Bulk(0, 0)
    learning = Learning.for_online(model, options.weight_bits, options.rate)
    if model.inputs.width * learning.weight_bits * learning.neurons > _MOST_PRODUCT_BITS:
        return Bulk(0, 0)
    try:
        streams = _Streams(learning, device)
    except Unproved:
        return Bulk(0, 0)
    done = clocks = jobs = 0
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        # A core may refuse rows for a while, so a round can fall short, and another follows.
        while (each := (rows - _LEFT_ROWS - done) // LANES) >= _FEWEST_CLOCKS:
            count = min(-(-each // streams.most_clocks), 4 * _MOST_THREADS)
            count += count % 2 * (each >= 16 * _FEWEST_CLOCKS)
            length, before = min(each // count, streams.most_clocks), done
            for job in threads.map(partial(streams.check, length, seed), range(jobs, jobs := jobs + count)):
                done, clocks = done + job.rows, clocks + job.clocks
                if job.suspect:
                    return Bulk(done, clocks, job.suspect)
                progress(done)
            if done == before:
                break
    return Bulk(done, clocks)


class _Streams:
    def __init__(self, learning: Learning, device: Device) -> None:
        self._learning, self._narrow, sheet = learning, is_narrow(learning), device.datasheet
        self._drain = 2 * sheet.latency + 4
        ports, targets, outputs = learning.inputs.ports, learning.target_ports, learning.output_ports
        ones = {name: [1] for name in ("rst", "i_valid", "o_ready", "i_learn")}
        fields = {"i_target": [port.bits for port in targets], "i_x": [port.bits for port in ports]}
        inputs, starts = side_by_side(ones | fields)
        self._targets, x_starts = _Fields.of(targets, starts[4 : -len(ports)]), starts[-len(ports) :]
        self._x = _Fields.of(ports, x_starts)
        lows, steps = learning_rows(
            learning, np.array([self._x.offsets, self._x.offsets + self._x.scales]), False
        )
        self._u = _Fields.of(ports, x_starts, (steps - lows)[1:], lows[1:])
        ones = {name: [1] for name in ("i_ready", "o_valid", "saturated")}
        shown, starts = side_by_side(ones | {"o_y": [port.bits for port in outputs]})
        self._y = _Fields.of(outputs, starts[3:])
        self._lanes = BitLanes(device.design, inputs, shown)
        self.most_clocks = max(_JOB_WORDS // LANES // max(self._lanes.in_words, self._lanes.out_words), 256)

    def check(self, length: int, seed: int, job: int) -> Bulk:
        """A new row is offered in each of `length` clocks, whether or not the last was taken."""
        learning = self._learning
        clocks = _START_CLOCKS + length + self._drain | 1  # odd, so that lanes fall on different cache sets
        words = np.random.SFC64([seed, job]).random_raw((LANES, clocks, self._lanes.in_words))
        _shape_stimulus(words, length, self._targets.shifts[0], self._targets.masks[0], learning.classes)
        shown = self._lanes.run(words)

        neurons, size = starting_neurons(learning, self._narrow), _LANES_AT_ONCE * clocks
        u = np.full(
            (clocks, learning.inputs.count + 1),
            1 << learning.inputs.fraction,
            np.int16 if self._narrow else np.int64,
        )
        sums, y = np.empty((size, learning.neurons), np.int64), np.empty((size, len(self._y.masks)), np.int64)
        start, rows = neurons.weights.copy(), 0
        for first in range(0, LANES, _LANES_AT_ONCE):
            part = slice(first, first + _LANES_AT_ONCE)
            ends, broken = _follow(
                neurons, start, words[part], shown[part], self._u, self._targets, self._y, u, sums, y
            )
            unequal = activate(learning.activation, sums[: ends[-1]]) != y[: ends[-1]]
            if unequal.any():
                broken[np.searchsorted(ends, unequal.any(axis=1).argmax(), side="right")] = True
            if broken.any():
                lane = first + int(broken.argmax())
                return Bulk(rows, LANES * clocks, self._batch(words[lane], shown[lane]))
            rows += int(ends[-1])
        return Bulk(rows, LANES * clocks)

    def _batch(self, words: Ints, shown: Ints) -> Batch:
        offered = words[:, 0] & _VALID != 0
        taken = offered & (shown[:, 0] & _TAKES != 0)
        chosen = words[taken if taken.any() else offered]
        x, targets = (
            np.empty((len(chosen), len(fields.masks)), np.int64) for fields in (self._x, self._targets)
        )
        for row, word in enumerate(chosen):
            _decode(word, self._x, x[row])
            _decode(word, self._targets, targets[row])
        return Batch(x, targets, chosen[:, 0] & _LEARN != 0)


@njit(cache=True, nogil=True)
def _shape_stimulus(words: Ints, length: int, shift: int, mask: int, classes: int) -> None:
    """Random bits become a reset and then rows, of which seven in eight are learnt, with targets that
    exist.
    """
    for lane in range(len(words)):
        for clock in range(words.shape[1]):
            word = words[lane, clock, 0]
            control = _READY | (_LEARN if word & np.uint64(7) else np.uint64(0))
            if clock < _START_CLOCKS + length:
                control |= _RESET if clock < _START_CLOCKS else _VALID
            if word >> shift & mask >= np.uint64(classes):
                word -= np.uint64(classes) << shift
            words[lane, clock, 0] = word & ~np.uint64(15) | control


@njit(cache=True, nogil=True, inline="always")
def _decode(words: Ints, fields: _Fields, values: Ints) -> None:
    first = np.uint64(0)
    for index in range(len(fields.ends)):
        word, last = words[index], np.uint64(fields.ends[index])
        for at in range(first, last):
            code = (word >> fields.shifts[at] & fields.masks[at]) ^ fields.flips[at]
            values[at] = np.int64(code) * fields.scales[at] + fields.offsets[at]
        first = last


@njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
def _gather(words: Ints, chosen: Ints, count: int, fields: _Fields, values: Ints, skipped: int) -> None:
    for row in range(count):
        _decode(words[chosen[row]], fields, values[row][skipped:])


@njit(cache=True, nogil=True)
def _follow(
    neurons: kernels.Neurons,
    start: Ints,
    words: Ints,
    shown: Ints,
    u_fields: _Fields,
    target_fields: _Fields,
    y_fields: _Fields,
    u: Ints,
    sums: Ints,
    y: Ints,
) -> tuple[Ints, np.ndarray]:
    """Lays the golden `sums` and the core's answers `y` of these lanes end to end.

    Returns where each lane's end, and which lanes have a wrong count of answers or a wrong `saturated`.
    """
    lanes, clocks = words.shape[:2]
    ends, broken, first = np.empty(lanes, np.int64), np.zeros(lanes, np.bool_), 0
    taken, answered = np.empty(clocks, np.int64), np.empty(clocks, np.int64)
    targets, learn = np.empty((clocks, len(target_fields.masks)), np.int16), np.empty(clocks, np.int8)
    flags = np.empty(clocks, np.int8)
    for lane in range(lanes):
        rows = answers = 0
        for clock in range(_START_CLOCKS, clocks):
            word, seen = words[lane, clock, 0], shown[lane, clock, 0]
            taken[rows], answered[answers], learn[rows] = clock, clock, word & _LEARN != 0
            rows += (word & _VALID != 0) & (seen & _TAKES != 0)
            answers += seen & _ANSWERS != 0
        _gather(words[lane], taken, rows, u_fields, u, 1)
        _gather(words[lane], taken, rows, target_fields, targets, 0)
        _gather(shown[lane], answered, min(rows, answers), y_fields, y[first:], 0)
        neurons.weights[:], neurons.totals[:] = start, 0
        kernels.feed_rows(neurons, u[:rows], targets, learn, sums[first:], flags)
        saturated = shown[lane, -1, 0] & _SATURATED != 0
        broken[lane] = rows != answers or saturated != (neurons.totals[kernels.SATURATED] != 0)
        ends[lane] = first = first + rows
    return ends, broken
