"""Pictures of a layered network: its regions among the inputs, its hidden space, or its last sums."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pocketron.cli.report.geometry import Division, divide, divide_grid
from pocketron.cli.report.look import short
from pocketron.cli.report.picture import (
    MOST_OUTPUTS,
    Axis,
    Chosen,
    Frame,
    Picture,
    choose_points,
    input_plane,
    limits,
)
from pocketron.cli.report.playback import decision_stem
from pocketron.golden.curves import Curve
from pocketron.golden.inference import NO_LABEL, activate, decisions, layer_sums
from pocketron.golden.model import Activation, Model
from pocketron.golden.numbers import Ints
from pocketron.golden.score import Score

_COARSE_GRID, _FINE_GRID, _SHARP_GRID = 33, 91, 361  # points a side: earlier steps, the last, threshold units
_MOST_GRID_VALUES = 1 << 22
_MOST_HIDDEN_LINES = 8


@dataclass(frozen=True)
class Snapshot:
    """A model at one step, on the sampled rows. Its numbers are exact, and read with their binary points."""

    model: Model
    hidden: np.ndarray  # [row, neuron]: the outputs of the last hidden layer
    sums: np.ndarray  # [row, neuron]: of the last layer
    wrong: np.ndarray  # [row, output]

    @classmethod
    def of(cls, model: Model, x: Ints, targets: Ints) -> Self:
        *_, hidden, last = layer_sums(model, x)
        answers = decisions(model.activation, activate(model.activation, last))
        outputs = activate(model.functions[-2], hidden) / _unit(model, -1)
        wrong = (answers != targets) & (targets != NO_LABEL)
        return cls(model, outputs, last / 2.0 ** model.sum_fractions[-1], wrong)


@dataclass(frozen=True)
class _Output:
    """One output through all frames, on the rows that are drawn."""

    snapshots: list[Snapshot]
    group: int
    chosen: Chosen

    def scores(self, sums: np.ndarray) -> np.ndarray:
        """For each class that is drawn, from the last layer's `sums[..., neuron]`. The largest wins."""
        if self.snapshots[0].model.activation == "argmax":
            return sums[..., self.chosen.drawn]
        return sums[..., [self.group]] * [0, 1]

    def frame(self, snapshot: Snapshot, places: np.ndarray, division: Division) -> Frame:
        return Frame(places, snapshot.wrong[self.chosen.points, self.group], division)


def network_pictures(
    snapshots: list[Snapshot], score: Score, x: Ints, targets: Ints, rows: Ints
) -> tuple[dict[str, Picture], list[str]]:
    """The pictures by the name of their files, and how to read them.

    `rows` are the numbers of the rows `x`.
    """
    model, groups, pictures = snapshots[-1].model, len(score.outputs), {}
    for group, named in enumerate(score.outputs[:MOST_OUTPUTS]):
        output = _Output(snapshots, group, choose_points(named, targets[:, group]))
        heading = short(named.name, 40) if groups > 1 else ""
        pictures[decision_stem(group, groups)] = (
            _input_space(output, x, rows, heading) if model.inputs.count <= 2 else _last_sums(output, heading)
        )
    if model.inputs.count <= 2:
        said = ["The regions are drawn with real numbers between the rows; the rings are exact."]
    else:
        said = [f"With {model.inputs.count:,} inputs, each row is placed by the network's last sums."]
    if groups == 1 and model.layers[-2].neurons == 2:
        pictures["hidden"] = _hidden_space(output)
        said.append("In the hidden space a row lies at its two hidden outputs, where straight lines decide.")
    return pictures, said


def smooth(activation: Activation, sums: np.ndarray) -> np.ndarray:
    """An activation on real numbers, with no table and no rounding."""
    match activation:
        case "logistic":
            return (1 + np.tanh(sums / 2)) / 2
        case "tanh":
            return np.tanh(sums)
        case "relu":
            return np.maximum(sums, 0)
    return activate(activation, sums)


