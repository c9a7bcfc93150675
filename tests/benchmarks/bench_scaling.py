"""Each command, warm, on a job and on one ten times as large. Folders add their model files as proofs."""

import tempfile
from pathlib import Path

import numpy as np
from common import POCKETRON, folders_from_arguments, print_table, run_measured

# A command with the place for its size, and the smaller size.
JOBS = [
    ("train rows{}.csv --steps 100000 -o model.json", 20_000),
    ("predict model.json rows{}.csv", 20_000),
    ("verify model.json rows{}.csv --on compiled", 20_000),
    ("verify model.json --core online --on compiled --rows {}", 500_000),
    ("train rows20000.csv --rule pocket --steps {}", 2_000_000),
    ("train wide20.csv --rule pocket --on compiled --steps {}", 100_000),
    ("run wide20.csv --steps {}", 10_000),
    ("train wide{0}.csv --steps 20000 -o wide{0}.json", 20),
    ("explain wide{}.json", 20),
    ("verilog wide{}.json -o core.v", 20),
    ("verilog wide{}.json --core online -o core.v", 20),
    ("verilog wide{}.json --core trainer --lanes 4 -o core.v", 20),
]
FILES = {"rows20000": (20_000, 8), "rows200000": (200_000, 8), "wide20": (1000, 20), "wide200": (1000, 200)}


def write_files(folder):
    random = np.random.default_rng(1)
    for name, (rows, columns) in FILES.items():
        x = random.normal(size=(rows, columns)).round(3)
        y = (x @ random.normal(size=columns) > 0) ^ (random.random(rows) < 0.1)
        np.savetxt(Path(folder, f"{name}.csv"), np.column_stack([x, y]), "%g", ",")


def job_rows(work):
    for command, size in JOBS:
        run_measured(POCKETRON, *command.format(size).split(), cwd=work)
        small, large = (
            run_measured(POCKETRON, *command.format(n).split(), cwd=work) for n in (size, 10 * size)
        )
        yield (
            f"`{command.format('N')}`",
            f"{size:,}",
            *(f"{s:.1f} s, {mb:.0f} MB" for s, mb in (small, large)),
        )


def main(folders):
    with tempfile.TemporaryDirectory() as work:
        write_files(work)
        print_table("Ten times the job", ["Command", "N", "At N", "At 10 N"], job_rows(work))
        models = [
            Path(work, "wide20.json"),
            *(file for folder in folders for file in sorted(folder.glob("*.json"))),
        ]
        proofs = ((file.stem, f"{run_measured(POCKETRON, 'prove', file)[0]:.0f}") for file in models)
        print_table("Proofs (target: 120 s up to 64 inputs)", ["Model", "Seconds"], proofs)


if __name__ == "__main__":
    main(folders_from_arguments())
