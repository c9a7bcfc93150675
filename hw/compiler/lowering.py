"""Wires a network of word sums as a graph of operations on bits."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocketron.golden.numbers import Port, Span
from pocketron.hw.compiler.builder import Builder, Style
from pocketron.hw.compiler.graph import (
    ONE,
    TABLE_INPUTS,
    ZERO,
    Bit,
    Graph,
    Word,
    complement,
    constant_word,
    padded,
)
from pocketron.hw.compiler.heap import Heap
from pocketron.hw.compiler.network import Network, Sums


def lower(network: Network, ports: Sequence[Port], style: Style) -> Graph:
    """The graph from the packed input `ports` to the packed answer."""
    builder = Builder(sum(port.bits for port in ports), style)
    codes = input_codes(builder, ports)
    for layer in network[:-1]:
        codes = _Layer(builder, layer, codes).codes()
    return builder.finish(_Layer(builder, network[-1], codes).answer())


def input_codes(builder: Builder, ports: Sequence[Port]) -> list[Word]:
    """The unsigned code of each input: a signed number with its sign bit inverted."""
    codes: list[Word] = []
    start = 0
    for port in ports:
        word = builder.inputs[start : start + port.bits]
        codes.append(_flip_top(word) if port.kind == "signed" else word)
        start += port.bits
    return codes


def _flip_top(word: Word) -> Word:
    return [*word[:-1], word[-1] ^ 1]


class _Layer:
    def __init__(self, builder: Builder, layer: Sums, codes: list[Word]) -> None:
        self._builder, self._layer = builder, layer
        self._rows = range(len(layer.rows))
        self._words: list[Word] = [
            padded(codes[field.source][field.start :], field.top.bit_length()) for field in layer.fields
        ]
        for shared in layer.shared:
            end = shared.start + shared.span.high.bit_length()
            a, b, *carry = (
                [ZERO] * part.shift + [bit ^ part.inverted for bit in self._words[part.word]]
                for part in shared.parts
            )
            self._words.append(builder.add(a, b, carry[0][0] if carry else ZERO, end)[shared.start :])

    def codes(self) -> list[Word]:
        """The outputs in the form that `Code.of_output` describes."""
        spans = self._layer.spans
        match self._layer.activation:
            case "step" | "bipolar":
                return [[self._not_negative(row)] for row in self._rows]
            case "sign":
                return [self._sign(row) for row in self._rows]
            case "linear":
                return [self._above(row, spans[row].low) for row in self._rows]
            case "argmax":
                floor = max(span.low for span in spans)  # a class that cannot reach it never wins
                rivals = [row for row in self._rows if spans[row].high >= floor]
                origin = min(spans[row].low for row in rivals)
                width = (len(spans) - 1).bit_length() or 1
                entrants = [_Entrant(self._above(row, origin), constant_word(row, width)) for row in rivals]
                return [_winner(self._builder, entrants)]

    def answer(self) -> Word:
        """The outputs as they are packed on the port."""
        if self._layer.activation == "linear":
            width = Span.around(self._layer.spans).signed_bits
            return [bit for row in self._rows for bit in self._signed(row, width)]
        signed = self._layer.activation == "sign"
        return [bit for code in self.codes() for bit in (_flip_top(code) if signed else code)]

    def _heap(self, row: int, width: int, offset: int) -> Heap:
        heap = Heap(self._builder, width, self._layer.bias[row] + offset)
        for word, weight in self._layer.rows[row].items():
            heap.add(self._words[word], weight)
        return heap

    def _above(self, row: int, origin: int) -> Word:
        return self._heap(row, (self._layer.spans[row].high - origin).bit_length(), -origin).total()

    def _signed(self, row: int, width: int) -> Word:
        total = self._heap(row, self._layer.spans[row].signed_bits, 0).total()
        return [*total, *[total[-1]] * (width - len(total))]

    def _not_negative(self, row: int) -> Bit:
        span = self._layer.spans[row]
        if span.low >= 0 or span.high < 0:
            return int(span.low >= 0)
        return self._heap(row, span.signed_bits, 1 << span.signed_bits - 1).top_bit()

    def _sign(self, row: int) -> Word:
        """The bits "not zero" and "not negative"."""
        layer = self._layer
        lowest_bias_bit = layer.bias[row] & -layer.bias[row]
        if lowest_bias_bit and all(
            weight % (2 * lowest_bias_bit) == 0 for weight in layer.rows[row].values()
        ):
            return [ONE, self._not_negative(row)]
        total = self._signed(row, 0)
        return [_any(self._builder, total), total[-1] ^ 1]


def _any(builder: Builder, word: Word) -> Bit:
    bits = list(word)
    while len(bits) > 1:
        bits.sort(key=lambda bit: builder.level([bit]))
        bits = [*bits[TABLE_INPUTS:], builder.table(bits[:TABLE_INPUTS], lambda *values: any(values))]
    return bits[0]


@dataclass(frozen=True)
class _Entrant:
    score: Word
    index: Word


def _winner(builder: Builder, entrants: list[_Entrant]) -> Word:
    """The index of the first largest score, by a tournament in which only neighbours meet."""
    if len(entrants) == 1:
        return entrants[0].index
    return _match(builder, entrants, final=True).index


def _match(builder: Builder, entrants: list[_Entrant], final: bool = False) -> _Entrant:
    if len(entrants) == 1:
        return entrants[0]
    half = 1 << (len(entrants) - 1).bit_length() - 1
    early, late = _match(builder, entrants[:half]), _match(builder, entrants[half:])
    width = max(len(early.score), len(late.score))
    heap = Heap(builder, width + 1, 0)
    heap.add(late.score, 1)
    heap.add(complement(padded(early.score, width)), 1)
    overtakes = heap.top_bit()
    score = [] if final else builder.select(overtakes, early.score, late.score)
    return _Entrant(score, builder.select(overtakes, early.index, late.index))
