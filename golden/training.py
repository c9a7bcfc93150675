"""From a dataset to a trained model."""

from dataclasses import dataclass, replace

from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import rows_right
from pocketron.golden.learning import Learning
from pocketron.golden.limits import MAX_NEURONS, MAX_SUM_BITS
from pocketron.golden.model import Activation, Model
from pocketron.golden.progress import Progress
from pocketron.golden.rules import Run
from pocketron.golden.settings import Training

_PRODUCTS_BETWEEN_REPORTS = 1 << 24


@dataclass(frozen=True)
class Trained:
    model: Model
    steps: int
    updates: int
    converged: bool  # the result gets every training row right, with no sum of zero
    saturated: bool
    correct: int
    rows: int


def train(
    data: Dataset,
    settings: Training | None = None,
    activation: Activation | None = None,
    progress: Progress | None = None,
) -> Trained:
    """Train a new model. The default rule is the ratchet, or with hidden layers backpropagation."""
    settings = settings or Training()
    if settings.rule == "genetic":
        from pocketron.golden.genetic import train_genetic

        return train_genetic(replace(data, activation=activation or data.activation), settings, progress)
    run = start_run(data, settings, activation)
    stretch = max(_PRODUCTS_BETWEEN_REPORTS // (run.learning.neurons * (data.inputs.count + 1)), 1)
    while not run.finished:
        run.advance(stretch)
        if progress:
            progress(run.totals.steps, run.budget)
    totals = run.totals
    if totals.saturated and not settings.weight_bits:
        raise InputError(
            f"{data.name}: the weights grew until sums could pass the limit of {MAX_SUM_BITS} bits; "
            "use fewer --input-bits, or set --weight-bits"
        )
    remembered = {
        "steps": run.budget,
        "rows": data.rows,
        "peak_bits": totals.peak_bits,
        "dont_cares": bool((data.targets < 0).any()),
    }
    model = Model(
        inputs=data.inputs,
        layers=(run.learning.layer(run.result),),
        columns=data.columns,
        outputs=data.outputs,
        training=settings.model_copy(update=remembered),
    )
    correct = int(rows_right(model, data.x, data.targets).sum())
    converged = totals.stopped or (correct == data.rows and run.result_gets_all_right())
    return Trained(model, totals.steps, totals.updates, converged, totals.saturated, correct, data.rows)


def start_run(data: Dataset, settings: Training, activation: Activation | None = None) -> Run:
    """A run that has taken no step yet. The same arguments always give the same steps."""
    if settings.layered:
        raise InputError(f"the {settings.rule} rule has no steps to trace or to repeat in hardware")
    activation = activation or data.activation
    classes = max(len(output.labels) for output in data.outputs)
    if activation == "argmax" and len(data.outputs) > 1:
        raise InputError(f"{data.name}: argmax needs one target column, not {len(data.outputs)}")
    if activation != "argmax" and classes > 2:
        raise InputError(f"{data.name}: {classes} classes need --activation argmax, not {activation}")
    neurons = classes if activation == "argmax" else len(data.outputs)
    if neurons > MAX_NEURONS:
        raise InputError(f"{data.name}: {neurons} classes or outputs are past the limit of {MAX_NEURONS}")
    learning = Learning.from_zero(data.inputs, neurons, activation, settings.weight_bits, settings.rate)
    return Run(learning, settings, data.x, data.targets)
