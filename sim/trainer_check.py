"""Cross-check the trainer core: every step of its run, its clock count, and its answers afterwards."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.state import as_matrix
from pocketron.golden.errors import InputError
from pocketron.golden.learning import Matrix
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.rules import Steps
from pocketron.golden.training import AnyRun, run_of
from pocketron.hw.trainer.core import TrainerCore
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.sim.check import Check, Mismatch, MismatchError, TrainedInHardware
from pocketron.sim.driver import Driver
from pocketron.sim.harness import ALWAYS_STALLED, Until
from pocketron.sim.session import Table
from pocketron.sim.stimulus import block_rows
from pocketron.sim.stream_check import Batch, FixedReference, StreamCheck
from pocketron.sim.weight_trace import weight_trace

_SHORT_BATCH = 2048  # records
_WATCHED_CLOCKS = 96  # after a start, in which `steps` may only count up or return to zero


@dataclass(frozen=True)
class Job:
    """One training run. Rows, seed and budget are inputs of the core, so one simulation serves many jobs."""

    x: Ints
    targets: Ints
    seed: int
    budget: int
    queries: Ints  # rows to ask once it is done

    def golden_run(self, plan: TrainerPlan) -> AnyRun:
        settings = plan.settings.model_copy(update={"seed": self.seed, "steps": self.budget})
        return run_of(plan.learning, settings, self.x, self.targets)

    def clocks(self, core: TrainerCore) -> int:
        """From `start` to `done`, as the core's header documents it."""
        run = self.golden_run(core.plan)
        run.advance(self.budget)
        return core.clocks.total(run.totals)


