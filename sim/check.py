"""The outcome of a cross-check."""

from dataclasses import dataclass
from pathlib import Path

from pocketron.golden.learning import Matrix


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
    clocks: int
    converged: bool  # its stop rule fired
    saturated: bool
    weights: Matrix | None  # None if the Verilog has no trace ports
    documented_clocks: int  # what the header's formula gives for the golden run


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

    @property
    def ok(self) -> bool:
        return self.mismatches == 0

    def note(self, mismatch: Mismatch, count: int = 1) -> None:
        self.first = self.first or mismatch
        self.mismatches += count
