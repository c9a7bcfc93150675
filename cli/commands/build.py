from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from pocketron.cli.options import (
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    PreloadOption,
    TargetOption,
    option,
    refuse_given,
)
from pocketron.cli.output import finish, keep_apart, staged_outputs, table, tell

if TYPE_CHECKING:
    from pocketron.hw.boards.bitstream import Built
    from pocketron.hw.boards.project import Project
    from pocketron.hw.options import CoreOptions


def _list_boards(asked: bool) -> None:
    if asked:
        from pocketron.hw.boards.catalogue import boards

        rows = [
            (
                name,
                board.part,
                f"{board.clock_mhz():g}",
                "a bitstream" if board.family else f"a {board.toolchain} project",
            )
            for name, board in boards().items()
        ]
        print("\n".join(table(("Board", "Part", "MHz", "Gives"), rows)))
        raise typer.Exit


def command(
    model_file: ModelArgument,
    board: Annotated[str, option("NAME", "Such as icebreaker, icestick or ulx3s-25f.")],
    out: Annotated[Path, option("FILE", "The bitstream; for a vendor's tools, a folder.", "-o", "--out")],
    hardware: HardwareOptions,
    preload: PreloadOption = None,
    target: TargetOption = None,
    demo: Annotated[
        bool, Option("--demo", help="Learn a truth table with no host, on buttons and lights.")
    ] = False,
    program: Annotated[bool, Option("--program", help="Then load the bitstream onto the board.")] = False,
    list_boards: Annotated[
        bool, Option("--list-boards", callback=_list_boards, is_eager=True, help="Show every board.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a bitstream, folded as far as it must be to fit and meet timing."""
    from pocketron.golden.data import load_rows
    from pocketron.golden.model_file import load_model
    from pocketron.hw.boards.bitstream import build
    from pocketron.hw.boards.catalogue import board_named
    from pocketron.hw.boards.project import Project

    model, options = load_model(model_file), hardware.checked(bus="uart", core="trainer" if demo else None)
    rows = load_rows(model, preload, target=target) if preload else None
    tell(*(rows.notes if rows else ()))
    project = Project(model, options, board_named(board), rows, demo)
    if not project.board.family:
        refuse_given(
            {"program": program}, f"needs a bitstream, which only {project.board.toolchain} can make"
        )
        return _write_project(project, out, (model_file, preload), as_json)
    with staged_outputs(out, inputs=(model_file, preload)) as (stage,):
        built = build(
            project, lambda tried: tell(f"Placing and routing for {project.board.name}{_folding(tried)}.")
        )
        if stage and built.meets_timing:
            stage.write_bytes(built.bitstream.read_bytes())
    facts, lines = _report(built)
    if built.meets_timing:
        facts["file"] = str(out)
        lines.append(f"Wrote {out}.")
        if program:
            tell(f"Wrote {out}; loading it.")
            built.program()
    finish(as_json, facts, lines, built.meets_timing)


def _write_project(project: "Project", out: Path, inputs: Iterable[Path | str | None], as_json: bool) -> None:
    from pocketron.golden.files import staged_folder

    plan, board = project.plan(), project.board
    keep_apart([out / name for name in plan.files], inputs)
    with staged_folder(out) as stage:
        plan.extract(stage)
    facts: dict[str, Any] = {
        "board": board.name,
        "cells": None,
        "fmax_mhz": None,
        "clock_mhz": project.clock_mhz,
    }
    facts["files"] = [str(out / name) for name in plan.files]
    said = f"Wrote to {out}: a {board.toolchain} project for {board.name}, not yet placed or timed."
    finish(as_json, facts, [said, f"With {board.toolchain} on the PATH, run {plan.script}.sh or .bat there."])


def _folding(options: "CoreOptions") -> str:
    chosen = {"--lanes": options.lanes, "--weight-bits": options.weight_bits}
    flags = " ".join(f"{flag} {value}" for flag, value in chosen.items() if value)
    return flags and f" with {flags}"


def _report(built: "Built") -> tuple[dict[str, Any], list[str]]:
    project, (cells, room) = built.project, built.cells
    facts = {
        "ok": built.meets_timing,
        "board": project.board.name,
        "cells": cells,
        "fmax_mhz": built.fmax_mhz,
    }
    facts |= {"clock_mhz": project.clock_mhz, "lanes": project.options.lanes, "fits": bool(built.fmax_mhz)}
    facts["weight_bits"] = project.options.weight_bits
    core = f"The {project.options.core} core{_folding(project.options)}"
    if not built.fmax_mhz:
        short = [f"{built.usage[name][0]:,} of {built.usage[name][1]:,} {name}" for name in built.overused]
        cause = f"it needs {', '.join(short)}" if short else "it cannot be placed and routed"
        return facts, [
            f"{core} does not fit {project.board.name}: {cause}. Try fewer --weight-bits or --capacity."
        ]
    lines = [
        f"{core} takes {cells:,} of {room:,} cells, and reaches {built.fmax_mhz} "
        f"MHz; its clock is {project.clock_mhz:g} MHz."
    ]
    if not built.meets_timing:
        lines.append(f"FAILED: timing is not met. Try --clock-mhz {project.clock_mhz / 2:g}.")
    return facts, lines
