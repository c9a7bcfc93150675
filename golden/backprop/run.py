"""A run of backpropagation that can be followed step by step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.golden.backprop import kernels
from pocketron.golden.backprop.network import FIRST_RESTART_BITS, WEIGHTS_WORD, Network
from pocketron.golden.backprop.state import as_matrix, input_values, starting_state
from pocketron.golden.errors import InputError
from pocketron.golden.kernels import TOTALS, next_word
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints
from pocketron.golden.picker import WARM_UP
from pocketron.golden.rules import Steps, Totals, picker_for
from pocketron.golden.settings import Training

_TRACE_VALUES = 1 << 19


@dataclass(frozen=True)
class BackpropTotals(Totals):
    restarts: int


class BackpropRun:
    """Like `Run`. In its `Steps`, sums are the last layer's, and all stored weights lie in one row.

    It stops once as many steps in a row as there are rows had small errors, and a pass over all rows finds
    none that is larger. It starts again from new weights after 256 steps a row, and then whenever the count
    of steps has doubled, as long as half of the budget is left.
    """

    def __init__(self, network: Network, settings: Training, x: Ints, targets: Ints) -> None:
        if not (targets >= 0).any():
            raise InputError("there is nothing to learn: no row has a target")
        self.learning, self.settings, self.budget = network, settings, settings.budget(len(x))
        self._rows, self._targets = input_values(network, x), np.array(targets, np.int16, order="C")
        self._picker = picker_for(settings, network.classes, self._targets)
        self._generator = np.array([WEIGHTS_WORD, settings.seed], np.int64)
        for _ in range(WARM_UP):
            next_word(self._generator)
        self._state = starting_state(network)
        self._state.totals[kernels.NEXT_RESTART] = len(x) << FIRST_RESTART_BITS
        kernels.scatter(self._state, self._generator)

    @property
    def totals(self) -> BackpropTotals:
        *counters, saturated, stopped, peak = self._state.totals[:TOTALS].tolist()
        peak_bits = min((peak >> self.learning.guard_bits).bit_length() + 1, self.learning.weight_bits)
        restarts = int(self._state.totals[kernels.RESTARTS])
        values: list[Any] = [*counters, bool(saturated), bool(stopped), peak_bits, restarts]
        return BackpropTotals(*values)

    @property
    def finished(self) -> bool:
        return self.totals.stopped or self.totals.steps == self.budget

    @property
    def result(self) -> Matrix:
        """The latest stored weights."""
        return as_matrix(self._state.weights, self.learning.row_lengths)

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps, and keep no trace."""
        self._take(steps, self._blank_trace(0))

    def trace(self, steps: int) -> Steps:
        """Take up to `steps` steps, and return them."""
        first, trace = self.totals.steps + 1, self._blank_trace(steps)
        taken = self._take(steps, trace)
        rows, sums, weights = (lines[:taken] for lines in trace)
        return Steps(first, rows, sums, weights[:, None], weights[:, None][:, :0])

    def traces(self) -> Iterator[Steps]:
        """The rest of the run, in stretches of a bounded size."""
        while not self.finished:
            yield self.trace(max(_TRACE_VALUES // len(self._state.weights), 1))

    def _take(self, steps: int, trace: tuple[Ints, Ints, Ints]) -> int:
        steps = min(steps, self.budget - self.totals.steps)
        return kernels.take_steps(
            self._state, self._picker, self._generator, self._rows, self._targets, steps, self.budget, trace
        )

    def _blank_trace(self, steps: int) -> tuple[Ints, Ints, Ints]:
        weights = self._state.weights
        sums = np.empty((steps, self.learning.neurons), np.int64)
        return np.empty(steps, np.int64), sums, np.empty((steps, len(weights)), weights.dtype)
