"""The rows of one output on a flat picture, and the decision lines that cross it."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from pocketron.cli.explanation.weights import port_columns
from pocketron.cli.lesson import Lesson
from pocketron.cli.report.geometry import Division, divide
from pocketron.cli.report.history import History
from pocketron.cli.report.look import MARKS, short
from pocketron.golden.data import input_names
from pocketron.golden.numbers import Ints

_MOST_POINTS, _FEWEST_OF_A_CLASS = 512, 12
_MARGIN = 0.08
_LONG_TICK = 6


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    whole: bool = False  # ticks only at integers

    def places(self, values: np.ndarray) -> np.ndarray:
        return (values - self.low) / (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        """Labels by their place along the axis, from 0 to 1; fewer if they are long."""
        for bins in (6, 3):
            values = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self.whole).tick_values(
                self.low, self.high
            )
            ticks = {
                (value - self.low) / (self.high - self.low): f"{value + 0.0:.12g}".replace(
                    "-", "\N{MINUS SIGN}"
                )
                for value in map(float, values)
                if self.low <= value <= self.high and self.low < self.high
            }
            if max(map(len, ticks.values()), default=0) <= _LONG_TICK:
                break
        return ticks


@dataclass(frozen=True)
class Plane:
    """Everything lies in the unit square; the axes say what its edges stand for."""

    name: str
    group: int
    labels: list[str]  # of the classes that are drawn
    neurons: list[int]  # one for two classes, else one for each of `labels`
    points: Ints  # places in the history's sample
    classes: Ints  # for each point, an index into `labels`
    places: np.ndarray  # [point, (x, y)]
    axes: tuple[Axis, Axis]
    basis: np.ndarray  # the row `u` that the place (x, y) stands for is `(1, x, y) @ basis`

    @property
    def is_projection(self) -> bool:
        return self.basis.shape[1] > 3

    @property
    def is_exact_at_the_end(self) -> bool:
        """Two directions hold all the differences between the sums of up to three classes."""
        return not self.is_projection or len(self.labels) <= 3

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
    output, targets = lesson.score.outputs[group], history.targets[:, group]
    drawn = np.sort(np.argsort(np.negative(output.totals), kind="stable")[: len(MARKS)])
    neurons = drawn.tolist() if history.learning.activation == "argmax" else [group]
    points = _chosen_points(targets, drawn)
    # An output may be a don't-care in every sampled row, and its picture still needs a frame.
    u = history.u[points if len(points) else slice(_MOST_POINTS)].astype(float)
    if u.shape[1] > 3:
        unit = 2.0 ** lesson.model.sum_fractions[0]
        places, axes, basis = _projected(u, history.result.weights[-1][neurons] / unit)
    else:
        places, axes, basis = _direct(lesson, u, history.sample[points if len(points) else slice(len(u))])
    labels, classes = [short(output.labels[at], 22) for at in drawn], np.searchsorted(drawn, targets[points])
    return Plane(
        short(output.name, 40), group, labels, neurons, points, classes, places[: len(points)], axes, basis
    )


def _chosen_points(targets: Ints, drawn: Ints) -> Ints:
    """A fair sample, but with some rows of even the rarest class."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(targets, drawn)))
    some_of_each = [shuffled[targets[shuffled] == label][:_FEWEST_OF_A_CLASS] for label in drawn]
    return np.unique(np.concatenate([shuffled[:_MOST_POINTS], *some_of_each]))


def _direct(lesson: Lesson, u: np.ndarray, rows: Ints) -> tuple[np.ndarray, tuple[Axis, Axis], np.ndarray]:
    """One or two inputs, each on an axis in the user's own units."""
    inputs, names = lesson.model.inputs, input_names(lesson.model)
    places, axes, basis = [], [], np.zeros((3, u.shape[1]))
    basis[0, 0] = u[0, 0]
    for at, column in enumerate(port_columns(lesson.model)):
        centre, stretch, values = inputs.centres[at], 2.0 ** inputs.shifts[at], u[:, at + 1]
        is_bipolar = inputs.ports[at].kind == "bipolar"
        low, high = ((-2 - centre) * stretch, (2 - centre) * stretch) if is_bipolar else _limits(values)
        basis[0, at + 1], basis[at + 1, at + 1] = low, high - low
        places.append((values - low) / (high - low))
        first, last = ((limit / stretch + centre) / column.scale + column.offset for limit in (low, high))
        label = short(names[at], 36) + (" (yes is +1)" if column.kind == "yes/no" else "")
        axes.append(Axis(label, first, last, column.kind != "real"))
    if len(axes) == 1:
        axes.append(Axis("row", *_limits(rows), whole=True))
        places.append(axes[1].places(rows))
    return np.column_stack(places), (axes[0], axes[1]), basis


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
    first, second = (Axis(label, *_limits(values)) for label, values in found)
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


def _limits(values: np.ndarray) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = _MARGIN * (high - low) or max(abs(low), 1.0)
    return low - margin, high + margin