def _input_space(output: _Output, x: Ints, rows: Ints, heading: str) -> Picture:
    chosen, final = output.chosen, output.snapshots[-1]
    places, axes, on_ports = input_plane(final.model, x, rows)
    places, has_lines = places[chosen.points], final.model.layers[0].neurons <= _MOST_HIDDEN_LINES
    finest = _FINE_GRID if isinstance(final.model.functions[0], Curve) else _SHARP_GRID
    affordable = int((_MOST_GRID_VALUES / max(layer.neurons for layer in final.model.layers)) ** 0.5)
    frames = []
    for snapshot in output.snapshots:
        model, side = snapshot.model, min(finest if snapshot is final else _COARSE_GRID, affordable)
        weights, bias = _real(model, 0)
        # In terms of the place, each first sum is `lines[neuron] . (1, x, y)`.
        lines, weights = np.zeros((len(bias), 3)), weights / _unit(model, 0)
        lines[:, 0] = bias + weights @ [axis.low for axis in on_ports]
        lines[:, 1 : len(on_ports) + 1] = weights * [axis.high - axis.low for axis in on_ports]
        across, up = np.meshgrid(*[np.linspace(0, 1, side)] * 2)
        sums = np.stack([np.ones_like(up), across, up], axis=-1) @ lines.T
        for index, before in enumerate(model.layers[:-1], 1):
            weights, bias = _real(model, index)
            sums = smooth(before.activation, sums) @ weights.T + bias
        dashed = [end for line in lines if has_lines for end in divide(np.array([0 * line, line])).borders]
        wrong = snapshot.wrong[chosen.points, output.group]
        frames.append(Frame(places, wrong, divide_grid(output.scores(sums)), dashed))
    legend = "a hidden sum of 0" if has_lines else ""
    return Picture(
        heading, _shape(final.model), chosen.labels, chosen.classes, axes, frames, "decision", legend
    )


def _hidden_space(output: _Output) -> Picture:
    chosen, model = output.chosen, output.snapshots[-1].model
    outputs = np.array([snapshot.hidden[chosen.points] for snapshot in output.snapshots])
    low, high = limits(outputs)
    if not isinstance(model.functions[-2], Curve):
        low, high = low - (high - low) / 3, high + (high - low) / 3  # the points are all in corners
    axes = Axis("output of hidden neuron 1", low, high), Axis("output of hidden neuron 2", low, high)
    frames = []
    for snapshot, values in zip(output.snapshots, outputs, strict=True):
        weights, bias = _real(snapshot.model, -1)
        lines = np.vstack([bias + low * weights.sum(axis=1), (high - low) * weights.T])
        frames.append(output.frame(snapshot, axes[0].places(values), divide(output.scores(lines).T)))
    subtitle = "Each row at its two hidden outputs."
    return Picture("The hidden space", subtitle, chosen.labels, chosen.classes, axes, frames, "output neuron")


def _last_sums(output: _Output, heading: str) -> Picture:
    """Each class has a band of the picture.

    With more than two, a row's place is the lead of its own class.
    """
    chosen, model = output.chosen, output.snapshots[-1].model
    sums = np.array([snapshot.sums[chosen.points] for snapshot in output.snapshots])
    if is_argmax := model.activation == "argmax":
        is_own = chosen.drawn[chosen.classes, None] == np.arange(sums.shape[2])
        values = (sums * is_own).sum(axis=2) - np.where(is_own, -np.inf, sums).max(axis=2)
    else:
        values = sums[:, :, output.group]
    label = "own class's sum less the largest other" if is_argmax else "sum of the output neuron"
    axis = Axis(label, *limits(np.append(values, 0)))
    spread = np.random.default_rng(0).uniform(0.15, 0.85, len(chosen.points))
    heights = 1 - (chosen.classes + spread) / len(chosen.labels)
    division = divide(np.array([[0, 0, 0], [axis.low, axis.high - axis.low, 0]]))
    if is_argmax:
        division = Division([], division.borders)
    frames = [
        output.frame(snapshot, np.column_stack([axis.places(own), heights]), division)
        for snapshot, own in zip(output.snapshots, values, strict=True)
    ]
    axes = axis, Axis("rows, in a band for each true class", 0, 0)
    legend = "a tie" if is_argmax else "decision"
    return Picture(heading, _shape(model), chosen.labels, chosen.classes, axes, frames, legend)


def _shape(model: Model) -> str:
    sizes = "-".join(map(str, (model.inputs.count, *(layer.neurons for layer in model.layers))))
    return f"Network {short(sizes, 24)}, {model.layers[0].activation}."


def _unit(model: Model, layer: int) -> float:
    """The integer that stands for 1 among a layer's inputs."""
    return 2.0 ** (model.sum_fractions[layer] - model.layers[layer].fraction)


def _real(model: Model, index: int) -> tuple[np.ndarray, np.ndarray]:
    """A layer's weights and biases, read with their binary points."""
    layer = model.layers[index]
    return (
        np.array(layer.weights, float) / 2.0**layer.fraction,
        np.array(layer.bias, float) / 2.0 ** model.sum_fractions[index],
    )
