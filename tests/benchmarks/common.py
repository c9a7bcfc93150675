"""What the benchmarks share: timing, tables and the command line."""

import os
import subprocess
import sys
import time
from pathlib import Path

POCKETRON = Path(sys.executable).with_name("pocketron")


def best_seconds(work, repeats=3):
    """The shortest of a few runs, which is the one least disturbed by the host."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_measured(*command, cwd=None):
    """Seconds and peak megabytes of a command that must succeed."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def folders_from_arguments():
    return [Path(name) for name in sys.argv[1:]]
