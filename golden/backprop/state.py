"""A network and its rows in the form that the compiled loops take."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from pocketron.golden.backprop import kernels
from pocketron.golden.backprop.network import Network, slopes
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints

_BLOCK_VALUES = 1 << 18


def starting_state(network: Network) -> kernels.State:
    """With the weights `network.start`, or zeros if it has none."""
    first_weights = [0, *accumulate(network.row_lengths)]
    first_values = [0, *accumulate(fan_in + 1 for fan_in in network.fan_ins)]
    first_entries = [0, *accumulate(len(curve.table) for curve in network.curves)]
    layers = [
        (
            network.fan_ins[k],
            network.sizes[k],
            first_weights[network.first_neurons[k]],
            first_values[k],
            network.first_neurons[k],
            min(curve.drop, 63),
            curve.index.low,
            curve.index.high,
            first_entries[k] - curve.index.low if curve.table else kernels.NO_TABLE,
            (*network.lifts[1:], 0)[k],
            network.random_bits[k],
        )
        for k, curve in enumerate(network.curves)
    ]
    kind = _number_type(network)
    values: Ints = np.zeros(first_values[-1], kind)
    values[first_values[:-1]] = 1 << network.value_fraction
    sums, neuron_slopes, errors, deltas = np.zeros((4, network.first_neurons[-1]), np.int64)
    return kernels.State(
        layers=np.array(layers, np.int64),
        outputs=np.array([value for curve in network.curves for value in curve.table], np.int64),
        output_slopes=np.array([slope for curve in network.curves for slope in slopes(curve)], np.int64),
        weights=np.array(list(chain(*network.start)), kind)
        if network.start
        else np.zeros(first_weights[-1], kind),
        remainder=np.array(network.remainder, np.int64),
        values=values,
        sums=sums,
        slopes=neuron_slopes,
        errors=errors,
        deltas=deltas,
        totals=np.zeros(kernels.ALL_TOTALS, np.int64),
        argmax=network.activation == "argmax",
        fraction=network.fraction,
        guard_bits=network.guard_bits,
        update_shift=network.update_shift,
        weight_high=(1 << network.stored_bits - 1) - 1,
    )


def input_values(network: Network, x: Ints) -> Ints:
    """The values `[row, input]` for the port values `x`."""
    values: Ints = np.empty(x.shape, _number_type(network))
    # The values fit their type, so arithmetic that wraps on the way there is still exact.
    centres = np.array(network.inputs.centres).astype(values.dtype)
    shifts = np.array(network.input_shifts, values.dtype)
    block = max(_BLOCK_VALUES // x.shape[1], 1)
    for first in range(0, len(x), block):
        values[first : first + block] = (x[first : first + block].astype(values.dtype) - centres) << shifts
    return values


def as_matrix(weights: Ints, row_lengths: Sequence[int]) -> Matrix:
    """A row for each neuron, from weights that lie end to end."""
    numbers = weights.tolist()
    return tuple(tuple(numbers[first:end]) for first, end in pairwise([0, *accumulate(row_lengths)]))


def _number_type(network: Network) -> type:
    """32 bits are quicker, where a value, and a weight plus its update, fit them."""
    widest = max(network.total_bits - network.update_shift, network.value_span.signed_bits)
    return np.int32 if widest <= 32 else np.int64
