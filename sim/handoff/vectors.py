"""What a stand-alone test bench sends to a core, and the golden model's answers to it."""

from dataclasses import dataclass

import numpy as np

from pocketron.golden.dataset import Rows
from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.packing import pack_row
from pocketron.hw.datasheet import Datasheet
from pocketron.sim.device import Device
from pocketron.sim.driver import row_beats
from pocketron.sim.online_check import golden_learners, online_batches
from pocketron.sim.stimulus import row_count, stimulus
from pocketron.sim.stream_check import Batch
from pocketron.sim.training_job import training_job

_ROW_FIELDS = ("x", "i_x", "i_target", "i_ignore", "i_learn")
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


@dataclass(frozen=True)
class Vectors:
    fields: dict[str, int]  # the ports that a beat drives, with their widths, from bit 0
    beats: list[int]
    answers: list[int]
    training: Training | None = None


def golden_vectors(model: Model, device: Device, preloaded: Rows | None = None) -> Vectors:
    sheet = device.datasheet
    most = max(min(_MOST_ROWS, _MOST_CLOCKS // sheet.interval), _FEWEST_ROWS)
    rows = None if row_count(model, None) <= most else most
    x, training = np.concatenate(list(stimulus(model, rows, _SEED))), None
    fields = {name: sheet.widths[name] for name in _ROW_FIELDS if name in sheet.widths}
    if sheet.options.core == "frozen":
        beats, y = _beats(model, sheet, fields, Batch(x)), predict(model, x)
    elif sheet.options.core == "online":
        (batch,) = online_batches(model, [np.resize(x, (most, x.shape[1]))], None, _SEED)
        assert batch.targets is not None
        beats = _beats(model, sheet, fields, batch)
        y, _ = golden_learners(model, sheet.options)().feed(batch.x, batch.targets, batch.learn)
    else:
        core, job = training_job(model, device, preloaded, rows, _SEED, min(_MOST_STEPS, 2 * most))
        (run := job.golden_run(core.plan)).advance(job.budget)
        beats = [] if preloaded else _beats(model, sheet, fields, Batch(job.x, job.targets))
        training = Training(len(beats), job.seed, job.budget, run.totals.steps, job.clocks(core))
        beats += _beats(model, sheet, fields, Batch(x))
        y = predict(Model(inputs=model.inputs, layers=core.plan.layers(run.result)), x)
    return Vectors(fields, beats, [pack_row(model.output_ports, row) for row in y.tolist()], training)


def _beats(model: Model, sheet: Datasheet, fields: dict[str, int], batch: Batch) -> list[int]:
    commands = row_beats(model, sheet, batch.x, batch.targets, batch.learn)
    words = [0] * len(commands)
    for name, bits in reversed(fields.items()):
        words = [word << bits | commands.whole(beat, name) for beat, word in enumerate(words)]
    return words
