"""The lecture's examples, each in software and in simulated hardware."""

from dataclasses import replace
from functools import partial

import numpy as np

from pocketron.cli.experiment import Experiment, with_made_up_rows
from pocketron.cli.lab.exercises import Bench, Task
from pocketron.cli.report.chapter import Chapter, Drawing, Table
from pocketron.cli.report.geometry import divide
from pocketron.cli.report.network_pictures import Snapshot, network_pictures
from pocketron.cli.report.picture import Axis, Frame, Picture
from pocketron.cli.report.plots import digits_plot
from pocketron.golden.columns import Column, Output
from pocketron.golden.data.describe import format_answers
from pocketron.golden.files import write_text
from pocketron.golden.inference import layer_sums, predict, rows_right
from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.numbers import Ints
from pocketron.golden.score import score
from pocketron.sim.device import Device

_FRACTION = 6  # of the aircraft's speed and weight
_AIRCRAFT = ((0.4, 0.5), (0.2, 0.3), (0.7, 0.7), (0.9, 1.4), (0.1, 1.1), (0.3, 1.8), (0.5, 2.6), (0.8, 2.2))
_QUICK_DIGIT_STEPS = 2000
_DIGIT_LANES = 16
_SHOWN_DIGITS = 40


def aircraft(bench: Bench, folder: str) -> Chapter:
    one = 1 << _FRACTION
    model = Model(
        inputs=Inputs(count=2, kind="unsigned", bits=(_FRACTION + 1, _FRACTION + 2), fraction=_FRACTION),
        layers=(Layer(weights=((3, -2),), bias=(one,), activation="step", fraction=1),),
        columns=tuple(Column(name=name, kind="real", scale=one) for name in ("speed", "weight")),
        outputs=(Output(name="aircraft", labels=("bomber", "fighter")),),
    )
    x = np.rint(np.array(_AIRCRAFT) * one).astype(np.int64)
    sums, y = layer_sums(model, x)[0][:, 0] / 2 ** model.sum_fractions[0], predict(model, x)
    answers = format_answers(model, y)
    rows: list[list[object]] = [
        [speed, weight, f"{0.5 + 1.5 * speed - weight:.2f}", *ports, total, answer]
        for (speed, weight), ports, total, answer in zip(_AIRCRAFT, x.tolist(), sums, answers, strict=True)
    ]
    header = ["speed", "weight", "real f", f"speed * {one}", f"weight * {one}", "fixed-point f", "answer"]
    axes = Axis("speed", 0, 1), Axis("weight", 0, 3)
    rules = [[(0, 0.8), (0.55, 0.8), (0.55, 3)], [(0.25, 0), (0.25, 0.9), (1, 0.9)]]
    frame = Frame(
        places=np.array(_AIRCRAFT) / (1, 3),
        wrong=np.zeros(len(x), bool),
        division=divide(np.array([[0, 0, 0], [0.5, 1.5, -3]])),
        dashed=[[(speed, weight / 3) for speed, weight in corners] for corners in rules],
    )
    picture = Picture(
        "", "f = 0.5 + 1.5 speed - weight", list(model.outputs[0].labels), y[:, 0], axes, [frame], "f = 0",
        "rigid rules", notes={(0.27, 0.93): "rule: bomber", (0.8, 0.04): "rule: fighter"},
    )  # fmt: skip
    return Chapter(
        "Aircraft: a line in fixed point",
        f"echo '0.4 0.5' | pocketron predict {bench.path(folder)} --on amaranth",
        _frozen(bench, folder, model, x),
        outcome=f"f(0.4, 0.5) = {sums[0]} for 0.6: {answers[0]}",
        story="An aircraft is a fighter if f = 0.5 + 1.5 speed - weight "
        "is 0 or more. The weights are exact with "
        f"one fraction bit, but 0.4 has no binary form: with {_FRACTION} "
        f"fraction bits it is {x[0, 0] / one}. Two "
        "rigid rules overlap and leave gaps; the line decides everywhere. The aircraft here are made up.",
        tables={"Real and fixed point": Table(header, rows)},
        pictures={"decision": picture},
    )


