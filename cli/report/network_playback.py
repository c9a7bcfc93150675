"""The playback of backpropagation. A genetic network, which has no steps to replay, gets one frame."""

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.report.network_pictures import Snapshot, network_pictures, smooth
from pocketron.cli.report.playback import Playback, chosen_steps, omissions, sampled_rows
from pocketron.golden.backprop.run import BackpropRun
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints

_FEWEST_FRAMES, _MOST_FRAMES = 2, 40
_WEIGHTS_IN_ALL = 400_000  # over all frames
_MOST_EVEN_STEPS = 5_000  # a short run sits on a plateau at first, and changes most near its end


def network_playback(lesson: Lesson) -> Playback:
    model, data, last = lesson.model, lesson.data.train, lesson.trained.steps
    weights = sum(layer.neurons * (len(layer.weights[0]) + 1) for layer in model.layers)
    sample, logarithmic = sampled_rows(lesson, weights), last > _MOST_EVEN_STEPS
    x, targets = data.x[sample], data.targets[sample]
    result: Matrix = ()
    steps, snapshots, stopped, squared_errors = [last], [Snapshot.of(model, x, targets)], False, []
    if lesson.rule == "backprop":
        frames = min(max(_WEIGHTS_IN_ALL // weights, _FEWEST_FRAMES), _MOST_FRAMES)
        even = sorted({round(last * frame / frames) for frame in range(frames + 1)})
        steps, snapshots = [0, *chosen_steps(last, frames)] if logarithmic else even, []
        run = lesson.replay()
        assert isinstance(run, BackpropRun)
        for step in steps:
            run.advance(step - run.totals.steps)
            snapshots.append(Snapshot.of(model.replace(layers=run.learning.layers(run.result)), x, targets))
        stopped, result = run.totals.stopped, run.result
        squared_errors = [_squared_error(snapshot, targets) for snapshot in snapshots]

    errors = [int(snapshot.wrong.any(axis=1).sum()) for snapshot in snapshots]
    readouts = [
        [f"Step {step:,} of {last:,}", f"{wrong:,} of {len(sample):,} wrong, squared error {error:.3f}"]
        for step, wrong, error in zip(steps, errors, squared_errors, strict=False)
    ]
    pictures, said = network_pictures(snapshots, lesson.score, x, targets, sample)
    said += omissions(lesson, steps, sample, next(iter(pictures.values())))
    if squared_errors:
        said.append("The squared error is the mean over the rows of ½ Σ (output \N{MINUS SIGN} target)².")
    return Playback(
        steps=steps,
        logarithmic=logarithmic,
        sample=sample,
        errors={"weights": errors},
        squared_errors=squared_errors,
        readouts=readouts,
        pictures=pictures,
        caption=" ".join(said),
        stopped=stopped,
        result=result,
    )


def _squared_error(snapshot: Snapshot, targets: Ints) -> float:
    """With the logistic function on the last sums and targets of 0 or 1, as in training."""
    outputs = smooth("logistic", snapshot.sums)
    is_argmax = snapshot.model.activation == "argmax"
    wanted = targets == np.arange(outputs.shape[1]) if is_argmax else targets
    return float(((outputs - wanted) ** 2 * (targets != NO_LABEL)).sum() / (2 * len(targets)))
