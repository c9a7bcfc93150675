"""Rows from the keyboard or a pipe, each answered as soon as it is there."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator

from pocketron.cli.output import tell
from pocketron.golden.data import LineReader, Rows, input_names, parse_row
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model

_READ_BYTES = 1 << 20
_MOST_LINE_CHARACTERS = 1 << 24
_MOST_NAMES_IN_PROMPT = 8


def typed_rows(model: Model, answer: Callable[[Rows], None]) -> None:
    """Ask until an empty line or the end of input. A slip is only pointed out."""
    names = [column.name for column in model.columns] or input_names(model)
    asked = " ".join(names) if len(names) <= _MOST_NAMES_IN_PROMPT else f"{len(names)} values"
    tell("Type a row, with spaces or commas between its values. An empty line ends.")
    while True:
        print(f"{asked!r}"[1:-1] + "> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()).strip():
            return
        try:
            answer(parse_row(model, line))
        except InputError as error:
            tell(str(error))


def piped_rows(model: Model) -> Iterator[Rows]:
    """Whatever whole lines have arrived, so that neither a slow writer nor a large file waits."""
    reader = LineReader(model)
    decoder, rest, number = codecs.getincrementaldecoder("utf-8-sig")("replace"), "", 1
    while True:
        block = os.read(sys.stdin.fileno(), _READ_BYTES)
        *lines, rest = (rest + decoder.decode(block, final=not block) + ("" if block else "\n")).split("\n")
        if len(rest) > _MOST_LINE_CHARACTERS:
            raise InputError(
                f"line {number + len(lines)}: longer than the limit of {_MOST_LINE_CHARACTERS:,} characters"
            )
        if lines:
            yield reader.parse(lines)
        number += len(lines)
        if not block:
            return
