"""A serial line as the host sees it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from pocketron.golden.errors import InputError, ToolError
from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE, DEFAULT_BAUD

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 2.0
_READ_BYTES = 1 << 16


class Line(Protocol):
    name: str

    def write(self, data: bytes) -> None: ...

    def read(self, waiting_bytes: int) -> bytes:
        """What has arrived. Nothing means silence for well over the time that so many bytes take."""

    def pause(self, seconds: float) -> None: ...


class SerialLine:
    def __init__(self, port: Any) -> None:
        self._port, self.name = port, port.name

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def read(self, waiting_bytes: int) -> bytes:
        seconds = _PATIENCE_SECONDS + waiting_bytes * BITS_PER_BYTE / self._port.baudrate
        for _ in range(round(seconds / _POLL_SECONDS)):
            if data := self._port.read(1):
                while len(data) < _READ_BYTES and (count := self._port.in_waiting):
                    data += self._port.read(count)
                return bytes(data)
        return b""

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)


@contextmanager
def serial_line(port: str, baud: int | None = None) -> Iterator[Line]:
    """`port` is a device, or a pyserial URL such as socket://localhost:7777."""
    try:
        import serial
    except ImportError:
        raise ToolError("pyserial is missing; it comes with the fpga extra: pip install '.[fpga]'") from None
    if baud is not None and baud < 1:
        raise InputError(f"--baud must be 1 or more, not {baud}")
    try:
        opened = serial.serial_for_url(port, baud or DEFAULT_BAUD, timeout=_POLL_SECONDS, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        raise InputError(f"--on {port}: {error}") from None
    try:
        with opened:
            opened.reset_input_buffer()
            yield SerialLine(opened)
    except serial.SerialException as error:
        raise ToolError(f"{port}: the line broke: {error}") from None
