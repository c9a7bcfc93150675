"""The input ports of an imported model, and the real number that each port value stands for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pocketron.golden.columns import Column
from pocketron.golden.data import scaling
from pocketron.golden.data.cells import Cells, Numbers
from pocketron.golden.data.encoding import encode
from pocketron.golden.data.fitting import Fitter
from pocketron.golden.importing.network import Reals
from pocketron.golden.importing.sample import Sample
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Ints, Port


@dataclass(frozen=True)
class Ports:
    """The port value `x[row, input]` stands for `x * step + origin`."""

    inputs: Inputs
    columns: tuple[Column, ...]
    x: Ints
    step: Reals
    origin: Reals
    notes: tuple[str, ...]


def fit_ports(sample: Sample, input_bits: int | None) -> Ports:
    fitted = Fitter(sample.source, input_bits=input_bits).fit(sample.names, sample.cells)
    columns, ports = list(fitted.columns), list(fitted.inputs.ports)
    for at, cells in enumerate(sample.cells):
        if isinstance(cells, Numbers) and columns[at].kind == "real":
            columns[at] = _on_grid(columns[at], ports[at], cells)
        elif isinstance(cells, Numbers) and columns[at].kind == "yes/no":
            # A count that the sample shows only as 0 or 1 may well be 2 later.
            commoner = round(cells.values[~cells.missing].mean())
            columns[at] = Column(name=columns[at].name, kind="integer", missing=commoner)
            ports[at] = Port("unsigned", input_bits or 1)
    x, tally = encode(
        sample.source, Inputs.of(tuple(ports)), columns, sample.cells, len(sample.cells[0].missing)
    )
    inputs = scaling.balanced(
        [
            scaling.Signal(port, 0, 1)
            if port.kind == "bipolar"
            else scaling.integer_signal(port, scaling.sample(values).astype(np.int64))
            for port, values in zip(ports, x.T, strict=True)
        ]
    )
    step, origin = port_units(columns)
    notes = (*fitted.notes, *tally.notes)
    if any(column.kind == "yes/no" for column in columns):
        notes += ("Took yes or true as the source's 1, and no or false as its 0.",)
    return Ports(inputs, tuple(columns), x, step, origin, notes)


def port_units(columns: Sequence[Column]) -> Reals:
    """For columns of numbers, `step` and `origin`: a port value `p` stands for `p * step + origin`."""
    units = [
        (0.5, 0.5) if column.kind == "yes/no" else (1 / column.scale, column.offset) for column in columns
    ]
    return np.array(units, float).T


def source_rows(cells: list[Cells], ports: Ports) -> Reals:
    """The sample as the source would get it, with a neutral value for each missing one."""
    rows = ports.x * ports.step + ports.origin
    for at, column in enumerate(cells):
        if isinstance(column, Numbers):
            np.copyto(rows[:, at], column.values, where=~column.missing)
    return rows


def _on_grid(column: Column, port: Port, cells: Numbers) -> Column:
    """Values such as halves and quarters lose nothing if the scale is a power of two."""
    scale, values = 2.0 ** math.floor(math.log2(column.scale)), cells.values[~cells.missing]
    offset = round(column.offset * scale) / scale
    scaled = (values - offset) * scale
    if np.array_equal(scaled, np.rint(scaled).clip(port.span.low, port.span.high)):
        return Column(name=column.name, kind="real", offset=offset, scale=scale)
    return column
