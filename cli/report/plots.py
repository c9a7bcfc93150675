"""The plots that are saved as PNG and SVG."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import rc_context, rcdefaults, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator, NullLocator

from pocketron.cli.report.history import History
from pocketron.cli.report.look import CURRENT, GRID, INK, MARKS, MUTED, POCKET, marker_radius, short
from pocketron.cli.report.plane import Plane

_SIDE = 3.7  # inches, of the decision plot's square
_STYLE = {
    "text.parse_math": False,  # a `$` in a label is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "pocketron",  # the same ids in every run
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica"],
    "text.color": INK,
    "axes.edgecolor": CURRENT,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a fixed place saves measuring every label
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
}


@contextmanager
def plot_style() -> Iterator[None]:
    """The same look whatever the user's own matplotlib settings are."""
    with rc_context(), warnings.catch_warnings():
        rcdefaults()
        rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def save(figure: Figure, stem: Path) -> None:
    figure.savefig(stem.with_suffix(".png"), dpi=130, metadata={"Software": None})
    figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


def decision_plot(title: str, plane: Plane, history: History) -> Figure:
    """The points by class, and the line of the result."""
    weights, wrong = history.result.weights[-1], history.result.wrong[-1, plane.points, plane.group]
    division, size = plane.divide(weights), 2 * 72 * _SIDE * marker_radius(len(plane.points))
    per_line = min(60 // (max(map(len, plane.labels)) + 6), 4)
    below = 0.75 + 0.22 * -(-(len(plane.labels) + wrong.any()) // per_line)
    figure, axes = _figure(4.8, below + _SIDE + 0.65, (0.8, below, _SIDE, _SIDE))
    keys: list[tuple[Artist, str]] = []
    for at, (label, region, mark) in enumerate(zip(plane.labels, division.regions, MARKS, strict=False)):
        if region:
            axes.add_patch(Polygon(region, facecolor=mark.colour, alpha=0.12, linewidth=0))
        own = plane.places[plane.classes == at]
        (points,) = axes.plot(
            *own.T, mark.symbol, color=mark.colour, ms=size, mec="white", mew=0.5, alpha=0.9
        )
        keys.append((points, label))
    if wrong.any():
        (rings,) = axes.plot(*plane.places[wrong].T, "o", ms=1.9 * size, mfc="none", mec=INK, mew=0.9)
        keys.append((rings, "wrong"))
    axes.add_collection(
        LineCollection(division.borders, colors=INK, linewidths=1.8, zorder=1.8), autolim=False
    )
    for axis, shown in zip((axes.xaxis, axes.yaxis), plane.axes, strict=True):
        ticks = shown.ticks()
        axis.set_ticks(list(ticks), list(ticks.values()))
        axis.set_label_text(shown.label)
    if max(map(len, plane.axes[1].ticks().values()), default=0) > 5:
        axes.tick_params("y", labelrotation=90)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    remarks = [plane.remark(weights, division) or _line_remark(plane, weights)]
    if len(plane.points) < history.rows:
        remarks.append(f"{len(plane.points):,} sampled rows.")
    _headings(figure, title, " ".join(remarks))
    _legend(figure, keys, per_line, min(8 / size, 1))
    return figure


def errors_plot(title: str, history: History) -> Figure:
    """How many rows the weights and the pocket get wrong, step by step."""
    figure, axes = _figure(4.8, 4.6, (0.8, 0.97, _SIDE, 2.98))
    tracks = [
        (history.current, "weights", CURRENT if history.pocket else POCKET, 1.1 if history.pocket else 2.2)
    ]
    tracks += [(history.pocket, "pocket", POCKET, 2.2)] if history.pocket else []
    keys: list[tuple[Artist, str]] = []
    for track, label, colour, width in tracks:
        line = Line2D(
            history.steps, track.errors, color=colour, lw=width, drawstyle="steps-post", clip_on=False
        )
        keys.append((axes.add_line(line), label))
    axes.plot(history.steps[-1], history.result.errors[-1], "o", color=POCKET, clip_on=False)
    last = max(history.steps[-1], 1)
    if history.has_every_step:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    else:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        powers = range(len(str(last)))
        axes.set_xticks([0, *(10**power for power in powers)], ["0", *map(_power_of_ten, powers)])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.set(xlim=(0, last), ylim=(0, 1.04 * len(history.sample)))
    axes.set(xlabel="step" if history.has_every_step else "step (logarithmic)", ylabel="rows wrong")
    axes.spines[["top", "right"]].set_visible(False)
    measured = "every step" if history.has_every_step else f"{len(history.steps) - 1} of the steps"
    rows = "sampled rows" if len(history.sample) < history.rows else "rows"
    _headings(figure, title, f"Errors on {len(history.sample):,} {rows}, at {measured}.")
    _legend(figure, keys, 2)
    return figure


def step_places(figure: Figure, steps: list[int]) -> list[float]:
    """Where each step lies across an errors plot, in percent of its width."""
    pixels = figure.axes[0].transData.transform([(step, 0) for step in steps])
    return np.round(100 * pixels[:, 0] / figure.bbox.width, 2).tolist()


def _figure(width: float, height: float, box: tuple[float, float, float, float]) -> tuple[Figure, Axes]:
    """With the axes at a fixed place in inches, since a layout engine would draw everything twice."""
    figure = Figure((width, height))
    return figure, figure.add_axes((box[0] / width, box[1] / height, box[2] / width, box[3] / height))


def _headings(figure: Figure, title: str, remark: str) -> None:
    middle, inch = figure.axes[0].get_position().intervalx.mean(), 1 / figure.get_figheight()
    figure.text(middle, 1 - 0.28 * inch, short(title, 38), ha="center", size=11, weight="bold")
    figure.text(middle, 1 - 0.51 * inch, remark, ha="center", size=9, color=MUTED)


def _legend(figure: Figure, keys: list[tuple[Artist, str]], per_line: int, scale: float = 1) -> None:
    handles = [handle for handle, _ in keys]
    legend = figure.legend(
        handles, ["key"] * len(keys), loc="lower center", ncols=per_line, markerscale=scale
    )
    for text, (_, label) in zip(legend.get_texts(), keys, strict=True):
        text.set_text(label)  # given to `legend`, a label that starts with _ would be left out


def _line_remark(plane: Plane, weights: np.ndarray) -> str:
    if plane.is_projection:
        return f"{'A' if plane.is_exact_at_the_end else 'An inexact'} projection of {weights.shape[1] - 1:,} inputs."
    return f"w = {tuple(weights[plane.neurons[0]].tolist())}." if len(plane.neurons) == 1 else ""


def _power_of_ten(power: int) -> str:
    return f"{10 ** (power % 3)}{('', 'k', 'M', 'G')[power // 3]}"
