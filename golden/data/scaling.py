"""Centres and scales under which the perceptron rule learns quickly, and which outliers do not disturb."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Port, Span

_SAMPLE_ROWS = 1 << 14
_BULK = 0.9  # the share of a column that is taken to be free of outliers
_BULK_BITS = 4  # of a real port's magnitude, which outliers may not take from the bulk
_OUTLIER = 8  # times the bulk's distance from the median
_OUTLIER_ROOM = 1.25  # so that a clamped outlier still stands out from every other value
_WEIGHT_HEADROOM_BITS = 10


@dataclass(frozen=True)
class Signal:
    """One input as the training rows drive it."""

    port: Port
    centre: int = 0
    spread: float = 0  # the usual distance from the centre; 0 if it never moves


def sample(values: np.ndarray) -> np.ndarray:
    """Enough of the values to judge them by, always with both extremes."""
    if len(values) <= _SAMPLE_ROWS:
        return values
    rows = np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS)
    return np.append(values[rows], [values.min(), values.max()])


def real_conversion(values: np.ndarray, bits: int) -> tuple[int | float, float]:
    """The offset and scale that spread `values` over a signed port, in few enough digits to read."""
    median, deviations, bulk = _deviations(values)
    if not bulk:
        return median, 1.0
    limit = bulk * 2 ** max(bits - 1 - _BULK_BITS, 1)
    kept = deviations[np.abs(deviations) <= limit]
    middle = float(kept.mean())
    reach = float(np.abs(kept - middle).max()) * (1 if len(kept) == len(values) else _OUTLIER_ROOM)
    digits = 2 - math.floor(math.log10(reach))
    offset = median + round(middle) if isinstance(median, int) else round(median + middle, digits)
    scale = min(((1 << bits - 1) - 1) / (reach + abs(offset - median - middle)), 1e300)
    places = 2 - math.floor(math.log10(scale))
    return offset, round(scale - 0.5 * 10.0**-places, places)


def integer_signal(port: Port, values: np.ndarray) -> Signal:
    median, deviations, bulk = _deviations(values)
    if not bulk:
        return Signal(port, int(median))
    deviations = deviations.clip(-_OUTLIER * bulk, _OUTLIER * bulk)
    middle = round(deviations.mean())
    moved = deviations[deviations != middle] - middle
    return Signal(port, int(median) + middle, math.sqrt(np.mean(moved**2)))


def balanced(signals: Sequence[Signal]) -> Inputs:
    """Inputs whose shifts bring every signal, and the bias input, near the size of the largest."""
    largest = max(max(signal.spread for signal in signals), 1)
    shifts = tuple(int(math.log2(largest / signal.spread)) if signal.spread else 0 for signal in signals)
    ports, centres = zip(*((signal.port, signal.centre) for signal in signals), strict=True)
    return Inputs.of(ports, int(math.log2(largest)), centres, shifts)


def leaves_room(inputs: Inputs) -> bool:
    """Whether weights can grow well past the size of one update before sums reach their limit."""
    signals = zip(inputs.ports, inputs.centres, inputs.shifts, strict=True)
    reach = sum((port.span + Span(-centre, -centre)).magnitude << shift for port, centre, shift in signals)
    return reach.bit_length() + inputs.fraction + _WEIGHT_HEADROOM_BITS < MAX_SUM_BITS


def _deviations(values: np.ndarray) -> tuple[int | float, np.ndarray, float]:
    """The median, each value's distance from it, and how far the bulk of those that differ from it reach."""
    if not len(values):
        return 0, values, 0
    median = np.partition(values, len(values) // 2)[len(values) // 2]
    exact = values.dtype.kind == "i" and int(values.max()) - int(values.min()) < 2**63
    with np.errstate(over="ignore"):
        deviations = (values - (median if exact else float(median))).astype(np.float64).clip(-1e300, 1e300)
    distances = np.abs(deviations[deviations != 0])
    rank = int(_BULK * (len(distances) - 1))
    return median.item(), deviations, float(np.partition(distances, rank)[rank]) if len(distances) else 0
