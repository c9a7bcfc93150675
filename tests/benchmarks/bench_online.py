"""The online core beside the plain learner, and beside the open core machina.

Given folders, it also measures the online core of each one-layer model file in them.
"""

import math
import sys
from pathlib import Path

import numpy as np
from common import folders_from_arguments, print_table

sys.path.insert(0, str(Path(__file__).parents[1]))

from online_cases import core_of, model_of, noisy_rows, simulate

from pocketron.golden.model_file import load_model
from pocketron.hw.fit import Attempt
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import measure

PLAIN = Path(__file__).parents[1] / "plain_learner.v"
SIZES = (16, 24, 32, 48, 64)
ROWS = 2000
MACHINA = 38e6 / 55 / 1849  # rows a second per cell: 38 MHz, 55 clocks a row and 1849 cells on an HX8K


def rows_a_clock(model, **options):
    """Simulated on rows with a fifth of the targets flipped; every answer is checked."""
    core, taken = core_of(model, **options), []

    async def scenario(bench):
        x, targets = noisy_rows(core.framing.ports, ROWS, np.random.default_rng(1))
        taken.extend((await bench.check(x, np.tile(targets, core.learning.groups))).taken)

    simulate(core, scenario)
    return core, ROWS / (taken[-1] - taken[0] + 1)


def online(model, **options):
    """The table cells that describe the core, its rows a second, and those per cell."""
    figures = Attempt(model, CoreOptions(core="online", **options), logic_only=True).run()[1]
    if not figures.fits:
        return ["", figures.cells, "does not fit", ""], math.nan, math.nan
    core, share = rows_a_clock(model, **options)
    rate = figures.fmax_mhz * 1e6 * share
    return [core.depth, figures.cells, figures.fmax_mhz, f"{share:.3f}"], rate, rate / figures.cells


def bipolar_rows():
    for inputs in SIZES:
        plain = measure(
            PLAIN.read_text().replace("INPUTS = 16", f"INPUTS = {inputs}"), "plain_learner", logic_only=True
        )
        plain_rate, between = plain.fmax_mhz * 1e6, (inputs - SIZES[0]) / (SIZES[-1] - SIZES[0])
        for goal in ("speed", "area") if inputs in (SIZES[0], SIZES[-1]) else ("speed",):
            cells, rate, per_cell = online(model_of([[0] * (inputs + 1)]), weight_bits=8, optimize=goal)
            targets = [
                f" (target {low + (high - low) * between:.2f}x)" * (goal == "speed")
                for low, high in ((2.5, 3.5), (1.5, 2))
            ]
            ratios = (
                f"{rate / plain_rate:.2f}x{targets[0]}",
                f"{per_cell * plain.cells / plain_rate:.2f}x{targets[1]}",
            )
            yield inputs, goal, *cells, plain.cells, plain.fmax_mhz, *ratios


def multi_bit_rows():
    cells, _, per_cell = online(model_of([[0] * 17], kind="signed", bits=8), weight_bits=16)
    yield *cells, f"{per_cell:,.0f}", f"{per_cell / MACHINA:.1f}x (target 10x)"


def given_rows(folders):
    for path in sorted(path for folder in folders for path in folder.glob("*.json")):
        model = load_model(path)
        if len(model.layers) == 1 and model.activation != "linear":
            cells, rate, _ = online(model)
            yield path.name, *cells, "" if math.isnan(rate) else f"{rate:,.0f}"


def main(folders: list[Path]) -> None:
    core = ["Look-ahead", "Cells", "MHz", "Rows a clock"]
    print_table(
        "Online core and plain learner: bipolar inputs, 8-bit weights, HX8K, 20% of targets flipped",
        [
            "Inputs",
            "--optimize",
            *core,
            "Plain cells",
            "Plain MHz",
            "Rows a second",
            "Rows a second per cell",
        ],
        bipolar_rows(),
    )
    print_table(
        "Online core: 16 inputs of 8 bits, 16-bit weights, HX8K",
        [*core, "Rows a second per cell", "Against machina"],
        multi_bit_rows(),
    )
    if folders:
        print_table(
            "Online cores of the given models, HX8K", ["Model", *core, "Rows a second"], given_rows(folders)
        )


if __name__ == "__main__":
    main(folders_from_arguments())
