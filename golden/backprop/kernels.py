"""The inner loops of backpropagation, compiled by numba."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pocketron.golden.backprop.network import (
    DELTA_BITS,
    DELTA_FRACTION,
    OUTPUT_BITS,
    SLOPE_FRACTION,
    SMALL_ERROR,
)
from pocketron.golden.kernels import (
    COUNTED_ROWS,
    COUNTS,
    PEAK,
    SATURATED,
    STEPS,
    STOPPED,
    TOTALS,
    UPDATES,
    Picker,
    _pick,
    next_word,
)
from pocketron.golden.numbers import Ints

# More positions in the array of totals.
RESTARTS, NEXT_RESTART, RUN, ALL_TOTALS = range(TOTALS, TOTALS + 4)
# The columns of `State.layers`.
FAN_IN, SIZE, FIRST_WEIGHT, FIRST_VALUE, FIRST_NEURON, DROP, LOW, HIGH, ENTRY, LIFT, RANDOM_BITS = range(11)
NO_TABLE = -1

_compiled = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
_inlined = njit(inline="always")


class State(NamedTuple):
    """Weights lie neuron by neuron, and values layer by layer; the bias comes first in both."""

    layers: Ints
    outputs: Ints  # the tables of all layers; a layer's entry for a sum of zero is at `ENTRY`
    output_slopes: Ints
    weights: Ints
    remainder: Ints
    values: Ints
    sums: Ints
    slopes: Ints
    errors: Ints  # target less output, so that updates are added
    deltas: Ints
    totals: Ints
    argmax: bool
    fraction: int
    guard_bits: int
    update_shift: int
    weight_high: int


@_inlined
def _rounded(number: int, bits: int) -> int:
    """Less its low `bits`, to the nearest; a half goes up."""
    return number + (1 << bits >> 1) >> bits


@_compiled
def forward(state: State, row: Ints, targets: Ints) -> bool:
    """Find every sum, and the last layer's errors. Returns whether all of those are small."""
    for index in range(len(row)):
        state.values[index + 1] = row[index]
    last, small, guard = len(state.layers) - 1, True, state.guard_bits & 63
    for k in range(last + 1):
        layer = state.layers[k]
        count = layer[FAN_IN] + 1
        values = state.values[layer[FIRST_VALUE] :]
        for n in range(layer[SIZE]):
            neuron, weights = layer[FIRST_NEURON] + n, state.weights[layer[FIRST_WEIGHT] + n * count :]
            total = state.remainder[neuron]
            for index in range(count):
                total += (np.int64(weights[index]) >> guard) * np.int64(values[index])
            state.sums[neuron] = total
            z = total >> layer[DROP]
            held = min(max(z, layer[LOW]), layer[HIGH])
            if layer[ENTRY] == NO_TABLE:
                output, state.slopes[neuron] = held, (z == held) << SLOPE_FRACTION
            else:
                output = state.outputs[layer[ENTRY] + held]
                state.slopes[neuron] = state.output_slopes[layer[ENTRY] + held]
            if k < last:
                values[count + 1 + n] = output << layer[LIFT]
                continue
            target = targets[0] if state.argmax else targets[n]
            is_on = target == n if state.argmax else target == 1
            error = state.outputs[layer[ENTRY] + (layer[HIGH] if is_on else layer[LOW])] - output
            if target < 0 or (state.argmax and target >= layer[SIZE]):
                error = 0
            small &= -SMALL_ERROR <= error < SMALL_ERROR
            state.errors[neuron] = error << DELTA_FRACTION - OUTPUT_BITS
    return small


