"""Clocks checked a second on each simulator, and the time and memory of whole commands."""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import POCKETRON, best_seconds, folders_from_arguments, print_table, run_measured

from pocketron.golden.data import fit_arrays
from pocketron.golden.errors import ToolError
from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions
from pocketron.sim.device import Device
from pocketron.sim.simulators import BACKENDS
from pocketron.sim.verify import verify

STEPS = {"amaranth": 500, "icarus": 2_000, "verilator": 4_000, "compiled": 1_000_000}


def noisy_rows(rows, columns, bipolar):
    random = np.random.default_rng(columns)
    x = random.choice([-1, 1], (rows, columns)) if bipolar else random.normal(size=(rows, columns)).round(4)
    return x, (x @ random.normal(size=columns) > 0) ^ (random.random(rows) < 0.2)


def clocks_a_second(model, device, data, simulator):
    """From a short run and a long one, so that starting the simulator is not held against it."""

    def timed(work):
        amount = (
            {"data": data, "steps": work} if device.datasheet.options.core == "trainer" else {"rows": work}
        )
        start = time.perf_counter()
        check = verify(model, device, on=simulator, **amount)
        assert check.ok
        return check.cycles, time.perf_counter() - start

    timed(10)
    (few, short), (many, long) = timed(STEPS[simulator] // 10), timed(STEPS[simulator])
    return (many - few) / (long - short)


def simulator_rows():
    for core, columns, bipolar in (("trainer", 16, True), ("trainer", 30, False), ("online", 16, True)):
        data = fit_arrays(*noisy_rows(200, columns, bipolar))
        model = train(data, Training(rule="pocket")).model
        device, rates = Device.generated(model, CoreOptions(core=core)), {}
        for name in BACKENDS:
            try:
                rates[name] = clocks_a_second(model, device, data, name)
            except ToolError:
                rates[name] = float("nan")
        inputs = f"{columns} {'bipolar' if bipolar else '8-bit'}"
        yield (
            core,
            inputs,
            *(f"{rate:,.0f}" for rate in rates.values()),
            f"{rates['compiled'] / rates['icarus']:.0f}x",
        )


def command_rows(folders):
    with tempfile.TemporaryDirectory() as work:
        np.savetxt(Path(work, "rows.csv"), np.column_stack(noisy_rows(208, 60, False)), "%g", ",")
        yield "`--help`", f"{best_seconds(lambda: run_measured(POCKETRON, '--help')):.2f}", "", "", "0.3 s"
        commands = [(["train", "and"], "1.5 s"), (["lab"], "10 s, 1 GB"), (["run", "rows.csv"], "15 s, 1 GB")]
        commands += [
            (["run", file.resolve()], "") for folder in folders for file in sorted(folder.glob("*.csv"))
        ]
        for arguments, target in commands:
            first, (seconds, megabytes) = (run_measured(POCKETRON, *arguments, cwd=work) for _ in range(2))
            name = " ".join(Path(argument).name for argument in arguments)
            yield f"`{name}`", f"{seconds:.1f}", f"{megabytes:.0f}", f"{first[0]:.1f}", target


def main(folders):
    header = ["Core", "Inputs", *BACKENDS, "compiled / icarus (target 100x)"]
    print_table("Clocks checked a second", header, simulator_rows())
    header = ["Command", "Seconds", "Peak MB", "Seconds the first time", "Target"]
    print_table("Whole commands (rows.csv has 208 rows of 60 real columns)", header, command_rows(folders))


if __name__ == "__main__":
    main(folders_from_arguments())
