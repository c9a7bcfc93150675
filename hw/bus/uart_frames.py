"""Frames to and from bytes. No byte of a request gets past here until the whole of it has been checked."""

from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc import catalog
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from pocketron.hw.bus.uart_protocol import (
    CRC_BYTES,
    END,
    ESCAPE,
    ESCAPE_MASK,
    START,
    TAG_BITS,
    Fault,
    Operation,
)
from pocketron.hw.folded.memory import NO_INIT

# A frame on a stream is its header and items, and then one entry with `end` set and no byte.
ENTRY = data.StructLayout({"byte": 8, "end": 1})

_BUFFER_ATTRIBUTES: dict[str, Any] = NO_INIT | {"no_rw_check": 1}


class FrameBuffer(wiring.Component):
    """A queue whose entries can be read once an `end` follows them. `discard` takes back the others."""

    i: stream.Interface
    o: stream.Interface
    discard: Signal
    holding: Signal

    def __init__(self, room: int) -> None:
        self._depth = room + 1  # a power of two, so that positions wrap by themselves
        entries = stream.Signature(ENTRY)
        super().__init__({"i": In(entries), "discard": In(1), "o": Out(entries), "holding": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entries: Memory
        m.submodules.entries = entries = Memory(
            shape=ENTRY.size, depth=self._depth, init=[], attrs=_BUFFER_ATTRIBUTES
        )
        writer, reader = entries.write_port(), entries.read_port()
        written = Signal(range(self._depth))
        following = Signal.like(written)
        accepted = Signal.like(written)
        read = Signal.like(written)
        m.d.comb += [
            following.eq(written + 1),
            self.i.ready.eq(following != read),
            writer.addr.eq(written),
            writer.data.eq(self.i.payload),
            writer.en.eq(self.i.valid & self.i.ready),
            self.holding.eq(read != accepted),
            reader.addr.eq(read),
            reader.en.eq(self.holding),
            self.o.payload.eq(reader.data),
        ]
        with m.If(self.discard):
            m.d.sync += written.eq(accepted)
        with m.Elif(writer.en):
            m.d.sync += written.eq(following)
        with m.If(writer.en & self.i.payload.end):
            m.d.sync += accepted.eq(following)
        m.d.sync += self.o.valid.eq(self.holding)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [read.eq(read + 1), self.o.valid.eq(0)]
        return m


class Deframer(wiring.Component):
    """Takes the receiver's bytes, and gives on `o` the frames that are whole and hold whole items.

    For any other, `fault` shows the cause for one clock. Bytes between frames are passed over.
    """

    data: Signal
    valid: Signal
    broken: Signal
    o: stream.Interface
    holding: Signal
    fault: Signal

    def __init__(self, item_bytes: Mapping[Operation, int], room: int) -> None:
        self._item_bytes, self._room = item_bytes, room
        bytes_in = {"data": In(8), "valid": In(1), "broken": In(1)}
        super().__init__(
            bytes_in | {"o": Out(stream.Signature(ENTRY)), "holding": Out(1), "fault": Out(Fault)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buffer = buffer = FrameBuffer(self._room)
        wiring.connect(m, buffer.o, wiring.flipped(self.o))

        # Each of these is high for the clock after its byte, which the receiver still holds.
        starts, ends, escapes, plain = (Signal(name=name) for name in ("starts", "ends", "escapes", "plain"))
        m.d.sync += [
            starts.eq(self.valid & (self.data == START)),
            ends.eq(self.valid & (self.data == END)),
            escapes.eq(self.valid & (self.data == ESCAPE)),
            plain.eq(self.valid & ~self.data.matches(START, END, ESCAPE)),
        ]
        inside = Signal()
        escaped = Signal()
        damaged = Signal()
        overflowed = Signal()
        byte = Signal(8)
        crc = _crc(m, byte, valid=plain, clear=starts)

        # The last two bytes are the CRC, so each is held back until two more have come.
        held = Signal(8 * CRC_BYTES, reset_less=True)
        seen = Signal(CRC_BYTES + 2)  # a 1 for each byte, up to the first of the first item
        header = Signal(8 - TAG_BITS, reset_less=True)
        place = Signal(range(max(self._item_bytes.values())))  # in the item
        item_ends = Signal()
        known = Signal()
        with m.Switch(header):
            for operation, size in self._item_bytes.items():
                with m.Case(operation):
                    m.d.comb += [known.eq(1), item_ends.eq(place == size - 1)]
        m.d.comb += [
            byte.eq(self.data ^ Mux(escaped, ESCAPE_MASK, 0)),
            buffer.i.payload.eq(Cat(held[-8:], ends)),
            buffer.discard.eq(starts),
            self.holding.eq(buffer.holding),
        ]
        with m.If(self.valid & self.broken | escapes & escaped):
            m.d.sync += damaged.eq(1)
        with m.If(escapes | plain):
            m.d.sync += escaped.eq(escapes)
        with m.If(plain):
            m.d.sync += [held.eq(Cat(byte, held)), seen.eq(Cat(1, seen))]
            m.d.comb += buffer.i.valid.eq(seen[CRC_BYTES - 1])
            with m.If(buffer.i.valid & ~buffer.i.ready):
                m.d.sync += overflowed.eq(1)
            with m.If(~seen[0]):
                m.d.sync += header.eq(byte[TAG_BITS:])
            with m.If(seen[CRC_BYTES]):
                m.d.sync += place.eq(Mux(item_ends, 0, place + 1))
        with m.If(starts):
            m.d.comb += self.fault.eq(Mux(inside, Fault.DAMAGED, 0))
            m.d.sync += [inside.eq(1), Cat(escaped, damaged, overflowed, seen, place).eq(0)]
        with m.If(ends):
            m.d.sync += inside.eq(0)
            with m.If(~inside | damaged | escaped | (crc != 0)):
                m.d.comb += self.fault.eq(Fault.DAMAGED)
            with m.Elif(~known | ~seen[-1] | (place != 0)):
                m.d.comb += self.fault.eq(Fault.UNEXPECTED)
            with m.Elif(overflowed | ~buffer.i.ready):
                m.d.comb += self.fault.eq(Fault.OVERFLOW)
            with m.Else():
                m.d.comb += buffer.i.valid.eq(1)
        return m


class Framer(wiring.Component):
    """The frames of `i` as bytes for the transmitter. An entry is taken once it has been handed on."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(ENTRY)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entry, o = self.i.payload, self.o
        started = Signal()
        escaped = Signal()
        crc_sent = Signal(CRC_BYTES)  # a 1 for each byte
        byte = Signal(8)
        byte_sent = Signal()
        # Feeding a CRC its own high byte moves its low byte up.
        crc = _crc(m, byte, valid=byte_sent, clear=~started)
        sent = o.valid & o.ready
        m.d.comb += [o.valid.eq(self.i.valid), byte.eq(Mux(entry.end, crc[-8:], entry.byte))]
        with m.If(~started):
            m.d.comb += o.payload.eq(START)
            m.d.sync += [started.eq(sent), crc_sent.eq(0)]
        with m.Elif(crc_sent[-1]):
            m.d.comb += [o.payload.eq(END), self.i.ready.eq(o.ready)]
            m.d.sync += started.eq(~sent)
        with m.Elif(~escaped & byte.matches(START, END, ESCAPE)):
            m.d.comb += o.payload.eq(ESCAPE)
            m.d.sync += escaped.eq(sent)
        with m.Else():
            m.d.comb += o.payload.eq(byte ^ Mux(escaped, ESCAPE_MASK, 0))
            with m.If(sent):
                m.d.comb += [byte_sent.eq(1), self.i.ready.eq(~entry.end)]
                m.d.sync += [escaped.eq(0), crc_sent.eq(Cat(entry.end, crc_sent))]
        return m


def _crc(m: Module, byte: Value, valid: Value, clear: Value) -> Value:
    """The CRC of the bytes since `clear`. It is 0 after a frame that ends with its own CRC."""
    processor = catalog.CRC16_IBM_3740(data_width=8).create()
    m.submodules.crc = ResetInserter(clear)(processor)  # fewer cells than its own `start`
    m.d.comb += [processor.data.eq(byte), processor.valid.eq(valid)]
    return processor.crc
