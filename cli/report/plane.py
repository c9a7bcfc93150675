"""The rows of one output on a flat picture, and the decision lines that cross it."""

from dataclasses import dataclass

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.report.geometry import Division, divide
from pocketron.cli.report.history import History
from pocketron.cli.report.look import short
from pocketron.cli.report.picture import MOST_POINTS, Axis, Chosen, choose_points, input_plane, limits
from pocketron.golden.numbers import Ints


@dataclass(frozen=True)
class Plane:
    """Everything lies in the unit square; the axes say what its edges stand for."""

    name: str
    group: int
    chosen: Chosen  # its points are places in the history's sample
    neurons: list[int]  # one for two classes, else one for each class that is drawn
    places: np.ndarray  # [point, (x, y)]
    axes: tuple[Axis, Axis]
    basis: np.ndarray  # the row `u` that the place (x, y) stands for is `(1, x, y) @ basis`

    @property
    def is_projection(self) -> bool:
        return self.basis.shape[1] > 3

    @property
    def is_exact_at_the_end(self) -> bool:
        """Two directions hold all the differences between the sums of up to three classes."""
        return not self.is_projection or len(self.chosen.labels) <= 3

    def divide(self, weights: Ints) -> Division:
        scores = weights[self.neurons].astype(float) @ self.basis.T
        return divide(np.vstack([np.zeros(3), scores]) if len(scores) == 1 else scores)

    def remark(self, weights: Ints, division: Division) -> str:
        """What is out of the ordinary about the line, if anything."""
        own = weights[self.neurons, 1:]
        if not (own if len(own) == 1 else own - own[0]).any():
            return "No line: w1 = w2 = 0." if own.shape == (1, 2) else "No line: no input has any weight."
        if not division.borders:
            return "The line lies outside the picture."
        return "The line is vertical: w2 = 0." if own.shape == (1, 2) and not own[0, 1] else ""


def plane_of(lesson: Lesson, history: History, group: int) -> Plane:
    output = lesson.score.outputs[group]
    chosen = choose_points(output, history.targets[:, group])
    neurons = chosen.drawn.tolist() if history.learning.activation == "argmax" else [group]
    # An output may be a don't-care in every sampled row, and its picture still needs a frame.
    framed = chosen.points if len(chosen.points) else slice(MOST_POINTS)
    if lesson.model.inputs.count > 2:
        result = history.result.weights[-1][neurons] / 2.0 ** lesson.model.sum_fractions[0]
        places, axes, basis = _projected(history.u[framed].astype(float), result)
    else:
        places, axes, basis = _direct(lesson, history.sample[framed])
    return Plane(short(output.name, 40), group, chosen, neurons, places[: len(chosen.points)], axes, basis)


def _direct(lesson: Lesson, rows: Ints) -> tuple[np.ndarray, tuple[Axis, Axis], np.ndarray]:
    """One or two inputs, each on an axis in the user's own units."""
    inputs = lesson.model.inputs
    places, axes, on_ports = input_plane(lesson.model, lesson.data.train.x[rows], rows)
    basis = np.zeros((3, inputs.count + 1))
    basis[0, 0] = 2.0**inputs.fraction
    for at, (axis, centre, shift) in enumerate(zip(on_ports, inputs.centres, inputs.shifts, strict=True), 1):
        basis[0, at], basis[at, at] = (axis.low - centre) * 2.0**shift, (axis.high - axis.low) * 2.0**shift
    return places, axes, basis


def _projected(u: np.ndarray, result: np.ndarray) -> tuple[np.ndarray, tuple[Axis, Axis], np.ndarray]:
    """The directions in which the result's sums change come first, so that its own line is exact."""
    sums, found = u @ result.T, []
    if len(result) == 1 and np.ptp(sums):
        found.append(("sum under the final weights", sums[:, 0]))
    elif len(result) > 1:
        leads = sums - sums.mean(axis=1, keepdims=True)
        left, sizes, _ = np.linalg.svd(leads - leads.mean(axis=0), full_matrices=False)
        for ordinal, direction, size in zip(("first", "second"), left.T, sizes, strict=False):
            if size > 1e-9 * np.abs(sums).max():
                found.append((f"{ordinal} direction of the final sums", _standardised(direction)))
    while len(found) < 2:
        known = np.column_stack([np.ones(len(u)), *(values for _, values in found)])
        rest = u - known @ _fit(known, u)
        found.append((f"widest {'other ' if found else ''}spread of the inputs", _widest_spread(rest, u)))
    first, second = (Axis(label, *limits(values)) for label, values in found)
    places = np.column_stack([first.places(found[0][1]), second.places(found[1][1])])
    return places, (first, second), _fit(np.column_stack([np.ones(len(u)), places]), u)


def _fit(known: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Least squares, with the columns brought to one size so that none is taken for noise."""
    sizes = np.maximum(np.abs(known).max(axis=0), np.finfo(float).tiny)
    return np.linalg.pinv(known / sizes, rcond=1e-10) @ u / sizes[:, None]


def _widest_spread(rest: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Power iteration. In a truth table all directions spread alike, and a random start keeps rows apart."""
    if np.abs(rest).max() <= 1e-9 * np.abs(u).max():
        return np.zeros(len(rest))
    values = rest @ np.random.default_rng(0).normal(size=rest.shape[1])
    for _ in range(20):
        values = _standardised(rest @ (values @ rest))
    return values


def _standardised(values: np.ndarray) -> np.ndarray:
    return values / values.std() * np.sign(values[np.abs(values).argmax()])
