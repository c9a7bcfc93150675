"""The outcome of a cross-check."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints


@dataclass(frozen=True)
class Mismatch:
    """The first place at which hardware and golden model differ."""

    place: str  # such as "step 12" or "row 3"
    clock: int | None  # None where no clocks are counted, as in a log
    signal: str
    expected: object
    found: object

    def __str__(self) -> str:
        place = self.place if self.clock is None else f"{self.place}, clock {self.clock}"
        return f"{place}: {self.signal} is {self.found} in hardware, but {self.expected} in the golden model"


class MismatchError(Exception):
    """Ends a check that cannot go on."""

    def __init__(self, mismatch: Mismatch) -> None:
        super().__init__(str(mismatch))
        self.mismatch = mismatch


@dataclass(frozen=True)
class TrainedInHardware:
    """What the trainer core itself showed once it was done."""

    steps: int
    converged: bool  # its stop rule fired
    saturated: bool
    weights: Matrix | None  # None if the Verilog has no trace ports
    clocks: tuple[int, int] | None = None  # by the header's formula, and counted; None over a serial line


@dataclass
class Check:
    simulator: str
    unit: str = "rows"  # what `compared` counts: rows, or a trainer's steps
    compared: int = 0
    mismatches: int = 0
    cycles: int = 0
    first: Mismatch | None = None
    waveform: Path | None = None
    trained: TrainedInHardware | None = None
    simulated: bool = True  # else `simulator` is a serial port or a log, and there are no `cycles`

    @property
    def ok(self) -> bool:
        return self.mismatches == 0

    def note(self, mismatch: Mismatch, count: int = 1) -> None:
        self.first = self.first or mismatch
        self.mismatches += count

    def compare_answers(
        self,
        x: Ints,
        expected: Ints,
        found: Ints,
        place: Callable[[int], str],
        clocks: Ints | None = None,
        port: str = "the answer",
    ) -> None:
        """Note the rows of `x` whose answers `[row, output]` differ. `place` names a row by its number."""
        if len(wrong := np.flatnonzero((expected != found).any(axis=1))):
            row = int(wrong[0])
            output = int((expected[row] != found[row]).argmax())
            signal = port + (f" (output {output})" if expected.shape[1] > 1 else "")
            inputs = ", ".join(map(str, x[row, :16].tolist())) + (", ..." if x.shape[1] > 16 else "")
            clock = None if clocks is None else int(clocks[row])
            values = int(expected[row, output]), int(found[row, output])
            self.note(Mismatch(f"{place(row)} (inputs {inputs})", clock, signal, *values), len(wrong))
