"""Wires a network of word sums as a graph of operations on bits."""

from collections.abc import Sequence

from pocketron.golden.curves import Curve
from pocketron.golden.numbers import Port, Span
from pocketron.hw.compiler.activations import Entrant, curve_code, winner
from pocketron.hw.compiler.builder import Builder, Style
from pocketron.hw.compiler.graph import (
    ONE,
    ZERO,
    Bit,
    Graph,
    Word,
    constant_word,
    padded,
)
from pocketron.hw.compiler.heap import Heap
from pocketron.hw.compiler.logic import any_of
from pocketron.hw.compiler.network import Code, Network, Shared, Sums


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
            self._words.append(self._sum(shared)[shared.start :])

    def _sum(self, shared: Shared) -> Word:
        width = shared.start + shared.span.high.bit_length()
        words = [[ZERO] * p.shift + [bit ^ p.inverted for bit in self._words[p.word]] for p in shared.parts]
        if len(words) == 2:
            return self._builder.add(words[0], words[1], ZERO, width)
        if list(map(len, words)) == [1, 1, 1]:
            return self._builder.add(words[0], words[1], words[2][0], width)
        heap = Heap(self._builder, width, 0)
        for word in words:
            heap.add(word, 1)
        return heap.total()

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
                entrants = [Entrant(self._above(row, origin), constant_word(row, width)) for row in rivals]
                return [winner(self._builder, entrants).index]
        curve = self._layer.activation
        assert isinstance(curve, Curve)
        offset = Code.of_output(curve, curve.over(spans[0])).offset
        return [curve_code(self._builder, curve, self._signed(row, 0), offset) for row in self._rows]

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
        return [any_of(self._builder, total), total[-1] ^ 1]
