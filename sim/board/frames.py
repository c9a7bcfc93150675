"""Frames to and from bytes, on the host."""

import re
from binascii import crc_hqx

import numpy as np

from pocketron.golden.numbers import Ints
from pocketron.hw.bus.driver import Access
from pocketron.hw.bus.registers import WORD_BYTES
from pocketron.hw.bus.rows import RowFormat
from pocketron.hw.bus.uart_protocol import (
    CRC_BYTES,
    END,
    ESCAPE,
    ESCAPE_MASK,
    START,
    WRITE,
    Operation,
    item_bytes,
    word_bytes,
)

_CRC_START = 0xFFFF
_START, _END, _ESCAPE = (bytes([code]) for code in (START, END, ESCAPE))
_SPECIAL = re.compile(b"[" + re.escape(_START + _END + _ESCAPE) + b"]")
_ESCAPED = re.compile(re.escape(_ESCAPE) + b"(.)", re.S)
_LONGEST_FRAME = 1 << 20


def framed(content: bytes) -> bytes:
    content += crc_hqx(content, _CRC_START).to_bytes(CRC_BYTES)
    return _START + _SPECIAL.sub(lambda found: bytes([ESCAPE, found[0][0] ^ ESCAPE_MASK]), content) + _END


class FrameReader:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes | None]:
        """The content of each frame that `data` completes; None for a damaged one."""
        *ended, rest = (self._rest + data).split(_END)
        self._rest = rest[-_LONGEST_FRAME:]
        return [_content(text) for text in ended]


def _content(text: bytes) -> bytes | None:
    _, started, inside = text.rpartition(_START)
    content = _ESCAPED.sub(lambda found: bytes([found[1][0] ^ ESCAPE_MASK]), inside)
    is_whole = started and len(content) > CRC_BYTES and not crc_hqx(content, _CRC_START)
    return content[:-CRC_BYTES] if is_whole else None


def row_items(rows: RowFormat, x: Ints, targets: Ints | None) -> np.ndarray:
    """The bytes `[row, byte]` of rows to learn or, with no targets, to answer."""
    operation = Operation.ASK if targets is None else Operation.LEARN
    words = np.frombuffer(rows.pack(x, targets), np.uint8).reshape(-1, rows.word_bytes)
    return words[:, : word_bytes(rows)[operation]].reshape(len(x), item_bytes(rows)[operation])


def access_item(access: Access) -> bytes:
    register, value = access
    return (value or 0).to_bytes(WORD_BYTES, "little") + bytes([register.index | WRITE * (value is not None)])
