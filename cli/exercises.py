"""The lab's exercises."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pocketron.cli.experiment import MODEL_FILE, Experiment
from pocketron.cli.lesson import Lesson
from pocketron.cli.options import TrainingOptions
from pocketron.cli.worker import answering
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
class Exercise:
    letter: str
    table: str
    rule: str
    steps: int | None = None

    @property
    def folder(self) -> str:
        return f"{self.letter}-{self.table}"

    def carry_out(self, stage: Path, on: str | None) -> tuple[Experiment, Line]:
        lesson = Lesson.learn(self.table, TrainingOptions(rule=self.rule, steps=self.steps))
        command = f"pocketron run {self.table} --rule {self.rule}" + (
            f" --steps {self.steps}" if self.steps else ""
        )
        task = f"{self.table}, {self.rule}"
        cores = [CoreOptions(core="trainer"), CoreOptions()]
        experiment = Experiment.carry_out(
            f"Exercise {self.letter}: {task}", command, lesson, cores, stage / self.folder, on
        )
        trained, layer = lesson.trained, lesson.model.layers[0]
        outcome = (
            f"after {trained.steps} steps"
            if trained.converged
            else f"gets {trained.correct} of {trained.rows} rows"
        )
        answer = f"{(layer.bias[0], *layer.weights[0])} {outcome}"
        hardware = (
            f"equal at all {experiment.cores['trainer'].check.compared} steps"
            if experiment.ok
            else "MISMATCH"
        )
        return experiment, Line(self.letter, task, answer, hardware, experiment.ok, command)


TRAINED = (
    Exercise("a", "and", "perceptron"),
    Exercise("b", "or", "perceptron"),
    Exercise("d", "three", "perceptron"),
    Exercise("e", "xor", "pocket", _XOR_STEPS),
    Exercise("f", "xor", "ratchet", _XOR_STEPS),
)
ASKED = {"c": (TRAINED[1], (-1, -1)), "d": (TRAINED[2], (1, -1, 1))}  # whose weights, and the row to show


def query_line(letter: str, model: Model, out: Path, simulator: str) -> Line:
    """A typed query, answered in software and by the frozen core."""
    exercise, row = ASKED[letter]
    answers = []
    for worker in (None, simulator):
        with answering(model, worker, CoreOptions()) as ask:
            answers.append(int(ask(np.array([row]))[0, 0]))
    ok, path = answers[0] == answers[1], shlex.quote(str(out / exercise.folder / MODEL_FILE))
    command = f"echo '{' '.join(map(str, row))}' | pocketron predict {path} --on {simulator}"
    hardware = "the same answer" if ok else f"MISMATCH: {answers[1]}"
    return Line(letter, f"{exercise.table}, a typed row", f"{row} gives {answers[0]}", hardware, ok, command)
