"""Rows for a finished model, from a file or a built-in table, in the columns that it was trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.arrays import array_sheet
from pocketron.golden.data.describe import output_labels
from pocketron.golden.data.encoding import Rows, columns_of, encode, with_ports
from pocketron.golden.data.labels import label_indices
from pocketron.golden.data.matching import find_names, is_made_up, match_columns
from pocketron.golden.data.sheet import Sheet
from pocketron.golden.data.sources import open_source
from pocketron.golden.data.spelling import key, listed
from pocketron.golden.data.truth import TruthTable
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.model import Inputs, Model
from pocketron.golden.wording import counted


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
