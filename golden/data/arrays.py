"""The same kinds and scaling for numpy arrays as for files. NaN is a missing cell."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.cells import Numbers, Words
from pocketron.golden.data.encoding import Rows, columns_of, encode, transposed, with_ports
from pocketron.golden.data.fitting import Fitter
from pocketron.golden.data.labels import default_activation, with_positive
from pocketron.golden.data.limits import check_size
from pocketron.golden.data.sheet import Field, Sheet
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_NEURONS
from pocketron.golden.model import Inputs, Model
from pocketron.golden.wording import counted

_NAME = "array"


def fit_inputs(
    x: ArrayLike, *, names: Sequence[str] | None = None, raw: bool = False, input_bits: int | None = None
) -> tuple[Inputs, tuple[Column, ...]]:
    """The ports and conversions that suit the rows `x[row, column]`."""
    return _fit(_columns(x), names, raw, input_bits)


def _fit(
    cells: list[Numbers], names: Sequence[str] | None, raw: bool, input_bits: int | None
) -> tuple[Inputs, tuple[Column, ...]]:
    names = [f"column {at + 1}" for at in range(len(cells))] if names is None else list(map(str, names))
    if len(names) != len(cells):
        raise InputError(f"{counted(len(names), 'name')} for {counted(len(cells), 'column')}")
    fitted = Fitter(_NAME, raw, input_bits).fit(names, cells)
    return fitted.inputs, fitted.columns


def fit_arrays(
    x: ArrayLike,
    y: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    raw: bool = False,
    input_bits: int | None = None,
    positive: str | None = None,
) -> Dataset:
    """Training rows from `x[row, column]` and a label for each row. Classes are in `np.unique` order."""
    cells = _columns(x)
    inputs, columns = _fit(cells, names, raw, input_bits)
    rows = len(cells[0].values)
    if np.shape(y) != (rows,):
        raise InputError(
            f"y needs a label for each of {counted(rows, 'row')}, but has the shape {np.shape(y)}"
        )
    classes, indices = np.unique(np.asarray(y), return_inverse=True)
    if not 2 <= len(classes) <= MAX_NEURONS:
        found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise InputError(f"y has {found}, but learning needs from 2 to {MAX_NEURONS:,}")
    in_order = tuple(map(str, classes.tolist()))
    labels = with_positive(_NAME, in_order, positive)
    targets = (indices if labels == in_order else 1 - indices).astype(np.int16).reshape(-1, 1)
    outputs = (Output(name="target", labels=labels),)
    ports, _ = encode(_NAME, inputs, columns, cells, rows)
    return Dataset(_NAME, inputs, columns, outputs, ports, targets, default_activation(labels))


def encode_arrays(model: Model | Dataset, x: ArrayLike) -> Rows:
    """Port values for any finite rows: each cell takes the nearest value that its input can carry."""
    columns, cells = columns_of(model.inputs, model.columns), _columns(x)
    if len(cells) != len(columns):
        raise InputError(f"rows of {counted(len(cells), 'column')}, but the model takes {len(columns)}")
    used = [numbers for column, numbers in zip(columns, cells, strict=True) if column.inputs]
    for at, (column, ports) in enumerate(with_ports(model.inputs, columns)):
        if column.kind == "yes/no" or (column.kind == "port" and ports[0].kind == "bipolar"):
            sides = np.where(used[at].values >= (0.5 if column.kind == "yes/no" else 0), 1, -1)
            used[at] = Numbers(sides, used[at].missing, used[at].place)
    ports_x, tally = encode(_NAME, model.inputs, columns, used, len(cells[0].values))
    return Rows(ports_x, None, tally.notes)


def array_sheet(name: str, headings: Sequence[str], columns: Sequence[np.ndarray]) -> Sheet:
    def numbers(index: int) -> Numbers:
        return Numbers.of(columns[index], partial(_place, name, index))

    def words(index: int) -> Words:
        return numbers(index).words()

    fields = (Field(text, partial(numbers, at), partial(words, at)) for at, text in enumerate(headings))
    return Sheet(name, tuple(fields), len(columns[0]), lambda row: row + 1)


def _columns(x: ArrayLike) -> list[Numbers]:
    array = np.asarray(x)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"x must be numbers of shape (rows, columns), not {array.dtype} {array.shape}")
    check_size(_NAME, *array.shape)
    return [Numbers.of(column, partial(_place, _NAME, at)) for at, column in enumerate(transposed(array))]


def _place(name: str, index: int, row: int) -> str:
    return f"{name}, row {row + 1}, column {index + 1}"
