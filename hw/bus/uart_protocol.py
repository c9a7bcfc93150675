"""What both ends of the serial line agree on. A frame is `START header items... CRC END`."""

from enum import IntEnum

END, ESCAPE, START = 0x7C, 0x7D, 0x7E
ESCAPE_MASK = 0x20  # inside a frame, those three are sent as ESCAPE and then the byte with this bit flipped
CRC_BYTES = 2  # CRC-16/IBM-3740 of the header and items, high byte first
TAG_BITS = 5  # the lowest of a header, which the reply repeats; the operation is above them
DONE = 0x80  # in the header of a reply, unless that header is a Fault
_LEAST_BUFFER = 512


class Operation(IntEnum):
    READ = 0
    WRITE = 1
    ASK = 2
    LEARN = 3


class Fault(IntEnum):
    DAMAGED = 1
    UNEXPECTED = 2
    OVERFLOW = 3
    TRAINING = 4


def buffered_bytes(items: int) -> int:
    """The room that a request with so many bytes of items takes in the buffer, until it is answered."""
    return items + 2


def buffer_bytes(largest_item: int) -> int:
    """The room in a core's buffer: enough for one request to arrive while another is served."""
    return max(_LEAST_BUFFER, 1 << (2 * buffered_bytes(largest_item)).bit_length()) - 1
