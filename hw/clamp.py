"""Saturation: holding a number within a narrower range, so that it never wraps."""

from amaranth.hdl import Const, Mux, Shape, Value

from pocketron.golden.numbers import Port, Span


def shape_of(span: Span) -> Shape:
    port = Port.holding(span)
    return Shape(port.bits, port.kind == "signed")


def clamped(number: Value, span: Span) -> tuple[Value, Value]:
    """A signed `number` held within the whole range of a narrower one, and whether it lay outside."""
    shape = shape_of(span)
    negative, beyond = number[-1], number[shape.width - shape.signed :]
    outside = beyond.any() & ~beyond.all() if shape.signed else negative | beyond.any()
    bits = Mux(outside, Mux(negative, Const(span.low, shape), Const(span.high, shape)), number)[: shape.width]
    return bits.as_signed() if shape.signed else bits, outside
