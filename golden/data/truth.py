"""Truth tables, whatever their file format: from terms with don't-cares to a row for each input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.labels import with_positive
from pocketron.golden.data.limits import MAX_COVERED_ROWS, MAX_VALUES
from pocketron.golden.data.sheet import find_target
from pocketron.golden.data.spelling import quoted
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.limits import MAX_NEURONS, MAX_TABLE_INPUTS
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Ints
from pocketron.golden.tables import counting_rows

FALSE, TRUE, EITHER, UNSAID = 0, 1, NO_LABEL, -2


@dataclass(frozen=True)
class TruthTable:
    """`values[output, row]` for every row in counting order."""

    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    values: Ints
    first_is_lowest: bool = False  # whether the first input changes fastest

    def dataset(self, target: str | int | None = None, positive: str | None = None) -> Dataset:
        """The rows of which the table says something, for the chosen output or for all."""
        names, values = self.outputs, self.values
        if target is not None:
            chosen = find_target(self.name, names, target, "output")
            names, values = names[chosen : chosen + 1], values[chosen : chosen + 1]
        if values.max() < FALSE:
            raise InputError(f"{self.name}: no row of the table has an output of 0 or 1")
        x = counting_rows(len(self.inputs))[:, :: -1 if self.first_is_lowest else 1]
        if not (said := (values != UNSAID).any(axis=0)).all():
            x, values = x[said], values[:, said]
        labels = with_positive(self.name, ("0", "1"), positive)
        targets = np.where(values < FALSE, np.int8(NO_LABEL), values if labels[1] == "1" else 1 - values)
        return Dataset(
            name=self.name,
            inputs=Inputs(count=len(self.inputs), kind="bipolar"),
            columns=tuple(Column(name=name, kind="yes/no") for name in self.inputs),
            outputs=tuple(Output(name=name, labels=labels) for name in names),
            x=np.ascontiguousarray(x),
            targets=np.ascontiguousarray(targets.T),
            activation="step",
        )


def check_shape(place: str, inputs: int, outputs: int) -> None:
    if not 1 <= inputs <= MAX_TABLE_INPUTS:
        raise InputError(f"{place}: a truth table has from 1 to {MAX_TABLE_INPUTS} inputs, not {inputs:,}")
    if not 1 <= outputs <= (most := min(MAX_NEURONS, MAX_VALUES >> 2 + inputs)):
        raise InputError(
            f"{place}: a table of {inputs} inputs has from 1 to {most:,} outputs, not {outputs:,}"
        )


def check_names(place: str, names: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: the name {quoted(name)} is used twice")
        seen.add(name)


def from_terms(
    name: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    terms: Ints,
    line: Callable[[int], int],
    rest: int,
) -> TruthTable:
    """`terms[term]` holds a value for each input and then each output. Rows that none covers get `rest`.

    A don't-care overrides other values, as in Espresso. A row that is both true and false is an error.
    """
    count = len(inputs)
    cubes, said = terms[:, :count], terms[:, count:]
    free = np.count_nonzero(cubes == EITHER, axis=1)
    if (np.count_nonzero(said != UNSAID, axis=1) << free).sum() > MAX_COVERED_ROWS:
        raise InputError(f"{name}: the terms cover more than the limit of {MAX_COVERED_ROWS:,} rows in all")
    lowest = np.zeros(len(cubes), np.int32)
    for column in cubes.T:
        lowest = lowest << 1 | (column == TRUE)
    covered = np.zeros((3, len(outputs), 1 << count), bool)  # by FALSE, TRUE and EITHER
    for output, values in enumerate(said.T):
        stated = values != UNSAID
        covered[values[stated], output, lowest[stated]] = True
    grid = covered.reshape(3, len(outputs), *(2,) * count)
    for term in np.flatnonzero(free):
        where = [slice(None) if bit == EITHER else bit for bit in cubes[term].tolist()]
        for output in np.flatnonzero(said[term] != UNSAID).tolist():
            grid[said[term, output], output, *where] = True
    if (clash := covered[FALSE] & covered[TRUE]).any():
        output, row = divmod(int(clash.argmax()), 1 << count)
        bits = f"{row:0{count}b}"
        matches = ((cubes == list(map(int, bits))) | (cubes == EITHER)).all(axis=1)
        false, true = (line(int((matches & (said[:, output] == value)).argmax())) for value in (FALSE, TRUE))
        raise InputError(
            f"{name}: for input {bits}, {quoted(outputs[output])} is 0 on line {false} but 1 on line {true}"
        )
    table = np.full(covered.shape[1:], rest, np.int8)
    for value in (FALSE, TRUE, EITHER):
        table[covered[value]] = value
    return TruthTable(name, inputs, outputs, table)
