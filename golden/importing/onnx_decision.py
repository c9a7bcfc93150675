"""The tail of an ONNX graph, which turns the last layer's sums into an answer.

Exporters spell a threshold or an argmax in many ways. So the tail is run on chosen sums, by ONNX's
own evaluator, to see which of the two it is, what its labels are and where a tie goes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.golden.importing.network import Reals
from pocketron.golden.importing.onnx_file import Unfit

TAIL = (
    *("ArgMax", "ArgMin", "Binarizer", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Round"),
    *("Abs", "Clip", "Exp", "Log", "LogSoftmax", "Normalizer", "ReduceMax", "ReduceSum", "Softmax"),
    *("LabelEncoder", "Where"),
)
Tail = Callable[[Reals], np.ndarray]
_FAR = 2.0**40
_TRIALS = 64


@dataclass(frozen=True)
class Decision:
    """The tail acts as a `Network`'s last layer does on `sign * sums[order] - threshold`."""

    labels: tuple[str, ...]
    order: slice
    sign: int
    threshold: float = 0
    zero_is_positive: bool = False


def find_decision(tail: Tail, sums: int, precision: float) -> Decision:
    """`precision` is the spacing of the tail's own floats near 1."""
    return _threshold(tail, precision) if sums == 1 else _largest(tail, sums, precision)


def _answer(result: np.ndarray, middle: float = 0) -> Any:
    if result.dtype.kind == "f":
        return int(result.argmax() if result.size > 1 else result.item() > middle)
    if result.size > 1:
        raise Unfit(f"it gives {result.size} answers for a row, and only one is taken")
    return int(result.item()) if result.dtype.kind == "b" else result.item()


def _threshold(tail: Tail, precision: float) -> Decision:
    far = _FAR if precision < 1e-4 else 2.0**15
    ends = np.array([tail(np.array([total])) for total in (-far, far)])
    is_probability = ends.dtype.kind == "f" and ends.min() >= 0 and ends.max() <= 1

    def answer(total: float) -> Any:
        return _answer(tail(np.array([total])), 0.5 if is_probability else 0)

    below, above, low, high = answer(-far), answer(far), -far, far
    while high - low > precision * max(1, abs(low)):
        middle = (low + high) / 2
        low, high = (middle, high) if answer(middle) == below else (low, middle)
    # Floats blur the change by a few last places, which must not move a threshold of 0 or 3.
    grain = 2.0 ** math.frexp(8 * precision * max(1, abs(low)))[1]
    threshold = round(low / grain) * grain
    distances = np.geomspace(4 * grain, far / 2, _TRIALS)
    if below == above or any(
        (answer(threshold - d), answer(threshold + d)) != (below, above) for d in distances
    ):
        raise Unfit("its answer is not a threshold on the last layer's sum")
    sign = 1 if below < above else -1
    negative, positive = sorted((below, above))
    labels = (str(negative), str(positive))
    return Decision(labels, slice(None), sign, sign * threshold, answer(threshold) == positive)


def _largest(tail: Tail, count: int, precision: float) -> Decision:
    random, lead = np.random.default_rng(0), precision ** (1 / 3)

    def answer(sums: Reals) -> Any:
        return _answer(tail(sums))

    def labels_by(sign: int) -> list[Any] | None:
        labels = [answer(sign * (np.arange(count) == winner).astype(float)) for winner in range(count)]
        for trial in range(max(_TRIALS, count)):
            sums = random.uniform(-2, -1) + random.uniform(0, 3) * random.random(count)
            sums[trial % count] = sums.max() + lead
            if answer(sign * sums) != labels[trial % count]:
                return None
        return labels if len(set(labels)) == count else None

    for sign in (1, -1):
        if (labels := labels_by(sign)) and (tied := answer(np.zeros(count))) in (labels[0], labels[-1]):
            backwards = labels[0] > labels[1] if count == 2 else tied != labels[0]
            order = slice(None, None, -1 if backwards else 1)
            return Decision(tuple(map(str, labels[order])), order, sign, 0, tied != labels[order][0])
    raise Unfit("its answer is not the largest of the last layer's sums")
