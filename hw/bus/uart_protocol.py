"""What both ends of the serial line agree on. A frame is `START header items... CRC END`."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from pocketron.golden.errors import InputError
from pocketron.hw.bus.registers import WORD_BYTES
from pocketron.hw.bus.rows import RowFormat, whole_units
from pocketron.hw.options import CoreOptions

DEFAULT_BAUD, DEFAULT_CLOCK_MHZ = 115_200, 12.0
BITS_PER_BYTE = 10
LEAST_CLOCKS_PER_BIT = 4
END, ESCAPE, START = 0x7C, 0x7D, 0x7E
ESCAPE_MASK = 0x20  # inside a frame, those three are sent as ESCAPE and then the byte with this bit flipped
CRC_BYTES = 2  # CRC-16/IBM-3740 of the header and items, high byte first
TAG_BITS = 5  # the lowest of a header, which the reply repeats; the operation is above them
DONE = 0x80  # in the header of a reply, unless that header is a Fault
ACCESS_BYTES = WORD_BYTES + 1  # a word, then a register's index; in the reply a word, then 1 if refused
WRITE = 0x80  # with a register's index
LEAST_BUFFER_BYTES = 511
_MOST_BAUD_ERROR = 0.02


class Operation(IntEnum):
    REGISTERS = 1
    ASK = 2
    LEARN = 3


class Fault(IntEnum):
    DAMAGED = 1
    UNEXPECTED = 2
    OVERFLOW = 3
    TRAINING = 4


@dataclass(frozen=True)
class Speed:
    baud: int
    clock_mhz: float

    @classmethod
    def of(cls, options: CoreOptions) -> Self:
        speed = cls(options.baud or DEFAULT_BAUD, options.clock_mhz or DEFAULT_CLOCK_MHZ)
        clocks = max(speed.clocks_per_bit, LEAST_CLOCKS_PER_BIT)
        if abs((nearest := speed.clock_mhz * 1e6 / clocks) / speed.baud - 1) > _MOST_BAUD_ERROR:
            raise InputError(
                f"--baud {speed.baud}: a clock of {speed.clock_mhz:g} MHz cannot come within "
                f"{_MOST_BAUD_ERROR:.0%} of it; the nearest is {nearest:.0f}"
            )
        return speed

    @property
    def clocks_per_bit(self) -> int:
        return round(self.clock_mhz * 1e6 / self.baud)


def word_bytes(rows: RowFormat) -> dict[Operation, int]:
    """How much of each word of a row is sent. The operation stands for the field `learn`."""
    sizes = {Operation.ASK: whole_units(rows.fields["x"].stop, 8)}
    return sizes | ({Operation.LEARN: rows.fields["learn"].start // 8} if "learn" in rows.fields else {})


def item_bytes(rows: RowFormat) -> dict[Operation, int]:
    """For each operation that the core has."""
    sizes = {operation: size * rows.framing.beats for operation, size in word_bytes(rows).items()}
    return {Operation.REGISTERS: ACCESS_BYTES} | sizes


def buffered_bytes(items: int) -> int:
    """The room that a request with so many bytes of items takes in the buffer, until it is answered."""
    return items + 2


def buffer_bytes(rows: RowFormat) -> int:
    """The room in a core's buffer: enough for one request to arrive while another is served."""
    two_requests = 2 * buffered_bytes(max(item_bytes(rows).values()))
    return max(LEAST_BUFFER_BYTES, (1 << two_requests.bit_length()) - 1)
