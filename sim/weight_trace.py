"""The trainer's weights and pocket, as its trace ports show them."""

from typing import Protocol

import numpy as np
from numba import njit

from pocketron.golden.backprop.network import Network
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
    return (WritePort if "trace_write" in datasheet.widths else Registers)(core, datasheet)


def _shape(core: TrainerCore) -> tuple[int, int]:
    """A network's neurons differ in length, so its weights all lie in one row."""
    learning = core.plan.learning
    if isinstance(learning, Network):
        return 1, sum(learning.row_lengths)
    return learning.neurons, learning.inputs.count + 1


class Registers:
    """Weights in registers are on the ports all the time, in one or more banks."""

    def __init__(self, core: TrainerCore, datasheet: Datasheet) -> None:
        self._shape = (-1, *_shape(core))
        bits = max(core.learning.weight_bits, core.learning.bias_bits) if core.learning else 0
        self._widths = [bits] * (self._shape[1] * self._shape[2])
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
        learner, elements = core.learner, len(core.learner.trace.data)
        self._names = ("weights", "pocket") if core.plan.settings.keeps else ("weights",)
        self._copy = np.zeros((len(self._names), *_shape(core)), np.int64)
        self._widths = [datasheet.widths["trace_data"] // elements] * elements
        self._places = np.full((1 << datasheet.widths.get("trace_address", 0), elements), -1)
        for address, element in np.ndindex(self._places.shape):
            if isinstance(place := learner.place(address, element), tuple):
                place = np.ravel_multi_index(tuple(map(int, place)), self._copy.shape)
            if place is not None:
                self._places[address, element] = place

    def matrices(self, records: Table, wanted: np.ndarray) -> dict[str, Ints]:
        written = records["trace_write"][:, None]
        if "trace_lanes" in records.layout.widths:
            written = records.fields("trace_lanes", [1] * len(self._widths))
        if "steps" in records.layout.widths and not records["steps"].all():
            self._copy[1:] = 0  # emptying the pocket takes no write; nothing is kept before a step
        shown = np.empty((int(wanted.sum()), *self._copy.shape), np.int64)
        values = records.fields("trace_data", self._widths, signed=True)
        writes = (records["trace_address"], written, values)
        _replay(
            self._copy.reshape(-1), self._places, writes, wanted, shown.reshape(len(shown), self._copy.size)
        )
        return {name: shown[:, index] for index, name in enumerate(self._names)}


@njit(cache=True)
def _replay(
    ram: Ints, places: Ints, writes: tuple[Ints, Ints, Ints], wanted: np.ndarray, shown: Ints
) -> None:
    """`written` has a column for each element of a word, or one for them all."""
    count, (addresses, written, values) = 0, writes
    for record in range(len(addresses)):
        if wanted[record]:
            for index in range(len(ram)):
                shown[count, index] = ram[index]
            count += 1
        for element in range(places.shape[1]):
            place = places[addresses[record], element]
            if place >= 0 and written[record, min(element, written.shape[1] - 1)]:
                ram[place] = values[record, element]
