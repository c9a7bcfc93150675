"""Where each class wins in the unit square."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from contourpy import contour_generator

Point = tuple[float, float]
Stroke = Sequence[Point]
Linear = tuple[float, float, float]  # the constant, and the factors of x and y
_SQUARE: list[Point] = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
_NEAR = 1e-9


@dataclass(frozen=True)
class Division:
    regions: list[list[Stroke]]  # for each class, the outlines of where it wins; holes run the other way
    borders: list[Stroke]


def divide(scores: np.ndarray) -> Division:
    """For `scores[class]`, each a `Linear`. Classes with the same score everywhere tie, and neither wins."""
    leads = scores[:, None] - scores[None]
    leads /= np.maximum(np.abs(leads).max(axis=2, keepdims=True), np.finfo(float).tiny)
    regions: list[list[Stroke]] = []
    borders: list[Stroke] = []
    for own, own_leads in enumerate(leads.tolist()):
        polygon = _SQUARE
        for lead in own_leads:
            polygon = _clip(polygon, lead)
        for lead in own_leads[own + 1 :]:
            ends = [point for point in polygon if any(lead) and abs(_at(lead, point)) < _NEAR]
            if len(ends) > 1:
                borders.append((ends[0], max(ends, key=lambda end: math.dist(ends[0], end))))
        is_tied = sum(not any(lead) for lead in own_leads) > 1
        regions.append([] if is_tied or len(polygon) < 3 else [polygon])
    return Division(regions, borders)


def divide_grid(scores: np.ndarray) -> Division:
    """For `scores[y, x, class]` at evenly spaced places, when they are not linear."""
    places, regions = np.linspace(0, 1, len(scores)), []
    borders: list[Stroke] = []
    for own in range(scores.shape[2]):
        lead = scores[..., own] - np.delete(scores, own, axis=2).max(axis=2, initial=scores.min())
        contours = contour_generator(places, places, lead)
        shapes, offsets = cast(tuple[list[np.ndarray], list[np.ndarray]], contours.filled(0, np.inf))
        rings = (
            ring for shape, ends in zip(shapes, offsets, strict=True) for ring in np.split(shape, ends[1:-1])
        )
        regions.append([_stroke(ring) for ring in rings])
        if own < scores.shape[2] - 1:
            borders += map(_stroke, contours.lines(0))
    return Division(regions, borders)


def _stroke(points: Any) -> Stroke:
    return [(x, y) for x, y in points.tolist()]


def _clip(polygon: list[Point], lead: Linear) -> list[Point]:
    """The part of a convex polygon in which `lead` is not negative."""
    kept = []
    for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        here, there = _at(lead, start), _at(lead, end)
        if here > -_NEAR:
            kept.append(start)
        if min(here, there) <= -_NEAR and max(here, there) >= _NEAR:
            share = here / (here - there)
            kept.append((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])))
    return kept


def _at(lead: Linear, point: Point) -> float:
    return lead[0] + lead[1] * point[0] + lead[2] * point[1]
