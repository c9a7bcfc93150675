"""The exact sum of one neuron whose weights are held in registers."""

from amaranth.hdl import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Span
from pocketron.hw.row import row_elements


class WeightedSum(wiring.Component):
    """`sum = w . u + remainder` for the packed row `x`, with no clock.

    The weights are the members `w0` (the bias weight), `w1` and so on, also listed in `weights`.
    """

    x: Signal
    sum: Signal

    def __init__(self, learning: Learning, neuron: int = 0) -> None:
        self._learning, self._remainder = learning, learning.remainder[neuron]
        weights = {f"w{j}": In(signed(span.signed_bits)) for j, span in enumerate(learning.weight_spans)}
        total = Out(signed(learning.sum_span.signed_bits))
        super().__init__({"x": In(learning.inputs.width), **weights, "sum": total})
        self.weights: list[Signal] = [getattr(self, name) for name in weights]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        learning = self._learning

        def named(name: str, value: Value, span: Span) -> tuple[Value, Span]:
            signal = Signal(signed(span.signed_bits), name=name)
            m.d.comb += signal.eq(value)
            return signal, span

        terms = []
        row = row_elements(m, learning.inputs, self.x)
        for j, (weight, span, u) in enumerate(zip(self.weights, learning.weight_spans, row, strict=True)):
            product = weight if j == 0 else Mux(u.value, weight, -weight) if u.bipolar else weight * u.value
            terms.append(named(f"product{j}", product.shift_left(u.shift), span * learning.input_spans[j]))
        if self._remainder:
            terms.append((Const(self._remainder), Span(self._remainder, self._remainder)))
        level = 0
        while len(terms) > 1:
            level += 1
            pairs = enumerate(zip(terms[::2], terms[1::2], strict=False))
            sums = [named(f"sum{level}_{k}", a[0] + b[0], a[1] + b[1]) for k, (a, b) in pairs]
            terms = sums + terms[2 * len(sums) :]
        m.d.comb += self.sum.eq(terms[0][0])
        return m
