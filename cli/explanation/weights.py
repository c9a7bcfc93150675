"""A model's weights as real numbers, in the units of the user's own columns."""

import math
from dataclasses import dataclass

import numpy as np

from pocketron.cli.output import table
from pocketron.golden.columns import Column
from pocketron.golden.data import input_names, output_labels
from pocketron.golden.data.encoding import columns_of
from pocketron.golden.model import Model
from pocketron.golden.wording import counted

_NEURONS_SIDE_BY_SIDE = 10
_DIGITS = 6
_RULES = {
    "sign": "+1 if its sum is above 0, -1 if below, and 0 if it is 0",
    "step": "1 if its sum is 0 or more, else 0",
    "bipolar": "+1 if its sum is 0 or more, else -1",
    "linear": "its sum",
    "relu": "its sum, or 0 if that is negative, rounded down and clamped to its width",
    "logistic": "1 / (1 + exp(-sum)), from a table",
    "tanh": "tanh(sum), from a table",
}


@dataclass(frozen=True)
class RealLayer:
    """`bias + weights . values` is the integer sum over `2**sum_fraction`, but for the rounding of cells."""

    activation: str
    inputs: list[str]
    neurons: list[str]
    weights: list[list[float]]  # [neuron][input]
    bias: list[float]
    sum_fraction: int


def port_columns(model: Model) -> list[Column]:
    """For each input port, the column that feeds it."""
    return [column for column in columns_of(model.inputs, model.columns) for _ in range(column.inputs)]


def real_layers(model: Model) -> list[RealLayer]:
    columns, names, layers = port_columns(model), input_names(model), []
    scales = np.array([column.scale for column in columns])
    offsets = np.array([float(column.offset) for column in columns])
    for number, (layer, fraction) in enumerate(zip(model.layers, model.sum_fractions, strict=True), 1):
        # Only the first layer's inputs are cells. A later one's have their own binary point.
        weights = np.array(layer.weights, float) * (
            scales / 2**fraction if number == 1 else 2.0**-layer.fraction
        )
        bias = np.array(layer.bias, float) * 2.0**-fraction - (weights @ offsets if number == 1 else 0)
        is_last = number == len(model.layers)
        neurons = _last_names(model) if is_last else [f"h{number}.{at + 1}" for at in range(layer.neurons)]
        layers.append(RealLayer(layer.activation, names, neurons, weights.tolist(), bias.tolist(), fraction))
        names = neurons
    return layers


def weight_lines(model: Model, layers: list[RealLayer]) -> list[str]:
    lines, digits = [], _digits(model)
    for number, layer in enumerate(layers, 1):
        lines += [
            "",
            "Weights, in the data's own units" if len(layers) == 1 else f"Weights of layer {number}",
            f"  {_rule(model, layer, number == len(layers))}",
        ]
        if number == 1 and any(column.kind == "yes/no" for column in model.columns):
            lines.append("  In a yes/no column, yes (true, 1) counts as +1 and no (false, 0) as -1.")
        for first in range(0, len(layer.neurons), _NEURONS_SIDE_BY_SIDE):
            some = slice(first, first + _NEURONS_SIDE_BY_SIDE)
            values = [layer.bias[some], *zip(*layer.weights[some], strict=True)]
            rows = (
                [name, *(f"{value + 0.0:.{digits}g}" for value in row)]
                for name, row in zip(["(bias)", *layer.inputs], values, strict=True)
            )
            lines += ["", *indented(table(["input", *layer.neurons[some]], rows, right=True))]
    return lines


def shape_line(model: Model) -> str:
    layers = ", then ".join(counted(layer.neurons, f"{layer.activation} neuron") for layer in model.layers)
    trained = f", trained by the {model.training.rule} rule" if model.training else ""
    return f"{counted(model.inputs.count, 'input')}, then {layers}{trained}."


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _last_names(model: Model) -> list[str]:
    outputs = output_labels(model)
    return list(outputs[0].labels) if model.activation == "argmax" else [output.name for output in outputs]


def _rule(model: Model, layer: RealLayer, is_last: bool) -> str:
    start = "sum = bias + each weight times its input."
    if layer.activation == "argmax":
        return f"{start} The class with the largest sum wins; on a tie, the first."
    sides = {output.labels for output in output_labels(model)} if is_last else set()
    if len(sides) == 1 and not sides & {("-1", "1"), ("0", "1")}:
        negative, positive = sides.pop()
        start += f" The positive side is {positive}, and the negative side {negative}."
    return f"{start} A neuron gives {_RULES[layer.activation]}."


def _digits(model: Model) -> int:
    """A column far from zero nearly cancels the bias, so both need more digits to give the same sum."""
    inputs = model.inputs
    distances = (
        abs(column.offset * column.scale + centre) * 2.0 ** (shift - inputs.fraction)
        for column, centre, shift in zip(port_columns(model), inputs.centres, inputs.shifts, strict=True)
    )
    return _DIGITS + int(math.log10(min(max(1, *distances), 1e11)))
