"""A table of the user's cells, whatever it was read from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pocketron.golden.data.cells import Cells, Words
from pocketron.golden.data.spelling import listed, name_key, one_line, quoted
from pocketron.golden.errors import InputError


@dataclass(frozen=True)
class Field:
    """One column. Its cells are converted on request, so that only one column at a time takes memory."""

    heading: str  # empty if it has none
    cells: Callable[[], Cells]  # numbers, if they all are
    words: Callable[[], Words]
    blank: bool = False
    head: Callable[[int], Words] | None = None  # that many first cells, if they are text


@dataclass(frozen=True)
class Sheet:
    name: str
    fields: tuple[Field, ...]
    rows: int
    line: Callable[[int], int]  # the line of the file on which a row starts
    notes: tuple[str, ...] = ()

    @property
    def has_header(self) -> bool:
        return any(field.heading for field in self.fields)

    @property
    def names(self) -> list[str]:
        """A different name for each column."""
        seen: Counter[str] = Counter()
        names = []
        for position, field in enumerate(self.fields, 1):
            name = one_line(field.heading) or f"column {position}"
            seen[key := name_key(name)] += 1
            names.append(name if seen[key] == 1 else f"{name} ({seen[key]})")
        return names

    def trimmed(self, least: int = 1) -> "Sheet":
        """Without the nameless, empty columns at either edge, as long as `least` columns remain."""
        start, stop = 0, len(self.fields)
        spare = [field.blank and not field.heading for field in self.fields]
        while stop - start > least and spare[stop - 1]:
            stop -= 1
        while stop - start > least and spare[start]:
            start += 1
        return replace(self, fields=self.fields[start:stop])


def find_target(source: str, names: Sequence[str], target: str | int, noun: str = "column") -> int:
    """The index that `--target` means: a name, or else a position from 1."""
    text = str(target).strip()
    for spell in (str, name_key):
        if spell(text) in (keys := [spell(name) for name in names]):
            return keys.index(spell(text))
    if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(names):
        return int(text) - 1
    raise InputError(
        f"{source}: --target {quoted(text)} names no {noun}; "
        f"give a position from 1 to {len(names)} or one of {listed(names)}"
    )
