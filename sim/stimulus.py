"""Rows that are likely to show a fault: every input if they are few, else corners, boundaries and noise."""

import math
from collections.abc import Iterator

import numpy as np

from pocketron.golden.dataset import Rows
from pocketron.golden.inference import layer_sums, predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints

FEW_INPUTS = 1 << 16
DEFAULT_ROWS = 4096
_BLOCK_VALUES = 1 << 20


def row_count(model: Model, rows: int | None) -> int:
    """How many rows `stimulus` gives."""
    if rows is not None:
        return rows
    return 1 << model.inputs.width if 1 << model.inputs.width <= FEW_INPUTS else DEFAULT_ROWS


def block_rows(model: Model) -> int:
    """Rows to handle at once, so that memory stays flat."""
    return max(_BLOCK_VALUES // max(model.inputs.count, 16), 1)


def stimulus(model: Model, rows: int | None = None, seed: int = 1) -> Iterator[Ints]:
    """Blocks of port values `[row, input]`."""
    space = _Space(model, np.random.default_rng(seed))
    total = row_count(model, rows)
    if rows is None and total == 1 << model.inputs.width:
        yield space.every_input()
        return
    for first in range(0, total, block_rows(model)):
        count = min(block_rows(model), total - first)
        corners = space.corners(math.ceil(count / 8)) if first == 0 else space.noise(0)
        boundary = space.boundary((count - len(corners)) // 2)
        rest = np.concatenate([boundary, space.noise(count - len(corners) - len(boundary))])
        yield np.concatenate([corners, space.random.permutation(rest)])


def blocks_of(model: Model, data: Rows | None, rows: int | None, seed: int) -> Iterator[Ints]:
    """The rows of `data`, or else made-up ones."""
    if data is None:
        return stimulus(model, rows, seed)
    return (data.x[first : first + block_rows(model)] for first in range(0, len(data.x), block_rows(model)))


class _Space:
    def __init__(self, model: Model, random: np.random.Generator) -> None:
        self.model, self.random = model, random
        ports = model.inputs.ports
        self.low = np.array([port.span.low for port in ports])
        self.high = np.array([port.span.high for port in ports])
        self.stride = np.array([2 if port.kind == "bipolar" else 1 for port in ports])
        # Only a guide to where the boundaries lie, so it may be cut short.
        self.weights = np.array(
            [[max(min(w, 2**61), -(2**61)) for w in row] for row in model.layers[0].weights]
        )

    def every_input(self) -> Ints:
        levels = [np.arange(*ends) for ends in zip(self.low, self.high + 1, self.stride, strict=True)]
        return np.stack(np.meshgrid(*levels, indexing="ij"), axis=-1).reshape(-1, len(levels))

    def noise(self, count: int) -> Ints:
        """Uniform values, with a share of each row, itself random, at the ends of their ranges."""
        shape = (count, len(self.low))
        levels = self.random.integers(0, (self.high - self.low) // self.stride, shape, endpoint=True)
        share, draw = self.random.random((count, 2, 1)) ** 4, self.random.random(shape, np.float32)
        x = np.where(draw < share[:, 0], self.low, self.low + levels * self.stride)
        return np.where(1 - draw < share[:, 1], self.high, x)

    def corners(self, count: int) -> Ints:
        """All low, all high, each neuron's largest and smallest sum, then other vertices."""
        rising = self.weights[:count] > 0
        known = np.concatenate([[self.low > self.high, self.low < self.high], rising, ~rising])
        others = self.random.random((count, len(self.low))) < self.random.random((count, 1))
        return np.where(np.concatenate([known, others])[:count], self.high, self.low)

    def boundary(self, count: int) -> Ints:
        """Rows on which a sum is at or next to its threshold, or two classes nearly tie."""
        x, rows = self.noise(count), np.arange(count)
        if len(self.model.layers) > 1:
            x = self._between_answers(x, self.noise(count))
        sums = layer_sums(self.model, x)[0]
        if self.model.layers[0].activation == "argmax" and len(self.weights) > 1:
            second, best = np.argsort(sums, axis=1)[:, -2:].T
            slope, excess = self.weights[best] - self.weights[second], sums[rows, best] - sums[rows, second]
        else:
            # Among hidden units, the one nearest its threshold is the likeliest to decide the answer.
            neuron = self.random.integers(len(self.weights), size=count)
            if len(self.model.layers) > 1:
                neuron[::2] = np.abs(sums[::2]).argmin(axis=1)
            slope, excess = self.weights[neuron], sums[rows, neuron]
        excess = excess + self.random.integers(-1, 2, count)
        coarse_to_fine = np.argsort(-np.abs(self.weights).max(axis=0), kind="stable")
        for column in (*self.random.permutation(len(self.low)), *coarse_to_fine):
            stride, at = self.stride[column], x[:, column]
            gain = np.where(slope[:, column] == 0, np.inf, slope[:, column] * float(stride))
            moves = np.clip(np.rint(-excess / gain), -(2**62), 2**62).astype(np.int64)
            moves = (
                np.clip(moves, (self.low[column] - at) // stride, (self.high[column] - at) // stride) * stride
            )
            x[:, column] += moves
            excess += moves * slope[:, column]
        return x

    def _between_answers(self, a: Ints, b: Ints) -> Ints:
        """Take ever more columns from `b`, and stop just where the answer is about to change."""
        answer, columns = predict(self.model, a), np.arange(a.shape[1])
        same, other = np.zeros((len(a), 1), np.int64), np.full((len(a), 1), a.shape[1])
        for _ in range(a.shape[1].bit_length()):
            middle = (same + other) // 2
            kept = (predict(self.model, np.where(columns < middle, b, a)) == answer).all(
                axis=1, keepdims=True
            )
            same, other = np.where(kept, middle, same), np.where(kept, other, middle)
        return np.where(columns < same, b, a)
