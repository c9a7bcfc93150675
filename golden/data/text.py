"""A data file's content, kept as bytes because the quick reader takes them as they are."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pocketron.golden.data.limits import MAX_FILE_BYTES
from pocketron.golden.errors import InputError

_SAVE_AS = "save it as CSV in UTF-8"


@dataclass(frozen=True)
class Text:
    name: str
    content: bytes  # valid UTF-8

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8-sig")


def read_text(path: Path) -> Text:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe
            content = b"" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
        if not content.isascii():
            content.decode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{_place(path, content, error.start)}: not UTF-8 text; {_SAVE_AS}") from None
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of 2 GiB for a data file")
    if (at := content.find(0)) >= 0:
        raise InputError(f"{_place(path, content, at)}: a NUL character, so not plain text; {_SAVE_AS}")
    return Text(str(path), content)


def _place(path: Path, content: bytes, offset: int) -> str:
    line = content.count(b"\n", 0, offset) + 1
    return f"{path}, line {line}"
