"""Fit and rate of the folded cores after place and route. Folders add their model files as frozen cores."""

import sys
from pathlib import Path

from common import folders_from_arguments, print_table

from pocketron.golden.model_file import load_model
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import measure

sys.path.append(str(Path(__file__).parents[1]))
from folded_cases import inputs_of, network

COLUMNS = [
    "Design",
    "Lanes",
    "Cells",
    "RAMs",
    "Multipliers",
    "MHz",
    "Clocks a row",
    "Rows a second",
    "Target",
]
# bwitherspoon/machina takes 55 clocks a row at 38 MHz, in 1849 cells of an HX8K.
MACHINA_ROWS_PER_CELL = 38e6 / 55 / 1849


def measured(name, model, options, device="up5k", logic_only=False):
    """The columns before the target, and rows a second per cell."""
    design = generate(model, options)
    figures, clocks = measure(design.text, options.module_name, device, logic_only), design.datasheet.interval
    rate = (figures.fmax_mhz or 0) * 1e6 / clocks
    size = [figures.cells, figures.ram_blocks, figures.multipliers]
    outcome = f"{rate:,.0f}" if figures.fits else "does not fit"
    return [name, options.lanes, *size, figures.fmax_mhz, clocks, outcome], rate / figures.cells


def frozen_rows(folders):
    pixels = inputs_of("unsigned", 64, 5)
    models = {
        "64-10": network(pixels, (10, "argmax"), bits=6),
        "64-16-10": network(pixels, (16, "step"), (10, "argmax"), bits=4),
        "50-20-12-7, 8 bits": network(
            inputs_of("signed", 50, 8), (20, "sign"), (12, "step"), (7, "argmax"), bits=8
        ),
    }
    models |= {path.stem: load_model(path) for folder in folders for path in sorted(folder.glob("*.json"))}
    for name, model in models.items():
        for lanes in (4, 8):
            yield [*measured(name, model, CoreOptions(lanes=lanes))[0], "100,000"]


def online_rows():
    model = network(inputs_of("unsigned", 784, 8), (10, "argmax"), bits=0)
    for lanes in (1, 2, 4, 8):
        yield [*measured("784-10", model, CoreOptions(core="online", lanes=lanes, weight_bits=12))[0], "fits"]


def machina_rows():
    model = network(inputs_of("signed", 16, 8), (1, "step"), bits=0)
    options = CoreOptions(core="online", lanes=2, weight_bits=16)
    for name, device, logic_only in (("HX8K, logic only", "hx8k", True), ("UP5K", "up5k", False)):
        row, rows_per_cell = measured(name, model, options, device, logic_only)
        yield [*row, "10x", f"{rows_per_cell / MACHINA_ROWS_PER_CELL:.1f}x"]


def main(folders: list[Path]) -> None:
    print_table("Folded frozen cores on a UP5K", COLUMNS, frozen_rows(folders))
    print_table("Folded online core on a UP5K, 12-bit weights, every row an update", COLUMNS, online_rows())
    print_table(
        "Folded online core, 16 inputs of 8 bits, 16-bit weights, every row an update",
        [*COLUMNS, "Rows a second per cell, against machina"],
        machina_rows(),
    )


if __name__ == "__main__":
    main(folders_from_arguments())
