"""Clocks checked a second on each simulator, and the time and memory of whole commands."""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import POCKETRON, best_seconds, folders_from_arguments, print_table, run_measured
from verilator_loop import verilator_clocks_a_second

from pocketron.golden.data import fit_arrays
from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.device import Device
from pocketron.sim.simulators import BACKENDS
from pocketron.sim.verify import verify

STEPS = {"amaranth": 500, "icarus": 2_000, "verilator": 4_000, "compiled": 1_000_000}
ONLINE_ROWS = 10_000_000


def noisy_rows(rows, columns, bipolar):
    random = np.random.default_rng(columns)
    x = random.choice([-1, 1], (rows, columns)) if bipolar else random.normal(size=(rows, columns)).round(4)
    return x, (x @ random.normal(size=columns) > 0) ^ (random.random(rows) < 0.2)


def clocks_a_second(model, device, data, simulator):
    """From a short run and a long one, so that starting the simulator is not held against it."""
    trainer = device.datasheet.options.core == "trainer"

    def timed(work):
        start = time.perf_counter()
        check = verify(
            model, device, on=simulator, **({"data": data, "steps": work} if trainer else {"rows": work})
        )
        assert check.ok
        return check.cycles, time.perf_counter() - start

    work = ONLINE_ROWS if simulator == "compiled" and not trainer else STEPS[simulator]
    timed(work // 10)
    (few, short), (many, long) = timed(work // 10), timed(work)
    return (many - few) / (long - short)


def simulator_rows():
    cases = [(core, *inputs) for core in ("trainer", "online") for inputs in ((16, True), (30, False))]
    for core, columns, bipolar in [*cases, ("online", 48, True), ("online", 8, False)]:
        data = fit_arrays(*noisy_rows(200, columns, bipolar))
        model, options = train(data, Training(rule="pocket")).model, CoreOptions(core=core)
        device = Device.generated(model, options)
        rates = {name: clocks_a_second(model, device, data, name) for name in BACKENDS}
        rates["loop"] = verilator_clocks_a_second(generate(model, options), 2_000_000)
        yield (
            core,
            f"{columns} {'bipolar' if bipolar else '8-bit'}",
            *(f"{rate:,.0f}" for rate in rates.values()),
            f"{rates['compiled'] / rates['icarus']:,.0f}x",
            f"{rates['compiled'] / rates['loop']:.2f}x",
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
    header = ["Core", "Inputs", *BACKENDS, "Bare Verilator loop", "compiled / icarus", "compiled / loop"]
    print_table(
        "Clocks checked a second (targets: trainer 100x and 1x, online 1000x and 10x)",
        header,
        simulator_rows(),
    )
    header = ["Command", "Seconds", "Peak MB", "Seconds the first time", "Target"]
    print_table("Whole commands (rows.csv has 208 rows of 60 real columns)", header, command_rows(folders))


if __name__ == "__main__":
    main(folders_from_arguments())
