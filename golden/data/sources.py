"""Finding out what DATA is, and reading it with the right reader."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from pocketron.golden.data.arrays import array_sheet
from pocketron.golden.data.limits import MAX_FILE_BYTES
from pocketron.golden.data.sheet import Sheet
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

DIGITS = "digits"
DIGITS_BITS = 5
_BUILT_IN = "and, or, three, xor, parity-N, digits"
_SAVE_AS = "save it as CSV in UTF-8"


def is_digits(source: str | Path) -> bool:
    return isinstance(source, str) and source.lower() == DIGITS


def open_source(
    source: str | Path, names: Collection[str] = (), words: Collection[str] = ()
) -> Sheet | TruthTable | Dataset:
    """A string may be a built-in name; a `Path`, or a string such as `./and`, is always a file."""
    if is_digits(source):
        return _digits()
    if isinstance(source, str) and (table := lab_table(source)):
        return table
    name, suffix, text = str(source), Path(source).suffix.lower(), _read_text(Path(source))
    if suffix == ".truth":
        return read_truth(name, text)
    if suffix == ".pla" or is_pla(text):
        return read_pla(name, text)
    if is_logisim(text):
        return read_logisim(name, text)
    from pocketron.golden.data.csv_file import read_csv

    sheet = read_csv(name, text, names, words)
    return read_digital(sheet) or sheet


def _digits() -> Sheet:
    from sklearn.datasets import load_digits

    digits = load_digits()
    columns = [*digits.data.astype(np.int64).T, digits.target]
    return array_sheet(DIGITS, [*digits.feature_names, "digit"], columns)


def _read_text(path: Path) -> str:
    too_large = f"{path}: larger than the limit of 2 GiB for a data file"
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(too_large)
        with path.open(encoding="utf-8-sig") as file:
            text = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)  # a pipe has no size
    except FileNotFoundError:
        raise InputError(f"{path}: no such file, and not a built-in name ({_BUILT_IN})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; {_SAVE_AS}") from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(too_large)
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"{path}, line {line}: a NUL character, so this is not plain text; {_SAVE_AS}")
    return text
