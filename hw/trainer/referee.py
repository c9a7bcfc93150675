"""The run counters, the ratchet's count and the stop rule of one group of neurons."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.picker import COST_BITS
from pocketron.golden.settings import Training


class Referee(wiring.Component):
    """Decides when the present weights challenge the pocket, and whether they win.

    `stepped` and `counted` each say that `wrong` is the verdict on a row, of a step or of the count.
    `challenging` rises with a step that beats the pocket's run for the first time, and falls when the
    count reaches the pocket's; `hopeful` is its next value. `settle` ends a challenge that has stood.
    The plain perceptron challenges when its run reaches the number of rows, and must have no error.
    So does backpropagation, but its weights move at every step, so it challenges after every such run.
    """

    clear: Signal
    rows: Signal
    stepped: Signal
    counted: Signal
    wrong: Signal
    cost: Signal
    settle: Signal
    challenging: Signal
    hopeful: Signal
    solved: Signal

    def __init__(self, settings: Training, capacity: int, classes: int) -> None:
        self._restless = settings.rule == "backprop"
        self._rule, self._capacity = "perceptron" if self._restless else settings.rule, capacity
        self._most_errors = classes << COST_BITS if settings.balance else capacity
        super().__init__(
            {name: In(1) for name in ("clear", "stepped", "counted", "wrong", "settle")}
            | {"rows": In(range(capacity + 1)), "cost": In(COST_BITS + 1 if settings.balance else 1, init=1)}
            | {name: Out(1) for name in ("challenging", "hopeful", "solved")}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A run first beats the pocket's by exactly one. So the ratchet's pocket gains one with each
        # win, of which there are no more than errors to lose, and its counters can be short.
        longest = {"perceptron": self._capacity, "ratchet": self._most_errors}.get(self._rule, 2**32)
        run = Signal(range(min(longest, 2**32 - 1) + 1))
        best_run = Signal.like(run)
        tried = Signal()
        beats_pocket = Signal()
        to_beat = self.rows - 1 if self._rule == "perceptron" else best_run
        m.d.comb += beats_pocket.eq(self.stepped & ~self.wrong & (run == to_beat))
        with m.If(self.stepped):
            over = self.wrong | beats_pocket if self._restless else self.wrong
            m.d.sync += [run.eq(Mux(over, 0, run + 1)), tried.eq(~over & (tried | beats_pocket))]

        m.d.comb += self.hopeful.eq(self.challenging | (beats_pocket & ~tried))
        m.d.sync += self.challenging.eq(self.hopeful & ~self.settle)
        won = self.settle & self.hopeful
        cleared = [run, best_run, tried, self.challenging]
        if self._rule == "pocket":
            m.d.sync += best_run.eq(best_run + beats_pocket)
        elif self._rule == "perceptron":
            with m.If(self.counted & self.wrong):
                m.d.comb += self.hopeful.eq(0)
            m.d.sync += self.solved.eq(self.solved | won)
            cleared.append(self.solved)
        else:
            errors = Signal(range(self._most_errors + 1))
            best_errors = Signal.like(errors, init=self._most_errors)
            with m.If(self.stepped):
                m.d.sync += errors.eq(0)
            with m.If(self.counted & self.wrong & self.challenging):
                m.d.sync += errors.eq(errors + self.cost)
                m.d.comb += self.hopeful.eq(errors + self.cost < best_errors)
            with m.If(won):
                m.d.sync += [best_errors.eq(errors), best_run.eq(run), self.solved.eq(errors == 0)]
            cleared += [best_errors, self.solved]
        with m.If(self.clear):
            m.d.sync += [register.eq(register.init) for register in cleared]
        return m
