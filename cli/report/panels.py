"""The report's words and tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.cli.explanation.weights import real_layers
from pocketron.cli.lesson import Lesson
from pocketron.cli.report.chapter import Chapter, Table
from pocketron.cli.report.playback import Playback
from pocketron.golden.data import format_answers, input_names
from pocketron.golden.inference import NO_LABEL, activate, layer_sums, rows_right
from pocketron.golden.score import OutputScore
from pocketron.golden.trace_file import trace_header, trace_lines
from pocketron.golden.wording import counted

_MOST_CLASSES, _MOST_INPUTS, _MOST_NEURONS = 16, 8, 10
_MOST_TABLE_ROWS, _MOST_TABLE_STEPS, _MOST_TABLE_COLUMNS, _MOST_WEIGHTS = 16, 32, 12, 8


@dataclass(frozen=True)
class Confusion:
    answers: list[str]
    rows: list[tuple[str, list[int], float | None]]  # the true label, a count for each answer, and the recall
    left_out: int  # classes


@dataclass(frozen=True)
class Pair:
    """One quantity in software and in hardware. Hardware has none if its run was cut short by a mismatch."""

    what: str
    software: str
    hardware: str
    equal: bool | None


@dataclass(frozen=True)
class Strongest:
    neurons: list[str]
    rows: list[
        tuple[str, list[tuple[float, float]]]
    ]  # a name; and each neuron's weight, with its pull up to 1
    is_cut: bool


def verdict(chapter: Chapter) -> tuple[bool, str]:
    experiment, lesson = chapter.experiment, chapter.lesson
    if failed := [kind for kind, core in experiment.cores.items() if not core.check.ok]:
        return False, f"Mismatch: the {' and the '.join(failed)} core did not equal the golden model"
    if lesson and not lesson.accurate_enough:
        return (
            False,
            f"Failed: the accuracy is below the required {100 * (lesson.options.min_accuracy or 0):g}%",
        )
    return True, "Hardware equals the golden model, bit for bit"


def findings(lesson: Lesson) -> list[str]:
    trained = lesson.trained
    ending = "converged" if trained.converged else "did not converge"
    said = [f"The {lesson.rule} rule {ending} in {counted(trained.steps, 'step')}."]
    said += [lesson.separability.sentence] if lesson.separability else []
    said += [f"Weights saturated at {lesson.saturation_bits} bits."] if trained.saturated else []
    return [*said, *lesson.data.notes]


def confusion(output: OutputScore) -> Confusion:
    """With many classes, those with the lowest recall; the answers for the rest share one column."""
    recalls = output.recalls
    shown = sorted(
        np.argsort([2 if recall is None else recall for recall in recalls], kind="stable")[:_MOST_CLASSES]
    )
    left_out, has_zero = len(output.labels) - len(shown), any(output.undecided)
    answers = [output.labels[at] for at in shown] + ["other"] * bool(left_out) + ["sum of 0"] * has_zero
    rows = []
    for true in shown:
        counts = [output.confusion[true][at] for at in shown]
        counts += [sum(output.confusion[true]) - sum(counts)] * bool(left_out)
        rows.append((output.labels[true], counts + [output.undecided[true]] * has_zero, recalls[true]))
    return Confusion(answers, rows, left_out)


def strongest_inputs(lesson: Lesson, playback: Playback) -> Strongest:
    """A weight's size depends on its column's unit, so inputs are ranked by how far they move the sums."""
    (layer,) = real_layers(lesson.model)
    spread = lesson.data.train.x[playback.sample].std(axis=0)
    pulls = np.abs(np.array(lesson.model.layers[0].weights[:_MOST_NEURONS], float) * spread)
    pulls = np.round(pulls / (pulls.max() or 1), 2)
    order = np.argsort(-pulls.max(axis=0), kind="stable")[:_MOST_INPUTS]
    rows = [
        (
            layer.inputs[at],
            [
                (weights[at], pull)
                for weights, pull in zip(layer.weights, pulls[:, at].tolist(), strict=False)
            ],
        )
        for at in (order if len(order) < len(layer.inputs) else sorted(order))
    ]
    bias = ("(bias)", [(value, 0.0) for value in layer.bias[:_MOST_NEURONS]])
    is_cut = len(order) < len(layer.inputs) or len(pulls) < len(layer.neurons)
    return Strongest(layer.neurons[:_MOST_NEURONS], [*rows, bias], is_cut)


def side_by_side(chapter: Chapter, playback: Playback) -> list[Pair]:
    """The end of the golden run, beside what the trainer core showed on its own ports."""
    assert chapter.lesson
    trained, shown = chapter.lesson.trained, chapter.experiment.cores["trainer"].check.trained
    values: list[tuple[str, int, int | None]] = [
        ("Steps", trained.steps, shown.steps if shown else None),
        ("Ended by the stop rule", playback.stopped, shown.converged if shown else None),
        ("A weight saturated", trained.saturated, shown.saturated if shown else None),
    ]
    if shown and shown.clocks:
        values.append(("Clocks, documented and counted", *shown.clocks))
    golden, found = playback.result, shown.weights if shown else None
    places = [(neuron, index) for neuron, row in enumerate(golden) for index in range(len(row))]
    for neuron, index in places[:_MOST_WEIGHTS]:
        name = f"w{index}" + (f" of neuron {neuron}" if len(golden) > 1 else "")
        values.append((name, golden[neuron][index], found[neuron][index] if found else None))
    pairs = [
        Pair(what, _cell(software), _cell(hardware), None if hardware is None else software == hardware)
        for what, software, hardware in values
    ]
    if (more := len(places) - _MOST_WEIGHTS) > 0 and found:
        same = sum(golden[neuron][index] == found[neuron][index] for neuron, index in places[_MOST_WEIGHTS:])
        pairs.append(Pair("The other weights", counted(more, "weight"), f"{same:,} the same", same == more))
    return pairs


def answers_table(lesson: Lesson) -> Table | None:
    """Every row of a small table of port values, with its sum and answer. Wrong rows are marked."""
    model, data = lesson.model, lesson.data.train
    is_plain = not lesson.layered and (
        all(column.kind in ("port", "integer") for column in model.columns) and model.layers[0].neurons == 1
    )
    if not is_plain or data.rows > _MOST_TABLE_ROWS or data.inputs.count > _MOST_TABLE_COLUMNS:
        return None
    sums, labels = layer_sums(model, data.x)[-1], lesson.score.outputs[0].labels
    answers = format_answers(model, activate(model.activation, sums))
    targets = ["any" if target == NO_LABEL else labels[target] for target in data.targets[:, 0]]
    rows = [
        [row, *x, target, total, answer]
        for row, (x, target, total, answer) in enumerate(
            zip(data.x.tolist(), targets, sums[:, 0].tolist(), answers, strict=True)
        )
    ]
    wrong: Any = ~rows_right(model, data.x, data.targets)
    return Table(["row", *input_names(model), "target", "sum", "answer"], rows, wrong.tolist())


def steps_table(lesson: Lesson) -> Table | None:
    """The trace of a short run. Updates are marked."""
    size = lesson.model.layers[0].neurons * (lesson.model.inputs.count + 1)
    if lesson.layered or not 0 < lesson.trained.steps <= _MOST_TABLE_STEPS or size > _MOST_TABLE_COLUMNS // 2:
        return None
    run, weights = lesson.replay(), lesson.replay().trace(lesson.trained.steps).weights
    header, rows = trace_header(run), [line for block in trace_lines(run) for line in block.tolist()]
    return Table(header, rows, [bool(change.any()) for change in np.diff(weights, axis=0, prepend=0)])


def _cell(value: int | None) -> str:
    if value is None:
        return "not reached"
    return ("yes" if value else "no") if isinstance(value, bool) else f"{value:,}"
