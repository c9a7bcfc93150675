"""Many numbers into and out of rows of 64-bit words at once."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from pocketron.golden.numbers import Ints


def put(words: Ints, offset: int, widths: Sequence[int], values: Ints | int) -> None:
    """Lay `values[row, field]` side by side from bit `offset`, in place of what was there."""
    fields = np.empty((len(words), len(widths)), np.int64)
    fields[:] = values
    _put(words, offset, np.array(widths, np.int64), fields)


def get(words: Ints, offset: int, widths: Sequence[int], signed: bool = False) -> Ints:
    """The fields `[row, field]` that lie side by side from bit `offset`."""
    fields = np.empty((len(words), len(widths)), np.int64)
    _get(words, offset, np.array(widths, np.int64), signed, fields)
    return fields


def whole(words: Ints, offset: int, width: int) -> int:
    """One field of any width from one row."""
    return int.from_bytes(words.tobytes(), "little") >> offset & (1 << width) - 1


@njit(cache=True, nogil=True)
def _put(words: Ints, offset: int, widths: Ints, fields: Ints) -> None:
    for row in range(len(words)):
        at = offset
        for field, width in enumerate(widths):
            word, shift = at >> 6, np.uint64(at & 63)
            mask = ~np.uint64(0) >> np.uint64(64 - width)
            value = np.uint64(fields[row, field]) & mask
            words[row, word] = words[row, word] & ~(mask << shift) | value << shift
            if (at & 63) + width > 64:
                rest = np.uint64(64) - shift
                words[row, word + 1] = words[row, word + 1] & ~(mask >> rest) | value >> rest
            at += width


@njit(cache=True, nogil=True)
def _get(words: Ints, offset: int, widths: Ints, signed: bool, fields: Ints) -> None:
    for row in range(len(words)):
        at = offset
        for field, width in enumerate(widths):
            word, shift = at >> 6, np.uint64(at & 63)
            value = words[row, word] >> shift
            if (at & 63) + width > 64:
                value |= words[row, word + 1] << np.uint64(64) - shift
            value <<= np.uint64(64 - width)
            fields[row, field] = (
                np.int64(value) >> 64 - width if signed else np.int64(value >> np.uint64(64 - width))
            )
            at += width
