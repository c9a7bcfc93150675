"""What the report's pictures are made from: the replayed run, the projection and the lines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline
from report_cases import lesson_of, lesson_on_arrays

from pocketron.cli.report import history as history_module
from pocketron.cli.report.geometry import divide
from pocketron.cli.report.history import History
from pocketron.cli.report.network_playback import network_playback
from pocketron.cli.report.panels import confusion
from pocketron.cli.report.plane import plane_of
from pocketron.cli.report.playback import chosen_steps
from pocketron.cli.report.player import view_of
from pocketron.cli.report.rule_playback import rule_playback
from pocketron.golden.inference import layer_sums, predict
from pocketron.golden.score import OutputScore


def blobs(rows, inputs, classes):
    random = np.random.default_rng(5)
    y = random.integers(classes, size=rows)
    return random.normal(size=(classes, inputs))[y] + random.normal(size=(rows, inputs)), y


def pictured(lesson):
    history = History.of(lesson)
    return history, plane_of(lesson, history, 0)


@pytest.mark.parametrize(
    ("weights", "ends", "remark"),
    [
        ((-1, 1, 1), {(-1, 2), (2, -1)}, ""),
        ((0, 1, 1), {(-2, 2), (2, -2)}, ""),
        ((1, 0, 2), {(-2, -0.5), (2, -0.5)}, ""),
        ((1, -1, 0), {(1, -2), (1, 2)}, "The line is vertical: w2 = 0."),
        ((2, 1, 0), {(-2, -2), (-2, 2)}, "The line is vertical: w2 = 0."),
        ((-2, 1, 0), {(2, -2), (2, 2)}, "The line is vertical: w2 = 0."),
        ((5, 1, 1), set(), "The line lies outside the picture."),
        ((2, 0, 0), set(), "No line: w1 = w2 = 0."),
        ((0, 0, 0), set(), "No line: w1 = w2 = 0."),
    ],
)
def test_the_labs_line_on_minus_two_to_two(weights, ends, remark):
    _, plane = pictured(lesson_of("and", rule="perceptron"))
    division = plane.divide(np.array([weights]))
    assert [(axis.low, axis.high) for axis in plane.axes] == [(-2, 2), (-2, 2)]
    assert {
        (round(4 * x - 2, 9), round(4 * y - 2, 9)) for border in division.borders for x, y in border
    } == ends
    assert plane.remark(np.array([weights]), division) == remark
    assert any(division.regions) == any(weights)


@given(st.lists(st.tuples(*[st.integers(-4, 4)] * 3), min_size=2, max_size=5))
def test_each_region_is_where_its_class_wins(scores):
    scores, places = np.array(scores, float), np.random.default_rng(1).random((60, 2))
    at_places = scores[:, :1] + scores[:, 1:] @ places.T
    for own, region in zip(at_places, divide(scores).regions, strict=True):
        inside = Outline(region[0]).contains_points(places) if region else np.zeros(len(places), bool)
        assert inside.tolist() == ((at_places >= own).sum(axis=0) == 1).tolist()


@pytest.mark.parametrize(("inputs", "classes"), [(1, 2), (2, 2), (2, 5), (9, 2), (9, 3)])
def test_every_row_lies_in_the_region_of_its_final_answer(inputs, classes):
    lesson = lesson_on_arrays(*blobs(150, inputs, classes), steps=500)
    history, plane = pictured(lesson)
    answers = predict(lesson.model, lesson.data.train.x)[:, 0]
    off_the_line = layer_sums(lesson.model, lesson.data.train.x)[0].any(axis=1)
    assert plane.is_exact_at_the_end
    assert len(set(answers)) > 1
    for label, region in enumerate(plane.divide(history.result.weights[-1]).regions):
        inside = Outline(region[0]).contains_points(plane.places)
        assert inside[off_the_line].tolist() == (answers == label)[off_the_line].tolist()


def test_two_inputs_are_drawn_in_their_own_units():
    x, y = blobs(80, 2, 2)
    x = np.column_stack([x[:, 0] * 1e-3 + 0.5, np.round(x[:, 1] * 100 + 2000)])
    _, plane = pictured(lesson_on_arrays(x, y, steps=50))
    for axis, places, cells in zip(plane.axes, plane.places.T, x.T, strict=True):
        assert axis.low + places * (axis.high - axis.low) == pytest.approx(cells, abs=np.ptp(cells) / 200)


@pytest.mark.parametrize("rule", ["perceptron", "pocket", "ratchet"])
def test_frames_are_steps_of_the_real_run(rule):
    lesson = lesson_on_arrays(*blobs(60, 3, 4), rule=rule, steps=3000)
    history, whole = History.of(lesson), lesson.replay().trace(3000)
    taken = np.array(history.steps[1:]) - 1
    assert history.steps[-1] == lesson.trained.steps == 3000
    assert history.presented[1:] == whole.rows[taken].tolist()
    assert np.array_equal(history.current.weights[1:], whole.weights[taken])
    assert np.array_equal(
        history.result.weights[1:], (whole.pocket if history.pocket else whole.weights)[taken]
    )
    assert history.result.errors[[0, -1]].tolist() == [60, 60 - lesson.trained.correct]


def test_a_costly_ratchet_jumps_to_the_same_last_frame(monkeypatch):
    x, y = blobs(200, 4, 3)
    lesson = lesson_on_arrays(np.round(x * [10, 100, 1000, 5] + 3000), y, steps=5000)
    whole = History.of(lesson)
    monkeypatch.setattr(history_module, "_PRODUCTS_IN_COUNTS", 10_000)
    abridged = History.of(lesson)
    assert len(abridged.steps) < len(whole.steps) / 2
    assert np.array_equal(abridged.pocket.weights[-1], whole.pocket.weights[-1])
    assert np.array_equal(abridged.current.weights[-1], whole.current.weights[-1])
    assert f"jump from step {abridged.steps[-2]} to the last" in rule_playback(lesson).caption


@given(st.integers(1, 2**32 - 1))
def test_chosen_steps_rise_to_the_last(last):
    steps = chosen_steps(last, 200)
    assert (steps[0], steps[-1]) == (1, last)
    assert steps == sorted(set(steps))
    assert len(steps) <= 200


def test_many_rows_are_sampled_and_a_rare_class_stays_in_sight():
    x, _ = blobs(40_000, 3, 2)
    lesson = lesson_on_arrays(x, x[:, 0] > np.quantile(x[:, 0], 0.997), rule="pocket", steps=10**6)
    playback = rule_playback(lesson)
    view = view_of(plane := playback.pictures["decision"])
    assert len(view.frames) <= 201
    assert len(view.points) < 540
    assert (plane.classes == 1).sum() >= 12
    assert "a random sample of 10,000 of the 40,000 rows" in playback.caption


def test_more_classes_than_can_be_drawn_are_declared():
    playback = rule_playback(lesson_on_arrays(*blobs(300, 5, 25), steps=200))
    assert len(playback.pictures["decision"].labels) == 10
    assert "Only the 10 commonest of 25 classes" in playback.caption
    assert "a row may lie in another class's region" in playback.caption


@pytest.mark.parametrize("table", ["parity-1", "xor", "parity-4"])
def test_a_run_of_no_steps_has_a_picture(table):
    history, plane = pictured(lesson_of(table, steps=0))
    assert history.steps == [0]
    assert ((plane.places > 0) & (plane.places < 1)).all()
    assert (
        view_of(rule_playback(lesson_of(table, steps=0)).pictures["decision"])
        .last_shape["remark"]
        .startswith("No line")
    )


def test_a_cut_confusion_matrix_keeps_the_worst_classes_and_every_count():
    counts = np.eye(20, dtype=int) * 9
    counts[19, 17] = 3
    matrix = confusion(OutputScore("y", tuple(map(str, range(20))), counts.tolist(), (0,) * 20))
    assert matrix.left_out == 4
    assert matrix.answers[-2:] == ["19", "other"]
    assert matrix.rows[-1] == ("19", [0] * 15 + [9, 3], 0.75)


def test_a_networks_regions_hold_its_rows_and_its_errors_fall():
    playback = network_playback(lesson_of("xor", hidden="2"))
    assert (
        playback.errors["weights"][-1] == 0 and playback.squared_errors[-1] < playback.squared_errors[0] / 2
    )
    for picture in playback.pictures["decision"], playback.pictures["hidden"]:
        last = picture.frames[-1]
        for label, rings in enumerate(last.division.regions):
            crossings = sum(Outline(ring).contains_points(last.places) for ring in rings)
            assert (crossings % 2 == 1).tolist() == (picture.classes == label).tolist()