def xor_by_two_lines(bench: Bench, folder: str) -> Chapter:
    model = Model(
        inputs=Inputs(count=2, kind="unsigned", bits=1),
        layers=(
            Layer(weights=((-2, -2), (-2, -2)), bias=(3, 1), activation="step", fraction=1),
            Layer(weights=((2, -2),), bias=(-1,), activation="step", fraction=1),
        ),
    )
    x = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
    targets = x[:, :1] ^ x[:, 1:]
    hidden, last = (sums / 2 for sums in layer_sums(model, x))
    columns = (x, hidden, (hidden >= 0).astype(int), last, predict(model, x))
    rows = [[cell for part in parts for cell in part.tolist()] for parts in zip(*columns, strict=True)]
    result = score(model, x, targets)
    return Chapter(
        "XOR by two lines",
        f"pocketron verify {bench.path(folder)}",
        _frozen(bench, folder, model, x),
        outcome=f"{result.correct} of {result.rows} rows, with hand-set weights",
        story="Each hidden unit draws one line, and XOR lies between "
        "the two. Among the hidden outputs, two rows "
        "fall on one point, and a single line separates the classes.",
        tables={"Hidden sums": Table(["u1", "u2", "sum 1", "sum 2", "h1", "h2", "last sum", "answer"], rows)},
        pictures=network_pictures([Snapshot.of(model, x, targets)], result, x, targets, np.arange(len(x)))[0],
    )


def xor_by_a_third_input(bench: Bench, folder: str) -> Chapter:
    lines = (f"{a},{b},{a * b},{-a * b}\n" for a in (-1, 1) for b in (-1, 1))
    write_text(bench.stage / folder / "table.csv", "u1,u2,product,xor\n" + "".join(lines))
    chapter = bench.train(folder, "XOR with a third input", "table.csv", rule="perceptron")
    chapter.experiment.files["table.csv"] = "the rows"
    return replace(chapter, story="With the product of the two inputs as a third, one plane separates XOR.")


def xor_by_backpropagation(bench: Bench, folder: str) -> Chapter:
    chapter = bench.train(folder, "XOR by backpropagation", "xor", hidden="2")
    return replace(chapter, story="A 2-2-1 network finds its own two lines, from random weights.")


def digits(bench: Bench, folder: str, full: bool) -> Chapter:
    steps, lanes = (None, None) if full else (_QUICK_DIGIT_STEPS, _DIGIT_LANES)
    chapter = bench.train(
        folder, "Digit recognition", "digits", lanes, hidden="16", test_split=0.2, steps=steps
    )
    assert chapter.lesson and chapter.lesson.data.test
    model, test = chapter.lesson.model, chapter.lesson.data.test
    x, targets = test.x[:_SHOWN_DIGITS], test.targets[:_SHOWN_DIGITS]
    draw = partial(
        digits_plot, x, format_answers(model, predict(model, x)), list(rows_right(model, x, targets))
    )
    story = (
        "8 by 8 grey pixels in, 16 hidden units, and an output for each digit. The images are scikit-learn's "
    )
    story += "copy of the UCI optical digits, by E. Alpaydin and C. Kaynak."
    story += "" if full else " This is a short run; pocketron lab --full trains to the end."
    return replace(chapter, story=story, drawings={"digits": Drawing("test digits with their answers", draw)})


def examples(full: bool) -> list[Task]:
    return [
        Task("g-aircraft", "aircraft, set by hand", aircraft),
        Task("h-xor", "xor, two lines", xor_by_two_lines),
        Task("i-xor", "xor, a third input", xor_by_a_third_input),
        Task("j-xor", "xor, backprop", xor_by_backpropagation),
        Task("k-digits", "digits, backprop", partial(digits, full=full)),
    ]


def _frozen(bench: Bench, folder: str, model: Model, x: Ints) -> Experiment:
    experiment = Experiment(model, bench.stage / folder)
    experiment.check(Device.generated(model), with_made_up_rows(model, [x]), bench.worker.simulator)
    return experiment
