"""The decision picture on the page, with what it shows at each place of the slider.

All geometry is worked out here. The page's script only puts a frame's strings in place.
"""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.cli.report.geometry import Point
from pocketron.cli.report.history import History
from pocketron.cli.report.look import MARKS, marker_radius
from pocketron.cli.report.plane import Plane
from pocketron.golden.numbers import Ints

SIDE = 360  # of the square, in the picture's own units
_MOST_PRINTED_WEIGHTS = 6


@dataclass(frozen=True)
class View:
    """One output's picture."""

    plane: Plane
    points: list[tuple[float, float, int, bool]]  # x, y, class, and whether the result gets it wrong
    radius: float
    shapes: list[dict[str, Any]]  # each distinct state of the result, for frames to refer to
    frames: list[
        tuple[int, str, int]
    ]  # the shape, the line of the weights beside a pocket, the presented point

    @property
    def last_shape(self) -> dict[str, Any]:
        return self.shapes[self.frames[-1][0]]


def view_of(plane: Plane, history: History) -> View:
    point_of_row = {row: at for at, row in enumerate(history.sample[plane.points].tolist())}
    wrong = history.result.wrong[:, plane.points, plane.group]
    shapes: list[dict[str, Any]] = []
    frames = []
    for frame, weights in enumerate(history.result.weights):
        if not frame or not np.array_equal(weights, history.result.weights[frame - 1]):
            shapes.append(_shape(plane, weights, wrong[frame]))
        wandering = _lines(plane.divide(history.current.weights[frame]).borders) if history.pocket else ""
        presented = point_of_row.get(history.presented[frame], -1) if history.has_every_step else -1
        frames.append((len(shapes) - 1, wandering, presented))
    places = map(_on_page, plane.places.tolist())
    points = [
        (*place, *rest)
        for place, *rest in zip(places, plane.classes.tolist(), wrong[-1].tolist(), strict=True)
    ]
    return View(plane, points, round(SIDE * marker_radius(len(points)), 1), shapes, frames)


def readouts(history: History) -> list[list[str]]:
    """For each frame: the step, the state of the weights, and that of the pocket if there is one."""
    tracks = [(track.weights, track.errors.tolist()) for track in (history.current, history.pocket) if track]
    return [
        [
            _step_text(history, frame),
            *(_state_text(weights[frame], errors[frame], len(history.sample)) for weights, errors in tracks),
        ]
        for frame in range(len(history.steps))
    ]


def caption(planes: list[Plane], history: History) -> str:
    """What the pictures leave out or only approximate."""
    plane, learning, rows, said = planes[0], history.learning, history.rows, []
    if plane.is_projection:
        said.append(f"This is a projection of {learning.inputs.count:,} inputs onto two directions.")
        if plane.is_exact_at_the_end:
            said.append(
                "It is chosen so that the final line is exact; an earlier line is a least-squares fit."
            )
        else:
            said.append("The borders are a least-squares fit, so a row may lie in another class's region.")
        said.append("The rings are always exact.")
    if learning.classes > len(MARKS):
        said.append(f"Only the {len(MARKS)} commonest of {learning.classes:,} classes are drawn.")
    if learning.groups > len(planes):
        said.append(f"Only the first {len(planes)} of {learning.groups:,} outputs are drawn.")
    if len(history.sample) < rows:
        said.append(f"Errors are counted on a random sample of {len(history.sample):,} of the {rows:,} rows.")
    if len(plane.points) < rows:
        said.append(f"{len(plane.points):,} of the {rows:,} rows are drawn.")
    if not history.has_every_step:
        said.append(
            f"The slider and the curves show {len(history.steps) - 1} of the {history.steps[-1]:,} steps."
        )
    if history.is_abridged:
        said.append(f"To save time, they jump from step {history.steps[-2]:,} to the last.")
    tie = "a tie" if learning.activation == "argmax" else "a sum of zero"
    return " ".join([*said, f"As in training, {tie} counts as wrong."])


def _shape(plane: Plane, weights: Ints, wrong: np.ndarray) -> dict[str, Any]:
    division = plane.divide(weights)
    return {
        "regions": [_path(region) for region in division.regions],
        "line": _lines(division.borders),
        "remark": plane.remark(weights, division),
        "wrong": base64.b64encode(np.packbits(wrong, bitorder="little").tobytes()).decode(),
    }


def _step_text(history: History, frame: int) -> str:
    text = f"Step {history.steps[frame]:,} of {history.steps[-1]:,}"
    if not frame or not history.has_every_step:
        return text
    changed = not np.array_equal(*history.current.weights[frame - 1 : frame + 1])
    return f"{text}: row {history.presented[frame]:,}, {'an update' if changed else 'no change'}"


def _state_text(weights: Ints, errors: int, rows: int) -> str:
    wrong = f"{errors:,} of {rows:,} wrong"
    is_small = len(weights) == 1 and weights.size <= _MOST_PRINTED_WEIGHTS
    return f"{tuple(weights[0].tolist())}, {wrong}" if is_small else wrong


def _lines(borders: list[tuple[Point, Point]]) -> str:
    return "".join(map(_path, borders))


def _path(points: Iterable[Point]) -> str:
    places = " ".join("{:g},{:g}".format(*_on_page(point)) for point in points)
    return places and f"M{places}"


def _on_page(point: Point) -> tuple[float, float]:
    return round(SIDE * point[0], 1) + 0.0, round(SIDE * (1 - point[1]), 1) + 0.0
