# amaranth: UnusedElaboratable=no
"""The order in which a folded learner visits its weights."""

from amaranth.hdl import Cat, Elaboratable, Module, Mux, Signal

from pocketron.golden.learning import Learning
from pocketron.hw.folded.judge import Judge
from pocketron.hw.folded.store import WRITE_DELAY, Action
from pocketron.hw.folded.timing import Counter, delayed, warmed_up


class Sequencer(Elaboratable):
    """Names a word a clock, by `neuron` and `beat`, with the `action` to take on it.

    A row is a pass of `summing` steps, whose first neuron waits for `offered` beats. Then comes the judge's
    verdict, and for a wrong row a pass of `update_clocks` steps. A control, or reset, sweeps every word.
    `offset` is `beat * neurons`. `hold` keeps a new row from starting, and `waiting` is high between rows.
    """

    def __init__(self, learning: Learning, beats: int, judge: Judge) -> None:
        self._learning, self._judge = learning, judge
        self._argmax = learning.activation == "argmax"
        self.update_clocks = beats * (2 if self._argmax else learning.neurons)
        self._turn = Counter(learning.neurons)
        self.beat = Counter(beats)
        self._offsets = Counter(beats, stride=learning.neurons)

        self.offered, self.learn, self.hold = Signal(), Signal(), Signal()
        self.clear, self.keep, self.restore = Signal(), Signal(learning.groups), Signal()
        self.open, self.waiting, self.summing = Signal(), Signal(), Signal()
        self.neuron, self.offset = Signal(range(learning.neurons)), self._offsets.value
        self.action = Signal(Action)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.turn = turn = self._turn
        m.submodules.beat = beat = self.beat
        m.submodules.offsets = self._offsets
        judge = self._judge

        # Controls queue, since one may come during the sweep that follows reset.
        due_clear, due_keep, due_restore = Signal(init=1), Signal.like(self.keep), Signal()
        due, pulses = Cat(due_clear, due_keep, due_restore), Cat(self.clear, self.keep, self.restore)
        clearing, keeping, restoring = Signal(), Signal.like(self.keep), Signal()
        m.d.sync += due.eq(due | pulses)
        requested = (due | pulses).any()

        finished = Signal()
        settled = delayed(m, finished, WRITE_DELAY, "finished", reset=True)
        warm = warmed_up(m)
        m.d.comb += [self.neuron.eq(turn.value), self._offsets.step.eq(beat.step)]
        m.d.comb += turn.step.eq(beat.step & beat.last)
        last = beat.last & turn.last

        with m.FSM():
            with m.State("CHOOSE"), m.If(warm):
                m.d.sync += Cat(clearing, keeping, restoring).eq(0)
                with m.If(due_clear):
                    m.d.sync += [clearing.eq(1), due_clear.eq(0)]
                with m.Elif(due_keep.any()):
                    m.d.sync += [keeping.eq(due_keep), due_keep.eq(self.keep)]
                with m.Else():
                    m.d.sync += [restoring.eq(due_restore), due_restore.eq(0)]
                m.next = "SWEEP"

            with m.State("SWEEP"):
                m.d.comb += [
                    beat.step.eq(1),
                    self.action.clear.eq(clearing),
                    self.action.keep.eq(keeping if self._argmax else keeping.bit_select(turn.value, 1)),
                    self.action.restore.eq(restoring),
                    finished.eq(last),
                ]
                with m.If(finished):
                    m.next = "SETTLE"

            with m.State("SETTLE"), m.If(settled):  # so that the next read sees the last write
                m.next = "SUM"

            with m.State("SUM"):
                between_rows = turn.first & beat.first
                m.d.comb += [
                    self.waiting.eq(between_rows & ~requested),
                    self.open.eq(turn.first & ~(beat.first & (requested | self.hold))),
                    self.summing.eq(~turn.first | self.open & self.offered),
                    beat.step.eq(self.summing),
                ]
                with m.If(between_rows & requested):
                    m.next = "CHOOSE"
                with m.If(self.summing & last):
                    m.next = "JUDGE"

            with m.State("JUDGE"), m.If(judge.done):
                with m.If(self.learn & judge.wrong.any()):
                    m.next = "UPDATE"
                with m.Else():
                    m.next = "SUM"

            with m.State("UPDATE"):
                m.d.comb += beat.step.eq(1)
                if self._argmax:
                    second = Signal()  # the target's weights gain the row, then the rival's lose it
                    m.d.sync += second.eq(second ^ beat.last)
                    m.d.comb += [
                        turn.step.eq(0),
                        self.neuron.eq(Mux(second, judge.rival, judge.target)),
                        self.action.update.eq(1),
                        self.action.subtract.eq(second),
                        finished.eq(second & beat.last),
                    ]
                else:
                    m.d.comb += [
                        self.action.update.eq(judge.wrong.bit_select(turn.value, 1)),
                        self.action.subtract.eq(~judge.target.bit_select(turn.value, 1)),
                        finished.eq(last),
                    ]
                with m.If(finished):
                    m.next = "SETTLE"
        return m
