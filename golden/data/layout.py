"""How a CSV file is laid out, judged from its first rows: separator, titles, header and decimal mark."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pocketron.golden.data import spelling
from pocketron.golden.data.spelling import MISSING, YES_NO, DecimalMark
from pocketron.golden.data.text import Text
from pocketron.golden.errors import InputError

_SEPARATORS = "\t;|,"  # on a tie the comma loses, because it may be a decimal mark
_HEAD_ROWS = 100
_HEAD_CELLS = 20_000
_LEAST_HEAD_ROWS = 12


@dataclass(frozen=True)
class Record:
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def width(self) -> int:
        """Cells up to the last one that is filled."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1].strip()), 0)


@dataclass(frozen=True)
class Layout:
    separator: str
    titles: int  # lines of text above the rows, other than the header
    header: list[str] | None
    first: Record
    width: int  # cells in most rows
    filled: int  # the same, without those that trailing separators add
    mark: DecimalMark


def is_filler(cells: Sequence[str], width: int) -> bool:
    """An empty row, or a comment that cannot be taken for a row of `width` cells."""
    if not any(map(str.strip, cells)):
        return True
    return cells[0].startswith(("#", "```")) and (
        width == 1 or not any(map(str.strip, cells[1:])) or len(cells) != width
    )


def records(text: Text, separator: str, line: int = 1, strict: bool = False) -> Iterator[Record]:
    """The rows from `line` on. A quoted cell may hold line breaks, so a row is not always a line."""
    lines = itertools.islice(text.lines(), line - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for cells in reader:
            yield Record(line + done, cells)
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"{text.name}, line {line + done}: a quotation mark is not closed, or a cell is too long"
        ) from None


def find_layout(text: Text, names: Collection[str] = (), words: Collection[str] = ()) -> Layout:
    """`names` are column names, and `words` the keys of cells, that a model expects."""
    if hint := re.match(r'"?sep=(.)"?[,;\t ]*\n', next(text.lines(), ""), re.IGNORECASE):
        separator, head = hint[1], _head(text, hint[1])[1:]
    else:
        separator, head = _split_best(text)
    if not head:
        raise InputError(f"{text.name}: the file has no rows")
    usual = _usual([record.width for record in head])
    start = next(at for at, record in enumerate(head) if record.width >= usual)
    if start + 2 < len(head) and _is_group_row(head[start], head[start + 1], head[start + 2]):
        start += 1
    cells = itertools.chain.from_iterable(record.cells for record in head[start:])
    mark = spelling.decimal_mark(cells, separator)
    header, units = None, False
    if _is_header([record.cells for record in head[start:]], names, words):
        header, body = head[start].cells, head[start + 1 :]
        units = len(body) > 1 and _is_units_row(body[0], body[1])
        body = body[units:]
    else:
        start = next(
            at for at, record in enumerate(head) if at == start or not _is_title(record, head[at + 1])
        )
        body = head[start:]
    if not body:
        raise InputError(f"{text.name}: the file has a header, but no rows")
    filled = max(_usual([record.width for record in body]), head[start].width if header else 0)
    width = max(_usual([len(record.cells) for record in body]), filled)
    return Layout(separator, start + units, header, body[0], width, filled, mark)


def _head(text: Text, separator: str) -> list[Record]:
    head: list[Record] = []
    cells = 0
    for record in records(text, separator):
        if record.width:
            head.append(record)
            cells += len(record.cells)
        if len(head) >= _HEAD_ROWS or (cells > _HEAD_CELLS and len(head) >= _LEAST_HEAD_ROWS):
            break
    width = _usual([len(record.cells) for record in head if not record.cells[0].startswith("#")] or [0])
    return [record for record in head if not is_filler(record.cells, width or len(record.cells))]


def _split_best(text: Text) -> tuple[str, list[Record]]:
    """The separator that most often gives rows of one width."""
    found, faults = {}, []
    for separator in _SEPARATORS + " ":
        try:
            head = _head(text, separator)
        except InputError as fault:  # a wide row is one overlong cell to the wrong separator
            faults.append(fault)
            continue
        widths = [record.width if separator == " " else len(record.cells) for record in head] or [1]
        usual = _usual(widths)
        table = widths[widths.index(usual) :]
        split = sum(width > 1 for width in table) / len(table) if usual > 1 else 0
        regular = (table.count(usual) + widths.count(usual) / len(widths)) / (len(table) + 1)
        found[separator] = (split >= 0.5 and separator != " ", split, regular), head
    best = max(found, key=lambda separator: found[separator][0], default=None)
    if best is None or (faults and not found[best][0][1]):
        raise faults[0]
    return (best, found[best][1]) if found[best][0][1] else (",", _head(text, ","))


def _usual(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _is_number(cell: str) -> bool:
    return spelling.number(cell, "semicolon") is not None


def _starts_as_number(cell: str) -> bool:
    return bool(re.match(r"\W*\d", cell))


def _is_title(record: Record, following: Record) -> bool:
    stands_apart = record.width == 1 or following.line > record.line + 1 or record.cells[0].endswith(":")
    return stands_apart and not _is_number(record.cells[0])


def _is_group_row(upper: Record, lower: Record, data: Record) -> bool:
    """Whether `upper` names groups of the columns that `lower` names one by one."""
    filled = [len({cell.strip() for cell in record.cells} - {""}) for record in (upper, lower)]
    no_numbers = not any(map(_is_number, upper.cells + lower.cells))
    return no_numbers and filled[0] < filled[1] and any(map(_is_number, data.cells))


def _is_units_row(record: Record, data: Record) -> bool:
    pairs = zip(record.cells, data.cells, strict=False)
    units = [cell for cell, below in pairs if _is_number(below) and spelling.key(cell) not in MISSING]
    return len(units) > 1 and not any(map(_starts_as_number, record.cells))


def _is_header(rows: list[list[str]], names: Collection[str], words: Collection[str]) -> bool:
    """Whether the first row is unlike the others."""
    if names and {*map(spelling.name_key, names)} <= {*map(spelling.name_key, rows[0])}:
        return True
    numbers: list[float] = []
    over_numbers = unique = familiar = 0
    over_fractions = False
    for cell, *below in itertools.zip_longest(*rows, fillvalue=""):
        if _is_number(cell):
            below = below[:_LEAST_HEAD_ROWS]
        key, keys = spelling.key(cell), [key for key in map(spelling.key, below) if key not in MISSING]
        is_like = _is_number if _starts_as_number(cell) else _starts_as_number
        if (value := spelling.number(cell, "semicolon")) is not None:
            numbers.append(value)
            over_fractions |= sum("." in key or "," in key for key in keys) > len(keys) / 2 > 1
        elif key in MISSING:
            continue
        elif keys and key not in keys and sum(map(is_like, keys)) >= len(keys) / 2:
            over_numbers += 1
        elif key in keys or key in words or key in YES_NO:
            familiar += key != "y"  # which is as common a name as it is a yes
        elif len(set(keys)) < len(keys) or all(key in words or key in YES_NO for key in keys):
            unique += 1
    if (over_numbers or not numbers) and over_numbers + unique > len(numbers) + familiar:
        return True
    # Columns named by position, year or wavelength count up in even steps.
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    counts_up = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0
    return counts_up and not familiar and bool(over_numbers or unique or (over_fractions and numbers[0] == 0))
