"""The trainer's weights and pocket, as its trace ports show them."""

from typing import Any, Protocol

import numpy as np
from numba import njit

from pocketron.golden.numbers import Ints
from pocketron.hw.datasheet import Datasheet
from pocketron.hw.trainer.core import TrainerCore
from pocketron.sim.session import Table


class WeightTrace(Protocol):
    def matrices(self, records: Table, wanted: np.ndarray) -> dict[str, Ints]:
        """`weights` and any `pocket`, each `[record, neuron, weight]`, at the `wanted` records.

        Every record of a simulation must pass through here, in order.
        """


def weight_trace(core: TrainerCore, datasheet: Datasheet) -> WeightTrace:
    return (WritePort if core.plan.lanes and "trace_write" in datasheet.widths else Registers)(
        core, datasheet
    )


class Registers:
    """Weights in registers are on the ports all the time, in one or more banks."""

    def __init__(self, core: TrainerCore, datasheet: Datasheet) -> None:
        learning = core.plan.learning
        self._shape = (-1, learning.neurons, learning.inputs.count + 1)
        self._widths = [max(learning.weight_bits, learning.bias_bits)] * (self._shape[1] * self._shape[2])
        self._names = [name for name in ("weights", "pocket") if f"trace_{name}0" in datasheet.widths]

    def matrices(self, records: Table, wanted: np.ndarray) -> dict[str, Ints]:
        records = records if wanted.all() else records.pick(wanted)
        return {
            name: records.fields(f"trace_{name}0", self._widths, signed=True).reshape(self._shape)
            for name in self._names
        }


class WritePort:
    """Weights in RAM show only as they are written, so a copy of the RAM is kept up to date here."""

    def __init__(self, core: TrainerCore, datasheet: Datasheet) -> None:
        learner: Any = core.learner
        learning, elements = core.plan.learning, len(learner.trace.data)
        self._names = ("weights",) if core.plan.settings.rule == "perceptron" else ("weights", "pocket")
        self._copy = np.zeros((len(self._names), learning.neurons, learning.inputs.count + 1), np.int64)
        self._widths = [datasheet.widths["trace_data"] // elements] * elements
        self._places = np.full((1 << datasheet.widths.get("trace_address", 0), elements), -1)
        for address, element in np.ndindex(self._places.shape):
            if place := learner.place(address, element):
                self._places[address, element] = np.ravel_multi_index(
                    tuple(map(int, place)), self._copy.shape
                )

    def matrices(self, records: Table, wanted: np.ndarray) -> dict[str, Ints]:
        places = np.where(records["trace_write"][:, None], self._places[records["trace_address"]], -1)
        if not records["steps"].all():
            self._copy[1:] = 0  # emptying the pocket takes no write; nothing is kept before a step
        shown = np.empty((int(wanted.sum()), *self._copy.shape), np.int64)
        values = records.fields("trace_data", self._widths, signed=True)
        _replay(self._copy.reshape(-1), places, values, wanted, shown.reshape(len(shown), self._copy.size))
        return {name: shown[:, index] for index, name in enumerate(self._names)}


@njit(cache=True)
def _replay(ram: Ints, places: Ints, values: Ints, wanted: np.ndarray, shown: Ints) -> None:
    count = 0
    for record in range(len(places)):
        if wanted[record]:
            for index in range(len(ram)):
                shown[count, index] = ram[index]
            count += 1
        for element, place in enumerate(places[record]):
            if place >= 0:
                ram[place] = values[record, element]
