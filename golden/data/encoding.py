"""From cells to port values, by the conversions that a model has saved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from pocketron.golden.columns import Column
from pocketron.golden.data.cells import Cells, Numbers
from pocketron.golden.data.limits import check_size
from pocketron.golden.data.spelling import MISSING, YES_NO, key, listed
from pocketron.golden.errors import InputError
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Ints, Port, Span
from pocketron.golden.wording import counted

_NOTES = {
    "missing": "Took {cells} with no value as neutral, in {columns}.",
    "clamped": "Clamped {cells} to the port's range, in {columns}.",
    "rounded": "Rounded {cells} to a whole number, in {columns}.",
    "unseen": "Took {cells} with a category that training never saw as neutral, in {columns}.",
}
_TILE_SIDE = 256


@dataclass(frozen=True)
class Rows:
    """Port values `x[row, input]`, label indices if the rows have targets, and what was done to get them."""

    x: Ints
    targets: Ints | None = None
    notes: tuple[str, ...] = ()


@dataclass
class Tally:
    """How many cells of each column could not be taken as they were."""

    counts: dict[str, Counter[str]] = field(default_factory=lambda: {event: Counter() for event in _NOTES})

    def add(self, event: str, column: Column, cells: np.ndarray) -> None:
        if count := int(np.count_nonzero(cells)):
            self.counts[event][column.name] += count

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            _NOTES[event].format(cells=counted(counts.total(), "cell"), columns=listed(counts, 3))
            for event, counts in self.counts.items()
            if counts
        )


def columns_of(inputs: Inputs, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """A model's columns. One that was typed without them takes real numbers if it has fraction bits."""
    if not columns:
        return tuple(
            Column(name=f"u{index}", kind="real", scale=2.0**inputs.fraction)
            if inputs.fraction and port.kind != "bipolar"
            else Column(name=f"u{index}")
            for index, port in enumerate(inputs.ports, 1)
        )
    return columns


def with_ports(inputs: Inputs, columns: Sequence[Column]) -> Iterator[tuple[Column, tuple[Port, ...]]]:
    """Each column that is in use, with the ports that it feeds."""
    first = 0
    for column in columns:
        if column.inputs:
            yield column, inputs.ports[first : first + column.inputs]
        first += column.inputs


def narrowest(span: Span) -> np.dtype[np.signedinteger[Any]]:
    """The smallest signed type for these values. Unsigned types would wrap when they are centred."""
    return np.dtype(f"int{next(bits for bits in (8, 16, 32, 64) if span.signed_bits <= bits)}")


def encode(
    name: str, inputs: Inputs, columns: Sequence[Column], cells: Iterable[Cells], rows: int
) -> tuple[Ints, Tally]:
    """`cells` has an entry for each column that is in use."""
    check_size(name, rows, inputs.count)
    x: Ints = np.empty((inputs.count, rows), narrowest(Span.around(port.span for port in inputs.ports)))
    tally, first = Tally(), 0
    for (column, ports), found in zip(with_ports(inputs, columns), cells, strict=True):
        if column.kind == "category":
            _set_one_of(x[first : first + len(ports)], column, ports, found, tally)
        else:
            x[first] = port_values(column, ports[0], found, tally)
        first += len(ports)
    return transposed(x), tally


def transposed(array: np.ndarray) -> np.ndarray:
    """In C order, copied in tiles that stay in the cache."""
    if array.T.flags.c_contiguous:
        return array.T
    height = min(len(array), _TILE_SIDE)
    result, width = np.empty_like(array, shape=array.T.shape, order="C"), _TILE_SIDE**2 // height
    height = max(height, _TILE_SIDE**2 // array.shape[1])
    for row, column in product(range(0, len(array), height), range(0, array.shape[1], width)):
        result[column : column + width, row : row + height] = array[
            row : row + height, column : column + width
        ].T
    return result


def port_values(column: Column, port: Port, cells: Cells, tally: Tally) -> Ints:
    numbers = _sides(cells) if column.kind == "yes/no" else cells.numbers()
    values, missing, span = numbers.values, numbers.missing, port.span
    if column.kind == "real":
        values = _scaled(column, numbers)
    elif port.kind == "bipolar":
        if (bad := (np.abs(values) != 1) & ~missing).any():
            numbers.refuse(bad, "is neither -1 nor 1, and this input is bipolar")
    elif not numbers.whole:
        values = np.rint(values)
        if column.kind == "port" and (values != numbers.values).any():
            numbers.refuse(values != numbers.values, f"is not a whole number, as this {port} input needs")
        tally.add("rounded", column, values != numbers.values)
    if np.count_nonzero(missing):
        if port.kind == "bipolar" and not column.missing:
            raise InputError(f"{cells.place(int(missing.argmax()))}: no value, but this input needs -1 or 1")
        tally.add("missing", column, missing)
        if column.missing or column.kind == "real":
            values = np.where(missing, np.int64(column.missing), values)
    if port.kind == "bipolar":
        return _sign(values >= 0)
    if len(values) and (values.min() < span.low or values.max() > span.high or port.bits > 53):
        if values.dtype.kind == "f":  # a wide port's limit has no exact float
            values = values.clip(-(2.0**63), 2.0**63 - 1024).astype(np.int64)
        tally.add("clamped", column, (values < span.low) | (values > span.high))
        values = values.clip(span.low, span.high)
    return values


def _scaled(column: Column, numbers: Numbers) -> np.ndarray:
    offset, values = column.offset, numbers.values
    with np.errstate(over="ignore"):
        if numbers.whole and isinstance(offset, int) and 2**53 <= abs(offset) < 2**63:
            # In halves, so that the difference neither overflows nor loses its low digits.
            scaled = ((values >> 32) - (offset >> 32)) * 2.0**32 + (values % 2**32 - offset % 2**32)
        else:
            scaled = values - float(offset)
        scaled *= column.scale
    return np.rint(scaled, out=scaled)


def _sign(positive: np.ndarray) -> Ints:
    return positive.view(np.int8) * 2 - 1


def _sides(cells: Cells) -> Numbers:
    cause = "is neither a yes nor a no (1 or 0, true or false)"
    if isinstance(cells, Numbers):
        if (bad := (cells.values != 0) & (cells.values != 1) & (cells.values != -1)).any():
            cells.refuse(bad, cause)
        return Numbers(_sign(cells.values > 0), cells.missing, cells.place)
    sides = cells.spread([YES_NO.get(word, 0) for word in cells.keys], np.int8)
    if (bad := (sides == 0) & ~cells.missing).any():
        cells.refuse(bad, cause)
    return Numbers(sides, cells.missing, cells.place)


def _set_one_of(x: Ints, column: Column, ports: Sequence[Port], cells: Cells, tally: Tally) -> None:
    words = cells.words()
    index = {key(value): at for at, value in enumerate(column.values)}
    chosen = words.spread([-1 if word in MISSING else index.get(word, -1) for word in words.keys], np.int16)
    tally.add("missing", column, words.missing)
    tally.add("unseen", column, (chosen < 0) & ~words.missing)
    for at, port in enumerate(ports):
        x[at] = _sign(chosen == at) if port.kind == "bipolar" else chosen == at
