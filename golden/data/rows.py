"""Rows for a finished model, from a file or a keyboard, in the columns that it was trained on."""

import csv
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.arrays import array_sheet
from pocketron.golden.data.cells import Words
from pocketron.golden.data.describe import output_labels
from pocketron.golden.data.encoding import Rows, columns_of, encode, with_ports
from pocketron.golden.data.labels import label_indices
from pocketron.golden.data.matching import by_position, find_names, is_made_up, match_columns
from pocketron.golden.data.sheet import Sheet
from pocketron.golden.data.sources import open_source
from pocketron.golden.data.spelling import MISSING, counted, key, listed, name_key, number
from pocketron.golden.data.truth import TruthTable
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.model import Inputs, Model


def load_rows(model: Model | Dataset, source: str | Path, *, target: str | int | None = None) -> Rows:
    """The rows of a file or built-in table, with or without their targets."""
    columns = columns_of(model.inputs, model.columns)
    outputs = output_labels(model) if isinstance(model, Model) else model.outputs
    words = [label for output in outputs for label in output.labels]
    words += [value for column in columns for value in column.values]
    opened = open_source(source, [column.name for column in columns if column.inputs], set(map(key, words)))
    if isinstance(opened, TruthTable | Dataset):
        opened, target = _table_sheet(opened, model.inputs, columns, outputs, target), None
    match = match_columns(opened, columns, outputs, target)
    fields = zip((column for column in columns if column.inputs), match.inputs, strict=True)
    cells = (field.words() if column.kind == "category" else field.cells() for column, field in fields)
    x, tally = encode(opened.name, model.inputs, columns, cells, opened.rows)
    notes, targets = [*opened.notes, *tally.notes], []
    for output, field in zip(outputs, match.targets, strict=False):
        labels = field.words()
        targets.append(label_indices(output, labels))
        if (unknown := (targets[-1] == NO_LABEL) & ~labels.missing).any():
            texts = [labels.texts[code] for code in np.unique(labels.codes[unknown])]
            rows = counted(int(unknown.sum()), "row")
            notes.append(f"Ignored the target of {rows}: the model has no label {listed(texts, 3)}.")
    return Rows(x, np.stack(targets, axis=1) if targets else None, tuple(notes))


def parse_row(model: Model, line: str) -> Rows:
    """One typed row, split by spaces or commas. An empty line, or the model's own header, gives no row."""
    return parse_rows(model, [line], first_line=None)


def parse_rows(model: Model, lines: Iterable[str], *, first_line: int | None = 1) -> Rows:
    """Many typed or piped rows at once, which is far quicker. Messages count lines from `first_line`."""
    columns = columns_of(model.inputs, model.columns)
    # Only a model from a file takes a target too. For any other, one value too many is a slip.
    outputs = [output for output in model.outputs if output.column]
    header = [name_key(column.name) for column in columns if column.inputs]
    numbered_header = all(number(name) is not None for name in header)
    labels = [{*map(key, output.labels), *MISSING} for output in outputs]
    layouts: dict[int, tuple[list[int], list[int]]] = {}
    rows: list[list[str]] = []
    places = []
    for at, line in enumerate(lines, first_line or 0):
        place = "the row" if first_line is None else f"line {at}"
        if not (cells := _split(place, line, len(columns))):
            continue
        if len(cells) not in layouts:
            layouts[len(cells)] = by_position(place, len(cells), columns, outputs)
        inputs, targets = layouts[len(cells)]
        row = [cells[index] for index in inputs]
        if not rows and not numbered_header and list(map(name_key, row)) == header:
            continue
        if any(key(cells[index]) not in known for index, known in zip(targets, labels, strict=False)):
            raise InputError(f"{place}: {counted(len(cells), 'value')}, but the model takes {len(columns)}")
        rows.append(row)
        places.append(place)

    def place_of(name: str, row: int) -> str:
        return f"{places[row]}, {name}"

    used = enumerate(column for column in columns if column.inputs)
    found = (Words.of([row[at] for row in rows], partial(place_of, column.name)) for at, column in used)
    x, tally = encode("the rows", model.inputs, columns, found, len(rows))
    return Rows(x, None, tally.notes)


def _split(place: str, line: str, expected: int) -> list[str]:
    line = line.lstrip("\ufeff").strip(" \r\n")
    if not line.strip() or line.startswith("# "):
        return []
    separator = next((mark for mark in "\t;," if mark in line), " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from None
    if separator == ";":
        cells = [cell if (value := number(cell, "semicolon")) is None else str(value) for cell in cells]
    if len(cells) < expected and len(mixed := line.replace(separator, " ").split()) == expected:
        return mixed
    return cells[:-1] if len(cells) > expected and not cells[-1] else cells


def _table_sheet(
    table: TruthTable | Dataset,
    inputs: Inputs,
    columns: Sequence[Column],
    outputs: Sequence[Output],
    target: str | int | None,
) -> Sheet:
    """A truth table in the model's terms: false is -1 for a bipolar input, and 0 for any other."""
    data = table.dataset(target) if isinstance(table, TruthTable) else table
    names, used = [column.name for column in data.columns], list(with_ports(inputs, columns))
    wanted = [column.name for column, _ in used]
    order = find_names(names, wanted)
    if len(names) != len(wanted):
        raise InputError(f"{data.name}: {counted(len(names), 'input')}, but the model takes {len(wanted)}")
    if None in order:
        if not (is_made_up(names) or is_made_up(wanted)):
            raise InputError(f"{data.name}: the model needs the inputs {listed(wanted)}, not {listed(names)}")
        order = list(range(len(names)))
    arrays = [
        data.x[:, at] if column.kind == "port" and ports[0].kind == "bipolar" else data.x[:, at] > 0
        for at, (column, ports) in zip(order, used, strict=True)
    ]
    chosen = find_names([output.name for output in data.outputs], [output.name for output in outputs])
    if None in chosen:
        chosen = list(range(len(outputs))) if len(outputs) == len(data.outputs) else []
    arrays += [
        np.where(data.targets[:, at] == NO_LABEL, np.float32("nan"), data.targets[:, at]) for at in chosen
    ]
    return array_sheet(data.name, wanted + [output.name for output in outputs[: len(chosen)]], arrays)
