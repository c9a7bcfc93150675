"""Accuracy against cells, over rules, seeds and widths."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

import joblib

from pocketron.golden.data.loading import TrainingData
from pocketron.golden.files import write_text
from pocketron.golden.model import Activation
from pocketron.golden.progress import Progress
from pocketron.golden.score import score
from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.compiler.estimate import estimate
from pocketron.hw.compiler.network import describe
from pocketron.hw.compiler.search import compile_network
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import measure
from pocketron.hw.tools import cache_entry

_POINTS_FOR_EACH_JOB = 4  # between saves of finished points


@dataclass(frozen=True)
class Trial:
    """One run to try. It is scored on the test rows, if `data` has any."""

    data: TrainingData
    settings: Training
    activation: Activation | None = None


@dataclass(frozen=True)
class Point:
    accuracy: float
    cells: int  # of the frozen core with `--optimize area`
    saturated: bool


def sweep(
    trials: Sequence[Trial], *, jobs: int = -1, device: str | None = None, progress: Progress | None = None
) -> list[Point]:
    """Through joblib, and so on whichever backend it is set to. Finished points are cached by content.

    Cells are the compiler's estimate or, for a `device`, counted after synthesis.
    """
    digests = {id(data): _digest(data) for data in {id(trial.data): trial.data for trial in trials}.values()}
    files = [
        cache_entry(
            "sweep",
            digests[id(t.data)],
            t.settings.model_dump_json(),
            str((t.activation, device)),
            version("pocketron"),
        )
        for t in trials
    ]
    waiting = [index for index, file in enumerate(files) if not file.exists()]
    with joblib.Parallel(jobs) as parallel:
        size = _POINTS_FOR_EACH_JOB * joblib.effective_n_jobs(jobs)
        for first in range(0, len(waiting), size):
            if progress:
                progress(len(trials) - len(waiting) + first, len(trials))
            part = waiting[first : first + size]
            for index, point in zip(
                part, parallel(joblib.delayed(_tried)(trials[i], device) for i in part), strict=True
            ):
                write_text(files[index], json.dumps(asdict(point)))
    return [Point(**json.loads(file.read_bytes())) for file in files]


def best_trade_offs(points: Sequence[Point]) -> list[int]:
    """The indices of the points that none beats in both accuracy and cells, from the smallest up."""
    best: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: (points[index].cells, -points[index].accuracy)):
        if not best or points[index].accuracy > points[best[-1]].accuracy:
            best.append(index)
    return best


def _digest(data: TrainingData) -> str:
    sets = [each for each in (data.train, data.test) if each]
    return str(
        joblib.hash(
            [
                (each.x, each.targets, each.inputs.model_dump_json(), each.activation, repr(each.outputs))
                for each in sets
            ]
        )
    )


def _tried(trial: Trial, device: str | None) -> Point:
    trained, rows = (
        train(trial.data.train, trial.settings, trial.activation),
        trial.data.test or trial.data.train,
    )
    model, options = trained.model, CoreOptions(bus="none", optimize="area")
    if device:
        cells = measure(
            generate(model, options).text, options.module_name, device, logic_only=True, route=False
        ).cells
    else:
        graph = compile_network(describe(model), model.inputs.ports, "area", 0, effort=0)
        cells = round(estimate(graph).cells)
    return Point(score(model, rows.x, rows.targets).accuracy, cells, trained.saturated)
