"""A core at the other end of a serial line."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby

import numpy as np

from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.inference import checked_rows
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.driver import Access, RegisterDriver
from pocketron.hw.bus.uart_protocol import Operation, buffer_bytes
from pocketron.sim.board.frames import row_items
from pocketron.sim.board.line import Line, serial_line
from pocketron.sim.board.link import Link, Request

_LONGEST_PAUSE_SECONDS = 0.05


class RemoteCore:
    """Refuses a core that was not generated for `model`. `registers` reaches its status and weights."""

    def __init__(self, line: Line, model: Model) -> None:
        self.model, self._link = model, Link(line)
        self.registers = RegisterDriver(self._link, pipelined=True)
        try:
            self._rows = self.registers.row_format(model)
        except InputError as error:
            raise InputError(f"{line.name}: {error}") from None
        self.name, self.identity = line.name, self.registers.identity
        self._link.buffer_bytes = buffer_bytes(self._rows)

    def ask(self, x: Ints) -> Ints:
        """The answers `[row, output]` to port values `[row, input]`."""
        return self._answers(self._requests(Operation.ASK, checked_rows(self.model, x)))

    def learn(self, x: Ints, targets: Ints, learn: np.ndarray | None = None) -> Ints:
        """An online core's answers, each from before that row's update.

        Rows where `learn` is false only ask.
        """
        self.need("online")
        x, requests, first = checked_rows(self.model, x), [], 0
        for learns, run in groupby([True] * len(x) if learn is None else learn.tolist()):
            part = slice(first, first := first + len(list(run)))
            requests += self._requests(Operation.LEARN if learns else Operation.ASK, x[part], targets[part])
        return self._answers(requests)

    def load(self, x: Ints, targets: Ints) -> None:
        """Replace a trainer's rows. One that was built with rows keeps those, and they must be as many."""
        self.need("trainer")
        if len(x) > (capacity := self.identity.capacity):
            raise InputError(
                f"{self.name}: {len(x)} rows do not fit its trainer, whose --capacity is {capacity}"
            )
        if (targets < 0).any() and not self.identity.dont_cares:
            raise InputError(f"{self.name}: these rows have don't-cares, and its trainer takes none")
        requests = self._requests(Operation.LEARN, checked_rows(self.model, x), targets)
        self.registers.reset()
        if not (preloaded := self.registers.read(regs.STORED)):
            self._link.carry_out(requests)
        elif preloaded != len(x):
            raise InputError(f"{self.name}: its trainer holds {preloaded} preloaded rows; give the same DATA")

    def train(self, seed: int, budget: int, progress: Callable[[int], None] | None = None) -> int:
        """Train on the stored rows, and wait for the end. Returns the count of steps."""
        self.registers.start(seed, budget)
        began = time.monotonic()
        while True:
            status, steps = self.registers.run(Access(regs.STATUS), Access(regs.STEPS))
            flags = regs.STATUS.unpack(status)
            if flags["done"]:
                return steps
            if not flags["training"]:
                raise ToolError(f"{self.name}: the core stopped training before it was done; was it reset?")
            if progress:
                progress(steps)
            self._link.line.pause(min(time.monotonic() - began, _LONGEST_PAUSE_SECONDS))

    def need(self, kind: str) -> None:
        if self.identity.kind != kind:
            raise InputError(
                f"{self.name}: this job needs --core {kind}, but the core there is {self.identity.kind}"
            )

    def _requests(self, operation: Operation, x: Ints, targets: Ints | None = None) -> list[Request]:
        rows, learns = self._rows, operation == Operation.LEARN
        items = row_items(rows, x, targets if learns else None)
        answer_bytes = 0 if learns and self.identity.kind == "trainer" else rows.answer_bytes
        size = self._link.items_in_a_request(items.shape[1])
        parts = (items[first : first + size] for first in range(0, len(x), size))
        return [Request(operation, part.tobytes(), len(part) * answer_bytes) for part in parts]

    def _answers(self, requests: list[Request]) -> Ints:
        return self._rows.unpack(self._link.carry_out(requests))


@contextmanager
def connect(port: str, model: Model, baud: int | None = None) -> Iterator[RemoteCore]:
    with serial_line(port, baud) as line:
        yield RemoteCore(line, model)
