"""Finding out what DATA is, and reading it with the right reader."""

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pocketron.golden.data.arrays import array_sheet
from pocketron.golden.data.sheet import Sheet
from pocketron.golden.data.text import read_text
from pocketron.golden.data.truth import TruthTable
from pocketron.golden.data.truth_files import (
    is_logisim,
    is_pla,
    read_digital,
    read_logisim,
    read_pla,
    read_truth,
)
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.tables import lab_table

_DIGITS = "digits"
DIGITS_BITS = 5
_BUILT_IN = "and, or, three, xor, parity-N, digits"


def is_digits(source: str | Path | None) -> bool:
    return isinstance(source, str) and source.lower() == _DIGITS


def open_source(
    source: str | Path, names: Collection[str] = (), words: Collection[str] = ()
) -> Sheet | TruthTable | Dataset:
    """A string may be a built-in name; a `Path`, or a string such as `./and`, is always a file."""
    if is_digits(source):
        return _digits()
    if isinstance(source, str) and (table := lab_table(source)):
        return table
    if not os.path.lexists(source):
        raise InputError(f"{source}: no such file, and not a built-in name ({_BUILT_IN})")
    suffix, text = Path(source).suffix.lower(), read_text(Path(source))
    if suffix == ".truth":
        return read_truth(text)
    if suffix == ".pla" or is_pla(text):
        return read_pla(text)
    if is_logisim(text):
        return read_logisim(text)
    from pocketron.golden.data.csv_file import read_csv

    sheet = read_csv(text, names, words)
    return read_digital(sheet) or sheet


def _digits() -> Sheet:
    """Straight from scikit-learn's file, since importing the package takes longer than most commands."""
    from importlib.metadata import distribution

    path = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")))
    names = [f"pixel_{row}_{column}" for row in range(8) for column in range(8)]
    return array_sheet(_DIGITS, [*names, "digit"], list(np.loadtxt(path, np.int64, delimiter=",").T))
