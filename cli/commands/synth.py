from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pocketron.cli.options import (
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    PreloadOption,
    TargetOption,
    VerilogOption,
    option,
)
from pocketron.cli.output import finish, tell
from pocketron.golden.wording import counted

if TYPE_CHECKING:
    from pocketron.hw.datasheet import Datasheet
    from pocketron.hw.synth import Figures


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    device: Annotated[str, option("NAME", "hx8k (default), up5k or ecp5-25k.")] = "hx8k",
    logic_only: Annotated[bool, Option("--logic-only", help="Use no RAM or multiplier blocks.")] = False,
    verilog: VerilogOption = None,
    preload: PreloadOption = None,
    target: TargetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Place and route a core, and report its size and speed."""
    from pocketron.golden.data import load_rows
    from pocketron.golden.model_file import load_model
    from pocketron.hw.fit import Attempt
    from pocketron.hw.synth import device_named, measure

    model, device = load_model(model_file), device.lower()
    device_named(device)
    design = hardware.read_design(verilog) if verilog else None
    rows = load_rows(model, preload, target=target) if preload else None
    attempt = Attempt(
        model, design.datasheet.options if design else hardware.checked(), device, logic_only, rows
    )
    tell(*(rows.notes if rows else ()), f"Placing and routing for {device}; a large core takes minutes.")
    if design:
        figures = measure(design.text, design.datasheet.module, device, logic_only)
    else:
        design, figures = attempt.run()

    facts, lines = _report(figures, design.datasheet if design else None)
    if not figures.fits:
        remedy = attempt.remedy(figures, lambda change: tell(f"It does not fit. Trying {change}."))
        facts["remedy"] = remedy[0] if remedy else None
        if remedy:
            lines.append(f"It fits with {remedy[0]}: {counted(remedy[1].cells, 'cell')}.")
        else:
            lines.append("No option that was tried makes it fit; use fewer inputs, classes or --weight-bits.")
    finish(as_json, facts, lines, figures.fits)


def _report(figures: "Figures", sheet: "Datasheet | None") -> tuple[dict[str, Any], list[str]]:
    from pocketron.hw.synth import DEVICES

    device, fmax = DEVICES[figures.device], figures.fmax_mhz
    rate = round(fmax * 1e6 / sheet.interval) if fmax and sheet and sheet.options.bus != "uart" else None
    facts = {
        "device": figures.device,
        "fits": figures.fits,
        "cells": figures.cells,
        "ram_blocks": figures.ram_blocks,
        "multipliers": figures.multipliers,
        "fmax_mhz": fmax,
        "latency": sheet.latency if sheet else None,
        "interval": sheet.interval if sheet else None,
        "rows_per_second": rate,
        "used": figures.used,
        "estimated": figures.estimated,
    }
    lines = [f"The core {'fits' if figures.fits else 'does not fit'} {figures.device}."]
    if figures.estimated:
        lines.append("It is too large to be worth synthesising, so these are low estimates:")
    labels = {device.cell: "cells", device.rams[0]: "RAM blocks", device.multiplier: "multipliers"}
    shown = [name for name in labels if name in figures.available]
    others = [
        name for name in figures.used if name in (*device.rams, *figures.overused) and name not in shown
    ]
    for name in shown + others:
        lines.append(
            f"  {labels.get(name, name):14} {figures.used.get(name, 0):,} of {figures.available[name]:,}"
        )
    if fmax:
        lines.append(f"  {'clock':14} {fmax} MHz")
    if sheet:
        lines.append(f"  {'latency':14} {counted(sheet.latency, 'clock')}")
    if sheet and rate:
        lines.append(f"  {'rows a second':14} {rate:,} (a row every {counted(sheet.interval, 'clock')})")
        if device.family == "ice40" and figures.multipliers and not sheet.options.lanes:
            lines.append(
                "nextpnr does not time paths through iCE40 multiplier blocks, so the real rate is lower. "
                "With --lanes or --logic-only, every path is timed."
            )
    return facts, lines
