"""What the text of one cell means: a number, a yes or no, a word, or nothing."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Literal

# "either" is for files that show no decimal mark for certain, and "semicolon" for those of them that
# have semicolons between cells, which is the sign of a country where 1,234 is a little over one.
DecimalMark = Literal["point", "comma", "either", "semicolon"]

AMBIGUOUS = "could be a decimal or thousands; save the numbers without thousands marks"
BLANK = ("", "?")
MISSING = frozenset((*BLANK, "na", "n/a", "#n/a", "nan", "null"))
_YES_NO_FAMILIES = (
    {"y": 1, "yes": 1, "n": -1, "no": -1},
    {"t": 1, "true": 1, "f": -1, "false": -1},
    {"yes": 1, "true": 1, "on": 1, "1": 1, "no": -1, "false": -1, "off": -1, "0": -1, "-1": -1},
)
YES_NO = {word: side for family in _YES_NO_FAMILIES for word, side in family.items()}

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?", re.ASCII)
_HEX = re.compile(r"0x[0-9a-f]{1,15}")
_COMMA_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_POINT_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
_SPACE_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}([ '\u2019]\d{3})+([.,]\d*)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u200b": None, "\ufeff": None})


def one_line(text: str) -> str:
    """`text` with no line breaks, control characters or spare spaces."""
    return " ".join(_UNSEEN.sub(" ", unicodedata.normalize("NFC", text)).split())


def folded(text: str) -> str:
    """The form in which spellings that differ only in case, spacing or typography are equal."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split()).casefold()


@lru_cache(maxsize=1 << 14)  # the first rows of a file are looked at several times
def number(text: str, mark: DecimalMark = "point") -> int | float | None:
    """The finite number that `text` spells, exact if it is whole and fits 64 bits; else None."""
    text = folded(text)
    if mark == "comma" or not _PLAIN.fullmatch(text):
        if _HEX.fullmatch(text):
            return int(text, 16)
        if is_ambiguous(text, mark) or not _PLAIN.fullmatch(text := _with_point(text, mark)):
            return None
    value = float(text)
    if not value.is_integer() or abs(value) >= 2**63:
        return value if math.isfinite(value) else None
    return int(value) if abs(value) < 2**53 else round(Decimal(text))


def is_ambiguous(text: str, mark: DecimalMark) -> bool:
    """Whether the mark in a number such as 1,234 could as well group thousands as start a fraction."""
    doubtful = {"comma": ".", "either": ","}.get(mark)
    return doubtful is not None and doubtful in text and bool(_TWO_READINGS.fullmatch(text.strip()))


def decimal_mark(cells: Iterable[str], separator: str) -> DecimalMark:
    """The decimal mark that most of the cells which can be read in only one way use."""
    votes = {".": 0, ",": 0}
    for cell in map(str.strip, cells):
        last = "." if cell.rfind(".") > cell.rfind(",") else ","
        if cell.count(last) == 1 and not _TWO_READINGS.fullmatch(cell):
            votes[last] += number(cell, "point" if last == "." else "comma") is not None
    if any(votes.values()):
        return "comma" if votes[","] > votes["."] else "point"
    return "semicolon" if separator == ";" else "either"


def key(text: str, mark: DecimalMark = "point") -> str:
    """One spelling for every way to write a label or a category, such as `Yes.` and `yes`, or 1.0 and 1."""
    value = number(text, mark)
    return str(value) if value is not None else folded(one_line(text)).removesuffix(".") or folded(text)


def name_key(name: str) -> str:
    """One spelling for column names such as `Petal width` and `petal_width`."""
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", "", folded(one_line(name)))


def is_yes_no(keys: Collection[str]) -> bool:
    """Letters count only within their family, because `f` and `n` together are codes for something else."""
    return any(all(word in family for word in keys) for family in _YES_NO_FAMILIES)


def quoted(text: str) -> str:
    return repr(text.strip() if len(text) <= 40 else text[:37] + "...")


def listed(texts: Collection[str], most: int = 8) -> str:
    shown = ", ".join(quoted(text) for text, _ in zip(texts, range(most), strict=False))
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _with_point(text: str, mark: DecimalMark) -> str:
    if _SPACE_GROUPS.fullmatch(text):
        text = re.sub(r"[ '\u2019]", "", text)
    if mark == "point" or (_COMMA_GROUPS.fullmatch(text) and not _TWO_READINGS.fullmatch(text)):
        return text.replace(",", "") if _COMMA_GROUPS.fullmatch(text) else text
    return (text.replace(".", "") if _POINT_GROUPS.fullmatch(text) else text).replace(",", ".")
