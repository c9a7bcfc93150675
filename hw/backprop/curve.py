# amaranth: UnusedElaboratable=no
"""The hidden activations and their slopes, for sums that arrive one at a time."""

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value, signed

from pocketron.golden.backprop.network import SLOPE_FRACTION, slopes
from pocketron.golden.curves import Curve
from pocketron.golden.numbers import Span
from pocketron.hw.folded.memory import Rom, shape_of
from pocketron.hw.folded.timing import delayed


def clamped(number: Value, span: Span) -> tuple[Value, Value]:
    """A signed `number` held within the whole range of a narrower one, and whether it lay outside."""
    shape = shape_of(span)
    negative, beyond = number[-1], number[shape.width - shape.signed :]
    outside = beyond.any() & ~beyond.all() if shape.signed else negative | beyond.any()
    bits = Mux(outside, Mux(negative, Const(span.low, shape), Const(span.high, shape)), number)[: shape.width]
    return bits.as_signed() if shape.signed else bits, outside


class CurveUnit(Elaboratable):
    """`output` and `slope` are those of `sum`, two clocks later."""

    latency = 2

    def __init__(self, curve: Curve, sum_bits: int) -> None:
        self._curve = curve
        self.sum = Signal(signed(sum_bits))
        self.output = Signal(shape_of(curve.outputs))
        self.slope = Signal(range(max(slopes(curve), default=1 << SLOPE_FRACTION) + 1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        curve = self._curve
        held, outside = clamped(self.sum.shift_right(curve.drop), curve.index)
        index = delayed(m, held, 1, "index")
        if not curve.table:
            m.d.comb += self.output.eq(delayed(m, index, 1, "output"))
            m.d.comb += self.slope.eq(delayed(m, ~outside, 2, "inside").shift_left(SLOPE_FRACTION))
            return m
        mask, half = (1 << len(self.output)) - 1, len(curve.table) // 2
        pairs = zip(curve.table, slopes(curve), strict=True)
        words = [(output & mask | slope << len(self.output),) for output, slope in pairs]
        m.submodules.table = table = Rom(words[half:] + words[:half])  # in the order of the index's bits
        m.d.comb += [table.address.eq(index), Cat(self.output, self.slope).eq(table.data[0])]
        return m