@_compiled
def backward(state: State) -> None:
    """Find every delta, from the last layer down, with the weights as they were in `forward`."""
    high, guard = (1 << DELTA_BITS - 1) - 1, state.guard_bits & 63
    for k in range(len(state.layers) - 1, -1, -1):
        layer = state.layers[k]
        first, count = layer[FIRST_NEURON], layer[FAN_IN]
        for neuron in range(first, first + layer[SIZE]):
            state.deltas[neuron] = _rounded(state.errors[neuron] * state.slopes[neuron], SLOPE_FRACTION)
        if k == 0:
            break
        errors = state.errors[first - count :]
        for index in range(count):
            errors[index] = 0
        for n in range(layer[SIZE]):
            delta, weights = (
                state.deltas[first + n],
                state.weights[layer[FIRST_WEIGHT] + n * (count + 1) + 1 :],
            )
            for index in range(count):
                errors[index] += (np.int64(weights[index]) >> guard) * delta
        for index in range(count):
            errors[index] = min(max(_rounded(errors[index], state.fraction), -high - 1), high)


@_compiled
def update(state: State) -> None:
    shift, high = state.update_shift & 63, state.weight_high
    for k in range(len(state.layers)):
        layer = state.layers[k]
        count, values = layer[FAN_IN] + 1, state.values[layer[FIRST_VALUE] :]
        for n in range(layer[SIZE]):
            delta, reach = state.deltas[layer[FIRST_NEURON] + n], 0
            if delta == 0:
                continue
            weights = state.weights[layer[FIRST_WEIGHT] + n * count :]
            for index in range(count):
                moved = weights[index] + _rounded(delta * values[index], shift)
                weights[index] = moved
                reach |= moved ^ (moved >> 63)  # as wide as the widest weight, less its sign
            state.totals[PEAK] |= reach
            if reach > high:
                state.totals[SATURATED] = 1
                for index in range(count):
                    weights[index] = min(max(weights[index], -high - 1), high)


@_compiled
def scatter(state: State, generator: Ints) -> None:
    """Each weight takes the top bits of a new random word. A neuron's bias weight is drawn last."""
    for k in range(len(state.layers)):
        layer = state.layers[k]
        count = layer[FAN_IN] + 1
        for n in range(layer[SIZE]):
            for index in range(1, count + 1):
                weight = next_word(generator) << 32 >> 64 - layer[RANDOM_BITS]
                state.weights[layer[FIRST_WEIGHT] + n * count + index % count] = weight
        state.totals[PEAK] |= (1 << layer[RANDOM_BITS] - 1) - 1


@_inlined
def _note_sums(state: State, sums: Ints) -> None:
    for n in range(len(sums)):
        sums[n] = state.sums[len(state.sums) - len(sums) + n]


@_compiled
def feed_rows(state: State, rows: Ints, targets: Ints, learn: Ints, sums: Ints, saturated: Ints) -> None:
    for row in range(len(rows)):
        forward(state, rows[row], targets[row])
        _note_sums(state, sums[row])
        if learn[row]:
            backward(state)
            update(state)
        saturated[row] = state.totals[SATURATED]


@_compiled
def take_steps(
    state: State,
    picker: Picker,
    generator: Ints,
    rows: Ints,
    targets: Ints,
    steps: int,
    budget: int,
    trace: tuple[Ints, Ints, Ints],
) -> int:
    """Returns how many were taken. `trace` gets each one's row, sums and weights, unless it is empty."""
    totals, (traced_rows, traced_sums, traced_weights) = state.totals, trace
    for step in range(steps):
        if totals[STOPPED]:
            return step
        if totals[STEPS] == totals[NEXT_RESTART] and 2 * totals[STEPS] <= budget:
            scatter(state, generator)
            totals[NEXT_RESTART] *= 2
            totals[RESTARTS] += 1
            totals[RUN] = 0
        row = _pick(picker, len(rows), totals)
        small = forward(state, rows[row], targets[row])
        backward(state)
        update(state)
        totals[STEPS] += 1
        totals[UPDATES] += 1
        totals[RUN] = totals[RUN] + 1 if small else 0
        if len(traced_rows):
            traced_rows[step] = row
            _note_sums(state, traced_sums[step])
            for index in range(len(state.weights)):
                traced_weights[step, index] = state.weights[index]
        if totals[RUN] == len(rows):
            totals[RUN] = 0
            totals[COUNTS] += 1
            for row in range(len(rows)):
                totals[COUNTED_ROWS] += 1
                small = forward(state, rows[row], targets[row])
                if not small:
                    break
            totals[STOPPED] = small
    return steps
