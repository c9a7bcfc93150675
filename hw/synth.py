"""Cells and clock rate of a Verilog module after place and route."""

import importlib.metadata
import json
import re
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from pocketron.golden.errors import InputError, ToolError
from pocketron.hw.tools import built_once, cache_entry, run_yowasp

_TIMEOUT_SECONDS = 3600
_OUTPUT_PINS = 8
_FRAME = "frame"


@dataclass(frozen=True)
class Device:
    family: str
    part: tuple[str, ...]  # nextpnr's options
    logic_flags: str  # Yosys's options without RAM and multiplier blocks
    block_flags: str  # and with them
    cell: str  # nextpnr's names for the resources
    rams: tuple[str, ...]
    multiplier: str
    cells: int
    ram_bits: int
    single_port_bits: int = 0  # the part of the RAM that has no starting contents and no second port


_ICE40 = ("ICESTORM_LC", ("ICESTORM_RAM", "ICESTORM_SPRAM"), "ICESTORM_DSP")
DEVICES = {
    "hx8k": Device("ice40", ("--hx8k", "--package", "ct256"), "-nobram", "", *_ICE40, 7680, 32 << 12),
    "up5k": Device(
        "ice40", ("--up5k", "--package", "sg48"), "-nobram", "-dsp -spram",
        *_ICE40, 5280, (30 << 12) + (4 << 18), 4 << 18,
    ),
    "ecp5-25k": Device(
        "ecp5", ("--25k", "--package", "CABGA381"), "-nobram -nodsp -nolutram", "",
        "TRELLIS_COMB", ("DP16KD",), "MULT18X18D", 24288, 56 * 18 << 10,
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Figures:
    """What a design takes of a device, frame included. `used` and `available` go by nextpnr's names."""

    device: str
    fits: bool
    fmax_mhz: float | None  # None if it does not fit, or if no path runs from register to register
    used: dict[str, int]
    available: dict[str, int]
    estimated: bool = False  # far too large to be worth synthesising, so `used` is a low estimate

    @property
    def cells(self) -> int:
        return self.used[DEVICES[self.device].cell]

    @property
    def ram_blocks(self) -> int:
        return sum(self.used.get(name, 0) for name in DEVICES[self.device].rams)

    @property
    def multipliers(self) -> int:
        return self.used.get(DEVICES[self.device].multiplier, 0)

    @property
    def overused(self) -> list[str]:
        return [name for name, count in self.used.items() if count > self.available[name]]


def measure(
    verilog_text: str,
    top: str,
    device: str = "hx8k",
    logic_only: bool = False,
    *,
    prelude: str = "",
    route: bool = True,
    timeout: float = _TIMEOUT_SECONDS,
) -> Figures:
    """Place and route `top` with seed 1. Results are cached by content.

    A frame feeds every input from one shift register and registers every output, so that pins limit
    nothing and every path is timed. With `logic_only`, RAM and multiplier blocks are off. `prelude` is Yosys
    commands to run before synthesis. Without `route`, cells are only packed and counted, so there is no
    clock rate. `timeout` is for nextpnr.
    """
    versions = tool_versions(device_named(device).family)

    def build(entry: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            _synthesise(Path(folder), verilog_text, top, DEVICES[device], logic_only, prelude)
            figures = _place_and_route(Path(folder), device, route, timeout)
        (entry / "figures.json").write_text(json.dumps(asdict(figures)))

    settings = str((top, device, logic_only, prelude, route, versions))
    entry = built_once(cache_entry("synth", verilog_text, settings), build)
    return Figures(**json.loads((entry / "figures.json").read_bytes()))


def device_named(name: str) -> Device:
    if name not in DEVICES:
        raise InputError(f"--device: should be one of {', '.join(DEVICES)}, not {name!r}")
    return DEVICES[name]


def tool_versions(family: str) -> list[str]:
    try:
        return [importlib.metadata.version(f"yowasp-{tool}") for tool in ("yosys", f"nextpnr-{family}")]
    except importlib.metadata.PackageNotFoundError as error:
        raise ToolError(
            f"{error.name} is missing; it comes with the fpga extra: pip install '.[fpga]'"
        ) from None


def _synthesise(
    work: Path, verilog_text: str, top: str, device: Device, logic_only: bool, prelude: str = ""
) -> None:
    def yosys(*commands: str) -> None:
        run_yowasp("yosys", "-q", "-p", "; ".join(commands), cwd=work, timeout=_TIMEOUT_SECONDS)

    (work / "core.v").write_text(verilog_text, encoding="utf-8")
    yosys("read_verilog -sv -defer core.v", f"hierarchy -top {top}", "proc", "write_json ports.json")
    ports = json.loads((work / "ports.json").read_bytes())["modules"][top]["ports"]
    frame = _FRAME if top != _FRAME else f"{_FRAME}_"
    widths = {name: (port["direction"], len(port["bits"])) for name, port in ports.items()}
    (work / "frame.v").write_text(_frame(frame, top, widths))
    yosys(
        "read_verilog -sv -defer core.v frame.v",
        f"hierarchy -top {frame}",
        "proc",
        *(("memory_collect", "memory_map") if logic_only else ()),
        *filter(None, [prelude.strip("; ")]),
        f"synth_{device.family} {device.logic_flags if logic_only else device.block_flags} "
        f"-top {frame} -json net.json",
    )


def _frame(name: str, top: str, ports: dict[str, tuple[str, int]]) -> str:
    # Placement depends on the names of these nets, so renaming one moves every published clock rate.
    buses, taken, links = {"input": "ins", "output": "outs"}, {"input": 0, "output": 0}, []
    for port, (direction, width) in ports.items():
        if port in ("clk", "aclk"):
            links.append(f".{port}(clk)")
        else:
            links.append(f".{port}({buses[direction]}[{taken[direction]} +: {width}])")
            taken[direction] += width
    outputs = f"[{taken['output'] - 1}:0]"
    if taken["output"] <= _OUTPUT_PINS:
        pins, capture = f"reg {outputs} dout", "always @(posedge clk) dout <= outs;"
    else:  # an XOR chain keeps every bit alive through a single pin
        pins = "dout"
        capture = (
            f"reg {outputs} fold; always @(posedge clk) fold <= outs ^ (fold << 1); "
            f"assign dout = fold[{taken['output'] - 1}];"
        )
    lines = [
        f"module {name}(input clk, input shift, input din, output {pins});",
        f"reg [{taken['input'] - 1}:0] ins;",
        f"wire {outputs} outs;",
        "always @(posedge clk) if (shift) ins <= {ins, din};",
        capture,
        f"{top} core({', '.join(links)});",
    ]
    return "\n  ".join(lines) + "\nendmodule\n"


def _place_and_route(work: Path, name: str, route: bool, timeout: float) -> Figures:
    device, log = DEVICES[name], work / "nextpnr.log"
    try:
        run_yowasp(
            f"nextpnr-{device.family}", *device.part, "--json", "net.json", "--seed", "1",
            "--timing-allow-fail", "--log", log.name, "--quiet",
            *(("--report", "report.json") if route else ("--pack-only",)),
            cwd=work, timeout=timeout,
        )  # fmt: skip
    except ToolError:
        # No report is written for a design that does not fit, but the log has its size.
        text = log.read_text() if log.exists() else ""
        figures = _figures(name, logged_usage(text), fits=False, fmax=None)
        if figures.overused or is_out_of_room(text):
            return figures
        raise
    if not route:
        usage = logged_usage(log.read_text())
        return _figures(name, usage, fits=all(count <= total for count, total in usage.values()), fmax=None)
    report = json.loads((work / "report.json").read_bytes())
    usage = {kind: (entry["used"], entry["available"]) for kind, entry in report["utilization"].items()}
    fmax = min((round(clock["achieved"], 1) for clock in report["fmax"].values()), default=None)
    return _figures(name, usage, fits=True, fmax=fmax)


def is_out_of_room(log: str) -> bool:
    return bool(re.search(r"ERROR: (Unable to (find|place)|Failed to (expand|route))", log))


def logged_usage(log: str) -> dict[str, tuple[int, int]]:
    return {kind: (int(n), int(of)) for kind, n, of in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log)}


def _figures(device: str, usage: dict[str, tuple[int, int]], *, fits: bool, fmax: float | None) -> Figures:
    used = {kind: count for kind, (count, _) in usage.items() if count or kind == DEVICES[device].cell}
    return Figures(device, fits, fmax, used, {kind: total for kind, (_, total) in usage.items()})
