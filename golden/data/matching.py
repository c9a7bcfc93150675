"""Finding a model's columns in another sheet: by name where there is a header, else by position."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.sheet import Field, Sheet, find_target
from pocketron.golden.data.spelling import listed, name_key
from pocketron.golden.errors import InputError
from pocketron.golden.wording import counted

_MADE_UP_NAME = re.compile(r"(column |[uxy])\d+")


@dataclass(frozen=True)
class Match:
    inputs: list[Field]  # for each column that is in use
    targets: list[Field]  # for each output, or none


def match_columns(
    sheet: Sheet, columns: Sequence[Column], outputs: Sequence[Output], target: str | int | None = None
) -> Match:
    sheet = sheet.trimmed(len(columns))
    if target is not None and len(outputs) != 1:
        raise InputError(
            f"{sheet.name}: --target chooses one column, but the model has {len(outputs)} outputs"
        )
    chosen = [] if target is None else [find_target(sheet.name, sheet.names, target)]
    used = [column.name for column in columns if column.inputs]
    found = find_names(sheet.names, used) if sheet.has_header else [None] * len(used)
    inputs = [at for at in found if at is not None]
    if None not in found:
        spare = sorted(set(range(len(sheet.fields))) - set(inputs))
        named = find_names([sheet.names[at] for at in spare], [output.name for output in outputs])
        targets = chosen or ([] if None in named else [spare[at] for at in named if at is not None])
    elif sheet.has_header and not is_made_up(used, inputs):
        raise absent_columns(sheet.name, used, sheet.names)
    else:
        inputs, targets = by_position(sheet.name, len(sheet.fields), columns, outputs, chosen)
    return Match([sheet.fields[at] for at in inputs], [sheet.fields[at] for at in targets])


def find_names(names: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    """Where each wanted name is. An exact match comes first, since `a` and `A` may both be inputs."""
    exact = {name: at for at, name in enumerate(names)}
    loose = {name_key(name): at for at, name in enumerate(names)}
    return [exact.get(name, loose.get(name_key(name))) for name in wanted]


def absent_columns(place: str, wanted: Sequence[str], names: Sequence[str]) -> InputError:
    absent = [name for name, at in zip(wanted, find_names(names, wanted), strict=True) if at is None]
    return InputError(
        f"{place}: the model needs {'a column' if len(absent) == 1 else 'columns'} named "
        f"{listed(absent)}, but the header has {listed(names)}"
    )


def is_made_up(names: Sequence[str], matched: Sequence[int] = ()) -> bool:
    """Whether these are the names given to nameless columns, and nothing in the file bears them out."""
    by_place = all(name.startswith("column ") for name in names)
    return all(map(_MADE_UP_NAME.fullmatch, names)) and (by_place or not matched)


def by_position(
    place: str, width: int, columns: Sequence[Column], outputs: Sequence[Output], chosen: Sequence[int] = ()
) -> tuple[list[int], list[int]]:
    """Where the used columns and the targets are in a row of `width` cells."""
    used = sum(bool(column.inputs) for column in columns)
    if width == len(columns) + len(outputs):
        saved = [output.column - 1 for output in outputs if output.column and output.column <= width]
        targets = list(chosen or (saved if len(set(saved)) == len(outputs) else range(len(columns), width)))
    elif width in (len(columns), used) and not chosen:
        targets = []
    else:
        raise InputError(
            f"{place}: {counted(width, 'value')} in a row, but the model takes {len(columns)}"
            + (f", or {len(columns) + len(outputs)} with the target" if outputs else "")
        )
    others = [at for at in range(width) if at not in targets]
    if len(others) == len(columns):
        others = [at for at, column in zip(others, columns, strict=True) if column.inputs]
    return others, targets
