"""From a dataset to a trained model."""

from dataclasses import dataclass, field
from functools import cached_property

from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.run import BackpropRun
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.genetic import Evolution
from pocketron.golden.inference import rows_right
from pocketron.golden.learning import Learning
from pocketron.golden.limits import MAX_NEURONS, MAX_SUM_BITS
from pocketron.golden.model import Activation, Model
from pocketron.golden.numbers import Ints
from pocketron.golden.progress import Progress
from pocketron.golden.rules import Run
from pocketron.golden.settings import Training

AnyRun = Run | BackpropRun
_PRODUCTS_BETWEEN_REPORTS = 1 << 24


@dataclass(frozen=True)
class Trained:
    model: Model
    steps: int
    updates: int
    converged: bool  # the result gets every training row right, with no sum of zero
    saturated: bool
    data: Dataset = field(repr=False, compare=False)
    restarts: int = 0  # from new random weights

    @property
    def rows(self) -> int:
        return self.data.rows

    @cached_property
    def correct(self) -> int:
        return int(rows_right(self.model, self.data.x, self.data.targets).sum())


def train(
    data: Dataset,
    settings: Training | None = None,
    activation: Activation | None = None,
    progress: Progress | None = None,
) -> Trained:
    """Train a new model. The default rule is the ratchet, or with hidden layers backpropagation."""
    settings = settings or Training()
    if settings.rule == "genetic":
        return _evolved(data, settings, activation or data.activation, progress)
    run = start_run(data, settings, activation)
    stretch = max(_PRODUCTS_BETWEEN_REPORTS // sum(map(len, run.result)), 1)
    while not run.finished:
        run.advance(stretch)
        if progress:
            progress(run.totals.steps, run.budget)
    totals = run.totals
    remembered: dict[str, object] = {
        "steps": run.budget,
        "rows": data.rows,
        "peak_bits": totals.peak_bits,
        "dont_cares": bool((data.targets < 0).any()),
    }
    if isinstance(run, BackpropRun):
        network = run.learning
        layers, restarts = network.layers(run.result), run.totals.restarts
        remembered |= {
            "hidden": network.sizes[:-1],
            "hidden_activation": network.curves[0].name,
            "rate": network.rate,
        }
    elif totals.saturated and not settings.weight_bits:
        raise InputError(
            f"{data.name}: the weights grew until sums could pass the limit of {MAX_SUM_BITS} bits; "
            "use fewer --input-bits, or set --weight-bits"
        )
    else:
        layers, restarts = (run.learning.layer(run.result),), 0
    model = Model(
        inputs=data.inputs,
        layers=layers,
        columns=data.columns,
        outputs=data.outputs,
        training=settings.model_copy(update=remembered),
    )
    if isinstance(run, BackpropRun):
        converged = bool(rows_right(model, data.x, data.targets).all())
    else:
        converged = totals.stopped or run.result_gets_all_right()
    return Trained(model, totals.steps, totals.updates, converged, totals.saturated, data, restarts)


def run_of(learning: Learning | Network, settings: Training, x: Ints, targets: Ints) -> AnyRun:
    if isinstance(learning, Network):
        return BackpropRun(learning, settings, x, targets)
    return Run(learning, settings, x, targets)


def start_run(data: Dataset, settings: Training, activation: Activation | None = None) -> AnyRun:
    """A run that has taken no step yet. The same arguments always give the same steps."""
    if settings.rule == "genetic":
        raise InputError("the genetic rule has no steps to trace or to repeat in hardware")
    activation = activation or data.activation
    neurons = last_neurons(data, activation)
    if settings.rule == "backprop":
        network = Network.for_run(data.inputs, neurons, activation, settings)
        return BackpropRun(network, settings, data.x, data.targets)
    learning = Learning.from_zero(data.inputs, neurons, activation, settings.weight_bits, settings.rate)
    return Run(learning, settings, data.x, data.targets)


def last_neurons(data: Dataset, activation: Activation) -> int:
    """How many neurons the last layer needs for these targets."""
    classes = max(len(output.labels) for output in data.outputs)
    if activation == "argmax" and len(data.outputs) > 1:
        raise InputError(f"{data.name}: argmax needs one target column, not {len(data.outputs)}")
    if activation != "argmax" and classes > 2:
        raise InputError(f"{data.name}: {classes} classes need --activation argmax, not {activation}")
    neurons = classes if activation == "argmax" else len(data.outputs)
    if neurons > MAX_NEURONS:
        raise InputError(f"{data.name}: {neurons} classes or outputs are past the limit of {MAX_NEURONS}")
    return neurons


def _evolved(data: Dataset, settings: Training, activation: Activation, progress: Progress | None) -> Trained:
    evolution = Evolution(data, settings, last_neurons(data, activation), activation)
    for best in evolution.generations():
        if progress:
            progress(best.steps, evolution.budget)
    remembered = {"steps": evolution.budget, "rows": data.rows, "hidden": evolution.hidden}
    model = Model(
        inputs=data.inputs,
        layers=evolution.layers(best.genes),
        columns=data.columns,
        outputs=data.outputs,
        training=settings.model_copy(update=remembered),
    )
    converged = bool(rows_right(model, data.x, data.targets).all())
    return Trained(model, best.steps, best.updates, converged, False, data, best.restarts)
