"""A Verilog module on a board's pins and clock."""

from typing import Any

from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    Elaboratable,
    Instance,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from pocketron.hw.boards.catalogue import Board

Resource = tuple[str, int]


def lights_and_buttons(platform: Any) -> tuple[list[Resource], list[Resource]]:
    """Switches count as buttons. An iCEBreaker's are those of its snap-off part, which this adds."""
    resources = platform.resources.values()
    if hasattr(platform, "break_off_pmod"):
        platform.add_resources(resources := platform.break_off_pmod)

    def named(*names: str) -> list[Resource]:
        return sorted((each.name, each.number) for each in resources if each.name in names)

    return named("led"), named("button", "switch")


class UartTop(Elaboratable):
    """A core with `--bus uart`. The first light shows that it is busy."""

    def __init__(self, module: str, board: Board, halvings: int) -> None:
        self._module, self._board, self._halvings = module, board, halvings

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        uart, busy = platform.request("uart", 0, dir="-"), Signal()
        m.submodules.rx = rx = io.Buffer(io.Direction.Input, uart.rx)
        m.submodules.tx = tx = io.Buffer(io.Direction.Output, uart.tx)
        clocking = _clocking(m, platform, self._board, self._halvings)
        m.submodules.core = Instance(self._module, *clocking, i_rx=rx.i, o_tx=tx.o, o_busy=busy)
        _show(m, platform, [("led", 0)] * (("led", 0) in platform.resources), busy)
        return m


class DemoTop(Elaboratable):
    """A `Demo` with so many inputs and lights."""

    def __init__(self, module: str, board: Board, halvings: int, inputs: int, lights: int) -> None:
        self._module, self._board, self._halvings = module, board, halvings
        self._inputs, self._lights = inputs, lights

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lights, buttons = lights_and_buttons(platform)
        pressed, lit = Signal(self._inputs), Signal(self._lights)
        for index, resource in enumerate(buttons[: self._inputs]):
            m.submodules[f"button{index}"] = button = io.Buffer(
                io.Direction.Input, platform.request(*resource, dir="-")
            )
            m.d.comb += pressed[index].eq(button.i)
        clocking = _clocking(m, platform, self._board, self._halvings)
        m.submodules.core = Instance(self._module, *clocking, i_buttons=pressed, o_lights=lit)
        _show(m, platform, lights, lit)
        return m


def _show(m: Module, platform: Any, lights: list[Resource], bits: Value) -> None:
    for index, resource in enumerate(lights):
        m.submodules[f"light{index}"] = light = io.Buffer(
            io.Direction.Output, platform.request(*resource, dir="-")
        )
        m.d.comb += light.o.eq(bits[index : index + 1])


def _clocking(m: Module, platform: Any, board: Board, halvings: int) -> list[Any]:
    """The clock and reset ports of an instance."""
    m.domains.core = ClockDomain()
    clock = Signal(name="core_clock")
    m.d.comb += ClockSignal("core").eq(clock)
    if halvings:
        divider = Signal(halvings, reset_less=True)
        m.d.sync += divider.eq(divider + 1)
        m.d.comb += clock.eq(divider[-1])
        platform.add_clock_constraint(clock, board.oscillator_mhz * 1e6 / 2**halvings)
    else:
        m.d.comb += clock.eq(ClockSignal())
    # On an iCE40 the platform's reset outlasts the start-up of RAM. An ECP5 has none, but this starts high.
    m.submodules.reset = ResetSynchronizer(ResetSignal(allow_reset_less=True), domain="core")
    return [("i", "clk", clock), ("i", "rst", ResetSignal("core"))]
