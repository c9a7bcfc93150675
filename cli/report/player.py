"""The decision picture on the page, with what it shows at each place of the slider.

All geometry is worked out here. The page's script only puts a frame's strings in place.
"""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.cli.report.geometry import Point, Stroke
from pocketron.cli.report.look import marker_radius
from pocketron.cli.report.picture import Frame, Picture

SIDE = 360  # of the square, in the picture's own units


@dataclass(frozen=True)
class View:
    picture: Picture
    points: list[tuple[float, float, int, bool]]  # at the last step: x, y, class, and whether it is wrong
    radius: float
    shapes: list[dict[str, Any]]  # each distinct state of the result, for frames to refer to
    frames: list[tuple[int, str, int]]  # the shape, the dashed lines, and the presented point

    @property
    def last_shape(self) -> dict[str, Any]:
        return self.shapes[self.frames[-1][0]]


def view_of(picture: Picture) -> View:
    last = picture.frames[-1]
    moving = any(frame.places is not last.places for frame in picture.frames)
    shapes: list[dict[str, Any]] = []
    frames = []
    for at, frame in enumerate(picture.frames):
        if [shape := _shape(frame, moving)] != shapes[-1:]:
            shapes.append(shape)
        frames.append(
            (len(shapes) - 1, _paths(frame.dashed), picture.presented[at] if picture.presented else -1)
        )
    each = zip(last.places.tolist(), picture.classes.tolist(), last.wrong.tolist(), strict=True)
    points = [(*on_page(place), label, wrong) for place, label, wrong in each]
    return View(picture, points, round(SIDE * marker_radius(len(points)), 1), shapes, frames)


def on_page(point: Point) -> tuple[float, float]:
    return round(SIDE * point[0], 1) + 0.0, round(SIDE * (1 - point[1]), 1) + 0.0


def _shape(frame: Frame, moving: bool) -> dict[str, Any]:
    return {
        "regions": [_paths(region) for region in frame.division.regions],
        "line": _paths(frame.division.borders),
        "remark": frame.remark,
        "wrong": base64.b64encode(np.packbits(frame.wrong, bitorder="little").tobytes()).decode(),
        "places": [on_page(place) for place in frame.places.tolist()] if moving else [],
    }


def _paths(strokes: Iterable[Stroke]) -> str:
    return "".join(
        "M" + " ".join("{:g},{:g}".format(*on_page(point)) for point in stroke) for stroke in strokes
    )
