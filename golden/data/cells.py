"""The cells of one column, as numbers or as words, able to say where each came from."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

import numpy as np

from pocketron.golden.data import spelling
from pocketron.golden.data.spelling import MISSING, DecimalMark, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.numbers import Ints

Place = Callable[[int], str]  # from a row to words such as "iris.csv, line 7, column 2 (width)"
_FEW_VALUES = 6
# A number with a currency sign or a unit, but not a date such as 24.12.2024.
_DRESSED_NUMBER = re.compile(r"(?!\d+\.\d\d?\.\d)([$€£¥(+-]*) ?[.,]?\d[\d.,]*(\D{0,12})")


@dataclass(frozen=True)
class Numbers:
    """Finite values, of an integer type if all are whole. A missing cell holds 0."""

    values: np.ndarray
    missing: np.ndarray
    place: Place

    @classmethod
    def of(cls, values: np.ndarray, place: Place) -> Self:
        """From any numeric array, in which NaN is a missing cell."""
        if values.dtype.kind in "bi" or (values.dtype.kind == "u" and values.max(initial=0) < 2**63):
            return cls(values.astype(np.int64, copy=False), np.zeros(len(values), bool), place)
        values = values.astype(np.float64, copy=False)
        missing = ~np.isfinite(values)
        if np.count_nonzero(missing):
            if (infinite := np.isinf(values)).any():
                raise InputError(f"{place(int(infinite.argmax()))}: infinity is not a number to compute with")
            values = np.where(missing, 0, values)
        whole = not any(np.count_nonzero(part != np.rint(part)) for part in (values[:64], values))
        exact = whole and np.abs(values).max(initial=0) < 2**53
        return cls(values.astype(np.int64) if exact else values, missing, place)

    @property
    def whole(self) -> bool:
        return self.values.dtype.kind == "i"

    def numbers(self) -> Self:
        return self

    def words(self) -> "Words":
        values, codes = np.unique(self.values, return_inverse=True)
        texts = [*map(str, values.tolist()), ""]
        return Words.of_codes(texts, np.where(self.missing, len(values), codes), self.place)

    def take(self, rows: Ints) -> "Numbers":
        return Numbers(self.values[rows], self.missing[rows], lambda row: self.place(int(rows[row])))

    def refuse(self, bad: np.ndarray, cause: str) -> NoReturn:
        row = int(bad.argmax())
        raise InputError(f"{self.place(row)}: {str(self.values[row]).removesuffix('.0')} {cause}")


@dataclass(frozen=True)
class Words:
    """Cell `row` is `texts[codes[row]]`, so the work on text is done once for each spelling."""

    texts: Sequence[str]
    codes: Ints
    place: Place
    mark: DecimalMark = "point"

    @classmethod
    def of(cls, cells: Sequence[str], place: Place, mark: DecimalMark = "point") -> Self:
        index: dict[str, int] = {}
        codes = np.array([index.setdefault(cell, len(index)) for cell in cells], np.int32)
        return cls(list(index), codes, place, mark)

    @classmethod
    def of_codes(cls, texts: Sequence[str], codes: Ints, place: Place, mark: DecimalMark = "point") -> Self:
        """Without the texts that no cell has."""
        used = np.bincount(codes, minlength=len(texts)) > 0
        kept = [text for text, keep in zip(texts, used.tolist(), strict=True) if keep]
        return cls(kept, (used.cumsum(dtype=np.int32) - 1)[codes], place, mark)

    @cached_property
    def keys(self) -> list[str]:
        return [spelling.key(text, self.mark) for text in self.texts]

    @cached_property
    def values(self) -> list[int | float | None]:
        return [spelling.number(text, self.mark) for text in self.texts]

    @cached_property
    def counts(self) -> list[int]:
        return list(np.bincount(self.codes, minlength=len(self.texts)).tolist())

    @cached_property
    def missing(self) -> np.ndarray:
        gaps = [key in MISSING for key in self.keys]
        return self.spread(gaps, bool) if any(gaps) else np.zeros(len(self.codes), bool)

    def spread(self, for_each_text: Sequence[object], dtype: type) -> np.ndarray:
        return np.array(for_each_text, dtype).take(self.codes)

    def spellings(self) -> dict[str, str]:
        """For each key, the way in which it is most often written."""
        counts = self.counts if len(set(self.keys)) < len(self.keys) else [0] * len(self.keys)
        ranked = sorted(zip(counts, self.texts, self.keys, strict=True), key=lambda entry: entry[:2])
        return {key: spelling.one_line(text) for _, text, key in ranked}

    def strays(self) -> np.ndarray:
        """Which cells hold a word that, among numbers, is a slip or a gap and not a value such as `3+`."""
        counts: Counter[str] = Counter()
        for key, value, count in zip(self.keys, self.values, self.counts, strict=True):
            if value is None and key not in MISSING:
                counts[key] += count
        least = max(3, len(self.codes) / 50)
        return self.spread(
            [key in counts and (counts[key] < least or key in ("x", "-")) for key in self.keys], bool
        )

    def looks_numeric(self) -> bool:
        """Whether this is a column of numbers, perhaps with faults, and not one of categories."""
        if not any(re.search(r"\d", text) for text in self.texts):
            return False
        numbers = others = damaged = 0
        dressings: Counter[tuple[str, ...]] = Counter()
        for key, value, count in zip(self.keys, self.values, self.counts, strict=True):
            if value is not None:
                numbers += count
            elif key not in MISSING:
                others += count
                damaged += count * bool(re.match(r"[-+(]?[.,]?\d", key))
                if dressed := _DRESSED_NUMBER.fullmatch(key):
                    dressings[dressed[1].strip("+-"), dressed[2].strip()] += 1
        distinct = len(self.values) - self.values.count(None)
        if numbers and (numbers + damaged >= others - damaged or distinct > len(self.values) / 2):
            return not others or len(self.values) > _FEW_VALUES or bool(self.strays().any())
        same_unit = max(dressings.values(), default=0)
        ambiguous = any(spelling.is_ambiguous(text, self.mark) for text in self.texts[:100])
        return ambiguous or same_unit > max(2, len(self.texts) / 2)

    def numbers(self) -> Numbers:
        """Refuses the first cell that is neither a number nor missing."""
        empty = [
            value is None and spelling.key(text) in MISSING
            for text, value in zip(self.texts, self.values, strict=True)
        ]
        bad = [value is None and not gap for value, gap in zip(self.values, empty, strict=True)]
        if any(bad):
            rows = self.spread(bad, bool)
            if spelling.is_ambiguous(self.texts[self.codes[rows.argmax()]], self.mark):
                self.refuse(rows, spelling.AMBIGUOUS)
            self.refuse(rows, "is not a plain number, but this is a column of numbers")
        values = [value or 0 for value in self.values]
        whole = all(isinstance(value, int) for value in values)
        return Numbers(
            self.spread(values, np.int64 if whole else np.float64), self.spread(empty, bool), self.place
        )

    def words(self) -> Self:
        return self

    def take(self, rows: Ints) -> "Words":
        return Words.of_codes(self.texts, self.codes[rows], lambda row: self.place(int(rows[row])), self.mark)

    def refuse(self, bad: np.ndarray, cause: str) -> NoReturn:
        row = int(bad.argmax())
        raise InputError(f"{self.place(row)}: {quoted(self.texts[self.codes[row]])} {cause}")


Cells = Numbers | Words


def joined(first: Cells, second: Cells) -> Cells:
    """The cells of `first`, then those of `second`."""
    rows = len(first.missing)

    def place(row: int) -> str:
        return first.place(row) if row < rows else second.place(row - rows)

    if isinstance(first, Numbers):
        more = second.numbers()
        return Numbers(np.append(first.values, more.values), np.append(first.missing, more.missing), place)
    other = second.words()
    texts = list(other.texts)
    if other.mark != first.mark:
        point = "," if first.mark == "comma" else "."
        pairs = zip(texts, other.values, strict=True)
        texts = [text if value is None else str(value).replace(".", point) for text, value in pairs]
    codes = np.append(first.codes, other.codes + len(first.texts))
    return Words([*first.texts, *texts], codes, place, first.mark)
