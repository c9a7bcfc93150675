"""The training run with which a trainer core is checked."""

import numpy as np
from amaranth.hdl import Fragment

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.trainer.core import TrainerCore
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.sim.device import Device
from pocketron.sim.online_check import noisy_targets
from pocketron.sim.stimulus import stimulus
from pocketron.sim.trainer_check import Job

_MOST_QUERIES = 4096  # of a trainer's own rows, once it is done
_STEPS_FOR_EACH_MADE_UP_ROW = 20


def training_job(
    model: Model, device: Device, data: Rows | None, rows: int | None, seed: int, steps: int | None
) -> tuple[TrainerCore, Job]:
    """What `device` should be, and a run for it on `data`, or else on made-up rows."""
    sheet = device.datasheet
    if not isinstance(core := device.core, TrainerCore):
        core = TrainerCore(model, sheet.options)
        Fragment.get(core, None)  # it is only a description here, but Amaranth warns of any that is unused
    if data is None and sheet.preloaded_rows:
        raise InputError(
            f"the trainer holds {sheet.preloaded_rows} preloaded rows; give the same DATA to check it"
        )
    job = job_for(model, core.plan, data, rows, seed, steps)
    if (job.targets < 0).any() and "i_ignore" not in sheet.widths:
        raise InputError(
            "these rows have don't-cares, but the model, and so its trainer, was made without any"
        )
    return core, job


def job_for(
    model: Model, plan: TrainerPlan, data: Rows | None, rows: int | None, seed: int, steps: int | None
) -> Job:
    if data is None:
        queries, random = np.concatenate(list(stimulus(model, rows, seed))), np.random.default_rng(seed)
        x = queries[random.permutation(len(queries))[: plan.capacity]]
        targets = noisy_targets(model, x, random)
        budget = max(_STEPS_FOR_EACH_MADE_UP_ROW * len(x), 500)
    elif data.targets is None:
        raise InputError("a trainer's rows need their targets, and these have no target column")
    else:
        x, targets, queries = data.x, data.targets, data.x[:_MOST_QUERIES]
        budget = plan.settings.budget(len(x))
    if len(x) > plan.capacity:
        raise InputError(f"{len(x)} rows do not fit a trainer with --capacity {plan.capacity}")
    return Job(x, targets, seed, budget if steps is None else steps, queries)
