"""How the newest row compares with those before it."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class RowHistory(wiring.Component):
    """Takes `z = target * (1, x)` on `take`. Otherwise, the last row stands in for the missing one.

    `negative` marks the elements of z that are -1, one clock after `take`. `flip` marks those that differ
    from the row before, `lead - 1` clocks after; in that clock, `agree[j - 1]` marks those that equal
    the row j before. Only `negative` ignores `advance`, and `clear` must follow a reset.
    """

    x: Signal
    target: Signal
    take: Signal
    advance: Signal
    clear: Signal
    negative: Signal
    flip: Signal
    agree: list[Signal]

    def __init__(self, inputs: int, depth: int) -> None:
        self.lead = lead_clocks(depth)
        members = {"x": In(inputs)} | {name: In(1) for name in ("target", "take", "advance", "clear")}
        row = Out(inputs + 1)
        super().__init__(members | {"negative": row, "flip": row, "agree": row.array(depth)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = len(self.negative)
        offered = Cat(1, self.x) ^ self.target.replicate(size)
        change = Signal(size)
        changed = Signal(size, reset_less=True)
        m.d.comb += change.eq((offered ^ self.negative) & self.take.replicate(size))
        m.d.sync += self.negative.eq(self.negative ^ change)

        # Each comparison follows from the last one by an XOR, which shares its register's cell.
        agree = [Signal(size, name=f"agree{j + 1}", reset_less=True) for j in range(len(self.agree))]
        with m.If(self.advance):
            m.d.sync += changed.eq(change)
            for earlier, later in zip((-1, *agree), agree, strict=False):
                m.d.sync += later.eq(earlier ^ changed)
            with m.If(self.clear):
                m.d.sync += [nearest.eq(-1) for nearest in agree[:1]]
        m.d.comb += [port.eq(register) for port, register in zip(self.agree, agree, strict=True)]
        m.d.comb += self.flip.eq(~agree[0] if agree else changed)
        return m


def lead_clocks(depth: int) -> int:
    """From the clock in which a row is taken to its clock 0."""
    return 3 if depth else 2
