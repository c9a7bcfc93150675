from pathlib import Path
from typing import Annotated

from pocketron.cli.options import (
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    PreloadOption,
    TargetOption,
    option,
)
from pocketron.cli.output import finish, keep_apart, staged_outputs, tell
from pocketron.golden.errors import InputError
from pocketron.golden.wording import counted


def command(
    model_file: ModelArgument,
    out: Annotated[Path, option("FILE.v", "Where to write the Verilog.", "-o", "--out")],
    hardware: HardwareOptions,
    preload: PreloadOption = None,
    target: TargetOption = None,
    testbench: Annotated[
        Path | None, option("DIR", "Also write test benches with golden vectors, and a FuseSoC core file.")
    ] = None,
    c_header: Annotated[
        Path | None, option("FILE.h", "For --bus axi, also write the registers and the row layout for C.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a core as one self-contained Verilog file."""
    from pocketron.golden.data import load_rows
    from pocketron.golden.files import write_text
    from pocketron.golden.model_file import load_model
    from pocketron.hw.generate import build_core
    from pocketron.hw.verilog import to_verilog

    keep_apart([out, c_header] if c_header else [out], (model_file, preload))
    model, options = load_model(model_file), hardware.checked()
    if c_header and options.bus != "axi":
        raise InputError("--c-header describes the registers of --bus axi, and this core has none")
    rows = load_rows(model, preload, target=target) if preload else None
    tell(*(rows.notes if rows else ()))
    core = build_core(model, options, rows)
    design = to_verilog(core, options, model)
    files = {out: design.text}
    if c_header:
        from pocketron.hw.bus.c_header import c_header_of

        files[c_header] = c_header_of(core, design.datasheet.module)
    if testbench:
        from pocketron.sim.handoff import handoff_files

        handoff = {testbench / name: text for name, text in handoff_files(model, design, rows).items()}
        files |= {
            path: text
            for path, text in handoff.items()
            if (path.resolve(), text) != (out.resolve(), design.text)
        }
    with staged_outputs(*files, inputs=(model_file, preload)) as stages:
        for stage, text in zip(filter(None, stages), files.values(), strict=True):
            write_text(stage, text)
    sheet = design.datasheet
    timing = f"latency {counted(sheet.latency, 'clock')}, a row every {counted(sheet.interval, 'clock')}"
    facts = sheet.settings() | {"ports": sheet.widths, "file": str(out)}
    lines = [f"Wrote {out}: the {options.core} core {sheet.module}, {timing}."]
    if c_header:
        facts["c_header"] = str(c_header)
        lines.append(f"Wrote {c_header}: its registers and row layout.")
    if testbench:
        facts["testbench"] = [str(path) for path in handoff]
        lines.append(f"Wrote to {testbench}: {', '.join(path.name for path in handoff)}")
    finish(as_json, facts, lines)
