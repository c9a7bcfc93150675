"""A model as sums of unsigned words: the form in which weights are rewritten before any bit is wired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

import numpy as np

from pocketron.golden.curves import Curve
from pocketron.golden.inference import activate
from pocketron.golden.model import Activation, Model, activation_spans
from pocketron.golden.numbers import Ints, Port, Span, weighted_span
from pocketron.hw.compiler.digits import MAX_ARRAY_BITS, digit_counts

Row = dict[int, int]  # the weight of each word that has one


@dataclass(frozen=True)
class Code:
    """A value carried as the unsigned number `(value - offset) // step`, which is at most `top`."""

    top: int
    offset: int = 0
    step: int = 1

    @classmethod
    def of_port(cls, port: Port) -> "Code":
        return cls((1 << port.bits) - 1, port.span.low, 2 if port.kind == "bipolar" else 1)

    @classmethod
    def of_output(cls, activation: Activation | Curve, span: Span) -> "Code":
        if isinstance(activation, Curve):
            offset = -(activation.name == "tanh") << activation.bits - 1
            return cls(span.high - offset, offset)
        if activation == "bipolar":
            return cls(1, -1, 2)
        if activation == "sign":
            return cls.of_port(Port.holding(span))
        return cls(span.high - span.low, span.low)


@dataclass(frozen=True)
class Field:
    """The bits of one input's code from `start` on, as many as `top` has."""

    source: int
    start: int
    top: int


@dataclass(frozen=True)
class Part:
    """An earlier word, or its complement within its own bits, shifted left."""

    word: int
    shift: int = 0
    inverted: bool = False

    def ones(self, spans: Sequence[Span]) -> int:
        """By how much a complement exceeds the negative. `spans` are those of all words."""
        return self.inverted * ((1 << spans[self.word].high.bit_length()) - 1) << self.shift


@dataclass(frozen=True)
class Shared:
    """Digits `start` and up of the sum of `parts`, cut to the bits of `span`, which bounds it."""

    parts: tuple[Part, ...]
    span: Span
    start: int = 0

    @classmethod
    def of(cls, parts: tuple[Part, ...], spans: Sequence[Span]) -> "Shared":
        weights = ((-1 if part.inverted else 1) << part.shift for part in parts)
        ones = sum(part.ones(spans) for part in parts)
        return cls(parts, weighted_span(weights, (spans[part.word] for part in parts), ones))


