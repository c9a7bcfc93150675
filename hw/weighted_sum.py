"""The exact sum of one neuron whose weights are held in registers."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Span
from pocketron.hw.pipeline import Pipeline, Term
from pocketron.hw.row import Element, row_elements


@dataclass(frozen=True)
class _Part:
    """`(term + carry) << shift`. A negative multiple is an inverse, with a carry for some adder."""

    term: Term
    carry: Value | None
    shift: int


class WeightedSum(wiring.Component):
    """`sum = w . u + remainder` for the packed row `x`, with no clock.

    The weights are the members `w0` (the bias weight), `w1` and so on, also listed in `weights`.
    With `multipliers`, products are left to the tools, which simulate them fast and map them to
    multiplier blocks. Without, they are built from adders, in about half the cells that Yosys would take.
    """

    x: Signal
    sum: Signal

    def __init__(self, learning: Learning, neuron: int = 0, *, multipliers: bool = True) -> None:
        self._learning, self._remainder, self._multipliers = learning, learning.remainder[neuron], multipliers
        weights = {f"w{j}": In(signed(span.signed_bits)) for j, span in enumerate(learning.weight_spans)}
        total = Out(signed(learning.sum_span.signed_bits))
        super().__init__({"x": In(learning.inputs.width), **weights, "sum": total})
        self.weights: list[Signal] = [getattr(self, name) for name in weights]

    def elaborate(self, platform: object) -> Module:
        m, pipe = Module(), Pipeline()
        learning, remainder = self._learning, self._remainder
        bias, *row = row_elements(m, learning.inputs, self.x)
        by_shift = defaultdict(list)
        for j, u in enumerate(row, 1):
            for part in self._parts(m, pipe, j, u):
                by_shift[part.shift].append(part)

        # The remainder lies wholly below the bias input, so it needs no adder.
        offset = Cat(Const(remainder, bias.shift), self.weights[0]).as_signed()
        terms = [
            Term.of(offset, learning.weight_spans[0] * learning.input_spans[0] + Span(remainder, remainder))
        ]
        for shift, parts in by_shift.items():
            carries = [Term.of(part.carry) for part in parts if part.carry is not None]
            spare = [carries.pop()] if len(carries) == len(parts) else []
            group = pipe.total(f"sum{shift}_", (part.term for part in parts), carries)
            terms += [term.shifted(shift) for term in (group, *spare)]
        m.d.comb += self.sum.eq(pipe.emit(m, pipe.total("total", terms)))
        return m

    def _parts(self, m: Module, pipe: Pipeline, j: int, u: Element) -> Iterator[_Part]:
        weight = Term.of(self.weights[j], self._learning.weight_spans[j])
        if u.bipolar:
            negative = ~u.value
            operands = (weight, Term.of(negative.as_signed()))
            yield _Part(pipe.logic(f"product{j}", weight.span, operator.xor, operands), negative, u.shift)
        elif self._multipliers:
            operands = (weight, Term.of(u.value, u.span))
            yield _Part(
                pipe.logic(f"product{j}", weight.span * u.span, operator.mul, operands), None, u.shift
            )
        else:
            for place, (digit, span) in enumerate(_digits(m, f"digits{j}", u)):
                reach = weight.span * Span(span.magnitude, span.magnitude) + Span(
                    0, max(span.magnitude - 1, 0)
                )
                term = pipe.logic(f"product{j}_{place}", reach, _times_digit, (weight, Term.of(digit, span)))
                yield _Part(term, digit[-1] if span.low < 0 else None, u.shift + 2 * place)


def _digits(m: Module, name: str, u: Element) -> list[tuple[Value, Span]]:
    """`u` in base 4, with digits from -2 to 1, so that a bit of a partial product fits one table.

    The top digit takes what is left, which can also be 2.
    """
    lower = (u.span.signed_bits - 1) // 2
    twos = int("0" + "10" * lower, 2)
    span = u.span + Span(twos, twos)
    raised = Signal(signed(max(span.signed_bits, 2 * lower + 1)), name=name)
    m.d.comb += raised.eq(u.value + twos)
    digits = [((raised.word_select(k, 2) ^ 2).as_signed(), Span(-2, 1)) for k in range(lower)]
    return [*digits, (raised.shift_right(2 * lower), Span(span.low >> 2 * lower, span.high >> 2 * lower))]


def _times_digit(weight: Value, digit: Value) -> Value:
    """One short of the product if `digit` is negative."""
    return Mux(digit[0], weight, Mux(digit != 0, weight.shift_left(1), 0)) ^ digit[-1].as_signed()
