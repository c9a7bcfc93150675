"""How well a model answers a set of rows, in more detail than one percentage."""

from dataclasses import dataclass

import numpy as np

from pocketron.golden.data import output_labels
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL, decisions, predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints


@dataclass(frozen=True)
class OutputScore:
    """One output, over the rows in which it is not a don't-care. Tuples follow the order of `labels`."""

    name: str
    labels: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]  # [true label][answer]
    undecided: tuple[int, ...]  # for each true label, the rows to which a `sign` neuron answered 0

    @property
    def totals(self) -> tuple[int, ...]:
        return tuple(sum(row) + more for row, more in zip(self.confusion, self.undecided, strict=True))

    @property
    def right(self) -> tuple[int, ...]:
        return tuple(row[label] for label, row in enumerate(self.confusion))

    @property
    def recalls(self) -> tuple[float | None, ...]:
        """The share of each class that was answered right; None for a class with no rows."""
        pairs = zip(self.right, self.totals, strict=True)
        return tuple(right / total if total else None for right, total in pairs)

    @property
    def commonest(self) -> str:
        return self.labels[int(np.argmax(self.totals))]


@dataclass(frozen=True)
class Score:
    rows: int
    correct: int  # rows with every output right that is not a don't-care
    baseline: int  # the same, for always answering each output's commonest label
    outputs: tuple[OutputScore, ...]

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows


def score(model: Model, x: Ints, targets: Ints) -> Score:
    """For port values `x[row, input]` and label indices `targets[row, output]`."""
    named = output_labels(model)
    if not len(x) or targets.shape != (len(x), len(named)):
        raise InputError(f"a score needs rows, each with a target for the model's {len(named)} outputs")
    answers = decisions(model.activation, predict(model, x))
    outputs = []
    for output, wanted, given in zip(named, targets.T, answers.T, strict=True):
        size = len(output.labels) + 1  # index 0 counts `NO_LABEL`
        if wanted.min() < NO_LABEL or wanted.max() >= size - 1:
            raise InputError(f"a target of {output.name!r} is not the index of one of its {size - 1} labels")
        pairs = (wanted.astype(np.int64) + 1) * size + given + 1
        counts = np.bincount(pairs, minlength=size * size).reshape(size, size)[1:]
        confusion = tuple(map(tuple, counts[:, 1:].tolist()))
        outputs.append(OutputScore(output.name, output.labels, confusion, tuple(counts[:, 0].tolist())))

    def rows_right(chosen: Ints) -> int:
        return int(((chosen == targets) | (targets == NO_LABEL)).all(axis=1).sum())

    guesses = np.array([np.argmax(output.totals) for output in outputs])
    return Score(len(x), rows_right(answers), rows_right(guesses), tuple(outputs))
