"""Bytes on a serial line: a start bit, 8 data bits from the lowest, no parity and one stop bit."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE


class Receiver(wiring.Component):
    """`valid` is high for one clock in the middle of a stop bit, with `broken` if that bit is low."""

    rx: Signal
    data: Signal
    valid: Signal
    broken: Signal

    def __init__(self, clocks_per_bit: int) -> None:
        self._clocks = clocks_per_bit
        super().__init__({"rx": In(1, init=1), "data": Out(8), "valid": Out(1), "broken": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        level = Signal()
        before = Signal()
        timer = Signal(range(self._clocks))
        bit = Signal(range(BITS_PER_BYTE))
        active = Signal()
        m.submodules.synchronizer = FFSynchronizer(self.rx, level, init=1)
        m.d.sync += [before.eq(level), timer.eq(timer + 1)]
        m.d.comb += self.broken.eq(~level)
        with m.If(~active | (timer == self._clocks - 1)):
            m.d.sync += timer.eq(0)
        with m.If(~active):
            # An edge and not a level, so that a line held low is one broken byte and no more.
            m.d.sync += [active.eq(before & ~level), bit.eq(0)]
        with m.Elif(timer == (self._clocks - 1) // 2 - 1):
            m.d.sync += bit.eq(bit + 1)
            with m.If(bit == BITS_PER_BYTE - 1):
                m.d.comb += self.valid.eq(1)
                m.d.sync += active.eq(0)
            with m.Else():
                m.d.sync += self.data.eq(Cat(self.data[1:], level))
            with m.If((bit == 0) & level):  # a glitch, not a start bit
                m.d.sync += active.eq(0)
        return m


class Transmitter(wiring.Component):
    """Sends the bytes of `i` back to back. `active` is high until the last has reached its stop bit."""

    i: stream.Interface
    tx: Signal
    active: Signal

    def __init__(self, clocks_per_bit: int) -> None:
        self._clocks = clocks_per_bit
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1), "active": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(range(self._clocks))
        unsent = Signal(BITS_PER_BYTE - 1)  # its highest 1 is the stop bit
        m.d.comb += self.active.eq(unsent.any())
        m.d.sync += timer.eq(timer + 1)
        with m.If(timer == self._clocks - 1):
            m.d.sync += timer.eq(0)
            with m.If(self.active):
                m.d.sync += Cat(self.tx, unsent).eq(unsent)
            with m.Else():
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += Cat(self.tx, unsent).eq(Cat(0, self.i.payload, 1))
        return m
