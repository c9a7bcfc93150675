"""A run of the perceptron, pocket or ratchet rule that can be followed step by step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pocketron.golden import kernels
from pocketron.golden.errors import InputError
from pocketron.golden.learning import Learning, Matrix
from pocketron.golden.numbers import Ints
from pocketron.golden.operands import is_narrow, learning_rows, starting_neurons
from pocketron.golden.picker import COST_BITS, FIRST_WORD, WARM_UP
from pocketron.golden.settings import Training

_TRACE_VALUES = 1 << 19  # in one stretch of a trace, which keeps memory flat and in cache


@dataclass(frozen=True)
class Steps:
    """A stretch of a run. Sums are from before each step; weights and pocket from after it."""

    first: int  # the number of its first step, counting from 1
    rows: Ints  # [step]
    sums: Ints  # [step, neuron]
    weights: Ints  # [step, neuron, weight]
    pocket: Ints  # the same; it has no neurons under the plain perceptron rule


@dataclass(frozen=True)
class Totals:
    steps: int
    updates: int
    draws: int  # numbers taken from the picker, the rejected ones included
    counts: int  # passes over the rows to count errors
    counted_rows: int
    keeps: int  # steps after which new weights went into a pocket
    saturated: bool
    stopped: bool  # by the stop rule, as against the budget
    peak_bits: int  # the width that no weight has outgrown


class Run:
    """Train on the port values `x[row, input]` towards the label indices `targets[row, group]`."""

    def __init__(self, learning: Learning, settings: Training, x: Ints, targets: Ints) -> None:
        if not (targets >= 0).any():
            raise InputError("there is nothing to learn: no row has a target")
        self.learning, self.settings, self.budget = learning, settings, settings.budget(len(x))
        narrow = is_narrow(learning, self.budget)
        self._u = learning_rows(learning, x, narrow)
        self._targets = np.array(targets, np.int16, order="C")
        self._neurons = starting_neurons(learning, narrow, self._u)
        self._picker = picker_for(settings, learning.classes, self._targets)
        keeps = settings.rule != "perceptron"

        def for_each_group(value: int) -> Ints:
            return np.full(learning.groups, value, np.int64)

        self._pocket = kernels.Pocket(
            weights=np.zeros_like(self._neurons.weights[: learning.neurons if keeps else 0]),
            run=for_each_group(0),
            best_run=for_each_group(0 if keeps else len(x) - 1),
            best_errors=for_each_group(2**62 if keeps else 1),
            tried=for_each_group(0),
            challenging=for_each_group(0),
            errors=for_each_group(0),
            keeps=keeps,
            counts=settings.rule != "pocket" and not settings.sequential,
        )

    @property
    def totals(self) -> Totals:
        *counters, saturated, stopped, peak = self._neurons.totals.tolist()
        peak_bits = min(peak.bit_length() + 1, self.learning.weight_bits)
        return Totals(*counters, bool(saturated), bool(stopped), peak_bits)  # type: ignore[call-arg]

    @property
    def finished(self) -> bool:
        return self.totals.stopped or self.totals.steps == self.budget

    @property
    def result(self) -> Matrix:
        """The pocket, or under the plain perceptron rule the latest weights."""
        weights = self._pocket.weights if self._pocket.keeps else self._neurons.weights
        return tuple(map(tuple, weights.tolist()))

    def result_gets_all_right(self) -> bool:
        """By the rule's own test, under which a sum of zero or a tie is wrong."""
        weights = np.array(self.result, self._neurons.weights.dtype)
        neurons = self._neurons._replace(weights=weights, totals=self._neurons.totals.copy())
        limits, hopeful, errors = np.ones((3, self.learning.groups), np.int64)
        kernels.count_errors(neurons, self._picker, limits, self._u, self._targets, hopeful, errors)
        return bool(hopeful.all())

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps, and keep no trace."""
        self._take(steps, self._blank_trace(0))

    def trace(self, steps: int) -> Steps:
        """Take up to `steps` steps, and return them."""
        first, trace = self.totals.steps + 1, self._blank_trace(steps)
        taken = self._take(steps, trace)
        return Steps(first, *(lines[:taken] for lines in trace))

    def traces(self) -> Iterator[Steps]:
        """The rest of the run, in stretches of a bounded size."""
        stretch = max(_TRACE_VALUES // self._neurons.weights.size, 1)
        while not self.finished:
            yield self.trace(stretch)

    def _take(self, steps: int, trace: kernels.Trace) -> int:
        steps = min(steps, self.budget - self.totals.steps)
        return kernels.take_steps(
            self._neurons, self._picker, self._pocket, self._u, self._targets, steps, trace
        )

    def _blank_trace(self, steps: int) -> kernels.Trace:
        weights, pocket = self._neurons.weights, self._pocket.weights
        return kernels.Trace(
            np.empty(steps, np.int64),
            np.empty((steps, len(weights)), np.int64),
            np.empty((steps, *weights.shape), weights.dtype),
            np.empty((steps, *pocket.shape), weights.dtype),
        )


def picker_for(settings: Training, classes: int, targets: Ints) -> kernels.Picker:
    state = np.zeros(2, np.int64)
    if not settings.sequential:
        state[:] = FIRST_WORD, settings.seed
        for _ in range(WARM_UP):
            kernels.next_word(state)
    members = starts = np.zeros(0, np.int64)
    costs = np.ones(classes, np.int64)
    if settings.balance:
        settings.check_outputs(targets.shape[1])
        labels = targets[:, 0]
        members = np.argsort(labels, kind="stable").astype(np.int64)
        starts = np.searchsorted(labels[members], np.arange(classes + 1)).astype(np.int64)
        costs = 2**COST_BITS // np.maximum(np.diff(starts), 1)
    return kernels.Picker(state, settings.sequential, settings.balance, members, starts, costs)
