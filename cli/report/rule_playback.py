"""The playback of the perceptron, pocket and ratchet rules."""

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.report.history import History
from pocketron.cli.report.picture import MOST_OUTPUTS, Frame, Picture
from pocketron.cli.report.plane import Plane, plane_of
from pocketron.cli.report.playback import Playback, decision_stem, omissions
from pocketron.golden.numbers import Ints

_MOST_PRINTED_WEIGHTS = 6


def rule_playback(lesson: Lesson) -> Playback:
    history = History.of(lesson)
    groups = history.learning.groups
    planes = [plane_of(lesson, history, group) for group in range(min(groups, MOST_OUTPUTS))]
    pictures = [_picture(plane, history) for plane in planes]
    tracks = {"weights": history.current} | ({"pocket": history.pocket} if history.pocket else {})
    errors = {name: track.errors.tolist() for name, track in tracks.items()}
    readouts = [
        [
            _step_text(history, frame),
            *(
                _state_text(track.weights[frame], errors[name][frame], len(history.sample))
                for name, track in tracks.items()
            ),
        ]
        for frame in range(len(history.steps))
    ]
    said = _projection_text(planes[0]) + omissions(lesson, history.steps, history.sample, pictures[0])
    if history.is_abridged:
        said.append(f"To save time, they jump from step {history.steps[-2]:,} to the last.")
    tie = "a tie" if history.learning.activation == "argmax" else "a sum of zero"
    return Playback(
        steps=history.steps,
        logarithmic=not history.has_every_step,
        sample=history.sample,
        errors=errors,
        squared_errors=[],
        readouts=readouts,
        pictures={decision_stem(group, groups): picture for group, picture in enumerate(pictures)},
        caption=" ".join([*said, f"As in training, {tie} counts as wrong."]),
        stopped=history.stopped,
        result=tuple(map(tuple, history.result.weights[-1].tolist())),
    )


def _picture(plane: Plane, history: History) -> Picture:
    result, chosen, frames = history.result, plane.chosen, []
    for at, weights in enumerate(result.weights):
        if not at or not np.array_equal(weights, result.weights[at - 1]):
            division = plane.divide(weights)
        wandering = plane.divide(history.current.weights[at]).borders if history.pocket else ()
        wrong = result.wrong[at, chosen.points, plane.group]
        frames.append(Frame(plane.places, wrong, division, wandering, plane.remark(weights, division)))
    point_of_row = {row: at for at, row in enumerate(history.sample[chosen.points].tolist())}
    return Picture(
        heading=plane.name if history.learning.groups > 1 else "",
        subtitle=_subtitle(plane, result.weights[-1]),
        labels=chosen.labels,
        classes=chosen.classes,
        axes=plane.axes,
        frames=frames,
        solid="pocket" if history.pocket else "weights",
        dashed="weights" if history.pocket else "",
        presented=[point_of_row.get(row, -1) for row in history.presented] if history.has_every_step else (),
    )


def _subtitle(plane: Plane, weights: Ints) -> str:
    if plane.is_projection:
        kind = "A" if plane.is_exact_at_the_end else "An inexact"
        return f"{kind} projection of {weights.shape[1] - 1:,} inputs."
    return f"w = {tuple(weights[plane.neurons[0]].tolist())}." if len(plane.neurons) == 1 else ""


def _projection_text(plane: Plane) -> list[str]:
    if not plane.is_projection:
        return []
    return [
        f"This is a projection of {plane.basis.shape[1] - 1:,} inputs onto two directions.",
        "It is chosen so that the final line is exact; an earlier line is a least-squares fit."
        if plane.is_exact_at_the_end
        else "The borders are a least-squares fit, so a row may lie in another class's region.",
        "The rings are always exact.",
    ]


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