@dataclass(frozen=True)
class Sums:
    """One layer. Its words are the `fields` and then the `shared` sums; `rows` weigh them."""

    codes: tuple[Code, ...]
    fields: tuple[Field, ...]
    shared: tuple[Shared, ...]
    rows: tuple[Row, ...]
    bias: tuple[int, ...]
    spans: tuple[Span, ...]  # of each row's sum
    activation: Activation | Curve

    @cached_property
    def widths(self) -> list[int]:
        tops = [*(field.top for field in self.fields), *(shared.span.high for shared in self.shared)]
        return [top.bit_length() for top in tops]

    def run(self, values: Sequence[int]) -> list[int]:
        """The layer's outputs for one row of input values."""
        codes = [(value - code.offset) // code.step for value, code in zip(values, self.codes, strict=True)]
        masks = [(1 << width) - 1 for width in self.widths]
        words = [
            codes[field.source] >> field.start & mask for field, mask in zip(self.fields, masks, strict=False)
        ]
        for shared in self.shared:
            total = sum((words[p.word] ^ masks[p.word] * p.inverted) << p.shift for p in shared.parts)
            words.append(total >> shared.start & masks[len(words)])
        sums = [
            bias + sum(weight * words[word] for word, weight in row.items())
            for row, bias in zip(self.rows, self.bias, strict=True)
        ]
        return [int(value) for value in activate(self.activation, np.array([sums], object))[0]]


Network = tuple[Sums, ...]


def run_network(network: Network, values: Sequence[int]) -> Sequence[int]:
    for layer in network:
        values = layer.run(values)
    return values


def describe(model: Model) -> Network:
    """The model with a field for each input, and the offsets of the codes moved into the biases."""
    codes = tuple(map(Code.of_port, model.inputs.ports))
    network = []
    for layer, spans, function in zip(model.layers, model.sum_spans, model.functions, strict=True):
        fields = tuple(Field(source, 0, code.top) for source, code in enumerate(codes))
        rows = tuple(
            {word: weight * codes[word].step for word, weight in enumerate(row) if weight and codes[word].top}
            for row in layer.weights
        )
        bias = tuple(
            bias + sum(weight * code.offset for weight, code in zip(row, codes, strict=True))
            for row, bias in zip(layer.weights, layer.bias, strict=True)
        )
        network.append(Sums(codes, fields, (), rows, bias, spans, function))
        outputs = activation_spans(function, spans)
        codes = tuple(Code.of_output(function, span) for span in outputs)
    return tuple(network)


def weight_matrix(layer: Sums) -> Ints | None:
    """The weights `[word, row]`, or None if they are too large to search with machine integers."""
    if any(abs(weight) >> MAX_ARRAY_BITS for row in layer.rows for weight in row.values()):
        return None
    matrix = np.zeros((len(layer.widths), len(layer.rows)), np.int64)
    for index, row in enumerate(layer.rows):
        matrix[list(row), index] = list(row.values())
    return matrix


def rows_of(matrix: Ints) -> tuple[Row, ...]:
    return tuple({int(word): int(row[word]) for word in np.flatnonzero(row)} for row in matrix.T)


def shrink_weights(layer: Sums) -> Sums:
    """The same answers from weights with fewer digits."""
    if layer.activation in ("step", "bipolar"):
        divisors = [gcd(*row.values()) or 1 for row in layer.rows]
        rows = tuple(
            {word: weight // divisor for word, weight in row.items()}
            for row, divisor in zip(layer.rows, divisors, strict=True)
        )
        bias = tuple(bias // divisor for bias, divisor in zip(layer.bias, divisors, strict=True))
    elif layer.activation == "argmax" and (matrix := weight_matrix(layer)) is not None:
        rows, bias = rows_of(np.array([weights - _best_origin(weights) for weights in matrix])), layer.bias
    else:
        return layer
    spans = tuple(
        weighted_span(row.values(), (Span(0, layer.fields[word].top) for word in row), constant)
        for row, constant in zip(rows, bias, strict=True)
    )
    return replace(layer, rows=rows, bias=bias, spans=spans)


def _best_origin(weights: Ints) -> int:
    """What to subtract from one input's weight in every class, which leaves the winner as it is."""
    values = np.unique(weights)
    origins = np.append(values[:: 1 + len(values) // 32], 0)
    origins = np.unique(origins[:, None] + np.arange(-2, 3) * (np.gcd.reduce(weights) or 1))
    moved = weights - origins[:, None]
    digits, sizes = digit_counts(moved).sum(axis=1), np.abs(moved).sum(axis=1, dtype=float)
    return int(origins[np.lexsort((sizes, digits))[0]])


def cut_fields(layer: Sums, most_bits: int) -> Sums:
    """Cuts wide inputs into even pieces, so that adding two pieces takes a short carry chain."""
    fields: list[Field] = []
    pieces = []
    for field, width in zip(layer.fields, layer.widths, strict=True):
        count = -(-width // most_bits)
        pieces.append(range(len(fields), len(fields) + count))
        for piece in range(count):
            start, end = width * piece // count, width * (piece + 1) // count
            fields.append(Field(field.source, start, min(field.top >> start, (1 << end - start) - 1)))
    rows = tuple(
        {piece: weight << fields[piece].start for word, weight in row.items() for piece in pieces[word]}
        for row in layer.rows
    )
    return replace(layer, fields=tuple(fields), rows=rows)
