"""CSV and TSV files. Arrow splits the rows and parses plain numbers; all other cells go by their spelling."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pocketron.golden.data.cells import Cells, Numbers, Place, Words
from pocketron.golden.data.layout import Layout, Record, find_layout, is_filler, records
from pocketron.golden.data.limits import check_size
from pocketron.golden.data.sheet import Field, Sheet
from pocketron.golden.data.spelling import MISSING, DecimalMark, folded, one_line
from pocketron.golden.data.text import Text
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_ROWS
from pocketron.golden.wording import counted

_QUICK_BYTES = 1 << 28  # a shorter file is split in seconds, however many rows it has
_BLOCK_BYTES = 1 << 20
_BLOCK_BYTES_A_COLUMN = 1 << 14
_PROBE_ROWS = 16
_PIECE_ROWS = 1 << 14
_TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?")


def read_csv(text: Text, names: Collection[str] = (), words: Collection[str] = ()) -> Sheet:
    """`names` and `words` are what a model expects, which tells a header from a row in a short file."""
    name, layout = text.name, find_layout(text, names, words)
    check_size(name, 0, layout.width - 1)
    if len(text.content) > _QUICK_BYTES and text.content.count(b"\n") > 2 * MAX_ROWS:
        raise InputError(f"{name}: more rows than the limit of {MAX_ROWS:,}")
    body = _Body(text, layout)
    table = _without_filler(body.split())
    notes = [f"Skipped {counted(layout.titles, 'line')} of text above the rows."] if layout.titles else []
    if _ends_in_totals(table):
        table = table.slice(0, len(table) - 1)
        notes.append("Skipped the row of totals below the table.")
    check_size(name, len(table), 1)
    fields = []
    headings = itertools.chain(layout.header or (), itertools.repeat(""))
    for index, (column, heading) in enumerate(zip(table.columns, headings, strict=False)):
        source = column, partial(body.place, index, heading := one_line(heading)), layout.mark
        blank = all(_blank(part).all() for part in (column[:1], column))
        words_of = partial(_words, *source)
        fields.append(Field(heading, partial(_cells, *source), words_of, blank, words_of))
    return Sheet(name, tuple(fields), len(table), body.line, tuple(notes))


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    text: Text
    layout: Layout

    def split(self) -> pa.Table:
        separator, quotes = self.layout.separator, b'"' in self.text.content
        if separator != " " and not (quotes and b' "' in self.text.content):
            try:
                table = self._parse(self.text.content, separator, self.layout.first.line - 1)
            except pa.ArrowInvalid:
                pass  # rows of another width: mended or refused below
            else:
                if quotes and any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in table.columns):
                    self._check_quotes()
                return table
        try:
            return self._parse(self._regular_text().encode(), ",", 0)
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.text.name}: a row is too long ({error})") from None

    def line(self, row: int) -> int:
        return next(itertools.islice(self._records(), row, None)).line

    def place(self, index: int, heading: str, row: int) -> str:
        named = f" ({heading:.40})" if heading else ""
        return f"{self.text.name}, line {self.line(row)}, column {index + 1}{named}"

    def _records(self, strict: bool = False) -> Iterator[Record]:
        first, width = self.layout.first, self.layout.width
        found = records(self.text, self.layout.separator, first.line, strict)
        return (record for record in found if not is_filler(record.cells, width))

    def _check_quotes(self) -> None:
        """A stray quotation mark would otherwise swallow the rows after it."""
        for _ in self._records(strict=True):
            pass

    def _regular_text(self) -> str:
        """The rows with commas, standard quotes and one width."""
        width, output = self.layout.width, io.StringIO()
        writer = csv.writer(output)
        needed = self.layout.filled
        line_breaks = False
        for record in self._records():
            cells = record.cells
            if len(cells) != width:
                if len(cells) < needed or record.width > width:
                    raise InputError(
                        f"{self.text.name}, line {record.line}: {counted(len(cells), 'cell')}, "
                        f"but the table has {counted(needed, 'column')}"
                    )
                cells = (cells + [""] * width)[:width]
            line_breaks = line_breaks or "\n" in "".join(cells)
            writer.writerow(cells)
        if line_breaks:
            self._check_quotes()
        return output.getvalue()

    def _parse(self, content: bytes, separator: str, skip: int) -> pa.Table:
        def other_width(row: pyarrow.csv.InvalidRow) -> str:
            return "skip" if is_filler(row.text.split(separator), 0) else "error"

        names = list(map(str, range(self.layout.width)))
        block = max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * len(names))
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skip, block_size=block, use_threads=len(content) > 4 * block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=b'"' in content, invalid_row_handler=other_width
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )


def _array(column: pa.ChunkedArray) -> np.ndarray:
    """Through DLPack, because Arrow's own conversion imports pandas, which takes longer than most files."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


