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
from pocketron.cli.output import counted, finish, keep_apart, tell


def command(
    model_file: ModelArgument,
    out: Annotated[Path, option("FILE.v", "Where to write the Verilog.", "-o", "--out")],
    hardware: HardwareOptions,
    preload: PreloadOption = None,
    target: TargetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a core as one self-contained Verilog file."""
    from pocketron.golden.data import load_rows
    from pocketron.golden.files import write_text
    from pocketron.golden.model_file import load_model
    from pocketron.hw.generate import generate

    keep_apart([out], (model_file, preload))
    model, options = load_model(model_file), hardware.checked()
    rows = load_rows(model, preload, target=target) if preload else None
    tell(*(rows.notes if rows else ()))
    design = generate(model, options, rows)
    write_text(out, design.text)
    sheet = design.datasheet
    timing = f"latency {counted(sheet.latency, 'clock')}, a row every {counted(sheet.interval, 'clock')}"
    facts = sheet.settings() | {"ports": sheet.widths, "file": str(out)}
    finish(as_json, facts, [f"Wrote {out}: the {options.core} core {sheet.module}, {timing}."])