class TrainerCheck:
    """`core` only says what the device should be: its rule, its number formats and its clock count."""

    def __init__(self, driver: Driver, check: Check, core: TrainerCore) -> None:
        self._driver, self._check, self.core = driver, check, core
        self._weights = weight_trace(core, driver.sheet)
        learning = core.plan.learning
        one_layer = (learning.inputs.count + 1,) * learning.neurons
        self._row_lengths = learning.row_lengths if isinstance(learning, Network) else one_layer
        check.unit = "steps"

    def run(self, job: Job, clocks: int, progress: Callable[[int], None]) -> None:
        self._load(job)
        self._train(job, clocks, progress)

    def run_again(self, job: Job, reload: bool = True, spare_rows: int = 0, at_once: bool = False) -> None:
        """A further run, which the check does not count. `spare_rows` come when the memory is full.

        With `at_once` it starts as soon as the rows are in, when the core may still be waiting for its RAM.
        """
        check = self._check
        if not check.ok:
            return
        counted = check.compared, check.trained
        try:
            if at_once:
                self._send(self._driver.reset(), self._driver.rows(job.x, job.targets, learn=1))
            elif reload:
                self._load(job)
                zeros = tuple((0,) * length for length in self._row_lengths)
                self._query(job, zeros, False, "before training")
            if spare_rows:
                self._send(
                    self._driver.rows(
                        job.x[:1].repeat(spare_rows, 0), job.targets[:1].repeat(spare_rows, 0), 1
                    )
                )
            if (dropped := int(self._send(self._driver.idle(2))["dropped"][-1])) != bool(spare_rows):
                raise MismatchError(
                    Mismatch("after the rows", self._driver.session.clock, "dropped", 1 - dropped, dropped)
                )
            self._train(job, job.clocks(self.core), lambda _: None, timed=not at_once)
        except MismatchError as error:
            place = f"{error.mismatch.place} of a further run, with seed {job.seed} and budget {job.budget}"
            raise MismatchError(replace(error.mismatch, place=place)) from None
        finally:
            check.compared, check.trained = counted

    def start_when_busy(self, clocks: int | None, job: Job) -> None:
        """Start `job` on the stored rows so many clocks into another run, or with None while an
        answer waits.
        """
        session = self._driver.session
        if clocks is None:
            self._send(self._driver.rows(job.x[:1]).set(stall=ALWAYS_STALLED))
            session.answers += 1
        else:
            self._send(session.commands(1, start=1, seed=~job.seed, budget=-1), self._driver.idle(clocks + 1))
        place, golden = "after a start while it was busy", job.golden_run(self.core.plan)
        golden.advance(job.budget)
        start = session.commands(1, start=1, seed=job.seed, budget=job.budget)
        self._send(Table.joined([start, self._driver.idle(4)]).set(stall=ALWAYS_STALLED))
        each_clock = self._send(session.commands(_WATCHED_CLOCKS, mark=1))
        counts = each_clock["steps"].astype(np.int64)
        if (jumped := (np.diff(counts) >> 1 != 0) & (counts[1:] != 0)).any():
            at = int(jumped.argmax())
            clock, values = int(each_clock["clock"][at + 1]), counts[at : at + 2].tolist()
            raise MismatchError(Mismatch(place, clock, "steps", *values))
        limit = 2 * (job.clocks(self.core) + len(job.x) * self.core.interval) + self._driver.patience
        wait = session.commands(1, until=Until.DONE, limit=limit, mark=1)
        if (steps := int(self._send(wait, signal="done")["steps"][-1])) != golden.totals.steps:
            raise MismatchError(Mismatch(place, session.clock, "steps", golden.totals.steps, steps))
        self._query(job, golden.result, golden.totals.saturated, "after training")

    def _train(self, job: Job, clocks: int, progress: Callable[[int], None], timed: bool = True) -> None:
        driver, session = self._driver, self._driver.session
        golden, started = job.golden_run(self.core.plan), session.clock
        start = session.commands(1, start=1, seed=job.seed, budget=job.budget)
        # Other values on `seed` and `budget` from now on, because the core must have stored them.
        limit = 2 * clocks + (64 if timed else driver.patience)
        wait = session.commands(1, until=Until.DONE, limit=limit, mark=1, seed=~job.seed, budget=1)
        with closing(_read_ahead(session.stream(start, wait))) as batches:
            for records in batches:
                self._compare_steps(records, golden)
                progress(self._check.compared)
        golden.advance(job.budget if "trace_valid" not in driver.sheet.widths else 0)
        self._compare_end(records.pick(slice(-1, None)), golden, started, clocks if timed else None)

        self._query(job, golden.result, golden.totals.saturated, "after training")
        held = self._send(session.commands(2, mark=1))
        for name, expected in (("done", 1), ("steps", golden.totals.steps)):
            if name in driver.sheet.widths and (found := set(held[name].tolist()) - {expected}):
                raise MismatchError(Mismatch("after the queries", session.clock, name, expected, min(found)))

    def _query(self, job: Job, weights: Matrix, saturated: bool, when: str) -> None:
        driver = self._driver
        result = Model(inputs=driver.model.inputs, layers=self.core.plan.layers(weights))
        stream = StreamCheck(driver, self._check, lambda: FixedReference(result, saturated), job.seed)
        if len(job.queries):
            stream.compare(Batch(job.queries), f"query {{}} {when}")
            stream.stress(Batch(job.queries[:16]))

    def _load(self, job: Job) -> None:
        driver = self._driver
        self._send(driver.reset())
        if preloaded := driver.sheet.preloaded_rows:
            if preloaded != len(job.x):
                raise InputError(
                    f"the trainer holds {preloaded} preloaded rows; give the same DATA to check it"
                )
        else:
            for first in range(0, len(job.x), block := block_rows(driver.model)):
                self._send(
                    driver.rows(job.x[first : first + block], job.targets[first : first + block], learn=1)
                )
        # The documented clock count is for a core that has finished starting up, as a query proves.
        self._send(driver.rows(job.x[:1]), driver.drain(1))

    def _send(self, *commands: Table, signal: str = "i_ready") -> Table:
        records = self._driver.session.run(*commands)
        self._weights.matrices(records, np.zeros(len(records), bool))
        if records["timed_out"].any():
            raise MismatchError(Mismatch("after a long wait", self._driver.session.clock, signal, 1, 0))
        return records

    def _compare_steps(self, records: Table, golden: AnyRun) -> None:
        is_step = records["trace_valid"] == 1
        self._latest = self._weights.matrices(records, is_step | (records["ended"] == 1))
        if not is_step.any():
            return
        steps = records if is_step.all() else records.pick(is_step)
        expected = golden.trace(len(steps))
        count, learning = len(expected.rows), golden.learning
        found = {
            "row": steps["trace_row"],
            "sums": steps.fields(
                "trace_sums", [learning.sum_span.signed_bits] * learning.neurons, signed=True
            ),
        } | self._latest
        wanted = {
            "row": expected.rows,
            "sums": expected.sums,
            "weights": expected.weights,
            "pocket": expected.pocket,
        }
        if "steps" in steps.layout.widths:
            found["steps"], wanted["steps"] = steps["steps"], expected.first + np.arange(count)
        unequal = {name: values[:count] != wanted[name] for name, values in found.items()}
        if any(differences.any() for differences in unequal.values()):
            self._fail_at_first(unequal, wanted, found, expected, steps["clock"])
        self._check.compared += count
        if count < len(steps):
            place = f"step {expected.first + count}"
            raise MismatchError(Mismatch(place, int(steps["clock"][count]), "training", "over", "going on"))

    def _fail_at_first(
        self,
        unequal: dict[str, np.ndarray],
        wanted: dict[str, Ints],
        found: dict[str, Ints],
        steps: Steps,
        clocks: Ints,
    ) -> None:
        firsts = {
            name: tuple(np.argwhere(where)[0].tolist()) for name, where in unequal.items() if where.any()
        }
        name = min(firsts, key=lambda name: firsts[name][0])
        step, *within = at = firsts[name]
        if name == "weights":
            ends = np.cumsum([0, *self._row_lengths])
            index = within[0] * wanted[name].shape[2] + within[1]
            neuron = int(np.searchsorted(ends, index, side="right")) - 1
            within = [neuron, index - int(ends[neuron])]
        signal = {"sums": "sum", "weights": "w{1}", "pocket": "pocket_w{1}"}.get(name, name).format(
            *within, 0
        )
        if within and len(self._row_lengths) > 1:
            signal += f" of neuron {within[0]}"
        self._check.compared += step + 1
        values = int(wanted[name][at]), int(found[name][at])
        raise MismatchError(Mismatch(f"step {steps.first + step}", int(clocks[step]), signal, *values))

    def _compare_end(self, last: Table, golden: AnyRun, started: int, clocks: int | None) -> None:
        if "trace_valid" not in self._driver.sheet.widths:
            self._check.compared += golden.totals.steps
        compared = golden.totals.steps
        golden.advance(golden.budget)
        totals, clock = golden.totals, int(last["clock"][0])
        weights = as_matrix(self._latest["weights"][-1].ravel(), self._row_lengths) if self._latest else None
        clocks = clocks or clock - started
        done, steps, converged, saturated = (
            int(last[name][0]) for name in ("done", "steps", "converged", "saturated")
        )
        self._check.trained = TrainedInHardware(
            steps, bool(converged), bool(saturated), weights, (clocks, clock - started)
        )
        pairs: Sequence[tuple[str, object, object]] = (
            ("done", 1, done),
            ("steps", totals.steps, steps),
            ("the count of traced steps", totals.steps, compared),
            (
                "converged",
                int(totals.stopped),
                converged if "converged" in last.layout.widths else totals.stopped,
            ),
            ("saturated", int(totals.saturated), saturated),
            ("the result", golden.result, weights or golden.result),
            ("the count of clocks from start to done", clocks, clock - started),
        )
        for signal, expected, found in pairs:
            if expected != found:
                raise MismatchError(Mismatch(f"after step {compared}", clock, signal, expected, found))


