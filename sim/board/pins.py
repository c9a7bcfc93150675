"""The host's end of a serial line, on the pins of a simulated core."""

import numpy as np

from pocketron.golden.model import Model
from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE, LEAST_CLOCKS_PER_BIT, Speed
from pocketron.sim.driver import patience
from pocketron.sim.session import Session

_SAMPLES = LEAST_CLOCKS_PER_BIT  # of `tx` in each bit
_BYTES_AT_ONCE = 16


class SimulatedLine:
    """Time passes only in `step`, `read` and `pause`. Bits are made and read here, not by generated logic."""

    def __init__(self, model: Model, session: Session) -> None:
        self.name, self.session = "the simulated line", session
        self.speed = Speed.of(session.datasheet.options)
        self._patience = patience(model, session.datasheet)
        edges = np.linspace(0, self.speed.clocks_per_bit, _SAMPLES + 1).astype(np.int64)
        self._limits = np.diff(edges) - 1
        self._outgoing, self._levels = bytearray(), b""
        self.incoming = bytearray()
        self.busy = False
        session.run(session.commands(2, rst=1, rx=1), session.commands(1, rx=1, limit=3, mark=1))

    @property
    def idle(self) -> bool:
        """Nothing will happen until the host writes."""
        return not (self.busy or self._outgoing or self._levels)

    @property
    def sending(self) -> bool:
        return bool(self._outgoing)

    def write(self, data: bytes) -> None:
        self._outgoing += data

    def read(self, waiting_bytes: int) -> bytes:
        deadline = (
            self.session.clock + self._patience + waiting_bytes * BITS_PER_BYTE * self.speed.clocks_per_bit
        )
        while not (self.incoming or self.idle) and self.session.clock < deadline:
            self.step()
        data, self.incoming = bytes(self.incoming), bytearray()
        return data

    def pause(self, seconds: float) -> None:
        """The core speaks only when asked, so `tx` need not be watched meanwhile."""
        clocks = min(round(seconds * self.speed.clock_mhz * 1e6), self.session.clock // 8)
        self.session.run(self.session.commands(1, rx=1, limit=clocks, mark=1))

    def step(self, byte_times: int = _BYTES_AT_ONCE) -> None:
        """Let so many bytes' time pass, sending what waits."""
        data = np.frombuffer(bytes(self._outgoing[:byte_times]), np.uint8)
        del self._outgoing[:byte_times]
        bits = np.ones((byte_times, BITS_PER_BYTE), np.uint8)
        bits[: len(data), 0] = 0
        bits[: len(data), 1:-1] = np.unpackbits(data[:, None], axis=1, bitorder="little")
        levels, limits = np.repeat(bits, _SAMPLES), np.tile(self._limits, bits.size)
        records = self.session.run(self.session.commands(len(levels), rx=levels, limit=limits, mark=1))
        # A request that has only just ended does not show on `busy` yet.
        self.busy = bool(records["busy"][-2 * BITS_PER_BYTE :].any()) or len(data) == byte_times
        self._receive(self._levels + records["tx"].astype(np.uint8).tobytes())

    def _receive(self, levels: bytes) -> None:
        at, stop_bit = 0, 1 + (BITS_PER_BYTE - 1) * _SAMPLES
        while 0 <= (at := levels.find(0, at)) < len(levels) - stop_bit:
            bits = levels[at + 1 + _SAMPLES : at + stop_bit : _SAMPLES]
            if levels[at + stop_bit]:
                self.incoming.append(sum(bit << place for place, bit in enumerate(bits)))
            at += stop_bit
        self._levels = levels[at:] if at >= 0 else b""
