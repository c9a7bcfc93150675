"""A training run played again, and caught at a bounded number of steps on a bounded number of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Ints
from pocketron.golden.operands import learning_rows
from pocketron.golden.rules import Totals

_FEWEST_FRAMES, _MOST_FRAMES = 4, 200
_FEWEST_ROWS, _MOST_ROWS = 64, 10_000
_PRODUCTS_IN_A_FRAME, _PRODUCTS_IN_ALL = 2_000_000, 150_000_000


@dataclass(frozen=True)
class Track:
    """The weights, or the pocket, in every frame."""

    weights: Ints  # [frame, neuron, weight]
    wrong: np.ndarray  # [frame, sampled row, group]

    @property
    def errors(self) -> Ints:
        return self.wrong.any(axis=2).sum(axis=1)


@dataclass(frozen=True)
class History:
    learning: Learning
    totals: Totals
    steps: list[int]  # for each frame, from 0 to the last
    presented: list[int]  # the row of each frame's step; -1 before the first
    sample: Ints  # the numbers of the rows on which errors are counted, in order
    u: Ints  # [sampled row, weight]
    targets: Ints  # [sampled row, group]
    current: Track
    pocket: Track | None

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        run, data = lesson.replay(), lesson.data.train
        learning = run.learning
        size = learning.neurons * (data.inputs.count + 1)
        rows = min(max(_PRODUCTS_IN_A_FRAME // size, _FEWEST_ROWS), _MOST_ROWS, data.rows)
        frames = min(max(_PRODUCTS_IN_ALL // (size * rows), _FEWEST_FRAMES), _MOST_FRAMES)
        sample = np.sort(np.random.default_rng(0).choice(data.rows, rows, replace=False))
        u, targets = learning_rows(learning, data.x[sample], narrow=False), data.targets[sample]

        steps = chosen_steps(lesson.trained.steps, frames)
        weights = np.zeros((len(steps), learning.neurons, data.inputs.count + 1), np.int64)
        pockets, presented = np.zeros_like(weights) if lesson.rule != "perceptron" else None, [-1]
        for frame, step in enumerate(steps[1:], 1):
            run.advance(step - 1 - steps[frame - 1])
            taken = run.trace(1)
            weights[frame] = taken.weights[0]
            presented.append(int(taken.rows[0]))
            if pockets is not None:
                pockets[frame] = taken.pocket[0]

        def judged(matrices: Ints) -> Track:
            wrong = np.empty((len(matrices), *targets.shape), bool)
            for frame, matrix in enumerate(matrices):
                if frame and np.array_equal(matrix, matrices[frame - 1]):
                    wrong[frame] = wrong[frame - 1]
                else:
                    wrong[frame] = _wrong(u @ matrix.T, targets, learning.activation == "argmax")
            return Track(matrices, wrong)

        pocket = None if pockets is None else judged(pockets)
        return cls(learning, run.totals, steps, presented, sample, u, targets, judged(weights), pocket)

    @property
    def result(self) -> Track:
        """What training would hand back if it ended at each frame."""
        return self.pocket or self.current

    @property
    def has_every_step(self) -> bool:
        return len(self.steps) == self.steps[-1] + 1


def chosen_steps(last: int, frames: int) -> list[int]:
    """Every step of a short run. In a long one most changes come early, so the gaps grow."""
    if last <= frames:
        return list(range(last + 1))
    return [0, *np.unique(np.geomspace(1, last, frames).round().astype(np.int64)).tolist()]


def _wrong(sums: Ints, targets: Ints, argmax: bool) -> np.ndarray:
    """By the rule's own test, under which a sum of zero or a tie is wrong."""
    if argmax:
        own = np.take_along_axis(sums, targets.astype(np.int64), axis=1)
        wrong = (sums >= own).sum(axis=1, keepdims=True) > 1
    else:
        wrong = np.where(targets == 1, sums <= 0, sums >= 0)
    return wrong & (targets != NO_LABEL)
