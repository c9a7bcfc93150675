"""Sample rows, from which an import learns the range of each input."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.arrays import array_sheet
from pocketron.golden.data.cells import Cells, Words
from pocketron.golden.data.labels import label_indices
from pocketron.golden.data.limits import check_size
from pocketron.golden.data.matching import match_columns
from pocketron.golden.data.sheet import Field, Sheet
from pocketron.golden.data.sources import open_source
from pocketron.golden.data.spelling import MISSING, is_yes_no, key, listed, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.importing.network import Network, Reals
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.numbers import Ints, Port
from pocketron.golden.wording import counted

_RANDOM_ROWS = 1024
_MOST_STATED_BITS = 32


@dataclass(frozen=True)
class Sample:
    source: str
    names: list[str]
    cells: list[Cells]  # numbers, or yes/no words
    output: Output
    targets: Ints | None = None
    notes: tuple[str, ...] = ()


def file_sample(network: Network, source: str | Path, target: str | int | None = None) -> Sample:
    """The model's columns, and perhaps a target. They are matched by name if the model knows its names."""
    sheet = open_source(source, network.names or (), set(map(key, network.labels)))
    if not isinstance(sheet, Sheet):
        raise InputError(
            f"{source}: a truth table does not say whether the model takes false as 0 or -1; "
            "in its place give --input-kind unsigned --input-bits 1, or --input-kind bipolar"
        )
    if (
        sheet.has_header and not sheet.fields[0].heading.strip() and not sheet.fields[0].blank
    ):  # pandas's index
        sheet = Sheet(sheet.name, sheet.fields[1:], sheet.rows, sheet.line, sheet.notes)
    sheet = sheet.trimmed(network.inputs)
    names = dict(zip(map(id, sheet.fields), sheet.names, strict=True))
    output = Output(name="target", labels=network.labels)
    wanted = [Column(name=name) for name in _names(network)]
    match = match_columns(sheet, wanted, [output], target)
    notes, targets = list(sheet.notes), None
    for field in match.targets:
        name, words = names[id(field)], field.words()
        output = Output(name=name, labels=network.labels, column=list(names).index(id(field)) + 1)
        targets = label_indices(output, words)
        if (unknown := (targets == NO_LABEL) & ~words.missing).any():
            _refuse_feature(sheet.name, name, words, network, target)
            texts = listed([words.texts[code] for code in np.unique(words.codes[unknown])], 3)
            notes.append(
                f"The rows are not scored: the model has no label {texts}. --labels names its classes."
            )
            targets = None
    used = list(network.names or (names[id(field)] for field in match.inputs))
    return Sample(sheet.name, used, list(map(_cells, match.inputs)), output, targets, tuple(notes))


def array_sample(network: Network, x: Reals) -> Sample:
    check_size("rows", *x.shape)
    if x.shape[1] != network.inputs:
        raise InputError(f"rows: {counted(x.shape[1], 'column')}, but the model takes {network.inputs}")
    sheet = array_sheet("rows", _names(network), list(np.ascontiguousarray(x.T)))
    output = Output(name="target", labels=network.labels)
    return Sample(sheet.name, sheet.names, list(map(_cells, sheet.fields)), output)


def integer_sample(network: Network, kind: str, bits: int | None) -> Sample:
    """Random rows that fill a stated port."""
    if kind.lower() == "bipolar" and bits in (None, 1):
        return array_sample(network, np.where(_random_rows(network, -1, 1) < 0, -1.0, 1.0))
    if kind.lower() not in ("signed", "unsigned") or not bits or not 1 <= bits <= _MOST_STATED_BITS:
        raise InputError(
            "--input-kind is bipolar, or else signed or unsigned "
            f"with --input-bits from 1 to {_MOST_STATED_BITS}"
        )
    span = Port("signed" if kind.lower() == "signed" else "unsigned", bits).span
    return array_sample(network, np.floor(_random_rows(network, span.low, span.high + 1)).clip(max=span.high))


def range_sample(network: Network, low: float, high: float) -> Sample:
    """Random real rows that fill a stated range."""
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"--input-range needs a lowest value and then a higher one, not {low:g} {high:g}")
    return array_sample(network, _random_rows(network, low, high))


def _random_rows(network: Network, low: float, high: float) -> Reals:
    x = np.random.default_rng(0).uniform(low, high, (_RANDOM_ROWS, network.inputs))
    x[0], x[1] = low, high
    return x


def _names(network: Network) -> list[str]:
    return list(network.names or (f"column {at + 1}" for at in range(network.inputs)))


def _cells(field: Field) -> Cells:
    cells = field.cells()
    if (
        isinstance(cells, Words)
        and is_yes_no(words := set(cells.keys) - MISSING)
        and words - {"0", "1", "-1"}
    ):
        return cells
    return cells.numbers()


def _refuse_feature(source: str, name: str, words: Words, network: Network, target: str | int | None) -> None:
    """If the last column is no target, some other column is the spare one, and every input may be shifted."""
    if target is None and (found := len(set(words.keys) - MISSING)) > len(network.labels):
        raise InputError(
            f"{source}: it has one column more than the model takes, but the last, {quoted(name)}, "
            f"has {found:,} different values for {len(network.labels)} classes; "
            "choose the column of labels with --target"
        )
