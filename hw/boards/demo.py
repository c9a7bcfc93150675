"""A truth table learnt with no host: buttons are the inputs, and lights show the training and the answer."""

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from pocketron.golden.data import Rows as ReadRows
from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import decisions, predict
from pocketron.golden.model import Model
from pocketron.golden.tables import counting_rows
from pocketron.hw.options import CoreOptions
from pocketron.hw.trainer.core import TrainerCore

MOST_INPUTS = 8
SHOWN_STEPS = 32
STEPS_A_SECOND = 4


class Demo(wiring.Component):
    """`lights` holds a bit for each answer, then the training light, then the inputs.

    Training takes microseconds, so the trainer is started again with a budget of 0, 1, 2... steps, one in
    each `step_clocks`, and after SHOWN_STEPS with all of it. The training light blinks once a step, and stays
    on at the end if the rule converged. With no `buttons`, the inputs count through the table.
    """

    buttons: Signal
    lights: Signal

    def __init__(
        self, model: Model, options: CoreOptions, table: Rows | None, step_clocks: int, buttons: bool
    ) -> None:
        inputs = model.inputs
        if inputs.width != inputs.count or inputs.count > MOST_INPUTS or model.activation == "argmax":
            raise InputError(
                f"--demo is for a truth table: up to {MOST_INPUTS} inputs of one bit, and two-class outputs"
            )
        table = _own_table(model) if table is None else table
        self._trainer = TrainerCore(model, options, table)
        self._budget = self._trainer.plan.settings.budget(len(table.x))
        self._step_clocks, self._has_buttons = step_clocks, buttons
        lights = len(model.output_ports) + 1 + inputs.count
        super().__init__({"buttons": In(inputs.count), "lights": Out(lights)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.trainer = trainer = self._trainer
        timer = Signal(range(self._step_clocks))
        tick = Signal()
        shown = Signal(range(SHOWN_STEPS + 2))  # the runs started so far
        ended = Signal()
        m.d.comb += tick.eq(timer == self._step_clocks - 1)
        m.d.sync += timer.eq(Mux(tick, 0, timer + 1))
        m.d.comb += [
            trainer.seed.eq(trainer.plan.settings.seed),
            trainer.budget.eq(Mux(shown == min(SHOWN_STEPS, self._budget), self._budget, shown)),
            ended.eq(trainer.done & (trainer.converged | (shown > min(SHOWN_STEPS, self._budget)))),
            trainer.start.eq(tick & ~ended & (trainer.done | (shown == 0))),
        ]
        with m.If(trainer.start):
            m.d.sync += shown.eq(shown + 1)

        inputs = Signal.like(self.buttons)
        if self._has_buttons:
            m.submodules.buttons = FFSynchronizer(self.buttons, inputs)
        else:
            ticks = Signal(range(STEPS_A_SECOND << len(inputs)))
            m.d.sync += ticks.eq(ticks + tick)
            m.d.comb += inputs.eq(ticks[-len(inputs) :][::-1])  # the first input changes most slowly

        framing = trainer.framing
        beat = Signal(range(framing.beats))
        m.d.comb += [
            trainer.i.valid.eq(1),
            trainer.i.payload.x.eq(inputs.word_select(beat, framing.width)),
            trainer.o.ready.eq(1),
        ]
        with m.If(trainer.i.ready):
            m.d.sync += beat.eq(Mux(beat == framing.beats - 1, 0, beat + 1))
        answers = Signal(len(trainer.output_ports))
        with m.If(trainer.o.valid):
            bits = trainer.output_ports[0].bits
            m.d.sync += answers.eq(
                Cat(trainer.o.payload.y.word_select(index, bits) == 1 for index in range(len(answers)))
            )
        blink = timer < self._step_clocks // 2
        m.d.sync += self.lights.eq(Cat(answers, Mux(ended, trainer.converged, blink), inputs))
        return m


def _own_table(model: Model) -> Rows:
    """The model's answer to every input: the table that it was trained on, if it got all of that right."""
    ends = np.array([(port.span.low, port.span.high) for port in model.inputs.ports])
    x = np.where(counting_rows(model.inputs.count) > 0, ends[:, 1], ends[:, 0])
    return ReadRows(x, np.maximum(decisions(model.activation, predict(model, x)), 0), ())
