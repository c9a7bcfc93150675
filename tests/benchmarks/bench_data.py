"""Reading and scaling CSV files, beside `pandas.read_csv`, which only reads them."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_seconds, folders_from_arguments, print_table

from pocketron.golden.data import load_training
from pocketron.golden.errors import InputError

ROWS = 1_000_000
# Resident memory cannot be used: a child process starts with its parent's peak.
MEMORY = """
import sys, tracemalloc, pyarrow
from pocketron.golden.data import csv_file, load_training
tracemalloc.start()
load_training(sys.argv[1])
print((tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory()) / 2**20)
"""


def reals(random, rows):
    return {f"x{index}": random.normal(index, 1 + index, rows).round(4) for index in range(10)}


def counts(random, rows):
    return {f"adc{index}": random.integers(1500, 2600, rows) for index in range(10)}


def mixed(random, rows):
    gaps = np.where(random.random(rows) < 0.02, np.nan, random.lognormal(3, 1, rows).round(2))
    return {
        "age": random.integers(18, 90, rows),
        "income": gaps,
        "score": random.random(rows),
        "member": random.choice(["yes", "no", "?"], rows),
        "region": random.choice(["north", "south", "east", "west"], rows),
        "flag": random.integers(0, 2, rows),
    }


WORKLOADS = {
    "10 real columns": (reals, {}),
    "10 integer columns": (counts, {}),
    "mixed, with gaps": (mixed, {}),
    "semicolons and decimal commas": (reals, {"sep": ";", "decimal": ","}),
}


def write(path, make, rows, dialect):
    random = np.random.default_rng(1)
    columns = make(random, rows) | {"label": random.choice(["good", "bad"], rows)}
    pd.DataFrame(columns).to_csv(path, index=False, **dialect)
    return path


def megabytes(path):
    return float(subprocess.run([sys.executable, "-c", MEMORY, path], capture_output=True, check=True).stdout)


def measure(folder):
    for name, (make, dialect) in WORKLOADS.items():
        small, large = (write(folder / f"{rows}.csv", make, rows, dialect) for rows in (ROWS // 10, ROWS))
        tenth, ours = (best_seconds(partial(load_training, path)) for path in (small, large))
        peer = best_seconds(partial(pd.read_csv, large, **dialect))
        memory = megabytes(large)
        growth = f"{ours / tenth:.1f}", f"{memory:.0f}", f"{memory / megabytes(small):.1f}"
        yield name, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}", *growth


def measure_files(paths):
    for path in paths:
        try:
            data = load_training(path).train
        except InputError as error:
            yield path.name, "", "", error
        else:
            yield (
                path.name,
                data.rows,
                data.inputs.count,
                f"{1000 * best_seconds(partial(load_training, path)):.1f}",
            )


def main(folders: list[Path]) -> None:
    header = ["File", "Read and scale, s", "pandas.read_csv, s", "Ratio (target: at most 2)"]
    header += ["Time for 10x the rows (about 10)", "Peak MB", "Memory for 10x the rows (about 10)"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("A million rows of CSV", header, measure(Path(folder)))
    kinds = (".csv", ".tsv", ".data", ".pla", ".truth")
    if paths := [path for folder in folders for path in sorted(folder.iterdir()) if path.suffix in kinds]:
        print_table(
            "Given data files", ["File", "Rows", "Inputs", "Read and scale, ms"], measure_files(paths)
        )


if __name__ == "__main__":
    main(folders_from_arguments())
