"""Cross-check what AXI adds to a core: TLAST, its timing, and the registers, through the real driver."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from pocketron.golden.backprop.state import as_matrix
from pocketron.golden.errors import InputError
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints, Span
from pocketron.golden.training import AnyRun
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.axi_layout import START_CLOCKS
from pocketron.hw.bus.driver import Access, RefusedError, RegisterDriver
from pocketron.hw.bus.identity import fingerprint
from pocketron.hw.trainer.core import TrainerCore
from pocketron.sim.axi_transport import PLACE, SimulatedLite
from pocketron.sim.check import Check, Mismatch, MismatchError
from pocketron.sim.driver import Driver, transfers
from pocketron.sim.harness import Layout
from pocketron.sim.online_check import golden_learners, noisy_targets
from pocketron.sim.session import Table
from pocketron.sim.stimulus import stimulus
from pocketron.sim.stream_check import Batch, StreamCheck
from pocketron.sim.trainer_check import Job, TrainerCheck

_ROWS = 24
_LAST_PATTERN = (0, 1, 1, 0, 0, 1, 0)


class BusCheck:
    """For a `Driver` on a device that `sim.axi_adapter` has adapted."""

    def __init__(self, driver: Driver, check: Check) -> None:
        self._driver, self._check = driver, check
        self._registers = RegisterDriver(SimulatedLite(driver), patience=math.inf, pipelined=True)

    @contextmanager
    def registers(self) -> Iterator[RegisterDriver]:
        """What the driver would refuse on a board is a mismatch here."""
        try:
            yield self._registers
        except (InputError, RefusedError) as error:
            clock = self._driver.session.clock
            raise MismatchError(
                Mismatch(PLACE, clock, "the driver's verdict", "no fault", f'"{error}"')
            ) from None

    def expect(self, signal: str, expected: object, found: object, place: str = PLACE) -> None:
        if expected != found:
            raise MismatchError(Mismatch(place, self._driver.session.clock, signal, expected, found))

    def expect_weights(self, expected: Matrix, place: str) -> None:
        with self.registers() as registers:
            found = registers.read_weights(self._driver.model)
        for neuron, rows in enumerate(zip(expected, found, strict=True)):
            for index, pair in enumerate(zip(*rows, strict=True)):
                self.expect(f"w{index} of neuron {neuron}", *pair, f"{PLACE}, {place}")

    def run(self, seed: int) -> None:
        """Follows the check of the core's answers, and so only if that has passed."""
        if not self._check.ok:
            return
        driver, random = self._driver, np.random.default_rng(seed)
        x = next(iter(stimulus(driver.model, 4 * _ROWS, seed)))
        x = x[random.integers(len(x), size=_ROWS)]
        with self.registers() as registers:
            self._check_identity(registers)
            before = registers.run(*map(Access, regs.COUNTERS))
            self._check_packets(x)
            for counter, count in zip(regs.COUNTERS, before, strict=True):
                self.expect(counter.name, (count + len(x) + 1) % 2**32, registers.read(counter))
            if driver.sheet.options.core == "online":
                self._check_weights(registers, x, random)
            registers.reset()
            for register in (regs.STATUS, *regs.COUNTERS):
                self.expect(f"{register.name} after a reset through CONTROL", 0, registers.read(register))

    def _check_identity(self, registers: RegisterDriver) -> None:
        sheet, identity = self._driver.sheet, registers.identity
        self.expect("CORE.kind", sheet.options.core, identity.kind)
        self.expect("FINGERPRINT", fingerprint(self._driver.model, identity.kind), identity.fingerprint)
        self.expect("FORMAT.inputs_per_word", sheet.inputs_per_beat, identity.inputs_per_word)
        for name, found in identity.options().model_dump(exclude_unset=True).items():
            self.expect(f"the core's {name}", getattr(sheet.options, name) or found, found)
        forbidden = [Access(replace(regs.MAGIC, index=1 << regs.INDEX_BITS)), Access(regs.MAGIC, 0)]
        for access, word in zip(forbidden, registers.transport.exchange(forbidden), strict=True):
            self.expect(f"whether the access at {access.register.offset:#04x} is refused", True, word is None)

    def _check_packets(self, x: Ints) -> None:
        """A lone row shows the latency. The rest, at full rate, show the interval and TLAST."""
        driver, sheet, place = self._driver, self._driver.sheet, "AXI4-Stream"
        beats, started = sheet.widths["o_last"], driver.session.clock
        records = driver.session.run(driver.rows(x[:1]), driver.drain(1))
        latencies = records["clock"][transfers(records)] - started - (beats - 1)
        self.expect("the latency of a lone row", [sheet.latency], latencies.tolist(), place)

        last = np.zeros((len(x), driver.framing.beats), np.int64)
        last[:, -1] = np.resize(_LAST_PATTERN, len(x))
        records = driver.session.run(driver.rows(x).set(i_last=last.ravel()), driver.drain(len(x)))
        answers = records.pick(transfers(records))
        self.expect("the count of answers", len(x), len(answers), place)
        for row, found in enumerate(answers.fields("o_last", [1] * beats).tolist()):
            self.expect(
                f"m_axis_tlast of answer {row}", [0] * (beats - 1) + [int(last[row, -1])], found, place
            )
        self.expect("an unused bit of m_axis_tdata", 0, int(answers["o_unused"].max()), place)
        slowest = int(np.diff(answers["clock"]).max())
        self.expect("the interval", sheet.interval, max(slowest, sheet.interval), place)

    def _check_weights(self, registers: RegisterDriver, x: Ints, random: np.random.Generator) -> None:
        """Reset through CONTROL, replace every weight by one at or near a limit, and learn on from there."""
        driver, identity = self._driver, registers.identity
        golden = golden_learners(driver.model, driver.sheet.options)()
        registers.reset()
        self.expect_weights(golden.weights, "after a reset through CONTROL")
        lengths = [len(row) for row in golden.weights]
        span = Span.of_signed(identity.value_bits if identity.rule == "backprop" else identity.weight_bits)
        inward = np.minimum(random.integers(4, size=sum(lengths)) ** 3, span.high)
        written = np.where(random.random(len(inward)) < 0.5, span.low + inward, span.high - inward)
        golden.weights = as_matrix(written, lengths)
        registers.write_weights(driver.model, golden.weights)
        stream = StreamCheck(driver, self._check, lambda: golden, 0)
        stream.compare(Batch(x, noisy_targets(driver.model, x, random)), "row {} after writing the weights")
        self.expect_weights(golden.weights, "after learning")
        self.expect("STATUS.saturated", int(golden.saturated), registers.status()["saturated"])


