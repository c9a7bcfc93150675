"""The plots that are saved as PNG and SVG."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, rcdefaults, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from pocketron.cli.report.look import CURRENT, GRID, INK, MARKS, MUTED, POCKET, marker_radius, short
from pocketron.cli.report.picture import Picture
from pocketron.cli.report.playback import Playback

_SIDE = 3.7  # inches, of the decision plot's square
_STYLE: dict[Any, Any] = {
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


def decision_plot(title: str, plane: Picture) -> Figure:
    """The points by class, and the line of the result."""
    last = plane.frames[-1]
    division, wrong, size = last.division, last.wrong, 2 * 72 * _SIDE * marker_radius(len(last.places))
    dashed = last.dashed if plane.solid != "pocket" else ()  # beside a pocket they are not the result
    per_line = min(60 // (max(map(len, plane.labels)) + 6), 4)
    below = 0.75 + 0.22 * -(-(len(plane.labels) + wrong.any() + bool(dashed)) // per_line)
    figure, axes = _figure(4.8, below + _SIDE + 0.65, (0.8, below, _SIDE, _SIDE))
    keys: list[tuple[Artist, str]] = []
    for at, (label, mark) in enumerate(zip(plane.labels, MARKS, strict=False)):
        if division.regions and (region := division.regions[at]):
            outline = Outline.make_compound_path(*(Outline([*ring, ring[0]], closed=True) for ring in region))
            axes.add_patch(PathPatch(outline, facecolor=mark.colour, alpha=0.12, linewidth=0))
        own = last.places[plane.classes == at]
        (points,) = axes.plot(
            *own.T, mark.symbol, color=mark.colour, ms=size, mec="white", mew=0.5, alpha=0.9
        )
        keys.append((points, label))
    if wrong.any():
        (rings,) = axes.plot(*last.places[wrong].T, "o", ms=1.9 * size, mfc="none", mec=INK, mew=0.9)
        keys.append((rings, "wrong"))
    axes.add_collection(
        LineCollection(division.borders, colors=INK, linewidths=1.8, zorder=1.8), autolim=False
    )
    if dashed:
        lines = LineCollection(dashed, colors=CURRENT, linewidths=1.2, linestyles="--", zorder=1.7)
        keys.append((axes.add_collection(lines, autolim=False), plane.dashed))
    for place, text in plane.notes.items():
        axes.text(*place, text, ha="center", size=8, color=MUTED)
    for axis, shown in zip((axes.xaxis, axes.yaxis), plane.axes, strict=True):
        ticks = shown.ticks()
        axis.set_ticks(list(ticks), list(ticks.values()))
        axis.set_label_text(shown.label)
    if max(map(len, plane.axes[1].ticks().values()), default=0) > 5:
        axes.tick_params("y", labelrotation=90)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _headings(figure, plane.heading or title, last.remark or plane.subtitle)
    _legend(figure, keys, per_line, min(8 / size, 1))
    return figure


def errors_plot(title: str, playback: Playback, rows: int) -> Figure:
    """How many rows the weights and the pocket get wrong, step by step."""
    figure, axes = _figure(4.8, 4.6, (0.8, 0.97, _SIDE, 2.98))
    keys: list[tuple[Artist, str]] = []
    for label, errors in playback.errors.items():
        colour, width = (POCKET, 2.2) if label == [*playback.errors][-1] else (CURRENT, 1.1)
        line = Line2D(playback.steps, errors, color=colour, lw=width, drawstyle="steps-post", clip_on=False)
        keys.append((axes.add_line(line), label))
    axes.plot(playback.steps[-1], [*playback.errors.values()][-1][-1], "o", color=POCKET, clip_on=False)
    last = max(playback.steps[-1], 1)
    if not playback.logarithmic:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    else:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        powers = range(len(str(last)))
        axes.set_xticks([0, *(10**power for power in powers)], ["0", *map(_power_of_ten, powers)])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.set(xlim=(0, last), ylim=(0, 1.04 * len(playback.sample)))
    axes.set(xlabel="step (logarithmic)" if playback.logarithmic else "step", ylabel="rows wrong")
    axes.spines[["top", "right"]].set_visible(False)
    measured = "every step" if len(playback.steps) > last else f"{len(playback.steps) - 1} of the steps"
    noun = "sampled rows" if len(playback.sample) < rows else "rows"
    _headings(figure, title, f"Errors on {len(playback.sample):,} {noun}, at {measured}.")
    _legend(figure, keys, 2)
    return figure


def digits_plot(images: np.ndarray, answers: list[str], right: list[bool]) -> Figure:
    """Square images `[row, pixel]` in rows of 8, each under the answer that it got."""
    figure, axes = _figure(4.8, 4.6, (0.2, 0.1, 4.4, 3.8))
    side = round(images.shape[1] ** 0.5)
    sheet = np.zeros((-(-len(images) // 8) * (side + 4), 8 * (side + 1)))
    for at, (image, answer) in enumerate(zip(images, answers, strict=True)):
        top, left = at // 8 * (side + 4) + 4, at % 8 * (side + 1)
        sheet[top : top + side, left : left + side] = image.reshape(side, side)
        text, colour = (answer, POCKET) if right[at] else (f"{answer} (wrong)", MARKS[7].colour)
        axes.text(left + side / 2 - 0.5, top - 1.2, text, ha="center", size=8, color=colour)
    axes.imshow(sheet, cmap="gray_r", interpolation="nearest")
    axes.set_axis_off()
    _headings(figure, "Digits that it has not seen", "Each under the network's answer.")
    return figure


def sweep_plot(title: str, points: list[dict[str, Any]], accuracy: str, cells: str) -> Figure:
    """The rows of `sweep.csv`. The best are joined, and named by their input and weight bits."""
    figure, axes = _figure(6.4, 4.8, (0.8, 0.97, 5.3, 3.15))
    keys: list[tuple[Artist, str]] = []

    def places(rows: list[dict[str, Any]]) -> tuple[list[int], list[float]]:
        return [max(row["cells"], 1) for row in rows], [100 * row["accuracy"] for row in rows]

    for rule, mark in zip(dict.fromkeys(point["rule"] for point in points), MARKS, strict=False):
        own = places([point for point in points if point["rule"] == rule])
        keys.append((axes.plot(*own, mark.symbol, color=mark.colour, ms=4.5, alpha=0.6, mew=0)[0], rule))
    best = sorted((point for point in points if point["best"]), key=lambda point: point["cells"])
    (line,) = axes.plot(*places(best), "o-", color=INK, mfc="none", ms=9, lw=1, drawstyle="steps-post")
    for point, *place in zip(best, *places(best), strict=True):
        bits = "/".join(str(point[name]) for name in ("input_bits", "weight_bits") if point[name])
        axes.annotate(bits, (place[0], place[1]), (-5, 6), textcoords="offset points", ha="right", size=8)
    axes.set(xscale="log", xlabel=cells, ylabel=f"{accuracy}, %")
    axes.margins(0.08)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    _headings(
        figure, title, f"The best are marked with their {'input/' * bool(best[0]['input_bits'])}weight bits."
    )
    _legend(figure, [*keys, (line, "best trade-offs")], 4)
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


def _power_of_ten(power: int) -> str:
    return f"{10 ** (power % 3)}{('', 'k', 'M', 'G')[power // 3]}"
