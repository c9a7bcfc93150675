"""From real weights to integers. A layer has one scale, a power of two, for its weights and its biases."""

import math
from collections.abc import Sequence

import numpy as np

from pocketron.golden.curves import DEFAULT_BITS, TABLE_BITS, Curve
from pocketron.golden.importing.network import Dense, Reals
from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Layer

_BIAS_BITS = MAX_SUM_BITS - 4
_MOST_RELU_BITS = 16


def rounded_layers(
    layers: Sequence[Dense], x: Reals, fraction: int, bits: int, zero_is_positive: bool
) -> tuple[Layer, ...]:
    """`layers` take port values, of which `x` is a sample. The ports have `fraction` fraction bits."""
    result, real, unit = [], x, 1.0  # `x * unit` is what the integer layers make of `real`
    for layer in layers:
        seen = Dense(layer.weights * unit, layer.bias)
        exponent = _exponent(seen, bits)
        if layer.curve:  # a curve needs the true binary point
            exponent = min(exponent, fraction + MAX_SUM_BITS // 2)
        exact = np.ldexp(seen.weights, exponent)
        weights = np.rint(exact)
        # The bias takes up the mean of the errors so far. Without that, rounded weights would move
        # the boundary a long way for columns that are far from zero.
        drift = layer.weights @ (real - x * unit).mean(axis=0)
        bias = np.ldexp(layer.bias + drift, exponent) + (exact - weights) @ _anchor(layer, x)
        if not layer.curve:
            result.append(_last(weights, bias, exponent - fraction, zero_is_positive))
            break
        spare = max(fraction - exponent, 0)
        weights, bias = np.ldexp(weights, spare), np.ldexp(bias, spare)
        hidden, curve = _hidden(layer, weights, bias, x, exponent + spare, fraction, bits)
        result.append(hidden)
        x = curve((x @ weights.T + np.array(hidden.bias, float)).astype(np.int64)).astype(float)
        real, fraction, unit = layer.outputs(real), curve.fraction, 2.0**-curve.fraction
    return tuple(result)


def loses_nothing(layer: Dense, bits: int) -> bool:
    """Whether a last layer keeps every answer at this width. A threshold can have any bias."""
    parts = [layer.weights] if len(layer.bias) == 1 else [layer.weights, layer.bias]
    return not any((np.ldexp(part, _exponent(layer, bits)) % 1).any() for part in parts)


def rounding_noise(layer: Dense, x: Reals, bits: int) -> float:
    """What rounding the weights adds to the sums, as a share of what the inputs do."""
    exact, spread = np.ldexp(layer.weights, _exponent(layer, bits)), x.std(axis=0)
    return float(np.linalg.norm((exact - np.rint(exact)) * spread) / (np.linalg.norm(exact * spread) or 1))


def _exponent(layer: Dense, bits: int) -> int:
    """The largest at which the weights fit. The bias has the bits that it needs, within the limit on sums."""
    exponent = _BIAS_BITS - math.frexp(np.abs(layer.bias).max())[1] if layer.bias.any() else 1000
    if not layer.weights.any():
        return exponent - _BIAS_BITS + bits - 1 if layer.bias.any() else 0
    exponent = min(exponent, bits - math.frexp(np.abs(layer.weights).max())[1])
    low, high = layer.weights.min(), layer.weights.max()
    while (
        round(math.ldexp(high, exponent)) >= 1 << bits - 1
        or round(math.ldexp(low, exponent)) < -1 << bits - 1
    ):
        exponent -= 1
    return exponent


def _anchor(layer: Dense, x: Reals) -> Reals:
    """The row at which rounding the weights leaves the sums as they were."""
    through_zero = not layer.bias.any() and (x.min(axis=0) <= 0).all() and (x.max(axis=0) >= 0).all()
    return np.zeros(x.shape[1]) if through_zero else x.mean(axis=0)


def _last(weights: Reals, bias: Reals, fraction: int, zero_is_positive: bool) -> Layer:
    is_threshold = len(bias) == 1
    bias = bias if is_threshold else np.rint(bias)
    common = math.gcd(*map(int, weights.flat), *([] if is_threshold else map(int, bias)))
    zeros = max((common & -common).bit_length() - 1, 0)
    weights, bias = np.ldexp(weights, -zeros), np.ldexp(bias, -zeros)
    # `step` takes a sum of zero as positive. For a whole number s, s + b > 0 is s + ceil(b) - 1 >= 0.
    strict = is_threshold and not zero_is_positive
    return Layer(
        weights=_whole(weights),
        bias=tuple(math.ceil(value) - 1 if strict else math.floor(value) for value in bias),
        activation="step" if is_threshold else "argmax",
        fraction=min(max(fraction - zeros, 0), MAX_SUM_BITS - 1),
    )


def _hidden(
    layer: Dense, weights: Reals, bias: Reals, x: Reals, sum_fraction: int, fraction: int, bits: int
) -> tuple[Layer, Curve]:
    bits, drop = max(bits, DEFAULT_BITS), 0
    if layer.curve == "logistic" or layer.curve == "tanh":
        curve = Curve.sigmoid(layer.curve, sum_fraction, min(bits, TABLE_BITS[-1]))
    else:  # it clamps at no less than twice the sample's largest output
        needed = int(2 * max((x @ weights.T + bias).max(), 1)).bit_length()
        drop = min(max(needed - min(bits + 1, _MOST_RELU_BITS), 0), sum_fraction)
        curve, bias = Curve.relu(sum_fraction, drop, needed - drop), bias + (1 << drop) // 2
    rounded = Layer(
        weights=_whole(weights),
        bias=tuple(map(round, bias.tolist())),
        activation=curve.name,
        fraction=sum_fraction - fraction,
        bits=curve.bits,
        drop=drop,
    )
    return rounded, curve


def _whole(weights: Reals) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(map(int, row)) for row in weights.tolist())
