"""The frozen compiler beside alkaid, after place and route, and its compile times.

The networks come from a fresh seed, or from `SEED` in the environment. Folders add their model files.
"""

import os
import secrets
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from common import POCKETRON, folders_from_arguments, print_table, run_measured
from frozen_peer import Peer, Result, measured, supports

from pocketron.golden.model_file import load_model, save_model
from pocketron.golden.numbers import BIPOLAR, Port
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions

sys.path.append(str(Path(__file__).parents[1]))
from frozen_cases import random_model

SHAPES = {  # ports, layers, weight bits
    "10 bipolar": ([BIPOLAR] * 10, [(1, "step")], 5),
    "40 bipolar": ([BIPOLAR] * 40, [(1, "step")], 7),
    "6 of 4 bits": ([Port("signed", 4)] * 6, [(1, "step")], 4),
    "12 of 6 bits": ([Port("unsigned", 6)] * 12, [(1, "step")], 6),
    "12 of 3 bits, 4 classes": ([Port("unsigned", 3)] * 12, [(4, "argmax")], 4),
    "20 bipolar, 6 hidden, 3 classes": ([BIPOLAR] * 20, [(6, "bipolar"), (3, "argmax")], 4),
}
LARGE = [Port("unsigned", 8)] * 784, [(64, "relu"), (10, "argmax")], 8


def ours(model, device, route=True, **choices):
    options = CoreOptions(**{"bus": "none"} | choices)
    design = generate(model, options)
    return Result(design.datasheet.latency, *measured(design.text, options.module_name, device, route=route))


def with_mean(rows, ratios, target):
    """`rows`, then the geometric mean of the `ratios` that they gave."""
    row = []
    for row in rows:
        yield row
    if ratios:
        yield ["Geometric mean", *[""] * (len(row) - 3), f"{geometric_mean(ratios):.2f}", target]


def speed_table(peers, device):
    ratios = []

    def rows():
        for name, peer in peers.items():
            own, best = ours(peer.model, device), peer.fastest(device)
            if own.merit and best.merit:
                ratios.append(own.merit / best.merit)
            yield [name, own, best, f"{ratios[-1]:.2f}" if own.merit and best.merit else "", "1.25 or more"]

    header = ["Network", "Latency, cells, MHz", "alkaid's best", "MHz per cell, against alkaid", "Target"]
    print_table(f"Frozen cores for speed, {device}", header, with_mean(rows(), ratios, "1.5; goal 2"))


def area_table(peers, device):
    ratios = []

    def rows():
        for name, peer in peers.items():
            own, fewest = ours(peer.model, device, route=False, optimize="area"), peer.fewest_cells(device)
            ratios.append(own.cells / fewest)
            yield [name, own.cells, fewest, f"{ratios[-1]:.2f}", "1 or less"]

    header = ["Network", "Cells", "alkaid's fewest", "Ratio", "Target"]
    print_table(f"Frozen cores for area, {device}", header, with_mean(rows(), ratios, "0.9"))


def form_rows(peers):
    for name, peer in peers.items():
        best = peer.fastest("hx8k")
        same = ours(peer.model, "hx8k", latency=best.latency)
        yield [name, ours(peer.model, "hx8k"), ours(peer.model, "hx8k", bus="stream"), same, best]


def compile_rows(models, seed):
    targets = dict.fromkeys(models, "10 s") | {"784-64-10, 8 bits": "120 s, 2000 MB"}
    for name, target in targets.items():
        with tempfile.TemporaryDirectory() as folder:
            save_model(models.get(name) or random_model(seed, *LARGE), Path(folder, "model.json"))
            command = "env", f"POCKETRON_CACHE={folder}", POCKETRON, "verilog", "model.json", "-o", "core.v"
            seconds, megabytes = run_measured(*command, cwd=folder)
        yield [name, f"{seconds:.1f}", f"{megabytes:.0f}", target]


def main(folders: list[Path]) -> None:
    seed = int(os.environ.get("SEED") or secrets.randbits(32))
    print(f"SEED={seed}")
    drawn = {name: random_model(seed, *shape) for name, shape in SHAPES.items()}
    given = {path.stem: load_model(path) for folder in folders for path in sorted(folder.glob("*.json"))}
    own_peers, given_peers = (
        {name: Peer(model) for name, model in models.items() if supports(model)} for models in (drawn, given)
    )
    for device in ("hx8k", "ecp5-25k"):
        for peers in filter(None, (own_peers, given_peers)):
            speed_table(peers, device)
            area_table(peers, device)
    header = ["Network", "`--bus none`", "`--bus stream`", "At alkaid's latency", "alkaid's best"]
    print_table("Other forms on hx8k: latency, cells, MHz", header, form_rows(own_peers))
    header = ["Network", "Seconds", "MB", "Target"]
    print_table("`pocketron verilog` with an empty cache", header, compile_rows(drawn | given, seed))


if __name__ == "__main__":
    main(folders_from_arguments())
