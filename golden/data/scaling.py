"""Centres and scales under which the perceptron rule learns quickly, and which outliers do not disturb."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Ints, Port, Span

_SAMPLE_ROWS = 1 << 10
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
    """Enough of the values to judge them by, in order, and always with both extremes."""
    chosen = values.take(_sampled_rows(len(values)))
    if len(chosen) < len(values):
        chosen[:2] = values.min(), values.max()
    chosen.sort()
    return chosen


@lru_cache(maxsize=4)
def _sampled_rows(rows: int) -> Ints:
    return np.random.default_rng(0).choice(rows, min(rows, _SAMPLE_ROWS), replace=False)


def real_conversion(values: np.ndarray, port: Port) -> tuple[int | float, float, Signal]:
    """The offset and scale that spread a `sample` over a signed port, in few enough digits to read."""
    median, deviations, bulk = _deviations(values)
    if not bulk:
        return median, 1.0, Signal(port)
    kept, bits = deviations, port.bits
    if max(-kept.item(0), kept.item(-1)) > (limit := bulk * 2 ** max(bits - 1 - _BULK_BITS, 1)):
        kept = kept[np.abs(kept) <= limit]
    middle = float(kept.sum()) / len(kept)
    reach = max(middle - kept.item(0), kept.item(-1) - middle) * (
        1 if len(kept) == len(values) else _OUTLIER_ROOM
    )
    digits = 2 - math.floor(math.log10(reach))
    offset = median + round(middle) if isinstance(median, int) else round(median + middle, digits)
    scale = min(((1 << bits - 1) - 1) / (reach + abs(offset - median - middle)), 1e300)
    places = 2 - math.floor(math.log10(scale))
    scale = round(scale - 0.5 * 10.0**-places, places)
    steps = _within(deviations, min(_OUTLIER * bulk, reach + abs(middle))) * scale
    return offset, scale, Signal(port, 0, _middle_and_spread(np.rint(steps, out=steps))[1])


def integer_signal(port: Port, values: np.ndarray) -> Signal:
    """From a `sample` of the port's values."""
    median, deviations, bulk = _deviations(values)
    if not bulk:
        return Signal(port, int(median))
    middle, spread = _middle_and_spread(_within(deviations, _OUTLIER * bulk))
    return Signal(port, int(median) + middle, spread)


def _middle_and_spread(deviations: np.ndarray) -> tuple[int, float]:
    middle = round(float(deviations.sum()) / len(deviations))
    moved = deviations - middle
    return middle, math.sqrt(moved.dot(moved) / (np.count_nonzero(moved != 0) or 1))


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
    median, low, high = values.item(len(values) // 2), values.item(0), values.item(-1)
    if isinstance(median, int) and high - low < 2**63:
        deviations = (values - median).astype(np.float64)
    elif high - low < 1e300:
        deviations = values - float(median)
    else:
        deviations = _within(values / 2 - median / 2, 1e300 / 2) * 2
    if not (differing := np.count_nonzero(deviations != 0)):
        return median, deviations, 0
    beyond = differing - int(_BULK * (differing - 1))  # and these lie at the two ends
    furthest = np.maximum(-deviations[:beyond], deviations[-beyond:])
    return median, deviations, float(furthest.min())


def _within(ordered: np.ndarray, limit: float) -> np.ndarray:
    return ordered.clip(-limit, limit) if max(-ordered.item(0), ordered.item(-1)) > limit else ordered
