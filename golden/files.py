"""Writing outputs whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pocketron.golden.errors import InputError


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` only if the block succeeds."""
    home = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not home.is_dir():
        raise InputError(f"{folder}: cannot write there, because {home} is a file")
    with tempfile.TemporaryDirectory(dir=home, prefix=".pocketron-") as name:
        stage = Path(name)
        yield stage
        files = [file for file in sorted(stage.rglob("*")) if file.is_file()]
        moves = {file: (folder / file.relative_to(stage)).resolve() for file in files}
        for target in moves.values():
            _refuse_folder(target)
        for file, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists():
                shutil.copymode(target, file)
            shutil.move(file, target)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the block succeeds."""
    _refuse_folder(path)
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        yield path
        return
    with staged_folder(path.parent) as stage:
        yield stage / path.name


def write_text(path: Path, text: str) -> None:
    with staged_file(path) as staged:
        staged.write_text(text, encoding="utf-8", newline="\n")


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, but a file is to be written there")
