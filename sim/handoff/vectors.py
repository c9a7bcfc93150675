"""What a stand-alone test bench sends to a core, and the golden model's answers to it."""

from dataclasses import dataclass

import numpy as np

from pocketron.golden.dataset import Rows
from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.hw.bus.driver import starting
from pocketron.sim.device import Device
from pocketron.sim.handoff.wires import AxiWires, UartWires, Wires
from pocketron.sim.online_check import golden_learners, online_batches
from pocketron.sim.stimulus import row_count, stimulus
from pocketron.sim.stream_check import Batch
from pocketron.sim.training_job import training_job

# So that a run takes seconds even on an interpreting simulator.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CLOCKS, _MOST_STEPS = 1024, 16, 50_000, 2000
_SEED = 1


@dataclass(frozen=True)
class Training:
    """After `stored_beats` beats, a trainer is started, and must be done after `steps` steps."""

    stored_beats: int
    seed: int
    budget: int
    steps: int
    clocks: int

    @property
    def writes(self) -> list[tuple[int, int]]:
        """The offsets and words that start it on AXI4-Lite."""
        return [(register.offset, value or 0) for register, value in starting(self.seed, self.budget)]


@dataclass(frozen=True)
class Vectors:
    fields: dict[str, int]  # the ports that a beat drives, with their widths, from bit 0
    beats: list[int]
    answers: list[int]
    training: Training | None = None


def golden_vectors(model: Model, device: Device, preloaded: Rows | None = None) -> Vectors:
    sheet = device.datasheet
    most = max(min(_MOST_ROWS, _MOST_CLOCKS // sheet.interval), _FEWEST_ROWS)
    most = _FEWEST_ROWS if sheet.options.bus == "uart" else most
    rows = None if row_count(model, None) <= most else most
    x, training = np.concatenate(list(stimulus(model, rows, _SEED))), None
    wires = {"axi": AxiWires, "uart": UartWires}.get(sheet.options.bus, Wires)(model, sheet, preloaded)
    if sheet.options.core == "frozen":
        wires.send(Batch(x), predict(model, x))
    elif sheet.options.core == "online":
        (batch,) = online_batches(model, [np.resize(x, (most, x.shape[1]))], None, _SEED)
        assert batch.targets is not None
        y, _ = golden_learners(model, sheet.options)().feed(batch.x, batch.targets, batch.learn)
        wires.send(batch, y)
    else:
        core, job = training_job(model, device, preloaded, rows, _SEED, min(_MOST_STEPS, 2 * most))
        (run := job.golden_run(core.plan)).advance(job.budget)
        if not preloaded:
            wires.send(Batch(job.x, job.targets), None)
        wires.start(job.seed, job.budget)
        training = Training(len(wires.beats), job.seed, job.budget, run.totals.steps, job.clocks(core))
        wires.send(Batch(x), predict(Model(inputs=model.inputs, layers=core.plan.layers(run.result)), x))
    return Vectors(wires.fields, wires.beats, wires.answers, training)
