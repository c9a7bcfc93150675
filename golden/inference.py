"""The golden answer of a model: exact sums and activations."""

import numpy as np

from pocketron.golden.curves import Curve
from pocketron.golden.errors import InputError
from pocketron.golden.model import Activation, Layer, Model
from pocketron.golden.numbers import Ints

NO_LABEL = -1  # as a target, a don't-care; as a decision, a `sign` neuron whose sum is zero
_BLOCK_VALUES = 1 << 20


def activate(activation: Activation | Curve, sums: Ints) -> Ints:
    """Outputs `[row, output]` for sums `[row, neuron]`."""
    match activation:
        case "sign":
            return np.sign(sums)
        case "step":
            return (sums >= 0).astype(np.int64)
        case "bipolar":
            return np.where(sums >= 0, 1, -1)
        case "argmax":
            return sums.argmax(axis=1, keepdims=True)
        case "linear":
            return sums
    assert isinstance(activation, Curve), "pass the layer's entry in Model.functions"
    return activation(sums)


def layer_sums(model: Model, x: Ints) -> list[Ints]:
    """Each layer's sums `[row, neuron]` for the port values `x[row, input]`."""
    values = checked_rows(model, x)
    sums = []
    for layer, function in zip(model.layers, model.functions, strict=True):
        sums.append(_weighted_sums(layer, values))
        values = activate(function, sums[-1])
    return sums


def predict(model: Model, x: Ints) -> Ints:
    """The outputs `[row, output]` for the port values `x[row, input]`."""
    return activate(model.activation, layer_sums(model, x)[-1])


def decisions(activation: Activation, y: Ints) -> Ints:
    """The index of the label that each output stands for, or `NO_LABEL`."""
    if activation == "argmax":
        return y
    if activation in ("sign", "linear"):
        return np.where(y == 0, NO_LABEL, y > 0)
    return (y > 0).astype(np.int64)


def rows_right(model: Model, x: Ints, targets: Ints) -> np.ndarray:
    """For each row, whether every output that is not a don't-care is right."""
    decided = decisions(model.activation, predict(model, x))
    return np.all((decided == targets) | (targets == NO_LABEL), axis=1)


def checked_rows(model: Model, x: Ints) -> Ints:
    """`x` as an array, once it is known that the ports can carry it."""
    x = np.asarray(x)
    if x.ndim != 2 or x.shape[1] != model.inputs.count or x.dtype.kind not in "iu":
        raise InputError(
            f"rows must be integers of shape (rows, {model.inputs.count}), not {x.dtype} {x.shape}"
        )
    if len(x):
        extremes = zip(model.inputs.ports, x.min(axis=0), x.max(axis=0), np.ravel(x.all(axis=0)), strict=True)
        for index, (port, low, high, never_zero) in enumerate(extremes):
            if low < port.span.low or high > port.span.high or (port.kind == "bipolar" and not never_zero):
                raise InputError(f"input {index + 1} has a value that its {port} port cannot carry")
    return x


def _weighted_sums(layer: Layer, values: Ints) -> Ints:
    # The model guarantees that whole sums fit 64 bits, so arithmetic modulo 2^64 is exact.
    def wrapped(numbers: tuple[int, ...]) -> list[int]:
        return [(number + 2**63) % 2**64 - 2**63 for number in numbers]

    weights = np.array([wrapped(row) for row in layer.weights], np.int64).T
    sums = np.empty((len(values), layer.neurons), np.int64)
    block = max(_BLOCK_VALUES // len(weights), 1)
    for first in range(0, len(values), block):
        np.matmul(values[first : first + block].astype(np.int64), weights, out=sums[first : first + block])
    return sums + np.array(wrapped(layer.bias), np.int64)
