"""A training run played again, and caught at a bounded number of steps on a bounded number of rows."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.report.playback import chosen_steps, sampled_rows
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.operands import learning_rows
from pocketron.golden.rules import Run

_FEWEST_FRAMES, _MOST_FRAMES = 4, 200
_PRODUCTS_IN_ALL = 150_000_000
_PRODUCTS_IN_COUNTS = 400_000_000  # that the replay of a ratchet may spend on its counts of errors


class _Moment(NamedTuple):
    step: int
    row: int
    weights: Ints
    pocket: Ints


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
    stopped: bool  # by the stop rule, as against the budget
    is_abridged: bool  # the frames end early, and then jump to the last step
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
        assert isinstance(run, Run)
        learning = run.learning
        size = learning.neurons * (data.inputs.count + 1)
        sample = sampled_rows(lesson, size)
        frames = min(max(_PRODUCTS_IN_ALL // (size * len(sample)), _FEWEST_FRAMES), _MOST_FRAMES)
        u, targets = learning_rows(learning, data.x[sample], narrow=False), data.targets[sample]

        zeros = np.zeros((learning.neurons, data.inputs.count + 1), np.int64)
        moments, last = [_Moment(0, -1, zeros, zeros)], lesson.trained.steps
        for step in chosen_steps(last, frames):
            if lesson.rule == "ratchet" and run.totals.counted_rows * size > _PRODUCTS_IN_COUNTS:
                break
            moments.append(_moment(run, step))
        if is_abridged := moments[-1].step < last:
            # The plain pocket moves the weights alike with no counts, and the model holds the result.
            twin = Run(learning, run.settings.model_copy(update={"rule": "pocket"}), data.x, data.targets)
            moments.append(_moment(twin, last)._replace(pocket=_learnt_weights(lesson.model)))
        stopped = lesson.trained.converged if is_abridged else run.totals.stopped
        steps, presented, weights, pockets = map(list, zip(*moments, strict=True))

        def judged(matrices: Ints) -> Track:
            wrong = np.empty((len(matrices), *targets.shape), bool)
            for frame, matrix in enumerate(matrices):
                if frame and np.array_equal(matrix, matrices[frame - 1]):
                    wrong[frame] = wrong[frame - 1]
                else:
                    wrong[frame] = _wrong(u @ matrix.T, targets, learning.activation == "argmax")
            return Track(matrices, wrong)

        current, pocket = (
            judged(np.array(weights)),
            None if lesson.rule == "perceptron" else judged(np.array(pockets)),
        )
        return cls(learning, stopped, is_abridged, steps, presented, sample, u, targets, current, pocket)

    @property
    def result(self) -> Track:
        """What training would hand back if it ended at each frame."""
        return self.pocket or self.current

    @property
    def has_every_step(self) -> bool:
        return len(self.steps) == self.steps[-1] + 1


def _moment(run: Run, step: int) -> _Moment:
    run.advance(step - 1 - run.totals.steps)
    taken = run.trace(1)
    return _Moment(step, int(taken.rows[0]), taken.weights[0], taken.pocket[0])


def _learnt_weights(model: Model) -> Ints:
    """The inverse of `Learning.layer`, for a run from zero."""
    inputs, layer = model.inputs, model.layers[0]
    weights = np.array(layer.weights, object)
    bias = np.array(layer.bias, object) + weights @ np.array(inputs.centres, object)
    return np.column_stack([bias >> inputs.fraction, weights >> np.array(inputs.shifts, object)]).astype(
        np.int64
    )


def _wrong(sums: Ints, targets: Ints, argmax: bool) -> np.ndarray:
    """By the rule's own test, under which a sum of zero or a tie is wrong."""
    if argmax:
        own = np.take_along_axis(sums, targets.astype(np.int64), axis=1)
        wrong = (sums >= own).sum(axis=1, keepdims=True) > 1
    else:
        wrong = np.where(targets == 1, sums <= 0, sums >= 0)
    return wrong & (targets != NO_LABEL)
