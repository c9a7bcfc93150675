"""A run's steps as a table: `step,row,sum,w0,...` and `pocket_w0,...`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pocketron.golden.files import staged_file
from pocketron.golden.numbers import Ints
from pocketron.golden.training import AnyRun


def trace_header(run: AnyRun) -> list[str]:
    """With several neurons, each name ends in the number of its neuron: `sum_2`, `w0_2`.

    A network's neurons are numbered through all its layers, and only those of the last have a sum here.
    """
    rows = run.result
    endings = [f"_{neuron}" for neuron in range(len(rows))] if len(rows) > 1 else [""]
    weights = [
        f"w{index}{ending}" for row, ending in zip(rows, endings, strict=True) for index in range(len(row))
    ]
    pocket = [f"pocket_{name}" for name in weights] if run.settings.keeps else []
    return [
        "step",
        "row",
        *(f"sum{ending}" for ending in endings[-run.learning.neurons :]),
        *weights,
        *pocket,
    ]


def trace_lines(run: AnyRun) -> Iterator[Ints]:
    """Take the rest of the run's steps, and give them as blocks `[step, column]`."""
    for steps in run.traces():
        count = len(steps.rows)
        matrices = (matrix.reshape(count, -1) for matrix in (steps.weights, steps.pocket))
        yield np.column_stack([steps.first + np.arange(count), steps.rows, steps.sums, *matrices])


def write_trace(run: AnyRun, path: Path) -> None:
    import pyarrow
    import pyarrow.csv

    header = trace_header(run)
    with staged_file(path) as staged, staged.open("wb") as file:
        file.write(",".join(header).encode() + b"\n")
        for block in trace_lines(run):
            columns = pyarrow.table(list(np.ascontiguousarray(block.T)), names=header)
            pyarrow.csv.write_csv(columns, file, pyarrow.csv.WriteOptions(include_header=False))
