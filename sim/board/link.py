"""Requests and their replies over a serial line, with several under way at once."""

from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from pocketron.golden.errors import ToolError
from pocketron.hw.bus.driver import Access, Transport
from pocketron.hw.bus.registers import WORD_BYTES
from pocketron.hw.bus.uart_protocol import (
    ACCESS_BYTES,
    DONE,
    LEAST_BUFFER_BYTES,
    TAG_BITS,
    Fault,
    Operation,
    buffered_bytes,
)
from pocketron.sim.board.frames import FrameReader, access_item, framed
from pocketron.sim.board.line import Line

_TRIES = 3
# So many share the core's buffer, which keeps the line busy while a USB bridge sits on a reply for 16 ms.
_REQUESTS_UNDER_WAY = 4
_MOST_NOISE_BYTES = 1 << 14


class NoReplyError(ToolError):
    """A request got no whole reply."""


class Request(NamedTuple):
    operation: Operation
    items: bytes
    reply_bytes: int


class Link(Transport):
    """A request that gets no reply is sent again, unless doing it twice could change a result."""

    def __init__(self, line: Line) -> None:
        self.line, self.buffer_bytes = line, LEAST_BUFFER_BYTES
        self._reader, self._tags = FrameReader(), count()
        self._arrived: deque[bytes | None] = deque()
        self._trouble = ""

    def items_in_a_request(self, item_bytes: int) -> int:
        return max((self.buffer_bytes // _REQUESTS_UNDER_WAY - buffered_bytes(0)) // item_bytes, 1)

    def exchange(self, accesses: Sequence[Access]) -> list[int | None]:
        items = list(map(access_item, accesses))
        size, replies = (self.buffer_bytes - buffered_bytes(0)) // ACCESS_BYTES // 2, b""
        for first in range(0, len(items), size):
            part = b"".join(items[first : first + size])
            replies += self.carry_out([Request(Operation.REGISTERS, part, len(part))])
        words: list[int | None] = []
        for at, access in zip(range(0, len(replies), ACCESS_BYTES), accesses, strict=True):
            word = int.from_bytes(replies[at : at + WORD_BYTES], "little") if access.value is None else 0
            words.append(None if replies[at + WORD_BYTES] else word)
        return words

    def carry_out(self, requests: Sequence[Request]) -> bytes:
        """The items of all the replies."""
        replies: list[bytes] = []
        repeatable = all(request.operation != Operation.LEARN for request in requests)
        failures = 0
        while len(replies) < len(requests):
            before, self._trouble = len(replies), ""
            self._send_from(requests, replies)
            failures = 1 if len(replies) > before else failures + 1
            if len(replies) < len(requests) and (failures == _TRIES or not repeatable):
                cause = self._trouble or "no reply came; is a Pocketron core loaded, and is --baud right?"
                lost = "" if repeatable else "; only some of the rows may have been taken"
                raise NoReplyError(f"{self.line.name}: {cause}{lost}")
        return b"".join(replies)

    def _send_from(self, requests: Sequence[Request], replies: list[bytes]) -> None:
        """Go on from the first request that has no reply, until the end or until one is lost."""
        headers: deque[int] = deque()
        room = self.buffer_bytes
        while len(replies) < len(requests):
            outgoing = b""
            while (sent := len(replies) + len(headers)) < len(requests) and len(headers) < 1 << TAG_BITS - 2:
                operation, items, _ = requests[sent]
                if buffered_bytes(len(items)) > room:
                    break
                room -= buffered_bytes(len(items))
                headers.append(operation << TAG_BITS | next(self._tags) % (1 << TAG_BITS))
                outgoing += framed(bytes([headers[-1]]) + items)
            self.line.write(outgoing)
            oldest = requests[len(replies)]
            if (reply := self._reply(headers.popleft(), oldest.reply_bytes)) is None:
                return
            replies.append(reply)
            room += buffered_bytes(len(oldest.items))

    def _reply(self, header: int, size: int) -> bytes | None:
        """Any other frame is passed over, since it may be left from before."""
        heard = 0
        while True:
            while self._arrived:
                frame = self._arrived.popleft()
                if frame and frame[0] == header | DONE and len(frame) == 1 + size:
                    return frame[1:]
                if frame == bytes([Fault.TRAINING]) and header >> TAG_BITS != Operation.REGISTERS:
                    raise ToolError(f"{self.line.name}: the core is training, and takes no rows meanwhile")
                if frame is None or not frame[0] & DONE:
                    self._trouble = "frames are damaged on the line; check the cable and --baud"
            data = self.line.read(2 * self.buffer_bytes)
            heard += len(data)
            if not data or heard > _MOST_NOISE_BYTES + 4 * size:
                return None
            self._arrived += self._reader.feed(data)
