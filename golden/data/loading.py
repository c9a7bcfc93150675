"""Training and test rows from whatever the user names."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data import labels
from pocketron.golden.data.cells import Cells, Words, joined
from pocketron.golden.data.encoding import encode
from pocketron.golden.data.fitting import Fitter
from pocketron.golden.data.formula import read_formula
from pocketron.golden.data.matching import match_columns
from pocketron.golden.data.rows import load_rows
from pocketron.golden.data.sheet import Field, Sheet, find_target
from pocketron.golden.data.sources import DIGITS_BITS, is_digits, open_source
from pocketron.golden.data.spelling import MISSING, is_yes_no, name_key, quoted
from pocketron.golden.data.truth import TruthTable
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.numbers import Ints
from pocketron.golden.wording import counted

_ROW_NUMBER_NAMES = ("", "#", "id", "index", "row", "unnamed: 0")
_FEW_CATEGORIES = 20
_MANY_TEXTS = 20_000  # more than can be categories
_NAMES = "nearly every row has a different text"


@dataclass(frozen=True)
class TrainingData:
    train: Dataset
    test: Dataset | None = None
    missing: int = 0  # input cells with no value
    notes: tuple[str, ...] = ()  # lines for the summary


def load_training(
    source: str | Path | None = None,
    *,
    expr: str | None = None,
    target: str | int | None = None,
    positive: str | None = None,
    raw: bool = False,
    input_bits: int | None = None,
    test: str | Path | None = None,
    test_split: float | None = None,
    seed: int = 1,
) -> TrainingData:
    """`source` is a file or a built-in name. The other arguments are the options of the same names."""
    if test is not None and test_split is not None:
        raise InputError("give --test or --test-split, not both")
    if test_split is not None and not 0 < test_split < 1:
        raise InputError(
            f"--test-split is a share of the rows between 0 and 1, such as 0.2, not {test_split:g}"
        )
    if source is not None and expr is None:
        opened = open_source(source)
    elif source is None and expr is not None:
        opened = read_formula(expr)
    else:
        raise InputError("give either DATA (a file or a built-in name) or --expr")
    if isinstance(opened, Sheet):
        digits = is_digits(source)
        fitter = Fitter(
            opened.name, raw, DIGITS_BITS if digits and input_bits is None else input_bits, digits
        )
        return _from_sheet(opened.trimmed(), fitter, target, positive, test, test_split, seed)
    data = (
        opened.dataset(target, positive) if isinstance(opened, TruthTable) else _lab(opened, target, positive)
    )
    if test_split is not None:
        held = _held_out(data.name, data.targets[:, 0], test_split, seed)
        return TrainingData(_part(data, ~held), _part(data, held))
    if test is None:
        return TrainingData(data)
    rows = load_rows(data, test)
    if rows.targets is None:
        raise InputError(f"{test}: test rows need their targets")
    return TrainingData(data, replace(data, name=str(test), x=rows.x, targets=rows.targets), 0, rows.notes)


def _lab(data: Dataset, target: str | int | None, positive: str | None) -> Dataset:
    (output,) = data.outputs
    if target is not None:
        find_target(data.name, [output.name], target, "output")
    if (order := labels.with_positive(data.name, output.labels, positive)) == output.labels:
        return data
    return replace(data, outputs=(Output(name=output.name, labels=order),), targets=1 - data.targets)


def _from_sheet(
    sheet: Sheet,
    fitter: Fitter,
    target: str | int | None,
    positive: str | None,
    test: str | Path | None,
    test_split: float | None,
    seed: int,
) -> TrainingData:
    names, fields, notes = sheet.names, list(sheet.fields), list(sheet.notes)
    if len(fields) < 2:
        raise InputError(
            f"{sheet.name}: only one column; separate inputs and target by commas, semicolons or tabs"
        )
    at = len(fields) - 1 if target is None else find_target(sheet.name, names, target)
    target_name, target_field = names.pop(at), fields.pop(at)
    with ThreadPoolExecutor(os.cpu_count()) as threads:  # Arrow lets go of the interpreter's lock
        read = threads.map(partial(_input_cells, rows=sheet.rows, has_header=sheet.has_header), fields)
        found = labels.find_labels(sheet.name, target_name, words := target_field.words())
        labels.refuse_measurements(sheet.name, target_name, found, words)
    output = Output(name=target_name, labels=found, column=at + 1)
    columns = list[Cells | None]()
    for name, cells in zip(names, read, strict=True):
        if isinstance(cells, str):
            notes.append(f"Left out {quoted(name)}: {cells}.")
        columns.append(None if isinstance(cells, str) else cells)
    if test is not None:
        columns, words = _with_test_file(test, names, columns, output, words)
        found = labels.find_labels(str(test), target_name, words)
    output = output.model_copy(update={"labels": labels.with_positive(sheet.name, found, positive)})
    targets = labels.label_indices(output, words)
    held = np.repeat([False, True], [sheet.rows, len(targets) - sheet.rows])
    if targets.min() == NO_LABEL:
        kept = np.flatnonzero(targets != NO_LABEL)
        first = words.place(int(targets.argmin()))
        notes.append(f"Left out {counted(len(targets) - len(kept), 'row')} with no label, first at {first}.")
        columns, targets, held = [cells and cells.take(kept) for cells in columns], targets[kept], held[kept]
    if test_split is not None:
        held = _held_out(sheet.name, targets, test_split, seed)
    elif test is not None and not held.any():
        raise InputError(f"{test}: test rows need their targets")
    fitted = replace(fitter, training=np.flatnonzero(~held) if held.any() else None).fit(names, columns)
    x, tally = encode(sheet.name, fitted.inputs, fitted.columns, filter(None, columns), len(targets))
    activation = labels.default_activation(output.labels)
    data = Dataset(sheet.name, fitted.inputs, fitted.columns, (output,), x, targets[:, None], activation)
    missing, all_notes = tally.counts["missing"].total(), (*notes, *fitted.notes, *tally.notes)
    if not held.any():
        return TrainingData(data, None, missing, all_notes)
    tested = replace(_part(data, held), name=str(test or sheet.name))
    return TrainingData(_part(data, ~held), tested, missing, all_notes)


def _input_cells(field: Field, rows: int, has_header: bool) -> Cells | str:
    """Numbers or categories; or, if nothing general can be learnt from the column, the reason."""
    if rows > _MANY_TEXTS and field.head:  # spares a look at each of a million names
        first = field.head(4 * _FEW_CATEGORIES)
        varied_text = len(first.texts) > _FEW_CATEGORIES and not first.looks_numeric()
        if varied_text and len(field.head(_MANY_TEXTS).texts) > 0.9 * _MANY_TEXTS:
            return _NAMES
    cells = field.cells()
    if isinstance(cells, Words):
        keys = set(cells.keys) - MISSING
        if (keys <= {"0", "1", "-1"} or not is_yes_no(keys)) and cells.looks_numeric():
            cells = cells.numbers()
        elif len(keys) > max(_FEW_CATEGORIES, 0.9 * np.count_nonzero(~cells.missing)):
            return _NAMES
    if cells.missing.all():
        return "it has no values"
    if has_header and not isinstance(cells, Words) and name_key(field.heading) in _ROW_NUMBER_NAMES:
        values = cells.values
        if rows > _FEW_CATEGORIES and values[0] in (0, 1) and (np.diff(values) == 1).all():
            return "it only numbers the rows"
    return cells


def _with_test_file(
    test: str | Path, names: list[str], columns: list[Cells | None], output: Output, words: Words
) -> tuple[list[Cells | None], Words]:
    """The cells and targets of the training file, followed by those of the test file."""
    wanted = [
        Column(name=name, kind="port" if cells else "unused")
        for name, cells in zip(names, columns, strict=True)
    ]
    known = {key for cells in (*columns, words) if isinstance(cells, Words) for key in cells.keys}
    sheet = open_source(test, [column.name for column in wanted if column.inputs], known)
    if not isinstance(sheet, Sheet):
        raise InputError(f"{test}: a truth table cannot test a model that is trained on a CSV file")
    match = match_columns(sheet, wanted, [output])
    if not match.targets:
        raise InputError(f"{test}: test rows need the target column {quoted(output.name)}")
    more = iter(match.inputs)
    longer = [
        cells and joined(cells, next(more).words() if isinstance(cells, Words) else next(more).cells())
        for cells in columns
    ]
    return longer, joined(words, match.targets[0].words()).words()


def _held_out(name: str, targets: Ints, share: float, seed: int) -> np.ndarray:
    """Which rows are for testing: the same share of each class, but never the whole of one."""
    order = np.random.default_rng(seed).permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    sizes = np.unique(targets, return_counts=True)[1]
    rank = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    size = np.repeat(sizes, sizes)
    turn = np.where(rank == size - 1, np.inf, (rank + 0.5) / size)
    count = min(max(round(share * len(order)), 1), len(order) - len(sizes))
    if not count:
        raise InputError(f"{name}: too few rows to keep any for --test-split")
    held = np.zeros(len(order), bool)
    held[order[np.argsort(turn, kind="stable")[:count]]] = True
    return held


def _part(data: Dataset, rows: np.ndarray) -> Dataset:
    return replace(data, x=data.x[rows], targets=data.targets[rows])