def _flags(column: pa.ChunkedArray) -> np.ndarray:
    return _array(column.cast(pa.uint8())).view(bool)


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    return (_array(pc.binary_length(column)) == 0) | _flags(pc.utf8_is_space(column))


def _without_filler(table: pa.Table) -> pa.Table:
    """The rule of `is_filler`, for rows of the right width."""
    first, *others = table.columns
    filler = _blank(first) | _flags(pc.starts_with(first, "#")) | _flags(pc.starts_with(first, "```"))
    for column in reversed(others):
        if not filler.any():
            return table
        filler &= _blank(column)
    return table.filter(~filler) if filler.any() else table


def _ends_in_totals(table: pa.Table) -> bool:
    first = table.column(0)
    last = first[-1]
    return bool(_TOTALS.fullmatch(folded(last.as_py()))) and pc.sum(pc.equal(first, last)).as_py() == 1 < len(
        first
    )


def _words(column: pa.ChunkedArray, place: Place, mark: DecimalMark, rows: int | None = None) -> Words:
    encoded = pc.dictionary_encode(column[:rows])
    codes = _array(pa.chunked_array([chunk.indices for chunk in encoded.chunks]))
    return Words(encoded.chunks[-1].dictionary.to_pylist(), codes, place, mark)


def _cells(column: pa.ChunkedArray, place: Place, mark: DecimalMark) -> Cells:
    """Numbers if all cells have the usual spellings; otherwise each spelling needs a closer look."""
    probe = _words(column, place, mark, _PROBE_ROWS)
    if probe.looks_numeric() or probe.missing.all():
        if numbers := _usual_numbers(column, place, mark):
            return numbers
        if len(column) > _PIECE_ROWS and len(set(probe.values)) > _PROBE_ROWS // 2:  # so not a category
            pieces = [_piece(column, first, place, mark) for first in range(0, len(column), _PIECE_ROWS)]
            values, missing = zip(*((piece.values, piece.missing) for piece in pieces), strict=True)
            return Numbers(np.concatenate(values), np.concatenate(missing), place)
    return _words(column, place, mark)


def _piece(column: pa.ChunkedArray, first: int, place: Place, mark: DecimalMark) -> Numbers:
    """Some rows of a long column, so that one odd cell does not slow all the others."""
    source = column.slice(first, _PIECE_ROWS), lambda row: place(first + row), mark
    return _usual_numbers(*source) or _words(*source).numbers()


def _usual_numbers(column: pa.ChunkedArray, place: Place, mark: DecimalMark) -> Numbers | None:
    plain = _with_points(column) if mark == "comma" else column
    return _plain_numbers(plain, place) or _plain_numbers(pc.ascii_trim_whitespace(plain), place)


def _with_points(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas and points change places, so that a cell with a point is no longer a plain number."""
    chunks = []
    for chunk in column.chunks:
        valid, offsets, content = chunk.buffers()
        codes = np.frombuffer(content, np.uint8)
        is_mark = (codes == ord(",")) | (codes == ord("."))
        swapped = pa.py_buffer(codes ^ is_mark * np.uint8(ord(",") ^ ord(".")))
        chunks.append(
            pa.Array.from_buffers(pa.string(), len(chunk), [valid, offsets, swapped], 0, chunk.offset)
        )
    return pa.chunked_array(chunks)


def _plain_numbers(column: pa.ChunkedArray, place: Place) -> Numbers | None:
    if (values := _cast(column)) is not None:
        return Numbers.of(values, place)
    gaps = pc.is_in(column, value_set=_gap_spellings())
    missing = _flags(gaps)
    if not missing.any() or missing.all() or (values := _cast(column.filter(pc.invert(gaps)))) is None:
        return None
    spread = np.zeros(len(missing), values.dtype)
    spread[~missing] = values
    return Numbers(Numbers.of(spread, place).values, missing, place)


def _gap_spellings() -> pa.Array:
    """From buffers, for the same reason as in `_array`."""
    words = [*MISSING, *map(str.upper, MISSING), "NaN"]
    ends = np.cumsum([0, *map(len, words)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(words), pa.py_buffer(ends), pa.py_buffer("".join(words).encode()))


def _cast(column: pa.ChunkedArray) -> np.ndarray | None:
    for kind in (pa.int64(), pa.float64()):
        try:
            column[:_PROBE_ROWS].cast(kind)  # a failing cast is slow, so fail on few cells where possible
            values = _array(column.cast(kind))
        except pa.ArrowInvalid:
            continue
        # Past 2^53 a float may have lost digits of a whole number. NaN fails the test too.
        return values if kind == pa.int64() or max(values.max(), -values.min()) < 2**53 else None
    return None
