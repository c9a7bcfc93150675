# amaranth: UnusedElaboratable=no
"""The order in which a folded learner visits its weights."""

from amaranth.hdl import Cat, Elaboratable, Module, Mux, Signal, Value

from pocketron.golden.learning import Learning
from pocketron.hw.folded.judge import Judge
from pocketron.hw.folded.store import WRITE_DELAY, action_signal
from pocketron.hw.folded.timing import Counter, delayed, raised, warmed_up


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
        self.action = action_signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.turn = turn = self._turn
        m.submodules.beat = beat = self.beat
        m.submodules.offsets = offsets = self._offsets
        judge = self._judge
        # A register for each phase: decoding a state number would set the clock rate.
        choosing, sweeping = Signal(init=1), Signal()
        loading, rereading, updating = Signal(), Signal(), Signal()
        moving = Signal()  # in any phase that steps on every clock

        chosen = choosing & warmed_up(m)
        pulsed = Cat(self.clear, self.keep, self.restore).any()
        requested = self._queue_controls(m, chosen, sweeping) | pulsed
        taken = self.open & self.offered
        m.d.comb += [
            self.waiting.eq(loading & beat.first),
            self.open.eq(loading & ~(beat.first & (pulsed | self.hold))),
            self.summing.eq(taken | rereading),
            beat.step.eq(taken | moving),
            offsets.step.eq(beat.step),
            turn.step.eq(beat.step & beat.last),
            self.neuron.eq(turn.value),
        ]

        last = beat.last & turn.last
        updated = self._update(m, updating, last)
        # The next read must see the last write.
        settled = delayed(m, updated | sweeping & last, WRITE_DELAY, "finished", reset=True)
        to_update = self.learn & judge.wrong.any()
        interrupted, loaded = self.waiting & pulsed, taken & beat.last
        raised(m, choosing, interrupted | settled & requested, chosen)
        raised(m, loading, settled & ~requested | judge.done & ~to_update, loaded | interrupted)
        starts = (chosen, loaded & ~turn.last, judge.done & to_update)
        raised(m, sweeping, starts[0], last)
        raised(m, rereading, starts[1], last)
        raised(m, updating, starts[2], updated)
        raised(m, moving, Cat(starts).any(), last | updated)
        return m

    def _queue_controls(self, m: Module, chosen: Value, sweeping: Value) -> Value:
        """Each sweep serves one control. Returns whether any is waiting, as one may be after reset."""
        due_clear, due_keep, due_restore = Signal(init=1), Signal.like(self.keep), Signal()
        due, pulses = Cat(due_clear, due_keep, due_restore), Cat(self.clear, self.keep, self.restore)
        clearing, keeping, restoring = Signal(), Signal.like(self.keep), Signal()
        m.d.sync += due.eq(due | pulses)
        with m.If(chosen):
            m.d.sync += Cat(clearing, keeping, restoring).eq(0)
            with m.If(due_clear):
                m.d.sync += [clearing.eq(1), due_clear.eq(0)]
            with m.Elif(due_keep.any()):
                m.d.sync += [keeping.eq(due_keep), due_keep.eq(self.keep)]
            with m.Else():
                m.d.sync += [restoring.eq(due_restore), due_restore.eq(0)]
        kept = keeping if self._argmax else keeping.bit_select(self._turn.value, 1)
        m.d.comb += [
            self.action.clear.eq(sweeping & clearing),
            self.action.keep.eq(sweeping & kept),
            self.action.restore.eq(sweeping & restoring),
        ]
        return due.any()

    def _update(self, m: Module, updating: Value, last: Value) -> Value:
        """Say which neurons gain or lose the row. Returns whether this is the update's final step."""
        judge, turn = self._judge, self._turn
        if not self._argmax:
            m.d.comb += [
                self.action.update.eq(updating & judge.wrong.bit_select(turn.value, 1)),
                self.action.subtract.eq(updating & ~judge.target.bit_select(turn.value, 1)),
            ]
            return updating & last
        second = Signal()  # the target's weights gain the row, then the rival's lose it
        m.d.comb += [self.action.update.eq(updating), self.action.subtract.eq(second)]
        with m.If(updating):
            m.d.sync += second.eq(second ^ self.beat.last)
            m.d.comb += [turn.step.eq(0), self.neuron.eq(Mux(second, judge.rival, judge.target))]
        return second & self.beat.last
