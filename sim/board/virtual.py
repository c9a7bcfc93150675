"""A virtual board: a simulated design whose UART is a pseudo-terminal or a loopback socket."""

import os
import select
import socket
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.sim.board.pins import SimulatedLine
from pocketron.sim.device import Device
from pocketron.sim.session import Session
from pocketron.sim.simulators import backend_named

_READ_BYTES = 4096
_BYTE_TIMES = 128


def serve(model: Model, device: Device, port: int | None, announce: Callable[[str], None]) -> NoReturn:
    """`announce` is told the name for `--on`, once it can be opened. Port 0 takes any that is free."""
    if port is None:
        _serve_terminal(model, device, announce)
    if not 0 <= port < 1 << 16:
        raise InputError(f"--port is from 0 to 65535, not {port}")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}") from None
    with listener, _powered(model, device) as line:
        announce(f"socket://127.0.0.1:{listener.getsockname()[1]}")
        while True:
            while not _is_readable(listener.fileno(), line):
                line.step(_BYTE_TIMES)
                line.incoming.clear()
            with listener.accept()[0] as host, suppress(ConnectionError):
                host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                _relay(host.fileno(), line)


def _serve_terminal(model: Model, device: Device, announce: Callable[[str], None]) -> NoReturn:
    ours, theirs = os.openpty()  # `theirs` stays open here too, so that hosts can come and go
    tty.setraw(theirs)
    with _powered(model, device) as line:
        announce(os.ttyname(theirs))
        while True:
            _relay(ours, line)


@contextmanager
def _powered(model: Model, device: Device) -> Iterator[SimulatedLine]:
    with backend_named("compiled").start(device) as advance:
        yield SimulatedLine(model, Session(device.datasheet, advance))


def _relay(file: int, line: SimulatedLine) -> None:
    """Until the host hangs up. As on a real line, what it does not read is lost."""
    os.set_blocking(file, False)
    while True:
        if not line.sending and _is_readable(file, line):
            if not (data := os.read(file, _READ_BYTES)):
                return
            line.write(data)
        line.step(_BYTE_TIMES)
        with suppress(BlockingIOError):
            os.write(file, line.incoming)
        line.incoming.clear()


def _is_readable(file: int, line: SimulatedLine) -> bool:
    """Waits only if the core has nothing to do."""
    return bool(select.select([file], [], [], None if line.idle else 0)[0])
