"""How commands speak: results on standard output, and progress on standard error."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import typer

from pocketron.golden.errors import InputError
from pocketron.golden.files import staged_file
from pocketron.golden.progress import Progress

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LOG_LINES = 10.0


def finish(as_json: bool, facts: dict[str, Any], lines: Iterable[str], ok: bool = True) -> None:
    """Print `facts` or `lines`, and exit with 1 if a check failed."""
    print(json.dumps(facts) if as_json else "\n".join(map(printable, lines)))
    if not ok:
        raise typer.Exit(1)


def tell(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def printable(text: str) -> str:
    """Control characters in users' labels must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], right: bool = False) -> list[str]:
    """Lines of aligned columns, never wrapped, so that a command in one can be copied."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    align = str.rjust if right else str.ljust
    return ["  ".join(map(align, row, widths)).rstrip() for row in cells]


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    """Shows nothing for quick work. In a terminal it is one changing line; in a log, a line now and then."""
    live = sys.stderr.isatty()
    due, shown = time.monotonic() + (_QUIET_SECONDS if live else 3 * _QUIET_SECONDS), False

    def report(done: int, whole: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            line = f"{title}: {done:,} of {whole:,} ({done / max(whole, 1):.0%})"
            print(f"\r{line}" if live else line, end="" if live else "\n", file=sys.stderr, flush=True)
            due, shown = time.monotonic() + (0.1 if live else _SECONDS_BETWEEN_LOG_LINES), True

    log, handler = logging.getLogger("pocketron"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield report
    finally:
        log.removeHandler(handler)
        if live and shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def staged_outputs(
    *outputs: Path | None, inputs: Iterable[Path | str | None] = ()
) -> Iterator[list[Path | None]]:
    """A path to write for each output that is asked for. None of them appears unless the block succeeds."""
    keep_apart([path for path in outputs if path], inputs)
    with ExitStack() as stack:
        yield [stack.enter_context(staged_file(path)) if path else None for path in outputs]


def keep_apart(outputs: Sequence[Path], inputs: Iterable[Path | str | None]) -> None:
    """Refuse to write over an input, or to write two things to one file."""
    for source in (Path(name) for name in inputs if name):
        for output in outputs:
            if source.is_file() and output.exists() and output.samefile(source):
                raise InputError(f"{output}: this is an input, and writing there would destroy it")
    for first, second in combinations(outputs, 2):
        if first.resolve() == second.resolve():
            raise InputError(f"{first}: two outputs cannot both be written there")
