"""A packed row as the learning rule sees it: `u = (2**fraction, (x - centre) << shift, ...)`."""

from dataclasses import dataclass

from amaranth.hdl import Const, Module, Mux, Signal, Value, signed

from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Span


@dataclass(frozen=True)
class Element:
    """One element of `u`: `value << shift`. If `bipolar`, `value` is one bit that stands for +1 or -1."""

    value: Value
    span: Span  # of the value, before the shift
    shift: int
    bipolar: bool


def row_elements(m: Module, inputs: Inputs, x: Value) -> list[Element]:
    """The elements of `u`, the bias input first."""
    elements = [Element(Const(1), Span(1, 1), inputs.fraction, bipolar=True)]
    offset = 0
    for port, centre, shift in zip(inputs.ports, inputs.centres, inputs.shifts, strict=True):
        bits = x[offset : offset + port.bits]
        offset += port.bits
        span = port.span + Span(-centre, -centre)
        bipolar = port.kind == "bipolar" and not centre
        value = Signal(1 if bipolar else signed(span.signed_bits), name=f"u{len(elements)}")
        if port.kind == "bipolar" and centre:
            m.d.comb += value.eq(Mux(bits, span.high, span.low))
        else:
            number = bits.as_signed() if port.kind == "signed" else bits
            m.d.comb += value.eq(number - centre if centre else number)
        elements.append(Element(value, span, shift, bipolar))
    return elements
