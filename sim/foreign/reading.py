"""The user's Verilog files as one flat module, with includes and memory files taken in."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pocketron.golden.errors import InputError, ToolError
from pocketron.hw.datasheet import MAX_VERILOG_BYTES, VerilogPort
from pocketron.hw.tools import run_yowasp

FLAT_NAME = "pocketron_design_under_test"
_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class FlatModule:
    top: str  # its name in the user's files; in `text` it is `FLAT_NAME`
    ports: dict[str, VerilogPort]
    text: str


def read_module(files: Sequence[Path], top: str | None = None) -> FlatModule:
    """With no `top`, the module with the deepest hierarchy below it."""
    if top is not None and not re.fullmatch(r"[A-Za-z_][\w$]*", top, re.ASCII):
        raise InputError(f"--top {top!r} is not the name of a Verilog module")
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: no such file")
        if file.suffix.lower() in (".vhd", ".vhdl"):
            raise InputError(f"{file}: VHDL cannot be simulated here; log its outputs and use --answers")
        if file.stat().st_size > MAX_VERILOG_BYTES:
            raise InputError(f"{file}: larger than the limit of {MAX_VERILOG_BYTES >> 20} MiB for Verilog")
    with tempfile.TemporaryDirectory(prefix="pocketron-") as name:
        folder = os.path.relpath(name)  # Yosys sees relative paths only
        script = (
            f"hierarchy -simcheck {f'-top {top}' if top else '-auto-top'}; proc; flatten; memory_collect; "
            f'delete t:$print t:$check; opt_clean -purge; write_json "{folder}/ports.json"; '
            f'rename -top {FLAT_NAME}; write_verilog -noattr "{folder}/flat.v"'
        )
        sources = [f"./{os.path.relpath(file.resolve())}" for file in files]
        try:
            run_yowasp(
                "yosys", "-q", "-f", "verilog -sv -defer", "-p", script, *sources,
                cwd=Path.cwd(), timeout=_TIMEOUT_SECONDS,
            )  # fmt: skip
        except ToolError as error:
            cause = str(error).removeprefix("yosys failed: ").replace("ERROR: ", "")
            raise InputError(cause[2:] if cause.startswith("./") else f"{files[0]}: {cause}") from None
        modules = json.loads(Path(name, "ports.json").read_bytes())["modules"]
        text = Path(name, "flat.v").read_text(encoding="utf-8")
    top, module = next(item for item in modules.items() if "top" in item[1]["attributes"])
    ports = {}
    for port, facts in module["ports"].items():
        if facts["direction"] == "inout":
            raise InputError(f"{top}: the port {port} is inout, but only inputs and outputs can be checked")
        ports[port] = VerilogPort(direction=facts["direction"], name=port, bits=len(facts["bits"]))
    return FlatModule(top, ports, text)
