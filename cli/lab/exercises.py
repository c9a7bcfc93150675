"""The lab's exercises, and what they share with the lecture's examples."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pocketron.cli.experiment import MODEL_FILE, Experiment
from pocketron.cli.lesson import Lesson
from pocketron.cli.options import HardwareOptions, TrainingOptions
from pocketron.cli.report import Section, plotted
from pocketron.cli.report.chapter import Chapter
from pocketron.cli.worker import Worker
from pocketron.golden.model import Model
from pocketron.hw.options import CoreOptions

_XOR_STEPS = 200  # ample for four rows, and few enough to follow on the report's slider


@dataclass(frozen=True)
class Line:
    """One line of the lab's table."""

    exercise: str
    task: str
    answer: str
    hardware: str
    ok: bool
    command: str


@dataclass(frozen=True)
class Bench:
    """Where the lab works. Files are written in `stage`, and will be found in `out`."""

    stage: Path
    out: Path
    worker: Worker

    def path(self, folder: str, file: str = MODEL_FILE) -> str:
        """For a command."""
        return shlex.quote(str(self.out / folder / file))

    def train(
        self, folder: str, title: str, source: str, lanes: int | None = None, **options: Any
    ) -> Chapter:
        """As `pocketron run` would. `source` is a built-in table, or a file in `folder`."""
        file = self.stage / folder / source
        lesson = Lesson.learn(str(file) if file.exists() else source, TrainingOptions(**options))
        flags = (
            f" --{name.replace('_', '-')} {value}"
            for name, value in (options | {"lanes": lanes}).items()
            if value
        )
        command = f"pocketron run {self.path(folder, source) if file.exists() else source}{''.join(flags)}"
        cores = [CoreOptions(core="trainer", lanes=lanes), CoreOptions(lanes=lanes)]
        experiment = Experiment.of(lesson, cores, self.stage / folder, self.worker)
        return Chapter(title, command, experiment, lesson, _outcome(lesson))


@dataclass(frozen=True)
class Task:
    folder: str  # it starts with the task's letter
    name: str
    chapter: Callable[[Bench, str], Chapter]

    def carry_out(self, bench: Bench) -> tuple[Section, Line]:
        chapter = self.chapter(bench, self.folder)
        ok, check = chapter.experiment.ok, next(iter(chapter.experiment.cores.values())).check
        hardware = f"equal at all {check.compared:,} {check.unit}" if ok else "MISMATCH"
        line = Line(self.folder[0], self.name, chapter.outcome, hardware, ok, chapter.command)
        return plotted(chapter, self.folder), line


@dataclass(frozen=True)
class Exercise:
    letter: str
    table: str
    rule: str
    steps: int | None = None

    @property
    def folder(self) -> str:
        return f"{self.letter}-{self.table}"

    @property
    def task(self) -> Task:
        return Task(self.folder, f"{self.table}, {self.rule}", self._chapter)

    def _chapter(self, bench: Bench, folder: str) -> Chapter:
        title = f"Exercise {self.letter}: {self.task.name}"
        return bench.train(folder, title, self.table, rule=self.rule, steps=self.steps)


TRAINED = (
    Exercise("a", "and", "perceptron"),
    Exercise("b", "or", "perceptron"),
    Exercise("d", "three", "perceptron"),
    Exercise("e", "xor", "pocket", _XOR_STEPS),
    Exercise("f", "xor", "ratchet", _XOR_STEPS),
)
ASKED = {"c": (TRAINED[1], (-1, -1)), "d": (TRAINED[2], (1, -1, 1))}  # whose weights, and the row to show


def query_line(letter: str, model: Model, bench: Bench) -> Line:
    """A typed query, answered in software and by the frozen core."""
    (exercise, row), simulator = ASKED[letter], bench.worker.simulator or "amaranth"
    answers = []
    for worker in (Worker(), Worker(simulator)):
        with worker.answering(model, HardwareOptions()) as ask:
            answers.append(int(ask(np.array([row]))[0, 0]))
    ok = answers[0] == answers[1]
    command = (
        f"echo '{' '.join(map(str, row))}' | pocketron predict {bench.path(exercise.folder)} --on {simulator}"
    )
    hardware = "the same answer" if ok else f"MISMATCH: {answers[1]}"
    return Line(letter, f"{exercise.table}, a typed row", f"{row} gives {answers[0]}", hardware, ok, command)


def _outcome(lesson: Lesson) -> str:
    trained, layer = lesson.trained, lesson.model.layers[0]
    if lesson.test_score:
        return f"{lesson.test_score.correct} of {lesson.test_score.rows} test rows right"
    right = f"{trained.correct} of {trained.rows} rows"
    result = right if lesson.layered else (layer.bias[0], *layer.weights[0])
    return f"{result} after {trained.steps:,} steps" if trained.converged else f"{result} gets {right}"
