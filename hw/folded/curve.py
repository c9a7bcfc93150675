# amaranth: UnusedElaboratable=no
"""The activations `relu`, `logistic` and `tanh`, for sums that arrive one at a time."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Elaboratable, Module, Signal, signed

from pocketron.golden.curves import Curve
from pocketron.hw.clamp import clamped, shape_of
from pocketron.hw.folded.memory import Rom
from pocketron.hw.folded.timing import delayed


class CurveUnit(Elaboratable):
    """`output` and `slope` are those of `sum`, two clocks later.

    Only learning needs `slopes`: one for each entry of the curve's table, or else the one slope of a
    `relu` that is not clamped.
    """

    latency = 2

    def __init__(self, curve: Curve, sum_bits: int, slopes: Sequence[int] = ()) -> None:
        self._curve, self._slopes = curve, slopes or (0,) * max(len(curve.table), 1)
        self.sum = Signal(signed(sum_bits))
        self.output = Signal(shape_of(curve.outputs))
        self.slope = Signal(max(self._slopes).bit_length())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        curve = self._curve
        held, outside = clamped(self.sum.shift_right(curve.drop), curve.index)
        index = delayed(m, held, 1, "index")
        if not curve.table:
            m.d.comb += self.output.eq(delayed(m, index, 1, "output"))
            with m.If(delayed(m, ~outside, 2, "inside")):
                m.d.comb += self.slope.eq(self._slopes[0])
            return m
        mask, half = (1 << len(self.output)) - 1, len(curve.table) // 2
        pairs = zip(curve.table, self._slopes, strict=True)
        words = [(output & mask | slope << len(self.output),) for output, slope in pairs]
        m.submodules.table = table = Rom(words[half:] + words[:half])  # in the order of the index's bits
        m.d.comb += [table.address.eq(index), Cat(self.output, self.slope).eq(table.data[0])]
        return m
