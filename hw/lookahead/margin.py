"""The weighted sum of a bipolar row, corrected for the updates that are still on their way."""

import math
from collections.abc import Sequence

from amaranth.hdl import Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.numbers import Span
from pocketron.hw.lookahead.history import lead_clocks
from pocketron.hw.pipeline import BIT, LEVEL, Pipeline, Term, table_levels

PERIODS = (*range(2 * LEVEL + 2, 4 * LEVEL, 2), *range(4 * LEVEL, 12 * LEVEL, LEVEL // 2), math.inf)


class MarginPlan:
    """The terms of one row's margin, with the shortest period at which they meet the look-ahead's deadline.

    `weights` hold `w` where z is +1 and `~w`, which is `-w - 1`, where it is -1.
    """

    def __init__(self, spans: Sequence[Span], depth: int, periods: Sequence[float] = PERIODS) -> None:
        self.depth, self.deadline = depth, max(depth - 2, 0)
        self.weights = [Signal(signed(span.signed_bits), name=f"w{j}") for j, span in enumerate(spans)]
        self.negative = Signal(len(spans), name="negative")
        self.agree = [Signal(len(spans), name=f"agree{j + 1}") for j in range(depth)]
        self.updated = Signal(name="updated", reset_less=True)  # d, in the clock after the deadline
        for self.period in periods if depth else (math.inf,):
            self.pipeline = Pipeline(self.period)
            self.candidates = self._candidates(spans)
            self.on_time = all(term.clock <= self.deadline for term in self.candidates)
            if self.on_time:
                break

    def decision(self, rows_back: int) -> Term:
        return Term.of(self.updated, clock=self.deadline + 1 - rows_back, name="updated")

    def _candidates(self, spans: Sequence[Span]) -> list[Term]:
        """The margin less 1: if the row before caused no update, and with look-ahead also if it did."""
        pipe, size = self.pipeline, len(spans)
        terms = [
            Term.of(weight, span, name=weight.name) for weight, span in zip(self.weights, spans, strict=True)
        ]
        negatives = _bits(self.negative, 2 - lead_clocks(self.depth))
        if not self.depth:
            return [pipe.total("sum", [pipe.tally("borrow", negatives[:1]), *terms], negatives[1:])]

        offset = (size - 1) // 2
        count = pipe.tally("negatives", negatives)
        terms.append(
            pipe.add("borrows", count, Term.of(Const(offset), Span(offset, offset), count.clock + 1))
        )
        halves = {j + 1: pipe.tally(f"overlap{j + 1}", _bits(bits, -1)) for j, bits in enumerate(self.agree)}

        def overlap(j: int, clock: int) -> Term:
            odd, half = Span(size % 2, size % 2), halves[j].at(clock)
            return half.wired(half.span * Span(2, 2) + odd, lambda value: value.shift_left(1) | size % 2)

        # Decisions come one a clock, so a chain takes in each as it appears. The oldest are known
        # before their overlaps are, and simply join the tree.
        chain = None
        for j in range(self.depth, 2, -1):
            decision = self.decision(j)
            term = overlap(j, decision.clock)
            if term.clock > decision.clock:
                terms.append(pipe.gated(f"correction{j}", term, decision))
            elif chain:
                chain = pipe.add_if(f"correction{j}", chain, term, decision)
            else:
                chain = pipe.gated(f"correction{j}", term, decision)
        settled = pipe.total("sum", [*terms, chain] if chain else terms)

        # Both outcomes of the row before are prepared, which leaves only a choice in the loop.
        second = self.decision(2)
        if self.depth == 1:
            return [settled, pipe.add("margin_after_update", settled, overlap(1, 0), spare_levels=1)]
        latest = overlap(1, second.clock), overlap(2, second.clock)
        return [
            pipe.add("margin", settled, pipe.gated("correction2", latest[1], second), spare_levels=1),
            pipe.add(
                "margin_after_update", settled, pipe.add_if("correction1", *latest, second), spare_levels=1
            ),
        ]


class Margin(wiring.Component):
    """Decides each row's update, in clock `max(depth - 1, 0)`, and reports its margin in clock `clocks`.

    `learn` is due in clock `plan.deadline`. `wrong` says that the margin is at most 0.
    """

    weights: list[Signal]
    negative: Signal
    agree: list[Signal]
    learn: Signal
    update: Signal
    wrong: Signal
    zero: Signal

    def __init__(self, spans: Sequence[Span], depth: int) -> None:
        self._plan = plan = MarginPlan(spans, depth)
        self.deadline, self.period = plan.deadline, plan.period
        candidates = [term.at(plan.deadline) for term in plan.candidates]
        self._signs = [term.wired(BIT, lambda value: value[-1]) for term in candidates]
        zeros = [
            plan.pipeline.logic(
                "zero", BIT, lambda value: value.all(), [term], levels=table_levels(term.shape.width)
            )
            for term in (term.at(plan.deadline + (depth > 1)) for term in candidates)
        ]
        self._wrong, self._zero = self._chosen("wrong", self._signs), self._chosen("zero", zeros)
        self.clocks = max(self._wrong.clock, self._zero.clock)
        weights = {f"w{j}": In(weight.shape()) for j, weight in enumerate(plan.weights)}
        rows = {"negative": In(len(spans)), "agree": In(len(spans)).array(depth), "learn": In(1)}
        super().__init__(weights | rows | {name: Out(1) for name in ("update", "wrong", "zero")})
        self.weights = [getattr(self, name) for name in weights]

    def _chosen(self, name: str, bits: list[Term]) -> Term:
        if len(bits) == 1:
            return bits[0]
        late = self.deadline + (self._plan.depth > 1)
        operands = (self._plan.decision(1), bits[1].at(late), bits[0].at(late))
        return self._plan.pipeline.logic(name, BIT, Mux, operands)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        plan, pipe = self._plan, self._plan.pipeline
        inner = (*plan.weights, plan.negative, *plan.agree)
        m.d.comb += [a.eq(b) for a, b in zip(inner, (*self.weights, self.negative, *self.agree), strict=True)]
        signs = [pipe.emit(m, sign) for sign in self._signs]
        decided = self.learn & Mux(plan.updated, signs[-1], signs[0])
        if plan.depth:
            m.d.sync += plan.updated.eq(decided)
        m.d.comb += [
            self.update.eq(plan.updated if plan.depth > 1 else decided),
            self.wrong.eq(pipe.emit(m, self._wrong.at(self.clocks))),
            self.zero.eq(pipe.emit(m, self._zero.at(self.clocks))),
        ]
        return m


def _bits(row: Signal, clock: int) -> list[Term]:
    return [Term.of(bit, clock=clock, name=f"{row.name}_{j}") for j, bit in enumerate(row)]
