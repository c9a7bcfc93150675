import re
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument
from typer.core import TyperCommand

from pocketron.cli.options import JsonFlag, ModelArgument, option
from pocketron.cli.output import finish
from pocketron.golden.errors import InputError

_ROW_HELP = "A row in the model's original columns, split by spaces or commas."


class Parser(TyperCommand):
    """Takes a negative number for a value. A space in front keeps it from being read as an option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f" {arg}" if re.match(r"-\.?\d", arg) else arg for arg in args])


def command(
    model_file: ModelArgument,
    cells: Annotated[list[str] | None, Argument(metavar="[ROW]", help=_ROW_HELP, show_default=False)] = None,
    row: Annotated[str | None, option("ROW", "The same, as an option.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the weights in the data's own units, the widths and why, and a row's Verilog input."""
    from pocketron.cli.explanation.row import WorkedRow, row_lines
    from pocketron.cli.explanation.weights import real_layers, shape_line, weight_lines
    from pocketron.cli.explanation.widths import core_widths, input_ports, port_lines, width_lines
    from pocketron.golden.model_file import load_model

    if cells and row is not None:
        raise InputError("give the row once: after MODEL, or with --row")
    model, line = load_model(model_file), _joined(cells) if cells else row
    worked = None if line is None else WorkedRow.of(model, line)
    layers, ports, cores = real_layers(model), input_ports(model), core_widths(model)
    if as_json:
        facts = {
            "layers": list(map(vars, layers)),
            "ports": list(map(vars, ports)),
            "cores": {kind: asdict(core) for kind, core in cores.items()},
        }
        finish(as_json, facts | ({"row": vars(worked)} if worked else {}), [])
        return
    lines = [f"{model_file}: {shape_line(model)}", *weight_lines(model, layers)]
    lines += [*port_lines(ports), *width_lines(cores)]
    finish(as_json, {}, lines + (row_lines(model, worked, ports, layers) if worked else []))


def _joined(cells: list[str]) -> str:
    """Words that the shell has split. Unless commas part them, each is one cell, even with a space in it."""
    return (" " if any("," in cell or ";" in cell for cell in cells) else "\t").join(cells)
