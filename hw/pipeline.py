"""Arithmetic that places its own registers, so that no path is longer than a given period."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value

from pocketron.golden.numbers import Span
from pocketron.hw.clamp import shape_of

BIT = Span(0, 1)
LEVEL = 11  # delays count the steps of a carry chain; one table and its wiring take about this many
_TABLE_INPUTS = 4


@dataclass(frozen=True, eq=False)
class Term:
    """A number that is valid in `clock`, after `levels` of logic. It is only a plan until it is emitted."""

    name: str
    span: Span
    clock: int
    levels: int
    make: Callable[..., Value]  # from the values of the operands
    operands: tuple["Term", ...] = ()
    registered: bool = False

    @classmethod
    def of(cls, value: Value, span: Span = BIT, clock: int = 0, name: str = "term") -> "Term":
        return cls(name, span, clock, 0, lambda: value)

    @property
    def shape(self) -> Shape:
        return shape_of(self.span)

    def wired(self, span: Span, make: Callable[[Value], Value]) -> "Term":
        """The same bits, rearranged with no logic."""
        return Term(self.name, span, self.clock, self.levels, make, (self,))

    def shifted(self, places: int) -> "Term":
        scale = Span(1 << places, 1 << places)
        return self.wired(self.span * scale, lambda value: value.shift_left(places)) if places else self

    def at(self, clock: int) -> "Term":
        """Delayed until `clock`, unless it is that late already."""
        term = self
        while term.clock < clock:
            term = Term(term.name, term.span, term.clock + 1, 0, lambda value: value, (term,), True)
        return term


class Pipeline:
    """Each operation runs as early as it can. One that is too slow for `period` has a clock to itself."""

    def __init__(self, period: float = math.inf) -> None:
        self._period = period
        self._values: dict[tuple[Module, Term], Value] = {}  # a core may be elaborated more than once

    def logic(
        self,
        name: str,
        span: Span,
        make: Callable[..., Value],
        operands: Sequence[Term],
        *,
        levels: int = 1,
        carries: int = 0,
    ) -> Term:
        """`make(*operands)`, which takes `levels` of tables and a chain of `carries`."""
        clock = max(term.clock for term in operands)
        before = max(term.levels for term in operands if term.clock == clock)
        # Chained adders ripple side by side, so only the last one's carries count.
        if before and levels and (before + levels) * LEVEL + carries > self._period:
            clock, before = clock + 1, 0
        return Term(name, span, clock, before + levels, make, tuple(term.at(clock) for term in operands))

    def add(self, name: str, a: Term, b: Term, carry: Term | None = None, *, spare_levels: int = 0) -> Term:
        """`a + b + carry`, leaving room for `spare_levels` of logic in the same clock."""
        span = a.span + b.span + (carry.span if carry else Span(0, 0))
        operands = (a, b, carry) if carry else (a, b)
        chain = span.signed_bits if span.signed_bits > 2 else 0
        return self.logic(name, span, _one_adder, operands, levels=1 + spare_levels, carries=chain)

    def add_if(self, name: str, a: Term, b: Term, gate: Term) -> Term:
        """`a + b` if `gate`, else `a`. The choice fits into the adder's own tables."""
        span = Span.around((a.span, a.span + b.span))
        return self.logic(
            name,
            span,
            lambda a, b, gate: Mux(gate, _one_adder(a, b), a),
            (a, b, gate),
            carries=span.signed_bits,
        )

    def gated(self, name: str, term: Term, gate: Term) -> Term:
        """`term` if `gate`, else 0. Straight after an adder, that fits into its tables."""
        free = term.levels and term.clock >= gate.clock
        span = Span.around((term.span, Span(0, 0)))
        return self.logic(name, span, lambda value, gate: Mux(gate, value, 0), (term, gate), levels=not free)

    def total(self, name: str, terms: Iterable[Term], carries: Iterable[Term] = ()) -> Term:
        """The sum of `terms`, earliest first, and of the bits `carries`, which must be fewer."""
        order, bits = itertools.count(), list(carries)

        def entry(term: Term) -> tuple[int, int, int, int, Term]:
            return term.clock, term.levels, term.span.signed_bits, next(order), term

        heap = sorted(map(entry, terms))
        while len(heap) > 1:
            a, b = heapq.heappop(heap)[-1], heapq.heappop(heap)[-1]
            heapq.heappush(heap, entry(self.add(f"{name}{len(heap)}", a, b, bits.pop() if bits else None)))
        assert not bits
        return heap[0][-1]

    def tally(self, name: str, bits: Sequence[Term]) -> Term:
        """How many of `bits` are set, less half their number rounded up.

        Centred on 0, every adder is signed, and so its top bit needs no extra cell to leave the carry chain.
        """
        if len(bits) == 1:
            return self.logic(name, Span(-1, 0), lambda bit: (~bit).as_signed(), bits, levels=0)
        if len(bits) == 3:
            return self.logic(name, Span(-2, 1), _three_less_two, bits)
        full = (1 << len(bits).bit_length() - 1) - 1  # the most that fill every bit of their count
        carry, first, rest = bits[0], bits[1 : full + 1], bits[full + 1 :]
        if rest:
            return self.add(name, self.tally(f"{name}a", first), self.tally(f"{name}b", rest), carry)
        return self.add(name, self.tally(f"{name}a", first), carry)

    def any(self, name: str, bits: Sequence[Term]) -> Term:
        for level in itertools.count():
            if len(bits) == 1:
                break
            groups = (bits[first : first + _TABLE_INPUTS] for first in range(0, len(bits), _TABLE_INPUTS))
            bits = [
                self.logic(f"{name}{level}_{k}", BIT, lambda *group: Cat(group).any(), group)
                for k, group in enumerate(groups)
            ]
        return bits[0]

    def emit(self, m: Module, term: Term) -> Value:
        """Build `term` in `m`. Registers have no reset."""
        if (m, term) not in self._values:
            value = term.make(*(self.emit(m, operand) for operand in term.operands))
            if term.operands:
                name = f"{term.name}_at{term.clock}".replace("-", "m") if term.registered else term.name
                signal = Signal(term.shape, name=name, reset_less=True)
                m.d["sync" if term.registered else "comb"] += signal.eq(value)
                value = signal
            self._values[m, term] = value
        return self._values[m, term]


def when(enable: Value, register: Signal, value: Value) -> Value:
    """The next value of a register that has a reset and takes `value` if `enable`.

    An iCE40 flip-flop resets only while enabled, so written as a choice this would put a slow gate
    on the enable. Written as logic, it goes into the cell's own table.
    """
    return register ^ (register ^ value) & enable.replicate(len(register))


def table_levels(inputs: int) -> int:
    """How deep a tree of tables is that reads this many bits."""
    return max((inputs - 1).bit_length() + 1, 2) // 2


def _one_adder(a: Value, b: Value, carry: Value | None = None) -> Value:
    """The extra low bit brings in the carry. It also keeps Yosys from merging adders into larger logic."""
    low = (Const(0, 1), Const(0, 1)) if carry is None else (carry, Const(1, 1))

    def widened(bit: Value, number: Value) -> Value:
        return Cat(bit, number).as_signed() if number.shape().signed else Cat(bit, number)

    return (widened(low[0], a) + widened(low[1], b)).shift_right(1)


def _three_less_two(a: Value, b: Value, c: Value) -> Value:
    """A full adder in two tables, where a carry chain would take three cells."""
    return Cat(a ^ b ^ c, ~(a & b | c & (a | b))).as_signed()
