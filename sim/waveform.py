"""Waveforms of a core's ports, written from the records, so that they are the same on every simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from vcd import VCDWriter

from pocketron.golden.files import staged_file
from pocketron.hw.datasheet import Datasheet
from pocketron.sim.session import Table, Watcher

CLOCK_NS = 10


@contextmanager
def vcd_watcher(
    path: Path, datasheet: Datasheet, first: int = 0, last: int = Watcher.last
) -> Iterator[Watcher]:
    """Clock number n lies between the rising edges at `n * CLOCK_NS` and the next."""
    with staged_file(path) as staged, staged.open("w") as file:
        with VCDWriter(file, timescale="1 ns", date="", init_timestamp=first * CLOCK_NS) as writer:
            wires = {
                p.name: writer.register_var(datasheet.module, p.name, "wire", p.bits) for p in datasheet.ports
            }
            clk = wires.pop("clk")

            def see(commands: Table, records: Table) -> None:
                changes: list[list[tuple[str, int]]] = [[] for _ in range(len(records))]
                for name in wires:
                    for row, value in _changes(*_source(name, commands, records)):
                        changes[row].append((name, value))
                for clock, changed in zip(records["clock"].tolist(), changes, strict=True):
                    writer.change(clk, clock * CLOCK_NS, 1)
                    for name, value in changed:
                        writer.change(wires[name], clock * CLOCK_NS, value)
                    writer.change(clk, clock * CLOCK_NS + CLOCK_NS // 2, 0)

            yield Watcher(see, first, last)


def timing_watcher(datasheet: Datasheet, first: int, clocks: int) -> tuple[Watcher, dict[str, list[int]]]:
    """For a short diagram: a watcher, and the lists that it fills for `clock` and each port."""
    names = ["clock", *(port.name for port in datasheet.ports if port.name not in ("clk", "aclk", "aresetn"))]
    values: dict[str, list[int]] = {name: [] for name in names}

    def see(commands: Table, records: Table) -> None:
        for name in names:
            table, field = _source(name, commands, records)
            values[name] += [table.whole(row, field) for row in range(len(table))]

    return Watcher(see, first, first + clocks), values


def _source(port: str, commands: Table, records: Table) -> tuple[Table, str]:
    field = "o_ready" if port == "r_ready" else port
    return records if field in records.layout.widths else commands, field


def _changes(table: Table, name: str) -> Iterator[tuple[int, int]]:
    """The first row, and each in which the field differs from the row before."""
    whole_pieces, rest = divmod(table.layout.widths[name], 32)
    pieces = table.fields(name, [32] * whole_pieces + [rest] * bool(rest))
    changed = np.ones(len(table), bool)
    changed[1:] = (pieces[1:] != pieces[:-1]).any(axis=1)
    for row, value in zip(np.flatnonzero(changed).tolist(), pieces[changed].astype("<u4"), strict=True):
        yield row, int.from_bytes(value.tobytes(), "little")
