"""From a layer's sums to its answer, and to the rule's verdict on that answer."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.hw.core import width_of


class Activation(wiring.Component):
    """The answer `y` for `sums`, and how it compares with `target`, with no clock.

    `wrong` and `ignore` (a don't-care) have a bit for each group. `move` has a bit for each neuron that
    the rule would update, and `gain` says whether that neuron would add the row or subtract it.
    """

    sums: list[Signal]
    target: Signal
    ignore: Signal
    y: Signal
    wrong: Signal
    move: Signal
    gain: Signal

    def __init__(self, learning: Learning, sum_bits: int | None = None) -> None:
        self._learning = learning
        super().__init__(
            {
                "sums": In(signed(sum_bits or learning.sum_span.signed_bits)).array(learning.neurons),
                "target": In(width_of(learning.target_ports)),
                "ignore": In(learning.groups),
                "y": Out(width_of(learning.output_ports)),
                "wrong": Out(learning.groups),
                "move": Out(learning.neurons),
                "gain": Out(learning.neurons),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._learning.activation == "argmax":
            self._judge_classes(m)
        else:
            self._judge_signs(m)
        return m

    def _judge_signs(self, m: Module) -> None:
        for n, total in enumerate(self.sums):
            negative, zero = total[-1], total == 0
            answer = Cat(~zero, negative) if self._learning.activation == "sign" else ~negative
            m.d.comb += self.y.word_select(n, len(answer)).eq(answer)
            m.d.comb += self.wrong[n].eq((zero | (negative == self.target[n])) & ~self.ignore[n])
        m.d.comb += [self.move.eq(self.wrong), self.gain.eq(self.target)]

    def _judge_classes(self, m: Module) -> None:
        # One knockout finds the strongest class other than the target; the answer is one of those two.
        classes = range(len(self.sums))
        m.d.comb += self.gain.eq(Cat(self.target == n for n in classes))
        entrants: list[tuple[Value, Value, Value]] = [
            (self.sums[n], Const(n, len(self.y)), self.gain[n]) for n in classes
        ]
        own = [Mux(self.gain[n], self.sums[n], 0) for n in classes]
        level = 0
        while len(entrants) > 1:
            level += 1
            winners = []
            for k, (first, second) in enumerate(zip(entrants[::2], entrants[1::2], strict=False)):
                later = Signal(name=f"later{level}_{k}")
                best = Signal.like(self.sums[0], name=f"best{level}_{k}")
                index = Signal.like(self.y, name=f"class{level}_{k}")
                m.d.comb += [
                    later.eq(first[2] | ~second[2] & (second[0] > first[0])),
                    best.eq(Mux(later, second[0], first[0])),
                    index.eq(Mux(later, second[1], first[1])),
                ]
                winners.append((best, index, Const(0)))
            entrants = [*winners, *entrants[2 * len(winners) :]]
            own = [a | b for a, b in zip(own[::2], own[1::2], strict=False)] + own[2 * len(winners) :]
        (rival_sum, rival, _), known = entrants[0], self.gain.any()
        target_sum = Signal.like(self.sums[0], name="target_sum")
        ahead = target_sum > rival_sum
        wins_tie = (target_sum == rival_sum) & (self.target < rival)
        m.d.comb += [
            target_sum.eq(own[0]),
            self.y.eq(Mux(known & (ahead | wins_tie), self.target, rival)),
            self.wrong.eq(known & ~ahead & ~self.ignore),
            self.move.eq(Cat(self.wrong & (self.gain[n] | (rival == n)) for n in classes)),
        ]
