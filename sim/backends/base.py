"""What a simulator must do: clock the harness through a list of commands."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, ClassVar, NamedTuple

if TYPE_CHECKING:  # cocotb loads this module inside the simulator, which needs none of the rest
    from pocketron.sim.device import Device

WIDE_PIECE_BITS = 32_768


class Request(NamedTuple):
    commands: bytes | memoryview  # whole commands, each a little-endian number
    command_bytes: int
    record_bytes: int
    max_clocks: int
    max_records: int
    watch: bool


class Reply(NamedTuple):
    commands: int  # that have ended; the next one may have begun
    clocks: int
    records: bytes | memoryview
    unknown: str = ""  # what held an X or Z in the last clock, at which the simulator stopped


Advance = Callable[[Request], Reply]


class Backend(ABC):
    name: ClassVar[str]

    @abstractmethod
    def version(self) -> str:
        """What is installed. Raises ToolError, with the way to get it, if it cannot run here."""

    @abstractmethod
    def seconds(self, device: "Device", size: int, clocks: int) -> float:
        """A rough time to start and run a core with `size` bit products in a row, to choose by."""

    @abstractmethod
    def start(self, device: "Device") -> AbstractContextManager[Advance]:
        """A new simulation, at time 0."""


class UnknownBitsError(Exception):
    """Raised while reading a signal that holds an X or Z."""


async def step_through(
    request: Request,
    apply: Callable[[int], None],
    tick: Callable[[], Awaitable[tuple[bool, int | None]]],
) -> Reply:
    """The clock loop of the simulators that Python drives.

    `tick` runs one clock, and returns whether the command ended in it, and any record of it.
    """
    size, ended, clocks, applied = request.command_bytes, 0, 0, -1
    records: list[bytes] = []
    while (
        ended * size < len(request.commands)
        and clocks < request.max_clocks
        and len(records) < request.max_records
    ):
        if applied != ended:
            apply(int.from_bytes(request.commands[ended * size : (ended + 1) * size], "little"))
            applied = ended
        try:
            has_ended, record = await tick()
        except UnknownBitsError as error:
            return Reply(ended, clocks, b"".join(records), str(error))
        ended, clocks = ended + has_ended, clocks + 1
        if record is not None:
            records.append(record.to_bytes(request.record_bytes, "little"))
    return Reply(ended, clocks, b"".join(records))
