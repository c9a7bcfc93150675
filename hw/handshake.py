"""Streams around a pipeline whose stages all move together."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.hw.pipeline import when


class Handshake(wiring.Component):
    """Follows each `take` for `clocks` of `advance`, until it is `finishing`; then offers `result` on `o`.

    With `skid`, `advance` comes straight from a register, so that it can reach every stage within a short
    clock. It then falls a clock late, and a spare register holds the answer that was overrun.
    """

    take: Signal
    result: Signal
    advance: Signal
    finishing: Signal
    empty: Signal
    o: stream.Interface

    def __init__(self, bits: int, clocks: int, *, skid: bool) -> None:
        self._skid = skid
        flags = {name: Out(1) for name in ("advance", "finishing", "empty")}
        super().__init__({"take": In(1), "result": In(bits), **flags, "o": Out(stream.Signature(bits))})
        self.filled = Signal(clocks + 1, name="filled")  # a bit for each stage; the last is for `answer`
        self.answer = Signal(bits, name="answer", reset_less=True)
        self.held = Signal(name="held")  # the spare register is full

    def elaborate(self, platform: object) -> Module:
        m = Module()
        moved = Cat(self.take, self.filled[:-1])
        m.d.sync += self.filled.eq(when(self.advance, self.filled, moved))
        with m.If(self.advance):
            m.d.sync += self.answer.eq(self.result)
        m.d.comb += [
            self.finishing.eq(self.advance & moved[-1]),
            self.empty.eq(self.advance & ~self.filled.any()),
        ]

        stalled = self.o.valid & ~self.o.ready
        if self._skid:
            spare = Signal.like(self.answer)
            moving = Signal(reset_less=True)
            m.d.sync += [self.held.eq(stalled), moving.eq(~stalled), spare.eq(self.o.payload)]
            m.d.comb += [
                self.advance.eq(moving),
                self.o.valid.eq(self.held | self.filled[-1]),
                self.o.payload.eq(Mux(self.held, spare, self.answer)),
            ]
        else:
            m.d.comb += [
                self.advance.eq(~stalled),
                self.o.valid.eq(self.filled[-1]),
                self.o.payload.eq(self.answer),
            ]
        return m
