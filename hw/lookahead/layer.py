# amaranth: UnusedElaboratable=no
"""Neurons with bipolar inputs, each a loop of history, margin and counters; and the choice of depth."""

import math

from amaranth.hdl import Cat, EnableInserter, Module, Signal, Value

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import BIPOLAR, Span
from pocketron.hw.activation import Activation
from pocketron.hw.layer import LearningLayer
from pocketron.hw.lookahead.counters import WeightCounters
from pocketron.hw.lookahead.guard import Guard, guard_band, room
from pocketron.hw.lookahead.history import RowHistory, lead_clocks
from pocketron.hw.lookahead.margin import Margin, MarginPlan
from pocketron.hw.pipeline import Pipeline, Term, when
from pocketron.hw.readback import Bank

_BEST_PERIOD = 32  # two 10-bit adders in a clock; on an iCE40, shorter clocks cost more cells than they gain


def weights_are_counters(learning: Learning) -> bool:
    """Whether each neuron is judged alone and an update moves each of its weights by exactly 1."""
    inputs = learning.inputs
    plain = set(inputs.ports) == {BIPOLAR} and not any((*inputs.centres, *inputs.shifts, inputs.fraction))
    return plain and learning.step_shift == 0 and learning.activation != "argmax"


def best_depth(learning: Learning) -> int:
    """The look-ahead that gives the most rows a second per cell.

    It is 0 if ordinary learning would carry weights into the guard band, where overlapping only costs.
    """
    if not weights_are_counters(learning):
        return 0
    spans = learning.weight_spans
    depth = len(spans).bit_length()
    while not MarginPlan(spans, depth, (_BEST_PERIOD,)).on_time:
        depth += 1
    # On noisy rows, weights wander about 0.75 sqrt(n) from where they settle (one standard deviation).
    needed = guard_band(depth, len(spans).bit_length() // 3) + 4 * math.isqrt(len(spans))
    return depth if all(room(start, spans) >= needed for start in learning.start) else 0


class LookaheadLayer(LearningLayer):
    """Takes a row every clock, with `depth` registers in the loop from the weights back to themselves.

    While a weight is in the guard band, a row that learns is followed by `depth` empty clocks.
    """

    def __init__(self, learning: Learning, depth: int, *, writable: bool) -> None:
        super().__init__(learning)
        spans, self._depth = learning.weight_spans, depth
        self._histories = [RowHistory(learning.inputs.count, depth) for _ in learning.start]
        self._margins = [Margin(spans, depth) for _ in learning.start]
        period = self._margins[0].period
        self._counters = [
            WeightCounters(spans, start, depth, period, writable=writable) for start in learning.start
        ]
        self._guards = [Guard(spans, depth, period) for _ in learning.start if depth]
        self.clocks = lead_clocks(depth) + max(self._margins[0].clocks, self._counters[0].clocks)
        if depth:
            self.settling, self.guard_band = self._guards[0].clocks, self._guards[0].band
        self.banks = [
            Bank(counters.weights, history.negative, counters.load, counters.value)
            for counters, history in zip(self._counters, self._histories, strict=True)
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lead, stalling = lead_clocks(self._depth), EnableInserter(self.advance)
        # Reset reaches the wide registers a clock late, through `fresh`, while the first row is still
        # on its way to them. So their enable is `advance` alone.
        fresh = Signal(self.settling + 1, init=-1)
        learning_rows = Signal(lead + self._depth)
        m.d.sync += [
            fresh.eq(when(self.advance, fresh, fresh << 1)),
            learning_rows.eq(when(self.advance, learning_rows, Cat(self.take & self.learn, learning_rows))),
        ]
        with m.If(self.clear):
            m.d.sync += fresh.eq(fresh.init)

        def at_end(name: str, value: Value, clock: int) -> Value:
            delayed = Term.of(value, Span(0, (1 << len(value)) - 1), lead + clock, name).at(self.clocks)
            with m.If(self.advance):
                return Pipeline().emit(m, delayed)

        m.submodules.activation = activation = Activation(self.learning, sum_bits=2)
        target, clamped = at_end("target", self.target, -lead), []
        neurons = zip(self._histories, self._margins, self._counters, strict=True)
        for n, (history, margin, counters) in enumerate(neurons):
            m.submodules[f"history{n}"] = stalling(history)
            m.submodules[f"margin{n}"], m.submodules[f"counters{n}"] = stalling(margin), stalling(counters)
            m.d.comb += [
                port.eq(weight) for port, weight in zip(margin.weights, counters.weights, strict=True)
            ]
            m.d.comb += [port.eq(bits) for port, bits in zip(margin.agree, history.agree, strict=True)]
            m.d.comb += [counters.agree.eq(oldest) for oldest in history.agree[-1:]]
            wrong, zero = (
                at_end(f"{bit.name}{n}", bit, margin.clocks) for bit in (margin.wrong, margin.zero)
            )
            clamped.append(at_end(f"clamped{n}", counters.clamped, counters.clocks))
            m.d.comb += [
                history.x.eq(self.x),
                history.target.eq(self.target[n]),
                history.take.eq(self.take),
                history.clear.eq(fresh[0]),
                margin.negative.eq(history.negative),
                margin.learn.eq(learning_rows[lead - 1 + margin.deadline]),
                counters.flip.eq(history.flip),
                counters.update.eq(margin.update),
                counters.clear.eq(fresh[0]),
                # The activation needs only the sum's sign, which is the margin's times the target.
                activation.sums[n].eq(Cat(~zero, ~zero & (wrong == target[n]))),
            ]
        m.d.comb += [
            activation.target.eq(target),
            self.y.eq(activation.y),
            self.wrong.eq(activation.wrong),
            self.clamped.eq(Cat(clamped).any()),
        ]
        if self._depth:
            self._space_rows(m, fresh[-1], Cat(self.take & self.learn, learning_rows)[: self._depth])
        else:
            m.d.comb += self.open.eq(1)
        return m

    def _space_rows(self, m: Module, guards_stale: Value, recent_learning: Value) -> None:
        for n, (guard, counters) in enumerate(zip(self._guards, self._counters, strict=True)):
            m.submodules[f"guard{n}"] = EnableInserter(self.advance)(guard)
            m.d.comb += [
                port.eq(weight) for port, weight in zip(guard.weights, counters.weights, strict=True)
            ]
        spans = self.learning.weight_spans
        starts_near = any(room(start, spans) < self.guard_band for start in self.learning.start)
        near = Signal()
        closed = Signal()
        seen = Cat(guard.near for guard in self._guards).any()
        m.d.comb += [
            near.eq(seen | guards_stale if starts_near else seen & ~guards_stale),
            self.open.eq(~closed),
        ]
        m.d.sync += closed.eq(when(self.advance, closed, near & recent_learning.any()))
