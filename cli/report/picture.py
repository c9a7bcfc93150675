"""Rows and decision lines in the unit square, as both the page and the saved plots draw them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.ticker import MaxNLocator

from pocketron.cli.explanation.weights import port_columns
from pocketron.cli.report.geometry import Division, Point, Stroke
from pocketron.cli.report.look import MARKS, short
from pocketron.golden.data import input_names
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.score import OutputScore

MOST_OUTPUTS, MOST_POINTS = 6, 512
_FEWEST_OF_A_CLASS = 12
_MARGIN = 0.08
_LONG_TICK = 6


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float  # if it is the same as `low`, the axis has no ticks
    whole: bool = False  # ticks only at integers

    def places(self, values: np.ndarray) -> np.ndarray:
        return (values - self.low) / (self.high - self.low)

    def values(self, places: np.ndarray) -> np.ndarray:
        return self.low + places * (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        """Labels by their place along the axis, from 0 to 1; fewer if they are long."""
        for bins in (6, 3):
            locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self.whole)
            ticks = {
                (value - self.low) / (self.high - self.low): f"{value + 0.0:.12g}".replace(
                    "-", "\N{MINUS SIGN}"
                )
                for value in map(float, locator.tick_values(self.low, self.high))
                if self.low <= value <= self.high and self.low < self.high
            }
            if max(map(len, ticks.values()), default=0) <= _LONG_TICK:
                break
        return ticks


@dataclass(frozen=True)
class Frame:
    """A picture at one step."""

    places: np.ndarray  # [point, (x, y)]; the same array in every frame, unless the points move
    wrong: np.ndarray  # [point]
    division: Division
    dashed: Sequence[Stroke] = ()
    remark: str = ""


@dataclass(frozen=True)
class Picture:
    heading: str  # empty for the only picture of a run
    subtitle: str
    labels: list[str]  # of the classes that are drawn
    classes: Ints  # for each point, an index into `labels`
    axes: tuple[Axis, Axis]
    frames: list[Frame]
    solid: str  # what the legend calls each kind of line
    dashed: str = ""
    presented: Sequence[int] = ()  # in each frame, the point of its step's row, or -1
    notes: dict[Point, str] = field(default_factory=dict)  # words to write on it


@dataclass(frozen=True)
class Chosen:
    """The rows of one output that are drawn."""

    drawn: Ints  # the commonest classes
    labels: list[str]
    points: Ints  # places among the rows that were on offer
    classes: Ints  # for each point, an index into `drawn`


def choose_points(output: OutputScore, targets: Ints) -> Chosen:
    """A fair sample, but with some rows of even the rarest class."""
    drawn = np.sort(np.argsort(np.negative(output.totals), kind="stable")[: len(MARKS)])
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(targets, drawn)))
    some_of_each = [shuffled[targets[shuffled] == label][:_FEWEST_OF_A_CLASS] for label in drawn]
    points = np.unique(np.concatenate([shuffled[:MOST_POINTS], *some_of_each]))
    labels = [short(output.labels[at], 22) for at in drawn]
    return Chosen(drawn, labels, points, np.searchsorted(drawn, targets[points]))


def input_plane(model: Model, x: Ints, rows: Ints) -> tuple[np.ndarray, tuple[Axis, Axis], list[Axis]]:
    """For one or two inputs: the rows' places, the axes in the user's units, and each input's in port
    values.
    """
    places, axes, on_ports = [], [], []
    named = zip(input_names(model), port_columns(model), model.inputs.ports, x.T.astype(float), strict=True)
    for name, column, port, values in named:
        ends = (
            (-2, 2)
            if port.kind == "bipolar"
            else (-0.5, 1.5)
            if port.bits == 1 and port.kind == "unsigned"
            else limits(values)
        )
        on_ports.append(Axis(name, *ends))
        places.append(on_ports[-1].places(values))
        label = short(name, 36) + (" (yes is +1)" if column.kind == "yes/no" else "")
        first, last = (end / column.scale + column.offset for end in ends)
        axes.append(Axis(label, first, last, column.kind != "real"))
    if len(axes) == 1:
        axes.append(Axis("row", *limits(rows), whole=True))
        places.append(axes[1].places(rows))
    return np.column_stack(places), (axes[0], axes[1]), on_ports


def limits(values: np.ndarray) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = _MARGIN * (high - low) or max(abs(low), 1.0)
    return low - margin, high + margin
