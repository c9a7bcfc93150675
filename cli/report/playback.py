"""A training run as the page plays it back, whatever its rule."""

from dataclasses import dataclass

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.report.look import MARKS
from pocketron.cli.report.picture import MOST_OUTPUTS, Picture
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints

_FEWEST_ROWS, _MOST_ROWS = 64, 10_000
_PRODUCTS_IN_A_FRAME = 2_000_000


@dataclass(frozen=True)
class Playback:
    """Every list has an entry for each frame."""

    steps: list[int]
    logarithmic: bool  # the gaps between the steps grow
    sample: Ints  # the numbers of the rows on which errors are counted
    errors: dict[str, list[int]]  # of the weights, and of the pocket if there is one
    squared_errors: list[float]  # only for backpropagation
    readouts: list[list[str]]  # the step, and a text for each of `errors`
    pictures: dict[str, Picture]  # by the name of their files
    caption: str
    stopped: bool  # by the stop rule, as against the budget
    result: Matrix  # the weights as a trainer core stores them


def sampled_rows(lesson: Lesson, weights: int) -> Ints:
    """In order; all of them, unless that would be slow for so many weights."""
    rows = lesson.data.train.rows
    count = min(max(_PRODUCTS_IN_A_FRAME // weights, _FEWEST_ROWS), _MOST_ROWS, rows)
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


def chosen_steps(last: int, frames: int) -> list[int]:
    """Every step of a short run. In a long one most changes come early, so the gaps grow."""
    if last <= frames:
        return list(range(1, last + 1))
    return np.unique(np.geomspace(1, last, frames).round().astype(np.int64)).tolist()


def decision_stem(group: int, groups: int) -> str:
    return "decision" if groups == 1 else f"decision-{group + 1}"


def omissions(lesson: Lesson, steps: list[int], sample: Ints, picture: Picture) -> list[str]:
    """What the pictures leave out, for their caption."""
    outputs, rows, said = lesson.score.outputs, lesson.data.train.rows, []
    if len(outputs[0].labels) > len(MARKS):
        said.append(f"Only the {len(MARKS)} commonest of {len(outputs[0].labels):,} classes are drawn.")
    if len(outputs) > MOST_OUTPUTS:
        said.append(f"Only the first {MOST_OUTPUTS} of {len(outputs):,} outputs are drawn.")
    if len(sample) < rows and len(steps) > 1:
        said.append(f"Errors are counted on a random sample of {len(sample):,} of the {rows:,} rows.")
    if len(picture.classes) < rows:
        said.append(f"{len(picture.classes):,} of the {rows:,} rows are drawn.")
    if 1 < len(steps) <= steps[-1]:
        said.append(f"The slider and the curves show {len(steps) - 1} of the {steps[-1]:,} steps.")
    return said
