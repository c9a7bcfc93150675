"""Cross-check a core over its serial line, where only answers, counts and weights can be seen."""

from collections.abc import Iterable
from dataclasses import replace

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.learning import Matrix
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.progress import Progress, out_of
from pocketron.hw.options import CoreOptions
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.sim.board.remote import RemoteCore
from pocketron.sim.check import Check, Mismatch, TrainedInHardware
from pocketron.sim.online_check import golden_learners, online_batches
from pocketron.sim.stimulus import blocks_of, row_count
from pocketron.sim.stream_check import Batch
from pocketron.sim.trainer_check import Job
from pocketron.sim.training_job import job_for


class RemoteCheck:
    def __init__(self, core: RemoteCore, check: Check, progress: Progress | None) -> None:
        self._core, self._check, self._report = core, check, progress

    def run(self, data: Rows | None, rows: int | None, seed: int, steps: int | None) -> None:
        core, model = self._core, self._core.model
        self._progress = out_of(row_count(model, rows) if data is None else len(data.x), self._report)
        if core.identity.kind == "trainer":
            plan = plan_of(core)
            self._train(plan, job_for(model, plan, data, rows, seed, steps))
        elif core.identity.kind == "online":
            self._learn(online_batches(model, blocks_of(model, data, rows, seed), data, seed))
        else:
            for x in blocks_of(model, data, rows, seed):
                self._count(x, predict(model, x), core.ask(x))

    def _learn(self, batches: Iterable[Batch]) -> None:
        """From the model's weights. What the core had learnt is put back afterwards."""
        core, registers = self._core, self._core.registers
        golden, learnt = (
            golden_learners(core.model, core.identity.options())(),
            registers.read_weights(core.model),
        )
        registers.reset()
        try:
            for batch in batches:
                assert batch.targets is not None
                expected, _ = golden.feed(batch.x, batch.targets, batch.learn)
                self._count(batch.x, expected, core.learn(batch.x, batch.targets, batch.learn))
            self._expect_weights(golden.weights, "after the last row")
            self._expect(
                "after the last row", "saturated", int(golden.saturated), registers.status()["saturated"]
            )
        finally:
            registers.reset()
            registers.write_weights(core.model, learnt)

    def _train(self, plan: TrainerPlan, job: Job) -> None:
        core, golden = self._core, job.golden_run(plan)
        core.load(job.x, job.targets)
        steps = core.train(job.seed, job.budget, out_of(job.budget, self._report))
        golden.advance(job.budget)
        flags, totals, place = core.registers.status(), golden.totals, "after training"
        self._check.unit, self._check.compared = "steps", totals.steps
        weights = self._expect_weights(golden.result, place)
        self._check.trained = TrainedInHardware(
            steps, bool(flags["converged"]), bool(flags["saturated"]), weights
        )
        self._expect(place, "steps", totals.steps, steps)
        self._expect(place, "converged", int(totals.stopped), flags["converged"])
        self._expect(place, "saturated", int(totals.saturated), flags["saturated"])
        result = Model(inputs=core.model.inputs, layers=plan.layers(golden.result))
        found = core.ask(job.queries)
        self._check.compare_answers(
            job.queries, predict(result, job.queries), found, "query {} after training".format
        )

    def _count(self, x: Ints, expected: Ints, found: Ints) -> None:
        self._check.compare_answers(x, expected, found, lambda row: f"row {self._check.compared + row}")
        self._check.compared += len(x)
        self._progress(self._check.compared)

    def _expect_weights(self, expected: Matrix, place: str) -> Matrix:
        found = self._core.registers.read_weights(self._core.model)
        for neuron, rows in enumerate(zip(expected, found, strict=True)):
            for index, pair in enumerate(zip(*rows, strict=True)):
                self._expect(place, f"w{index} of neuron {neuron}", *pair)
        return found

    def _expect(self, place: str, signal: str, expected: int, found: int) -> None:
        if expected != found:
            self._check.note(Mismatch(place, None, signal, expected, found))


def plan_of(core: RemoteCore) -> TrainerPlan:
    """The trainer that the core says it is."""
    identity = core.identity
    plan = TrainerPlan.of(core.model, identity.options())
    own = {"balance": identity.balance, "dont_cares": identity.dont_cares}
    return replace(plan, settings=plan.settings.model_copy(update=own))


def check_repeats_run(core: RemoteCore) -> None:
    """Refuse a trainer that would not repeat the run which made the model."""
    core.need("trainer")
    saved, identity, own = (
        core.model.training,
        core.identity,
        TrainerPlan.of(core.model, CoreOptions(core="trainer")),
    )
    assert saved and saved.peak_bits
    order = {True: "sequential", False: "random"}
    roomy = not saved.weight_bits and identity.weight_bits >= min(saved.peak_bits, own.learning.weight_bits)
    for flag, asked, built in (
        ("--rule", saved.rule, identity.rule),
        ("--order", order[saved.sequential], order[identity.sequential]),
        ("--balance", saved.balance, identity.balance),
        ("--rate", own.learning.rate, identity.rate),
        ("--weight-bits", identity.weight_bits if roomy else own.learning.weight_bits, identity.weight_bits),
    ):
        if asked != built:
            raise InputError(f"{core.name}: its trainer has {flag} {built}, but this run needs {asked}")


def check_holds_model(core: RemoteCore) -> None:
    """A trainer's fingerprint has no weights in it, and it answers with whatever it learnt last."""
    if core.identity.kind == "trainer":
        held = plan_of(core).layers(core.registers.read_weights(core.model))
        if held != core.model.layers:
            raise InputError(
                f"{core.name}: its trainer does not hold this model's "
                f"weights; train it with --on {core.name} first"
            )
