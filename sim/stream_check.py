"""Cross-check a core that answers rows: its answers, its timing, and the rules of its streams."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.sim.check import Check, Mismatch, MismatchError
from pocketron.sim.driver import Driver, transfers
from pocketron.sim.harness import ALWAYS_STALLED
from pocketron.sim.session import Table

_STRESS_BEATS = 2048  # the most in each pattern of gaps and stalls
_STALLS = (0, 8, 13)  # clocks out of 16


class Reference(Protocol):
    """The golden side of a stream."""

    def feed(self, x: Ints, targets: Ints, learn: np.ndarray) -> tuple[Ints, Ints]:
        """The answers `[row, output]`, and whether any weight has saturated after each row."""


class FixedReference:
    def __init__(self, model: Model, saturated: bool = False) -> None:
        self._model, self._saturated = model, saturated

    def feed(self, x: Ints, targets: Ints, learn: np.ndarray) -> tuple[Ints, Ints]:
        return predict(self._model, x), np.full(len(x), self._saturated, np.int8)


class Batch:
    """Rows for a stream. With no targets they are only to be answered."""

    def __init__(
        self,
        x: Ints,
        targets: Ints | None = None,
        learn: np.ndarray | None = None,
        at_full_rate: bool = False,
    ) -> None:
        """The timing of rows that learn is checked only if they are known to go `at_full_rate`."""
        self.x, self.targets, self.at_full_rate = x, targets, at_full_rate
        self.learn = np.full(len(x), targets is not None) if learn is None else learn

    def pick(self, rows: np.ndarray) -> "Batch":
        return Batch(self.x[rows], None if self.targets is None else self.targets[rows], self.learn[rows])


class StreamCheck:
    """`after_reset` makes the golden side as it is after a reset."""

    def __init__(self, driver: Driver, check: Check, after_reset: Callable[[], Reference], seed: int) -> None:
        self.driver, self.check, self._after_reset = driver, check, after_reset
        self.reference = after_reset()
        self._random = np.random.default_rng(seed)
        self._groups = len(driver.model.output_ports)

    def run(self, batches: Iterable[Batch], progress: Callable[[int], None]) -> Batch:
        """Every row at full rate, then some with gaps, stalls and a reset. Returns the first batch."""
        self.driver.session.run(self.driver.reset())
        sample = None
        for batch in batches:
            if sample is None:
                sample = batch
                if batch.learn.any():  # only rows that cause no update have a fixed timing
                    self.compare(Batch(batch.x[:8]), "row {} (answered only)")
            self.compare(batch, "row {}", first_row=self.check.compared)
            self.check.compared += len(batch.x)
            progress(self.check.compared)
        assert sample is not None
        if self.driver.streams and self.check.ok:
            self.stress(sample)
            if "rst" in self.driver.sheet.widths:
                self.reset_in_mid_stream(sample)
        return sample

    def episode(self, batches: Iterable[Batch], name: str) -> None:
        """From reset. Every fourth batch has gaps and stalls."""
        self.driver.session.run(self.driver.reset())
        self.reference, done = self._after_reset(), 0
        for index, batch in enumerate(batches):
            if self.check.ok:
                stall = _STALLS[1] * (index % 4 == 3)
                self.compare(batch, f"row {{}} of {name}", done, stall=stall, gaps=stall / 20)
                done += len(batch.x)

    def stress(self, batch: Batch) -> None:
        sheet, beats = self.driver.sheet, self.driver.framing.beats
        count = max(
            min(len(batch.x), 64, _STRESS_BEATS // sheet.interval), 2 * sheet.latency // sheet.interval + 6
        )
        for stall in _STALLS:
            rows = batch.pick(self._random.integers(len(batch.x), size=count))
            self.compare(rows, f"row {{}} with gaps and stalls ({stall} in 16)", stall=stall, gaps=0.4)
        rows = batch.pick(self._random.integers(len(batch.x), size=count // 2 + 2))
        self.compare(
            rows,
            "row {} with the output held until the core is full",
            hold=min(5 + sheet.latency // beats, 255),
        )

    def reset_in_mid_stream(self, batch: Batch) -> None:
        """Fill the core with its output stalled, stop in mid-row, and reset it."""
        driver, sheet = self.driver, self.driver.sheet
        rows = batch.pick(self._random.integers(len(batch.x), size=sheet.latency // sheet.interval + 3))
        filling = driver.rows(rows.x, rows.targets, rows.learn).set(
            stall=ALWAYS_STALLED, limit=sheet.interval
        )
        filling = filling.pick(slice(len(filling) - driver.framing.beats // 2))
        for _ in driver.session.stream(filling, driver.reset().set(stall=ALWAYS_STALLED)):
            pass
        self.reference = self._after_reset()
        self.compare(rows, "row {} after a reset in mid-stream", pause=sheet.latency + 2)

    def compare(
        self,
        batch: Batch,
        place: str,
        first_row: int = 0,
        stall: int = 0,
        hold: int = 0,
        gaps: float = 0,
        pause: int = 0,
    ) -> None:
        """Send one batch, and note where the core differs. `place` has a blank for the row's number."""
        driver, count = self.driver, len(batch.x)
        targets = np.zeros((count, self._groups), np.int8) if batch.targets is None else batch.targets
        expected, saturated = self.reference.feed(batch.x, targets, batch.learn)

        def at(row: int) -> str:
            return place.format(first_row + row)

        if not driver.streams:
            clocks = driver.session.clock + driver.sheet.latency + np.arange(count)
            self.check.compare_answers(batch.x, expected, driver.ask(batch.x), at, clocks, "y")
            return
        steady = batch.at_full_rate or not batch.learn.any()
        timed = driver.sheet.fixed_timing and steady and not (stall or hold or gaps)
        commands = driver.rows(batch.x, batch.targets, batch.learn).set(stall=stall, hold=hold, mark=timed)
        if gaps:
            commands = self._with_gaps(commands, gaps)
        if pause:
            self._expect_silence(driver.session.run(driver.idle(pause)), at(0))
        first_command = driver.session.commands_ended
        records = driver.session.run(commands, driver.drain(count, stall))
        answers = records.pick(transfers(records))
        shown = min(len(answers), count)
        found = driver.outputs(answers)[:shown]
        self.check.compare_answers(batch.x, expected[:shown], found, at, answers["clock"], "o_y")
        self._check_stalls(records, at)
        if len(answers) != count or records["timed_out"].any():
            clock = (
                answers["clock"][count]
                if len(answers) > count
                else records["clock"][records["timed_out"].argmax()]
            )
            raise MismatchError(Mismatch(at(shown), int(clock), "the count of answers", count, len(answers)))
        if timed:
            beat = records["command"] - first_command
            opening = (records["ended"] == 1) & (beat < len(commands)) & (beat % driver.framing.beats == 0)
            self._check_timing(records["clock"][opening], answers["clock"], at)
        if "saturated" in driver.sheet.widths:
            self._check_saturation(saturated, answers, records.pick(slice(-1, None)), at)

    def _with_gaps(self, commands: Table, share: float) -> Table:
        """Before some beats, a few clocks in which `i_valid` is low and the data are some other beat's."""
        beat = np.repeat(np.arange(len(commands)), 1 + (self._random.random(len(commands)) < share))
        is_gap = np.append(beat[1:] == beat[:-1], False)
        mixed = commands.pick(np.where(is_gap, self._random.integers(len(commands), size=len(beat)), beat))
        return mixed.set(
            i_valid=~is_gap,
            until=np.where(is_gap, 0, mixed["until"]),
            limit=np.where(is_gap, self._random.integers(3, size=len(beat)), mixed["limit"]),
        )

    def _check_stalls(self, records: Table, at: Callable[[int], str]) -> None:
        """An answer that is not taken must be there, unchanged, in the next clock."""
        offered = records.pick(records["o_valid"] == 1)
        clocks, waiting, y = offered["clock"], offered["o_ready"][:-1] == 0, self.driver.outputs(offered)
        dropped, changed = waiting & (np.diff(clocks) != 1), waiting & (y[1:] != y[:-1]).any(axis=1)
        if (dropped | changed).any():
            index = int((dropped | changed).argmax())
            fault = ("o_valid", 1, 0) if dropped[index] else ("o_y", y[index].tolist(), y[index + 1].tolist())
            row = int((~waiting[:index]).sum())
            self.check.note(Mismatch(f"{at(row)}, while its answer waited", int(clocks[index]) + 1, *fault))

    def _check_timing(self, taken: Ints, answered: Ints, at: Callable[[int], str]) -> None:
        sheet = self.driver.sheet
        latency, interval = answered - taken, np.diff(taken, prepend=taken[0])
        for name, found, late in (
            ("latency", latency, latency != sheet.latency),
            ("interval", interval, interval > sheet.interval),
        ):
            if late.any():
                row = int(late.argmax())
                self.check.note(
                    Mismatch(
                        at(row), int(answered[row]), f"the {name}", getattr(sheet, name), int(found[row])
                    )
                )

    def _check_saturation(
        self, expected: Ints, answers: Table, last: Table, at: Callable[[int], str]
    ) -> None:
        """The flag is up by the time that the row's answer shows; rows behind it may raise it sooner."""
        found = answers["saturated"]
        ahead = expected[
            np.minimum(np.arange(len(expected)) + self.driver.sheet.latency + 4, len(expected) - 1)
        ]
        wrong = (found < expected) | (found > ahead)
        wrong[-1] |= last["saturated"][0] != expected[-1]
        if wrong.any():
            row = int(wrong.argmax())
            self.check.note(
                Mismatch(
                    at(row),
                    int(answers["clock"][row]),
                    "saturated",
                    int(expected[row]),
                    1 - int(expected[row]),
                )
            )

    def _expect_silence(self, records: Table, place: str) -> None:
        if records["o_valid"].any():
            raise MismatchError(
                Mismatch(
                    f"before {place}", int(records["clock"][records["o_valid"].argmax()]), "o_valid", 0, 1
                )
            )
