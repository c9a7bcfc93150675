"""Sharing for layers too large to search: inputs with the same weight are added before it multiplies them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from pocketron.golden.numbers import Ints, Span
from pocketron.hw.compiler.network import Part, Row, Shared, Sums

_INPUTS_PER_BUCKET = 5


def fill_buckets(layer: Sums, matrix: Ints) -> Sums:
    """Long weights are cut into short ones, and neurons with very short ones fill buckets together."""
    weight_bits = int(np.abs(matrix).max()).bit_length() + 1
    windows = -(-weight_bits // max(len(matrix).bit_length() - 1, 4))
    step = -(-weight_bits // windows)
    planes, rest = [], matrix
    for window in range(windows):
        digit = rest if window == windows - 1 else (rest + (1 << step - 1)) % (1 << step) - (1 << step - 1)
        planes += [(row, window * step, weights) for row, weights in enumerate(digit.T)]
        rest = (rest - digit) >> step
    tree = _Tree([Span(0, field.top) for field in layer.fields])
    rows: list[Row] = [{} for _ in layer.rows]
    bias = list(layer.bias)
    while planes:
        count, buckets = 1, _sort_inputs([planes[0][2]])
        while count < len(planes):
            finer = _sort_inputs([weights for _, _, weights in planes[: count + 1]])
            if len(finer) * _INPUTS_PER_BUCKET > len(matrix):
                break
            count, buckets = count + 1, finer
        for weights, parts in buckets.items():
            total, offset = tree.total(parts)
            for (row, shift, _), weight in zip(planes, weights, strict=False):
                scaled = (-weight if total.inverted else weight) << shift + total.shift
                rows[row][total.word] = rows[row].get(total.word, 0) + scaled
                bias[row] += offset * weight << shift
        del planes[:count]
    used = tuple({word: weight for word, weight in row.items() if weight} for row in rows)
    return replace(layer, shared=tuple(tree.shared), rows=used, bias=tuple(bias))


def _sort_inputs(planes: list[Ints]) -> dict[tuple[int, ...], list[Part]]:
    """The inputs by their weights, up to a sign and a power of two. Here an inverted part is subtracted."""
    weights = np.array(planes).T
    mixed = np.bitwise_or.reduce(weights, axis=1)
    shifts = np.bitwise_count((mixed & -mixed) - 1) * (mixed != 0)
    signs = np.sign(weights[np.arange(len(weights)), (weights != 0).argmax(axis=1)])
    keys = (weights >> shifts[:, None]) * signs[:, None]
    buckets = defaultdict(list)
    for word, (key, shift, sign) in enumerate(
        zip(keys.tolist(), shifts.tolist(), signs.tolist(), strict=True)
    ):
        if sign:
            buckets[tuple(key)].append(Part(word, shift, sign < 0))
    return buckets


class _Tree:
    def __init__(self, spans: list[Span]) -> None:
        self._spans = spans
        self.shared: list[Shared] = []

    def total(self, parts: list[Part]) -> tuple[Part, int]:
        """One added or subtracted word, and the constant that makes it the sum of `parts`."""
        parts, offset = sorted(parts, key=lambda part: (part.inverted, part.shift)), 0
        single_bits = all(self._spans[part.word].high == 1 for part in parts)
        size = max(len(parts), 2) if single_bits else 2  # single bits go on a heap all at once
        while len(parts) > 1:
            groups = [parts[start : start + size] for start in range(0, len(parts), size)]
            parts = []
            for group in groups:
                shift, negative = min(part.shift for part in group), all(part.inverted for part in group)
                inner = tuple(
                    Part(part.word, part.shift - shift, part.inverted != negative) for part in group
                )
                if len(group) > 1:
                    offset -= sum(part.ones(self._spans) for part in inner) << shift
                    self.shared.append(Shared.of(inner, self._spans))
                    self._spans.append(self.shared[-1].span)
                parts.append(Part(len(self._spans) - 1, shift, negative) if len(group) > 1 else group[0])
        return parts[0], offset
