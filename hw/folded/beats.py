"""The beats of a row, from bits on the port to numbers in the lanes."""

from collections.abc import Sequence
from itertools import accumulate

from amaranth.hdl import Array, Cat, Const, Elaboratable, Module, Signal, Value

from pocketron.golden.numbers import Port, Span
from pocketron.golden.packing import Framing
from pocketron.hw.clamp import shape_of
from pocketron.hw.folded.memory import look_up
from pocketron.hw.folded.timing import delayed


class BeatDecoder(Elaboratable):
    """`values` are the inputs `(x - centre) << shift` of beat number `beat`, `latency` clocks after `x`.

    Slots past the row's last input give zero, and unused bits of a slot are ignored.
    """

    def __init__(self, framing: Framing, centres: Sequence[int] = (), shifts: Sequence[int] = ()) -> None:
        self._framing = framing
        zeros = (0,) * len(framing.ports)
        columns = list(zip(framing.ports, centres or zeros, shifts or zeros, strict=True))
        padding = framing.beats * len(framing.slots) - len(columns)
        self._formats = [(port, shift) for port, _, shift in columns] + [None] * padding
        self._offsets = [centre << shift for _, centre, shift in columns] + [0] * padding
        spans = [Span(p.span.low - c << shift, p.span.high - c << shift) for p, c, shift in set(columns)]
        self.span = Span.around([*spans, Span(0, 0)])
        self.latency = int(any(centres))

        self.x = Signal(framing.width)
        self.beat = Signal(range(framing.beats))
        self.values = [Signal(shape_of(self.span), name=f"value{lane}") for lane in range(len(framing.slots))]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = len(self.values)
        firsts = accumulate((0, *self._framing.slots[:-1]))
        for lane, (value, first) in enumerate(zip(self.values, firsts, strict=True)):
            formats = self._formats[lane::lanes]
            numbering = {form: number for number, form in enumerate(dict.fromkeys(formats))}
            choice = look_up(m, [numbering[form] for form in formats], self.beat, f"formats{lane}")
            readings = [_number(self.x[first:], *form) if form else Const(0) for form in numbering]
            # Bits above the value's width cannot reach it through the subtraction.
            shifted = Signal.like(value, name=f"shifted{lane}")
            m.d.comb += shifted.eq(Array(readings)[choice] if len(readings) > 1 else readings[0])
            if self.latency:
                offset = look_up(m, self._offsets[lane::lanes], self.beat, f"offsets{lane}")
                held = delayed(m, shifted, self.latency, f"shifted{lane}")
                m.d.comb += value.eq(held - delayed(m, offset, self.latency, f"offset{lane}"))
            else:
                m.d.comb += value.eq(shifted)
        return m


def _number(slot: Value, port: Port, shift: int) -> Value:
    bits = slot[: port.bits]
    if port.kind == "bipolar":
        return Cat(Const(1), ~bits).as_signed().shift_left(shift)
    return (bits.as_signed() if port.kind == "signed" else bits).shift_left(shift)


def framing_note(framing: Framing) -> str:
    """For the Verilog header: what folding means for the input stream."""
    if framing.beats == 1:
        return "A row is one beat."
    return (
        f"A row is {framing.beats} beats of {framing.per_beat} inputs, in order, with gaps allowed between "
        "them. The core counts beats from reset."
    )