def _read_ahead(batches: Iterator[Table]) -> Generator[Table]:
    """Once the batches are long, the simulator makes the next while this one is compared."""
    with ThreadPoolExecutor(1) as thread:
        batch = next(batches, None)
        while batch is not None:
            coming = thread.submit(next, batches, None) if len(batch) > _SHORT_BATCH else None
            yield batch
            batch = coming.result() if coming else next(batches, None)


def train_tables(driver: Driver, x: Ints, targets: Ints, seed: int, budget: int, most_clocks: int) -> Table:
    """Train one core on the rows `x` once for each of `targets[run, row, group]`, with no cross-check.

    Returns a record for each run, of the clock in which it was done.
    """
    session, runs = driver.session, len(targets)
    loading = driver.rows(np.tile(x, (runs, 1)), targets.reshape(runs * len(x), -1), learn=1)
    start = session.commands(runs, start=1, seed=seed, budget=budget)
    wait = session.commands(runs, until=Until.DONE, limit=most_clocks, mark=1, untraced=1)
    parts = [
        part.words.reshape(runs, -1, part.layout.words)
        for part in (session.commands(runs, rst=1), loading, start, wait)
    ]
    return session.run(Table(start.layout, np.concatenate(parts, axis=1).reshape(-1, start.layout.words)))
