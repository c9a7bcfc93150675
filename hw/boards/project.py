"""The files from which a board's tools make a bitstream: the core, a top module, pins and scripts."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Elaboratable

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.boards.catalogue import Board
from pocketron.hw.boards.demo import STEPS_A_SECOND, Demo
from pocketron.hw.boards.top import DemoTop, UartTop, lights_and_buttons
from pocketron.hw.fit import Attempt
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.verilog import convert

NAME = "top"
_DEMO = "pocketron_demo"


@dataclass(frozen=True)
class Project:
    """`options.clock_mhz` is the most that the clock may be; it is the oscillator, halved as often as
    needed.
    """

    model: Model
    options: CoreOptions
    board: Board
    rows: Rows | None = None
    demo: bool = False

    def __post_init__(self) -> None:
        if self.options.bus != "uart":
            raise InputError(
                f"a board is reached by its serial line, so it needs --bus uart, not {self.options.bus}"
            )
        if self.demo and self.options.core != "trainer":
            raise InputError(f"--demo shows training, so it needs --core trainer, not {self.options.core}")

    @property
    def clock_mhz(self) -> float:
        return self.board.clock_mhz(self.options.clock_mhz)

    def plan(self) -> Any:
        """Amaranth's `BuildPlan`."""
        platform, halvings = self.board.platform(), self.board.halvings(self.options.clock_mhz)
        top: Elaboratable
        if self.demo:
            lights, buttons = lights_and_buttons(self.board.platform())
            if not lights:
                raise InputError(f"--demo needs lights, and {self.board.name} has none")
            inputs, step_clocks = self.model.inputs.count, round(self.clock_mhz * 1e6 / STEPS_A_SECOND)
            demo = Demo(self.model, self.options, self.rows, step_clocks, buttons=len(buttons) >= inputs)
            text, top = convert(demo, _DEMO), DemoTop(_DEMO, self.board, halvings, inputs, len(demo.lights))
        else:
            options = self.options.model_copy(update={"clock_mhz": self.clock_mhz})
            text = generate(self.model, options, self.rows).text
            top = UartTop(options.module_name, self.board, halvings)
        platform.add_file("core.v", text)
        return platform.prepare(top, NAME, emit_src=False, **self._tool_options())

    def _tool_options(self) -> dict[str, str]:
        if not self.board.family:
            return {}
        options = {"nextpnr_opts": "--seed 1 --timing-allow-fail --report report.json"}
        if "UP" in self.board.part:
            # nextpnr times no path through a multiplier block, and only folded cores have none.
            is_folded = Attempt(self.model, self.options).is_folded
            options["synth_opts"] = "-spram" + " -dsp" * is_folded
        return options