class AxiTrainerCheck(TrainerCheck):
    """The seed and the budget go in, and the outcome comes out, through the registers."""

    def __init__(self, driver: Driver, check: Check, core: TrainerCore) -> None:
        super().__init__(driver, check, core)
        self._bus = BusCheck(driver, check)

    def run(self, job: Job, clocks: int, progress: Callable[[int], None]) -> None:
        super().run(job, clocks + START_CLOCKS, progress)

    def _load(self, job: Job) -> None:
        super()._load(job)
        with self._bus.registers() as registers:
            self._bus.expect("STORED", len(job.x), registers.read(regs.STORED))
            registers.run(Access(regs.SEED, job.seed), Access(regs.BUDGET, job.budget))

    def _compare_end(self, last: Table, golden: AnyRun, started: int, clocks: int | None) -> None:
        self._bus.expect("irq", 1, int(last["done"][0]), f"after step {golden.totals.steps}")
        with self._bus.registers() as registers:
            seen = {"clock": int(last["clock"][0]), "steps": registers.read(regs.STEPS), **registers.status()}
        layout = Layout(dict.fromkeys(seen, 48))
        outcome = Table(layout, np.zeros((1, layout.words), np.uint64)).set(**seen)
        super()._compare_end(outcome, golden, started, clocks)
        self._bus.expect_weights(golden.result, "after training")
