"""The inner loops of the perceptron, pocket and ratchet rules, compiled by numba.

They are in one file because numba's cache does not notice a change to a callee in another.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from pocketron.golden.numbers import Ints
from pocketron.golden.picker import ROTATE_FIRST, ROTATE_SECOND, SHIFT

# Positions in the array of totals.
STEPS, UPDATES, DRAWS, COUNTS, COUNTED_ROWS, KEEPS, SATURATED, STOPPED, PEAK = range(9)
TOTALS = 9
WORD = 0xFFFFFFFF

# Nothing here allocates, so numba's reference counting, which would cost more than a step, is off.
_compiled = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
_inlined = njit(_nrt=False, forceinline=True)  # type: ignore[call-overload]


class Neurons(NamedTuple):
    weights: Ints  # [neuron, weight]
    remainder: Ints
    sums: Ints
    totals: Ints
    argmax: bool
    step: int  # an update is `step * u`
    bias_high: int
    weight_high: int
    small: int  # while `PEAK` is below this, a row's products add up within 32 bits


class Picker(NamedTuple):
    state: Ints
    sequential: bool
    balance: bool
    members: Ints  # with balance: row numbers, class by class
    starts: Ints  # where each class begins in `members`
    costs: Ints  # of a wrong row, for each class


class Pocket(NamedTuple):
    """One entry for each group. The plain perceptron uses it only to decide when to stop."""

    weights: Ints
    run: Ints
    best_run: Ints
    best_errors: Ints
    tried: Ints  # the present weights have already challenged the pocket
    challenging: Ints
    errors: Ints
    keeps: bool
    counts: bool


class Trace(NamedTuple):
    """A line for each step; empty for no trace."""

    rows: Ints
    sums: Ints
    weights: Ints
    pocket: Ints


@_inlined
def _add_up(neurons: Neurons, u: Ints, row: int, lone: bool) -> None:
    weights = neurons.weights
    for neuron in range(1 if lone else len(weights)):
        if neurons.totals[PEAK] < neurons.small:  # twice as many fit a vector
            half = np.int32(0)
            for index in range(weights.shape[1]):
                half = np.int32(half + weights[neuron, index] * u[row, index])
            total = np.int64(half)
        else:
            total = np.int64(0)
            for index in range(weights.shape[1]):
                total += np.int64(weights[neuron, index]) * np.int64(u[row, index])
        neurons.sums[neuron] = total + neurons.remainder[neuron]


@_inlined
def _strongest_other(sums: Ints, target: int) -> int:
    rival = 1 if target == 0 else 0
    for other in range(rival + 1, len(sums)):
        if other != target and sums[other] > sums[rival]:
            rival = other
    return rival


@_inlined
def _is_wrong(neurons: Neurons, group: int, target: int) -> bool:
    sums = neurons.sums
    if target < 0:
        return False
    if neurons.argmax:
        return target < len(sums) and sums[target] <= sums[_strongest_other(sums, target)]
    return (sums[group] == 0) | ((sums[group] < 0) == (target > 0))  # with no branch to mispredict


@_inlined
def _move(neurons: Neurons, neuron: int, u: Ints, row: int, step: int) -> None:
    weights, stored = neurons.weights, neurons.weights.dtype.type  # which has room for one more update
    reach = stored(0)
    for index in range(weights.shape[1]):
        moved = stored(weights[neuron, index] + step * u[row, index])
        weights[neuron, index] = moved
        reach = stored(reach | moved ^ (moved >> 63))  # as wide as the widest weight, less its sign
    neurons.totals[PEAK] |= reach
    if reach > neurons.weight_high:
        for index in range(weights.shape[1]):
            high = neurons.weight_high if index else neurons.bias_high
            held = min(max(weights[neuron, index], -high - 1), high)
            if held != weights[neuron, index]:
                weights[neuron, index] = held
                neurons.totals[SATURATED] = 1


@_inlined
def _update(neurons: Neurons, group: int, target: int, u: Ints, row: int) -> None:
    if neurons.argmax:
        _move(neurons, target, u, row, neurons.step)
        _move(neurons, _strongest_other(neurons.sums, target), u, row, -neurons.step)
    else:
        _move(neurons, group, u, row, neurons.step if target else -neurons.step)


@_compiled
def next_word(state: Ints) -> int:
    word, mixed = state[0], state[0] ^ state[1]
    state[0] = ((word << ROTATE_FIRST | word >> 32 - ROTATE_FIRST) ^ mixed ^ mixed << SHIFT) & WORD
    state[1] = (mixed << ROTATE_SECOND | mixed >> 32 - ROTATE_SECOND) & WORD
    return word


@_inlined
def _draw_below(limit: int, state: Ints, totals: Ints) -> int:
    mask = limit - 1
    for distance in (1, 2, 4, 8, 16):
        mask |= mask >> distance
    drawn = limit
    while drawn >= limit:
        drawn = next_word(state) & mask
        totals[DRAWS] += 1
    return drawn


@_inlined
def _pick(picker: Picker, rows: int, totals: Ints) -> int:
    if picker.sequential:
        totals[DRAWS] += 1
        row = picker.state[0]
        picker.state[0] = row + 1 if row + 1 < rows else 0
        return row
    if not picker.balance:
        return _draw_below(rows, picker.state, totals)
    label = size = 0
    while size == 0:
        label = _draw_below(len(picker.costs), picker.state, totals)
        size = picker.starts[label + 1] - picker.starts[label]
    return picker.members[picker.starts[label] + _draw_below(size, picker.state, totals)]


@_compiled
def count_errors(
    neurons: Neurons, picker: Picker, limits: Ints, u: Ints, targets: Ints, challenging: Ints, errors: Ints
) -> None:
    """Count from row 0, and give up on a group once it has as many errors as the pocket."""
    if len(neurons.sums) == 1:
        _count(neurons, picker, limits, u, targets, challenging, errors, True)
    else:
        _count(neurons, picker, limits, u, targets, challenging, errors, False)


@_inlined
def _count(
    neurons: Neurons,
    picker: Picker,
    limits: Ints,
    u: Ints,
    targets: Ints,
    challenging: Ints,
    errors: Ints,
    lone: bool,
) -> None:
    groups = 1 if lone else len(errors)
    for group in range(groups):
        errors[group] = 0
    neurons.totals[COUNTS] += 1
    for row in range(len(u)):
        _add_up(neurons, u, row, lone)
        neurons.totals[COUNTED_ROWS] += 1
        hopeful = False
        for group in range(groups):
            if challenging[group]:
                if _is_wrong(neurons, group, targets[row, group]):
                    errors[group] += picker.costs[targets[row, group]]
                if errors[group] < limits[group]:
                    hopeful = True
                else:
                    challenging[group] = 0
        if not hopeful:
            return


@_inlined
def _copy(source: Ints, target: Ints, first: int, last: int) -> None:
    for neuron in range(first, last):
        for index in range(source.shape[1]):
            target[neuron, index] = source[neuron, index]


@_compiled
def _challenge(neurons: Neurons, picker: Picker, pocket: Pocket, u: Ints, targets: Ints) -> None:
    """Let the groups whose run has beaten the pocket's try to take its place."""
    challenging, errors, unsolved, kept = pocket.challenging, pocket.errors, 0, 0
    if pocket.counts:
        count_errors(neurons, picker, pocket.best_errors, u, targets, challenging, errors)
    for group in range(len(challenging)):
        if challenging[group]:
            if pocket.keeps:
                pocket.best_run[group], kept = pocket.run[group], 1
                last = len(neurons.sums) if neurons.argmax else group + 1
                _copy(neurons.weights, pocket.weights, group, last)
            if pocket.counts or not pocket.keeps:
                pocket.best_errors[group] = errors[group]
        unsolved |= pocket.best_errors[group]
    neurons.totals[KEEPS] += kept
    neurons.totals[STOPPED] = unsolved == 0


