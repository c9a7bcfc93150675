"""Further short runs of a trainer, for the parts that one run leaves untried."""

from dataclasses import replace

import numpy as np

from pocketron.golden.inference import NO_LABEL
from pocketron.sim.trainer_check import Job, TrainerCheck

_RUNS, _MOST_STEPS, _FEWEST_STEPS, _MOST_CLOCKS, _MOST_ROWS = 12, 150, 6, 12_000, 512
_EARLY_ROWS, _EARLY_QUERIES = 3, 32
_WORD = 2**32


def start_early(checker: TrainerCheck, first: Job) -> None:
    """A few steps straight after configuration, so this must come before any other run."""
    rows = slice(_EARLY_ROWS)
    early = Job(first.x[rows], first.targets[rows], first.seed, _FEWEST_STEPS, first.queries[:_EARLY_QUERIES])
    checker.run_again(early, at_once=True)


def work_out(checker: TrainerCheck, first: Job) -> None:
    """Other seeds, budgets, targets and counts of rows; a second start; a full memory; a start while busy."""
    core, random = checker.core, np.random.default_rng(first.seed)
    steps = min(max(_MOST_CLOCKS // _RUNS // (core.clocks.step + 2), _FEWEST_STEPS), _MOST_STEPS)
    most = min(len(first.x), _MOST_ROWS)

    def job(rows: int, seed: int) -> Job:
        x = first.queries[random.integers(len(first.queries), size=rows)]
        targets = random.integers(core.plan.learning.classes, size=(rows, first.targets.shape[1]))
        if core.plan.settings.dont_cares:
            targets[1:][random.random(targets[1:].shape) < 0.2] = NO_LABEL
        return Job(
            x,
            targets,
            seed,
            int(random.integers(steps // 2, steps + 1)),
            first.queries[:: len(first.queries) // 24 + 1],
        )

    for run in range(_RUNS // 3):
        seed = int(random.integers(_WORD))
        checker.run_again(one := job(int(random.integers(1, most + 1)) if run else most, seed))
        checker.run_again(replace(one, seed=~seed % _WORD), reload=False)
        clocks = int(random.integers(core.clocks.fixed + steps * core.clocks.step))
        checker.start_when_busy(clocks if run else None, replace(one, seed=run))
    # A run that stops by itself shows that no high bit of the budget is lost.
    lone = job(1, first.seed)
    (trial := replace(lone, budget=steps).golden_run(core.plan)).advance(steps)
    if (
        trial.totals.stopped
        and (replace(lone, budget=steps).clocks(core) + 16 * core.latency) * 32 < _MOST_CLOCKS
    ):
        for bit in range(steps.bit_length(), 32):
            checker.run_again(
                replace(lone, budget=1 << bit, queries=lone.queries[:0]), reload=bit == steps.bit_length()
            )
    if core.plan.capacity <= _MOST_ROWS:
        checker.run_again(job(core.plan.capacity, first.seed), spare_rows=2)
