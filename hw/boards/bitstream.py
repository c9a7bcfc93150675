"""Bitstreams for iCE40 and ECP5 boards, by the YoWASP tools."""

import json
import operator
import os
import re
import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from amaranth.build.run import LocalBuildProducts

from pocketron.golden.errors import ToolError
from pocketron.hw.boards.project import NAME, Project
from pocketron.hw.fit import Attempt
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import is_out_of_room, logged_usage, tool_versions
from pocketron.hw.tools import built_once, cache_entry, run_tool

_TIMEOUT_SECONDS = 3600
_TOOLS = ("yosys", "nextpnr-ice40", "icepack", "nextpnr-ecp5", "ecppack")
_LANES = (8, 4, 2, 1)
_TOO_SMALL_TO_FOLD = 100  # cells of arithmetic, below which the control of lanes costs more than they save


class _Family(NamedTuple):
    cell: str
    ending: str


_FAMILIES = {"ice40": _Family("ICESTORM_LC", ".bin"), "ecp5": _Family("TRELLIS_COMB", ".bit")}


@dataclass(frozen=True)
class Built:
    """`usage` has the count used and the count available of each resource, by nextpnr's names."""

    project: Project
    folder: Path
    usage: dict[str, tuple[int, int]]
    fmax_mhz: float | None  # of the core's clock; None if it does not fit
    meets_timing: bool

    @property
    def cells(self) -> tuple[int, int]:
        return self.usage[_family(self.project).cell]

    @property
    def overused(self) -> list[str]:
        return [name for name, (used, available) in self.usage.items() if used > available]

    @property
    def bitstream(self) -> Path:
        return self.folder / f"{NAME}{_family(self.project).ending}"

    def program(self) -> None:
        """With whichever programmer amaranth-boards names for the board."""
        try:
            self.project.board.platform().toolchain_program(LocalBuildProducts(self.folder), NAME)
        except FileNotFoundError as error:
            raise ToolError(f"the programmer {error.filename} is not installed") from None
        except subprocess.CalledProcessError as error:
            raise ToolError(
                f"{error.cmd[0]} failed with status {error.returncode}; is the board there?"
            ) from None
        except NotImplementedError:
            raise ToolError(f"amaranth-boards knows no programmer for {self.project.board.name}") from None


def build(project: Project, announce: Callable[[CoreOptions], None] = lambda options: None) -> Built:
    """The first folding that fits and meets timing, or else the last that was tried."""
    for options in _foldings(project):
        announce(options)
        if (built := _built(replace(project, options=options))).meets_timing:
            break
    return built


def _foldings(project: Project) -> list[CoreOptions]:
    """As asked and then, unless the user chose the lanes or the latency, on ever fewer lanes.

    The last resort for a trainer is weights that are only just wide enough for the model's own run.
    """
    options, model = project.options, project.model
    if options.lanes or options.latency is not None:
        return [options]
    widest = max(len(layer.weights[0]) for layer in model.layers)
    folded = [options.model_copy(update={"lanes": lanes}) for lanes in _LANES if lanes < max(widest, 2)]
    thousands = int(re.findall(r"(\d+)[KF]", project.board.part)[0])  # as in iCE40HX1K and LFE5U-25F
    cells = Attempt(model, options).least_size().cells
    tries = [options] * (cells < 1300 * thousands) + folded * (cells > _TOO_SMALL_TO_FOLD or not cells)
    saved = model.training
    is_other_run = options.weight_bits or options.rule or options.order or options.rate
    if (
        options.core == "trainer"
        and saved
        and saved.peak_bits
        and not (is_other_run or saved.weight_bits or saved.layered)
    ):
        tries.append(tries[-1].model_copy(update={"weight_bits": max(saved.peak_bits, 2) + 1}))
    return tries


def _built(project: Project) -> Built:
    versions, plan = tool_versions(str(project.board.family)), project.plan()

    def run(folder: Path) -> None:
        plan.extract(folder)
        scripts = Path(sysconfig.get_path("scripts"))
        tools = {tool.upper().replace("-", "_"): str(scripts / f"yowasp-{tool}") for tool in _TOOLS}
        try:
            run_tool("the build", ["sh", f"{plan.script}.sh"], folder, _TIMEOUT_SECONDS, os.environ | tools)
        except ToolError:
            if not (log := folder / f"{NAME}.tim").exists() or not is_out_of_room(log.read_text()):
                raise
        for file in folder.iterdir():
            if file.suffix not in (".bin", ".bit", ".svf", ".tim") and file.name != "report.json":
                file.unlink()

    folder = built_once(cache_entry("bitstream", plan.digest().hex(), *versions), run)
    usage = logged_usage((folder / f"{NAME}.tim").read_text())
    if not (report := folder / "report.json").exists():
        return Built(project, folder, usage, None, False)
    rates = sorted(clock["achieved"] for clock in json.loads(report.read_bytes())["fmax"].values())
    # A divider's own few flip-flops run on the oscillator, and are far quicker than any core.
    needed = (project.clock_mhz, *[project.board.oscillator_mhz] * len(rates))
    return Built(project, folder, usage, round(rates[0], 1), all(map(operator.ge, rates, needed)))


def _family(project: Project) -> _Family:
    return _FAMILIES[str(project.board.family)]
