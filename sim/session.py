"""A running simulation: commands go in, and records of what the core did come out."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pocketron.golden.numbers import Ints
from pocketron.hw.datasheet import Datasheet
from pocketron.sim import bits
from pocketron.sim.backends.base import Advance, Request
from pocketron.sim.check import Mismatch, MismatchError
from pocketron.sim.harness import Layout, command_layout, record_layout

_BATCH_WORDS = 1 << 18
_REQUEST_SECONDS = 0.25  # short enough for progress and Ctrl-C, and to tell a slow simulator from a hung one


@dataclass(frozen=True)
class Table:
    """Commands or records, one in each row of `words`."""

    layout: Layout
    words: Ints

    @classmethod
    def blank(cls, layout: Layout, count: int) -> Self:
        return cls(layout, np.zeros((count, layout.words), np.uint64))

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        return cls(tables[0].layout, np.concatenate([table.words for table in tables]))

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, name: str) -> Ints:
        """An unsigned field of up to 63 bits; 0 if the core has no such port."""
        if name not in self.layout.widths:
            return np.zeros(len(self), np.int64)
        return self.fields(name, [self.layout.widths[name]])[:, 0]

    def fields(self, name: str, widths: Sequence[int], signed: bool = False) -> Ints:
        """The numbers `[row, number]` that lie side by side from the start of a field."""
        return bits.get(self.words, self.layout.offsets[name], widths, signed)

    def whole(self, row: int, name: str) -> int:
        return bits.whole(self.words[row], self.layout.offsets[name], self.layout.widths[name])

    def pick(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.layout, self.words[rows])

    def set(self, **values: Ints | np.ndarray | int) -> Self:
        """Fields that the core does not have are passed over."""
        for name in values.keys() & self.layout.widths.keys():
            self.set_fields(name, [self.layout.widths[name]], np.reshape(values[name], (-1, 1)))
        return self

    def set_fields(self, name: str, widths: Sequence[int], values: Ints) -> None:
        bits.put(self.words, self.layout.offsets[name], widths, values)


@dataclass(frozen=True)
class Watcher:
    """`see` is given the commands and the records of every clock from `first` to before `last`."""

    see: Callable[[Table, Table], None]
    first: int = 0
    last: int = 2**62


class Session:
    def __init__(self, datasheet: Datasheet, advance: Advance, watchers: Sequence[Watcher] = ()) -> None:
        self.datasheet, self._advance, self._watchers = datasheet, advance, watchers
        self._commands, self._records = command_layout(datasheet), record_layout(datasheet)
        self.clock = self.commands_ended = 0
        self.answers = 0  # that the core owes or has given since reset
        self._stride = 16

    def commands(self, count: int = 1, **values: Ints | np.ndarray | int) -> Table:
        """Commands that last one clock with every input low, but for `values`."""
        return Table.blank(self._commands, count).set(**values)

    def run(self, *parts: Table) -> Table:
        """All the records of these commands, or those up to the first that times out."""
        batches = []
        for batch in self.stream(*parts):
            batches.append(batch)
            if batch["timed_out"].any():
                break
        return Table.joined(batches)

    def stream(self, *parts: Table) -> Iterator[Table]:
        """The records of these commands, in batches of a bounded size."""
        commands = parts[0] if len(parts) == 1 else Table.joined(parts)
        first = self.commands_ended
        while (done := self.commands_ended - first) < len(commands):
            watching, clocks = self._next_stretch()
            request = Request(
                commands=commands.words[done:].data.cast("B"),
                command_bytes=8 * self._commands.words,
                record_bytes=8 * self._records.words,
                max_clocks=clocks,
                max_records=min(clocks, max(_BATCH_WORDS // self._records.words, 1)),
                watch=bool(watching),
            )
            began = time.perf_counter()
            reply = self._advance(request)
            if reply.clocks == self._stride and time.perf_counter() - began < _REQUEST_SECONDS:
                self._stride *= 2
            self.clock += reply.clocks
            self.commands_ended += reply.commands
            records = Table(
                self._records, np.frombuffer(reply.records, np.uint64).reshape(-1, self._records.words)
            )
            records = Table(self._records, np.require(records.words, requirements="W"))
            if watching:
                for watcher in watching:
                    watcher.see(commands.pick(records["command"] - first), records)
                records = records.pick(records["event"] == 1)
            yield records
            if reply.unknown:
                raise MismatchError(
                    Mismatch("an output", self.clock, self._unknown_port(reply.unknown), "known", "X")
                )

    def _next_stretch(self) -> tuple[list[Watcher], int]:
        """Who watches the next clocks, and for how many that holds."""
        edges = [edge - self.clock for w in self._watchers for edge in (w.first, w.last) if edge > self.clock]
        return [w for w in self._watchers if w.first <= self.clock < w.last], min([self._stride, *edges])

    def _unknown_port(self, digits: str) -> str:
        for name, offset in self._records.offsets.items():
            field = digits[::-1][offset : offset + self._records.widths[name]]
            if name in self.datasheet.widths and field.strip("01"):
                return name
        return "a handshake (i_ready, o_valid or done)"
