"""How the newest row compares with those before it."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class RowHistory(wiring.Component):
    """Takes `z = target * (1, x)` on `take`. Otherwise, the last row stands in for the missing one.

    Two clocks after `take`, `negative` marks the elements of z that are -1. In the row's clock -1, `flip`
    marks those that differ from the row before, and `agree[j - 1]` those that equal the row j before.
    `clear` forgets the rows taken before this clock, as if the last had been +1 throughout.
    """

    x: Signal
    target: Signal
    take: Signal
    clear: Signal
    negative: Signal
    flip: Signal
    agree: list[Signal]

    def __init__(self, inputs: int, depth: int) -> None:
        members = {"x": In(inputs), "target": In(1), "take": In(1), "clear": In(1)}
        row = Out(inputs + 1)
        super().__init__(members | {"negative": row, "flip": row, "agree": row.array(depth)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = len(self.negative)
        took = Signal(reset_less=True)
        change = Signal(size)
        offered, negative, changed = (
            Signal(size, name=name, reset_less=True) for name in ("offered", "last", "changed")
        )
        m.d.comb += [change.eq((offered ^ negative) & took.replicate(size)), self.negative.eq(negative)]
        m.d.sync += [
            took.eq(self.take),
            offered.eq(Cat(1, self.x) ^ self.target.replicate(size)),
            negative.eq(negative ^ change),
        ]
        with m.If(self.clear):
            m.d.sync += negative.eq(0)
        if not self.agree:
            m.d.comb += self.flip.eq(change)
            return m

        # Each comparison follows from the last one by an XOR, which shares its register's cell.
        agree = [Signal(size, name=f"agree{j + 1}", reset_less=True) for j in range(len(self.agree))]
        m.d.sync += changed.eq(change)
        m.d.sync += [later.eq(earlier ^ changed) for earlier, later in zip((-1, *agree), agree, strict=False)]
        with m.If(self.clear):
            m.d.sync += [changed.eq(0), agree[0].eq(-1)]
        m.d.comb += [port.eq(register) for port, register in zip(self.agree, agree, strict=True)]
        m.d.comb += self.flip.eq(~agree[0])
        return m


def lead_clocks(depth: int) -> int:
    """From the clock in which a row is taken to its clock 0."""
    return 4 if depth else 2
