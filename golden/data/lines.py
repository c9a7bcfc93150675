"""Rows for a finished model from a keyboard or a pipe, where a line cannot wait for those after it."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from pocketron.golden.data.cells import Words
from pocketron.golden.data.encoding import Rows, columns_of, encode
from pocketron.golden.data.matching import absent_columns, by_position, find_names
from pocketron.golden.data.spelling import AMBIGUOUS, MISSING, decimal_mark, is_ambiguous, key, number, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.golden.wording import counted

_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    inputs: list[int]  # where each used column is


class LineReader:
    """Lines split by spaces, commas, semicolons or tabs. A header holds for all the lines after it."""

    def __init__(self, model: Model) -> None:
        self._inputs, self._columns = model.inputs, columns_of(model.inputs, model.columns)
        self._names = [column.name for column in self._columns if column.inputs]
        # Only a model from a file takes a target too. For any other, one value too many is a slip.
        self._outputs = [output for output in model.outputs if output.column]
        self._labels = [{*map(key, output.labels), *MISSING} for output in self._outputs]
        self._layouts: dict[int, tuple[list[int], list[int]]] = {}
        self._header: _Header | None = None
        self._header_may_come = any(number(name) is None for name in self._names)
        self._lines = 0

    def parse(self, lines: Iterable[str], numbered: bool = True) -> Rows:
        """The rows in the next lines. Many at once are far quicker than one at a time."""
        rows, places = [], []
        for line in (part for text in lines for part in text.rstrip("\r\n").split("\r")):
            self._lines += 1
            place = f"line {self._lines}" if numbered else "the row"
            if row := self._row(place, line.lstrip("\ufeff").strip(" ")):
                rows.append(row)
                places.append(place)

        def place_of(name: str, row: int) -> str:
            return f"{places[row]}, {name}"

        cells = (
            Words.of([row[at] for row in rows], partial(place_of, name))
            for at, name in enumerate(self._names)
        )
        x, tally = encode("the rows", self._inputs, self._columns, cells, len(rows))
        return Rows(x, None, tally.notes)

    def _row(self, place: str, line: str) -> list[str]:
        """The cells of the used columns; none for a header, a comment or an empty row."""
        if not line.strip(" \t,;") or line.startswith(("# ", "```")):
            return []
        separator = self._header.separator if self._header else _separator(line)
        cells = _split(place, line, separator)
        if self._header_may_come:
            self._header_may_come, self._header = False, self._as_header(place, cells, separator)
            if self._header:
                return []
        if self._header:
            if len(cells) < self._header.width or any(cells[self._header.width :]):
                found = counted(len(cells), "value")
                raise InputError(f"{place}: {found}, but the header has {self._header.width}")
            return [cells[at] for at in self._header.inputs]
        expected = len(self._columns)
        if len(cells) < expected and len(mixed := line.replace(separator, " ").split()) == expected:
            cells = mixed
        return self._by_position(place, cells[:-1] if len(cells) > expected and not cells[-1] else cells)

    def _as_header(self, place: str, cells: list[str], separator: str) -> _Header | None:
        found = find_names(cells, self._names)
        inputs = [at for at in found if at is not None]
        if len(inputs) == len(found):
            return _Header(separator, len(cells) - (not cells[-1]), inputs)
        if len(inputs) > max(len(found) // 2, 1):
            raise absent_columns(place, self._names, cells)
        return None

    def _by_position(self, place: str, cells: list[str]) -> list[str]:
        if len(cells) not in self._layouts:
            self._layouts[len(cells)] = by_position(place, len(cells), self._columns, self._outputs)
        inputs, targets = self._layouts[len(cells)]
        if any(key(cells[at]) not in known for at, known in zip(targets, self._labels, strict=False)):
            found = counted(len(cells), "value")
            raise InputError(f"{place}: {found}, but the model takes {len(self._columns)}")
        return [cells[at] for at in inputs]


def parse_row(model: Model, line: str) -> Rows:
    """One typed row. An empty line, or the model's own header, gives no row."""
    return LineReader(model).parse([line], numbered=False)


def _separator(line: str) -> str:
    bare = _QUOTED.sub("", line) if '"' in line else line
    return next((mark for mark in "\t;," if mark in bare), " ")


def _split(place: str, line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from None
    if separator != ";":
        return cells
    mark = decimal_mark(cells, separator)
    if doubtful := next((cell for cell in cells if is_ambiguous(cell, mark)), None):
        raise InputError(f"{place}: {quoted(doubtful)} {AMBIGUOUS}")
    return [cell if (value := number(cell, "semicolon")) is None else str(value) for cell in cells]
