"""Whether any weights get every row right, which tells "give it more steps" from "it never will".

A linear program finds the widest margin on a working set of rows, which grows by the rows that its
plane gets wrong. The solver works in floating point, so both answers are checked in integers: a yes by
its weights, and a no by a mix of rows that cancels to zero (Gordan's theorem).
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.golden.dataset import Dataset
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.numbers import Ints

_NO_MARGIN = 1e-9
_MAX_COEFFICIENTS = 1 << 21  # the solver heeds its time limit only once it has taken these in
_MAX_PROOF_ROWS = 128
_MANY_UNKNOWNS = 100  # from here on, descent often finds a plane sooner than the linear program
_BLOCK_VALUES = 1 << 20
_Answer = tuple[bool | None, bool]  # whether separable, and whether that was checked in integers
_UNKNOWN: _Answer = None, False


@dataclass(frozen=True)
class Separability:
    """About the rows as the ports carry them. None means that the time or the precision ran out."""

    separable: bool | None
    exact: bool
    outputs: tuple[bool | None, ...]  # the answer for each output alone
    sentence: str


def separability(data: Dataset, seconds: float = 5.0) -> Separability:
    from scipy import optimize  # noqa: F401  (before the clock starts)

    deadline = time.monotonic() + seconds
    answers = []
    for index, (output, targets) in enumerate(zip(data.outputs, data.targets.T, strict=True)):
        now = time.monotonic()
        own_deadline = now + (deadline - now) / min(len(data.outputs) - index, 4)
        cared = targets != NO_LABEL
        x = data.x if cared.all() else data.x[cared]
        answers.append(_decide(x, targets[cared].astype(np.int64), len(output.labels), own_deadline))
    outputs = tuple(separable for separable, _ in answers)
    separable = False if False in outputs else None if None in outputs else True
    exact = (separable, True) in answers
    return Separability(separable, exact, outputs, _sentence(data, separable, exact, outputs))


def _sentence(data: Dataset, separable: bool | None, exact: bool, outputs: tuple[bool | None, ...]) -> str:
    if separable is None:
        return "Whether a plane separates these rows is unknown: the search ran out of time or precision."
    many = len(data.outputs[0].labels) > 2
    if separable:
        subject = "Planes separate" if many or len(outputs) > 1 else "A plane separates"
        return f"{subject} these rows, so enough steps will get them all right."
    failed = [output.name for output, answer in zip(data.outputs, outputs, strict=True) if answer is False]
    which = f" for {', '.join(failed[:5])}{' and others' * (len(failed) > 5)}" if len(outputs) > 1 else ""
    rounded = " at these --input-bits" if any(column.kind == "real" for column in data.columns) else ""
    return (
        f"{'No planes separate' if many else 'No plane separates'} these rows{which}{rounded}"
        f"{'' if exact else ', as far as floating point can tell'}, "
        "so no number of steps will get them all right."
    )


def _decide(x: Ints, targets: Ints, classes: int, deadline: float) -> _Answer:
    if not len(x) or targets.min() == targets.max():
        return True, True
    if time.monotonic() >= deadline:
        return _UNKNOWN
    problem = _Problem(x, targets, classes)
    if problem.unknowns > _MANY_UNKNOWNS:
        checked = problem.margins(problem.descend((time.monotonic() + deadline) / 2), deadline)
        if checked and checked[0].min() > 0:
            return True, True
    batch = min(problem.unknowns + 64, _MAX_COEFFICIENTS // (8 * problem.width))
    random = np.random.default_rng(0)
    rows = random.choice(len(x), min(2 * batch, len(x)), replace=False)
    rivals = (targets[rows] + random.integers(1, classes, len(rows))) % classes
    while 2 * len(rows) * problem.width <= _MAX_COEFFICIENTS:
        if (solution := problem.widest_margin(rows, rivals, deadline)) is None:
            break
        margin, weights, mix = solution
        if margin < _NO_MARGIN and (used := mix > _NO_MARGIN**1.5).any():
            cancels = _cancels(problem, rows[used], rivals[used], mix[used], deadline)
            if cancels is not False:
                return False, bool(cancels)
        if (checked := problem.margins(weights, deadline)) is None:
            break
        margins, strongest = checked
        if not len(wrong := np.flatnonzero(margins <= 0)):
            return True, True
        wrong = wrong[~np.isin(wrong * classes + strongest[wrong], rows * classes + rivals)]
        if not len(wrong):
            break
        worst = wrong[np.argsort(margins[wrong], kind="stable")[:batch]]
        rows, rivals = np.append(rows, worst), np.append(rivals, strongest[worst])
    return _UNKNOWN


class _Problem:
    """A constraint is a row and a rival class, whose sum must be less than that of the row's class.

    Only differences between classes matter, so class 0 has zero weights.
    """

    def __init__(self, x: Ints, targets: Ints, classes: int) -> None:
        self.x, self.targets, self.classes = x, targets, classes
        low, high = x.min(axis=0).astype(np.int64), x.max(axis=0).astype(np.int64)
        self.centre = low + (high - low) // 2
        self.reach = np.append(1, np.maximum(high - self.centre, 1))
        self.width = len(self.reach)
        self.unknowns = (classes - 1) * self.width

    def centred(self, rows: Ints | slice) -> Ints:
        """With the bias input first."""
        return np.insert(self.x[rows].astype(np.int64) - self.centre, 0, 1, axis=1)

    def constraints(self, rows: Ints, rivals: Ints) -> tuple[Ints, Ints, Ints]:
        """The value, constraint and unknown of each coefficient."""
        signed = np.stack([u := self.centred(rows), -u])
        owners = np.stack([self.targets[rows], rivals])
        side, constraint, column = np.nonzero(signed * (owners > 0)[:, :, None])
        return (
            signed[side, constraint, column],
            constraint,
            (owners[side, constraint] - 1) * self.width + column,
        )

    def widest_margin(
        self, rows: Ints, rivals: Ints, deadline: float
    ) -> tuple[float, np.ndarray, np.ndarray] | None:
        """The margin, the weights `[class, input]` for inputs scaled to -1..1, and the dual values."""
        from scipy import optimize, sparse

        values, constraint, unknown = self.constraints(rows, rivals)
        scaled = values / self.reach[unknown % self.width]
        matrix = sparse.coo_array((-scaled, (constraint, unknown)), shape=(len(rows), self.unknowns))
        result = optimize.linprog(
            np.append(np.zeros(self.unknowns), -1),
            A_ub=sparse.hstack([matrix, np.ones((len(rows), 1))]),
            b_ub=np.zeros(len(rows)),
            bounds=(-1, 1),
            method="highs-ds",
            options={"time_limit": max(deadline - time.monotonic(), 0), "presolve": False},
        )
        if not result.success:
            return None
        weights = np.append(np.zeros(self.width), result.x[:-1]).reshape(self.classes, self.width)
        return result.x[-1], weights, -result.ineqlin.marginals

    def descend(self, deadline: float) -> np.ndarray:
        """Weights that lessen the squared shortfall from a margin of 1, on as many rows as are quick."""
        from scipy import optimize

        rows = slice(None, None, 1 + len(self.x) * max(self.width, self.classes) // (16 * _BLOCK_VALUES))
        u = self.centred(rows) / self.reach
        own = np.arange(len(u)), self.targets[rows]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            sums = u @ weights.reshape(self.classes, self.width).T
            shortfall = np.maximum(1 + sums - sums[own][:, None], 0)
            shortfall[own] = 0
            total = np.square(shortfall).sum() / 2
            shortfall[own] = -shortfall.sum(axis=1)
            return total, (shortfall.T @ u).ravel()

        def stop(intermediate_result: Any) -> None:
            if intermediate_result.fun < 0.25 or time.monotonic() > deadline:  # no shortfall reaches 1
                raise StopIteration

        start = np.zeros(self.classes * self.width)
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", callback=stop).x
        return found.reshape(self.classes, self.width) / max(np.abs(found).max(), _NO_MARGIN)

    def margins(self, weights: np.ndarray, deadline: float) -> tuple[Ints, Ints] | None:
        """For the weights as integers, each row's exact lead over its strongest rival, and that rival."""
        whole = np.trunc(weights.clip(-1, 1) * (2.0**61 / self.width) / self.reach).astype(np.int64)
        margins, strongest = np.empty((2, len(self.x)), np.int64)
        block = max(_BLOCK_VALUES // (self.width * self.classes), 1)
        for first in range(0, len(self.x), block):
            if time.monotonic() > deadline:
                return None
            part = slice(first, first + block)
            sums = self.centred(part) @ whole.T
            own = np.arange(len(sums)), self.targets[part]
            margins[part], sums[own] = sums[own], -(2**62)
            margins[part] -= sums.max(axis=1)
            strongest[part] = sums.argmax(axis=1)
        return margins, strongest


def _cancels(problem: _Problem, rows: Ints, rivals: Ints, mix: np.ndarray, deadline: float) -> bool | None:
    """Whether a non-negative mix of these constraints, near `mix`, is exactly zero; None if too costly."""
    if len(rows) > _MAX_PROOF_ROWS:
        return None
    values, constraint, unknown = problem.constraints(rows, rivals)
    equations, equation = np.unique(unknown, return_inverse=True)
    matrix = np.zeros((len(equations), len(rows)), object)
    matrix[equation, constraint] = values.astype(object)
    # Gauss-Jordan elimination without fractions: every division is exact, and all pivots end up equal.
    rank, pivot, free = 0, 1, []
    for column in range(len(rows)):
        if time.monotonic() > deadline:
            return None
        if not len(candidates := np.flatnonzero(matrix[rank:, column])):
            free.append(column)
            continue
        matrix[[rank, rank + candidates[0]]] = matrix[[rank + candidates[0], rank]]
        row = matrix[rank].copy()
        matrix = (matrix * row[column] - np.outer(matrix[:, column], row)) // pivot
        matrix[rank], pivot, rank = row, row[column], rank + 1
    chosen = np.array([int(share * 2**60) + 1 for share in mix[free]], object)
    return bool(free) and bool((matrix[:rank, free] @ chosen * pivot <= 0).all())
