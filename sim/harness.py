"""The test bench, itself hardware, so that every simulator drives a core in the very same way.

In each clock a backend puts a command on the harness, reads `status`, and gives a rising edge.
`status` says whether to store this clock's record, and whether to move on to the next command.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate

from amaranth.hdl import Cat, ClockDomain, ClockSignal, Const, Instance, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.hw.core import Core
from pocketron.hw.datasheet import Datasheet
from pocketron.hw.pins import members_of

NAME = "pocketron_test_harness"
FINISHED, RECORDED = 1, 2  # the bits of `status`
ALWAYS_STALLED = 16


class Until(IntEnum):
    """What ends a command, if its `limit` does not."""

    LIMIT = 0
    TAKEN = 1  # the core takes the row or request
    ANSWERED = 2  # the answers taken since reset number `answers`
    DONE = 3


_COMMAND_FIELDS = {
    "until": 2,
    "limit": 48,  # the most clocks that it lasts after its first
    "answers": 32,
    "stall": 5,  # `o_ready` is low in this many clocks out of 16, at random
    "hold": 8,  # and also for this many clocks at the start of the command
    "mark": 1,  # record its last clock
    "untraced": 1,  # record no trace
}
_RECORD_FIELDS = {
    "clock": 48,
    "command": 48,  # how many have ended before this clock
    "event": 1,  # recorded on its own account, not only for a waveform
    "ended": 1,
    "timed_out": 1,
    "o_ready": 1,
}


class Layout:
    """Named fields side by side, in a whole number of 64-bit words."""

    def __init__(self, widths: dict[str, int]) -> None:
        self.widths = widths
        self.offsets = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
        self.words = -(-sum(widths.values()) // 64)


def command_layout(datasheet: Datasheet) -> Layout:
    driven = (
        p for p in datasheet.ports if p.direction == "input" and p.name not in ("clk", "o_ready", "r_ready")
    )
    return Layout(_COMMAND_FIELDS | {port.name: port.bits for port in driven})


def record_layout(datasheet: Datasheet) -> Layout:
    return Layout(_RECORD_FIELDS | {p.name: p.bits for p in datasheet.ports if p.direction == "output"})


class Harness(wiring.Component):
    """Around `core`, or with None around the Verilog module that `datasheet` names.

    Commands and records are cut into the ports `command0`, `record0` and so on, of `piece_bits` each,
    because simulators differ in the widths at which they are fast. `watch` records every clock.
    """

    clk: Signal
    watch: Signal
    status: Signal

    def __init__(self, datasheet: Datasheet, core: Core | None, piece_bits: int) -> None:
        self._datasheet, self._core, self._piece_bits = datasheet, core, piece_bits
        self._command, self._record = command_layout(datasheet), record_layout(datasheet)

        def pieces(layout: Layout) -> list[int]:
            return [min(piece_bits, 64 * layout.words - at) for at in range(0, 64 * layout.words, piece_bits)]

        commands = {f"command{index}": In(bits) for index, bits in enumerate(pieces(self._command))}
        records = {f"record{index}": Out(bits) for index, bits in enumerate(pieces(self._record))}
        super().__init__({"clk": In(1), "watch": In(1), "status": Out(2)} | commands | records)
        self.commands: list[Signal] = [getattr(self, name) for name in commands]
        self.records: list[Signal] = [getattr(self, name) for name in records]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The core is in `sync`, which commands can reset. The harness is never reset.
        m.domains += [ClockDomain("sync"), ClockDomain("bench", reset_less=True)]
        m.d.comb += [ClockSignal(name).eq(self.clk) for name in ("sync", "bench")]
        widths = self._command.widths
        command = dict(zip(widths, _recut(self.commands, list(widths.values())), strict=True))
        o_ready = Signal()
        pins = self._place_core(m, command | {"o_ready": o_ready, "r_ready": o_ready})

        def high(*names: str) -> Value:
            return Cat(pins.get(name, Const(0)) for name in names).all()

        clock = Signal(48)
        ended_commands = Signal(48)
        age = Signal(48)
        answers = Signal(32)
        noise = Signal(31, init=0x2545F491)
        reached = Signal()
        ended = Signal()
        timed_out = Signal()
        event = Signal()
        answered = (high("o_valid") & o_ready) + high("r_valid", "r_ready")
        goals = Cat(
            0,
            high("i_valid", "i_ready") | high("w_valid", "w_ready"),
            answers >= command["answers"],
            high("done"),
        )
        traced = (high("trace_valid") | high("trace_write")) & ~command["untraced"]
        m.d.comb += [
            o_ready.eq(
                (age >= command["hold"]) & (noise[:4] >= command["stall"]) if "o_ready" in pins else 1
            ),
            reached.eq(goals.bit_select(command["until"], 1)),
            ended.eq(reached | (age == command["limit"])),
            timed_out.eq(ended & ~reached & (command["until"] != Until.LIMIT)),
            event.eq(high("o_valid") | high("r_valid") | traced | timed_out | (ended & command["mark"])),
        ]
        m.d.bench += [
            clock.eq(clock + 1),
            ended_commands.eq(ended_commands + ended),
            age.eq((age + 1) & (~ended).replicate(48)),
            answers.eq((answers + answered) & (~high("rst")).replicate(32)),
            noise.eq(Cat(noise[27:31] ^ noise[24:28], noise)),
        ]
        m.d.comb += self.status.eq(Cat(ended, event | self.watch))
        seen = pins | {"clock": clock, "command": ended_commands, "event": event, "ended": ended}
        seen |= {"timed_out": timed_out, "o_ready": o_ready}
        fields = [seen[name] for name in self._record.widths]
        with m.If(event | self.watch):
            pieces = _recut(fields, [len(piece) for piece in self.records])
            m.d.comb += [port.eq(piece) for port, piece in zip(self.records, pieces, strict=True)]
        return m

    def _place_core(self, m: Module, inputs: dict[str, Value]) -> dict[str, Value]:
        """Wire up the core's inputs, and return all its pins by their Verilog names."""
        pins = {}
        for port in self._datasheet.ports:
            if port.name != "clk":
                pins[port.name] = (
                    inputs[port.name] if port.direction == "input" else Signal(port.bits, name=port.name)
                )
        if self._core is None:
            wires = [
                (port.direction[0], port.name, pins.get(port.name, ClockSignal()))
                for port in self._datasheet.ports
            ]
            m.submodules.core = Instance(self._datasheet.module, *wires)
            return pins
        m.submodules.core = self._core
        m.d.comb += ResetSignal().eq(pins.get("rst", 0))
        for member in members_of(self._core):
            for port, value in member.fields:
                if port.direction == "input":
                    m.d.comb += value.eq(pins[port.name])
                else:
                    pins[port.name] = value
        return pins


def _recut(values: Sequence[Value], widths: list[int]) -> list[Value]:
    """The same run of bits in pieces of other widths, with no value as wide as the whole."""
    pieces: list[Value] = []
    index = used = 0
    for width in widths:
        parts = []
        while width and index < len(values):
            parts.append(values[index][used : min(used + width, len(values[index]))])
            width, used = width - len(parts[-1]), used + len(parts[-1])
            if used == len(values[index]):
                index, used = index + 1, 0
        pieces.append(parts[0] if len(parts) == 1 else Cat(parts))
    return pieces
