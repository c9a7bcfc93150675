"""The trainer core: after `start`, it runs a rule over its own rows with no host."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from pocketron.golden.backprop.network import FIRST_RESTART_BITS
from pocketron.golden.dataset import Rows
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.core import Core, width_of
from pocketron.hw.options import CoreOptions
from pocketron.hw.trainer.picker import BalancedPicker
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.hw.trainer.readback import port_of, serve_weights
from pocketron.hw.trainer.referee import Referee
from pocketron.hw.trainer.row_memory import RowMemory

_WEIGHTS_IN_A_BANK = 1024  # Amaranth exports no wire of more than 65,536 bits


@dataclass(frozen=True)
class Clocks:
    """The rising edges from the clock of `start` until `done` is high. Each draw of the picker takes one."""

    fixed: int
    step: int
    count: int
    counted_row: int
    keep: int
    restart: int

    def total(self, run: Any) -> int:
        """For the `Totals` of a golden run."""
        counting = self.count * run.counts + self.counted_row * run.counted_rows
        controls = self.keep * run.keeps + (self.restart and self.restart * run.restarts)
        return int(self.fixed + run.draws + self.step * run.steps + counting + controls)


class TrainerCore(Core):
    """Rows on `i` are stored if `learn` is set, and else answered on `o`. None is taken while it trains.

    A one-clock `start` trains afresh with `seed` and `budget`. Then `done` stays high, `steps` holds
    the count, and answers come from the result. `trace.valid` marks the end of each step.
    """

    i: stream.Interface
    o: stream.Interface
    start: Signal
    seed: Signal
    budget: Signal
    done: Signal
    converged: Signal
    steps: Signal
    saturated: Signal
    dropped: Signal
    w: stream.Interface
    r: stream.Interface
    trace: Any
    learner: Any  # the three kinds differ in their controls and traces

    def __init__(
        self, model: Model, options: CoreOptions, rows: Rows | None = None, *, budget_holds: bool = False
    ) -> None:
        """With `budget_holds`, that port stays as it is during a run, so the core keeps no copy."""
        self._budget_holds = budget_holds
        self.plan = plan = TrainerPlan.of(model, options, rows)
        self.learning = plan.learning if isinstance(plan.learning, Learning) else None
        self._backprop = plan.settings.rule == "backprop"
        self.preloaded_rows = 0 if rows is None else len(rows.x)
        self.learner, self._picker = learner, picker = plan.learner(bool(options.readback)), plan.picker(rows)
        self._port = port_of(plan.learning) if options.readback else None
        self.framing, self.output_ports = learner.framing, plan.learning.output_ports
        self.latency, self.interval = learner.latency, learner.interval

        stored = {
            "x": self.framing.width,
            "target": width_of(plan.learning.target_ports),
            "ignore": plan.learning.groups if plan.settings.dont_cares else 0,
        }
        words = [] if rows is None else plan.words(self.framing, rows)
        self._memory = RowMemory(data.StructLayout(stored), self.framing.beats, plan.capacity, words)
        self.stored_rows = self._memory.rows
        self._prepare_clocks = max(picker.prepare_clocks, learner.control_clocks)
        self.clocks = Clocks(
            fixed=3 + self._prepare_clocks + learner.control_clocks,
            step=1 + picker.extra_clocks + self.latency,
            count=2 * self.latency + 3 - self.interval,
            counted_row=self.interval,
            keep=learner.control_clocks,
            restart=1 + self._prepare_clocks if self._backprop else 0,
        )
        self._traced = _traced_values(learner.trace, plan)
        trace = {"valid": 1, "row": max(len(picker.row), 1), "sums": len(Value.cast(learner.trace.sums))}
        trace |= {name: len(value) for name, value in self._traced.items()}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(stored | {"learn": 1}))),
                "o": Out(stream.Signature(data.StructLayout({"y": width_of(self.output_ports)}))),
                "start": In(1),
                "seed": In(32),
                "budget": In(32),
                "done": Out(1),
                "converged": Out(1),
                "steps": Out(32),
                "saturated": Out(1),
                "dropped": Out(1),
                "trace": Out(wiring.Signature({name: Out(bits) for name, bits in trace.items()})),
            }
            | (self._port.members if self._port else {})
        )

    def chosen_options(self) -> dict[str, object]:
        settings = self.plan.settings
        order = "sequential" if settings.sequential else "random"
        formats: dict[str, object] = (
            self.learner.chosen_options() if self._backprop else super().chosen_options()
        )
        return formats | {
            "rule": settings.rule,
            "order": order,
            "capacity": self.plan.capacity,
        }

    def port_notes(self) -> dict[str, str]:
        return (self._port.port_notes if self._port else {}) | {
            "i_learn": "1: store this row, with no answer; 0: answer it",
            "i_ignore": "a bit for each output; 1: this row's target for it is a don't-care",
            "start": "high for one clock: train from "
            f"{'random weights' if self._backprop else 'zero'} on the "
            "stored rows",
            "seed": "for the random picker; read at start",
            "budget": "the most steps to take; read at start",
            "done": "training has ended; high until the next start or reset",
            "converged": "with done: the stop rule ended it, because every row is right",
            "steps": "the steps taken",
            "saturated": "an update since start was stopped at a weight's limit",
            "dropped": "a row came when the memory was full, and was left out; high until reset",
        }

    def notes(self) -> list[str]:
        clocks, plan = self.clocks, self.plan
        control = f"{clocks.keep} each time the pocket takes new weights"
        if self._backprop:
            control = f"{clocks.restart} each time it starts again from new random weights"
        return [
            *(self.learner.notes() if self._backprop else []),
            f"It holds up to {plan.capacity} rows and starts with {self.preloaded_rows}, to which reset "
            "returns it. Its weights are zero until it has trained, and it takes no row while it trains."
            + (" Every class counts equally." if plan.settings.balance else ""),
            f"From start to done takes {clocks.fixed} clocks, plus 1 for each draw of the picker, "
            f"{clocks.step} for each step, {clocks.count} for each count of errors, {clocks.counted_row} for "
            f"each row counted, and {control}.",
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rows, m.submodules.picker = rows, picker = self._memory, self._picker
        m.submodules.learner = learner = self.learner
        plan = self.plan
        referees = [
            Referee(plan.settings, plan.capacity, plan.learning.classes) for _ in learner.o.payload.wrong
        ]
        for group, referee in enumerate(referees):
            m.submodules[f"referee{group}"] = referee
            m.d.comb += [
                referee.clear.eq(learner.clear),
                referee.rows.eq(rows.rows),
                referee.wrong.eq(learner.o.payload.wrong[group]),
            ]
        m.d.comb += [
            picker.seed.eq(self.seed),
            picker.restart.eq(self.start),
            picker.rows.eq(rows.rows),
            self.saturated.eq(learner.saturated),
            self.dropped.eq(rows.dropped),
            self.converged.eq(self.done & Cat(referee.solved for referee in referees).all()),
        ]
        training = Signal()
        learning_step = Signal()
        asked = Signal()
        quiet = Signal()
        self._route_rows(m, training, learning_step, asked, quiet)
        self._sequence(m, referees, training, learning_step, asked, quiet)
        if isinstance(picker, BalancedPicker):
            self._weigh_classes(m, picker, referees, training)
        m.d.comb += [getattr(self.trace, name).eq(value) for name, value in self._traced.items()]
        return m

    def _route_rows(self, m: Module, training: Value, learn: Value, asked: Value, quiet: Signal) -> None:
        """The learner serves the row memory while training, and the user's streams at other times."""
        rows, learner, row = self._memory, self.learner, self.i.payload
        beat = Signal(range(self.framing.beats))
        unanswered = Signal(range(self.latency + 4))
        taken = Signal()
        is_open = Signal()
        # A weight request waits while the core trains. At other times, rows and a start wait for it.
        requesting = serve_weights(m, learner, self.w, self.r, training) if self._port else Const(0)
        m.d.comb += [
            is_open.eq(~training & (~(asked | requesting) | (beat != 0))),
            self.i.ready.eq(is_open & (row.learn | learner.i.ready)),
            taken.eq(self.i.valid & self.i.ready),
            rows.word.eq(row.as_value()),
            rows.store.eq(taken & row.learn),
            rows.last_beat.eq(beat == self.framing.beats - 1),
            rows.o.ready.eq(learner.i.ready),
            learner.i.valid.eq(rows.o.valid | (is_open & self.i.valid & ~row.learn)),
            learner.i.payload.x.eq(Mux(rows.o.valid, rows.o.payload.x, row.x)),
            # Until its first read, the memory's output is unknown.
            learner.i.payload.target.eq(Mux(rows.o.valid, rows.o.payload.target, 0)),
            learner.i.payload.ignore.eq(Mux(rows.o.valid, rows.o.payload.ignore, 0)),
            learner.i.payload.learn.eq(learn),
            learner.o.ready.eq(training | self.o.ready),
            self.o.valid.eq(learner.o.valid & ~training),
            self.o.payload.y.eq(learner.o.payload.y),
            quiet.eq((unanswered == 0) & (beat == 0) & ~requesting),
        ]
        with m.If(taken):
            m.d.sync += beat.eq(Mux(rows.last_beat, 0, beat + 1))
        m.d.sync += unanswered.eq(
            unanswered + (taken & ~row.learn & rows.last_beat) - (self.o.valid & self.o.ready)
        )

    def _sequence(
        self, m: Module, referees: list[Referee], training: Signal, learn: Signal, asked: Signal, quiet: Value
    ) -> None:
        rows, picker, learner, settings = self._memory, self._picker, self.learner, self.plan.settings
        keeps = settings.keeps
        counts = settings.rule != "pocket" and not settings.sequential
        budget = self.budget if self._budget_holds else Signal(32, reset_less=True, name="budget")
        timer = Signal(range(max(self._prepare_clocks, self.latency + 1, self.interval)))
        fetched = Signal.like(rows.rows)
        judged = Signal.like(rows.rows)
        hopeful = Cat(referee.hopeful for referee in referees).any()
        solved = Cat(referee.solved for referee in referees).all()

        restart_due = self._time_restarts(m, budget) if self._backprop else 0

        def wait(state: str, clocks: int) -> None:
            m.d.sync += timer.eq(clocks - 1)
            m.next = state

        def end_step() -> None:
            with m.If(hopeful & keeps):
                wait("keep", learner.control_clocks)
            with m.Else():
                m.d.comb += [referee.settle.eq(1) for referee in referees]
                m.d.sync += self.trace.valid.eq(1)
                m.next = "pick"

        m.d.sync += [self.trace.valid.eq(0), timer.eq(timer - (timer != 0))]
        with m.FSM(name="phase") as phase:
            with m.State("idle"):
                with m.If(asked & quiet & ~self.start):
                    m.d.comb += learner.clear.eq(1)
                    m.d.sync += [asked.eq(0), self.steps.eq(0)]
                    wait("prepare", self._prepare_clocks)
            with m.State("prepare"):
                m.d.comb += picker.prepare.eq(~asked)
                with m.If(timer == 0):
                    m.next = "pick"
            with m.State("pick"):
                with m.If(asked | solved | picker.empty | (self.steps == budget)):
                    if keeps:
                        m.d.comb += learner.restore.eq(1)
                    wait("finish", learner.control_clocks)
                if self._backprop:
                    with m.Elif(restart_due):
                        m.d.comb += [learner.redraw.eq(1), referees[0].clear.eq(1)]
                        wait("prepare", self._prepare_clocks)
                with m.Else():
                    m.d.comb += [picker.request.eq(1), rows.fetch.eq(picker.valid), rows.index.eq(picker.row)]
                    with m.If(picker.valid):
                        m.d.sync += self.trace.row.eq(picker.row)
                        m.next = "step"
            with m.State("step"):
                m.d.comb += learn.eq(1)
                m.d.comb += [referee.stepped.eq(learner.o.valid) for referee in referees]
                with m.If(learner.o.valid):
                    m.d.sync += [self.steps.eq(self.steps + 1), self.trace.sums.eq(learner.trace.sums)]
                    with m.If(hopeful & counts):
                        m.d.sync += [fetched.eq(0), judged.eq(1)]
                        wait("count", 1)
                    with m.Else():
                        end_step()
            with m.State("count"):
                m.d.comb += [rows.fetch.eq((timer == 0) & (fetched != rows.rows)), rows.index.eq(fetched)]
                m.d.comb += [referee.counted.eq(learner.o.valid) for referee in referees]
                with m.If(rows.fetch):
                    m.d.sync += [fetched.eq(fetched + 1), timer.eq(self.interval - 1)]
                with m.If(learner.o.valid):
                    m.d.sync += judged.eq(judged + 1)
                    with m.If(~hopeful | (judged == rows.rows)):
                        wait("drain", self.latency + 1)
            with m.State("drain"):
                with m.If(timer == 0):
                    end_step()
            with m.State("keep"):
                if keeps:
                    with m.If(timer == learner.control_clocks - 1):
                        m.d.comb += learner.keep.eq(Cat(referee.challenging for referee in referees))
                with m.If(timer == 0):
                    m.d.comb += [referee.settle.eq(1) for referee in referees]
                    m.d.sync += self.trace.valid.eq(1)
                    m.next = "pick"
            with m.State("finish"):
                with m.If(timer == 0):
                    m.d.sync += self.done.eq(~asked)
                    m.next = "idle"
        m.d.comb += training.eq(~phase.ongoing("idle"))
        with m.If(self.start):
            m.d.sync += [asked.eq(1), self.done.eq(0)]
            if not self._budget_holds:
                m.d.sync += budget.eq(self.budget)

    def _time_restarts(self, m: Module, budget: Value) -> Value:
        """Seeds the random weights.

        Returns whether new ones are due: at doubling counts, in the first half.
        """
        learner, next_restart, in_time = self.learner, Signal(33, reset_less=True), Signal()
        m.d.comb += [learner.seed.eq(self.seed), learner.reseed.eq(self.start)]
        m.d.sync += in_time.eq(next_restart <= budget[1:])
        with m.If(learner.clear):
            m.d.sync += next_restart.eq(self._memory.rows.shift_left(FIRST_RESTART_BITS))
        with m.Elif(learner.redraw):
            m.d.sync += next_restart.eq(next_restart.shift_left(1))
        return in_time & (self.steps == next_restart)

    def _weigh_classes(
        self, m: Module, picker: BalancedPicker, referees: list[Referee], training: Value
    ) -> None:
        """Tell the picker each stored row's class, and the referee each judged row's cost."""
        rows, learner = self._memory, self.learner
        m.submodules.labels = labels = SyncFIFO(
            width=len(picker.label), depth=self.latency // self.interval + 2
        )
        m.d.comb += [
            picker.stored.eq(rows.store & rows.last_beat & ~rows.full & ~rows.word.ignore.any()),
            picker.label.eq(rows.word.target),
            labels.w_en.eq(rows.o.valid & rows.o.ready & rows.o_last),
            labels.w_data.eq(rows.o.payload.target),
            labels.r_en.eq(learner.o.valid & training),
            picker.cost_of.eq(labels.r_data),
            referees[0].cost.eq(picker.cost),
        ]


def _traced_values(trace: Any, plan: TrainerPlan) -> dict[str, Value]:
    """How the cross-check sees the weights: the registers in banks, or the write port of their RAM."""
    if "write" in trace.signature.members:
        return {name: Value.cast(getattr(trace, name)) for name in trace.signature.members if name != "sums"}
    banks = {}
    for name in ("weights", "pocket") if plan.settings.keeps else ("weights",):
        registers = list(getattr(trace, name))
        for bank, first in enumerate(range(0, len(registers), _WEIGHTS_IN_A_BANK)):
            banks[f"{name}{bank}"] = Cat(registers[first : first + _WEIGHTS_IN_A_BANK])
    return banks