@_compiled
def take_steps(
    neurons: Neurons, picker: Picker, pocket: Pocket, u: Ints, targets: Ints, steps: int, trace: Trace
) -> int:
    """Train until the stop rule fires or `steps` are done, and return how many were."""
    if len(neurons.sums) == 1 and not len(trace.rows):
        return _steps(neurons, picker, pocket, u, targets, steps, trace, True)
    return _steps(neurons, picker, pocket, u, targets, steps, trace, False)


@_inlined
def _steps(
    neurons: Neurons,
    picker: Picker,
    pocket: Pocket,
    u: Ints,
    targets: Ints,
    steps: int,
    trace: Trace,
    lone: bool,
) -> int:
    """`lone` is one neuron and no trace. Being a constant at each call, it gets a loop of its own."""
    totals, groups = neurons.totals, 1 if lone else targets.shape[1]
    challenging = pocket.challenging
    plain_pocket, traced = pocket.keeps and not pocket.counts, not lone and len(trace.rows) > 0
    for step in range(steps):
        if totals[STOPPED]:
            return step
        row = _pick(picker, len(u), totals)
        _add_up(neurons, u, row, lone)
        updated = challenged = False
        for group in range(groups):
            challenging[group] = 0
            if _is_wrong(neurons, group, targets[row, group]):
                _update(neurons, group, targets[row, group], u, row)
                pocket.run[group] = pocket.tried[group] = 0
                updated = True
                continue
            pocket.run[group] += 1
            if pocket.run[group] > pocket.best_run[group]:
                if not pocket.tried[group]:
                    pocket.tried[group] = challenging[group] = 1
                    challenged = True
                elif plain_pocket:  # it holds these weights already
                    pocket.best_run[group] = pocket.run[group]
        totals[STEPS] += 1
        totals[UPDATES] += updated
        if traced:
            trace.rows[step] = row
            for neuron in range(len(neurons.sums)):
                trace.sums[step, neuron] = neurons.sums[neuron]
        if challenged:
            _challenge(neurons, picker, pocket, u, targets)
        if traced:
            _copy(neurons.weights, trace.weights[step], 0, len(neurons.sums))
            _copy(pocket.weights, trace.pocket[step], 0, len(pocket.weights))
    return steps


@_compiled
def feed_rows(neurons: Neurons, u: Ints, targets: Ints, learn: Ints, sums: Ints, saturated: Ints) -> None:
    """The perceptron rule on a stream: note each row's sums, then learn from it if asked."""
    for row in range(len(u)):
        _add_up(neurons, u, row, False)
        for neuron in range(len(neurons.sums)):
            sums[row, neuron] = neurons.sums[neuron]
        for group in range(targets.shape[1]):
            if learn[row] and _is_wrong(neurons, group, targets[row, group]):
                _update(neurons, group, targets[row, group], u, row)
        saturated[row] = neurons.totals[SATURATED]
