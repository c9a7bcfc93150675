import itertools

import numpy as np
import pytest
from data_files import loaded

from pocketron.golden.data import fit_arrays, load_training
from pocketron.golden.separability import separability
from pocketron.golden.tables import boolean_function


@pytest.mark.parametrize(("inputs", "known"), [(1, 4), (2, 14), (3, 104)])
def test_the_known_counts_of_threshold_functions(inputs, known):
    tables = itertools.product([0, 1], repeat=2**inputs)
    answers = [separability(boolean_function("f", np.array(truth)), 60) for truth in tables]
    assert all(answer.exact for answer in answers)
    assert sum(answer.separable for answer in answers) == known


def test_one_wrong_row_among_many_is_found():
    x = np.random.default_rng(1).integers(-500, 500, (100_000, 5))
    y = x @ [3, -1, 4, 1, -5] > 9
    before = separability(fit_arrays(x, y), 60)
    y[np.abs(x).sum(axis=1).argmin()] ^= True
    after = separability(fit_arrays(x, y), 60)
    assert (before.separable, before.exact, after.separable, after.exact) == (True, True, False, True)
    assert "enough steps" in before.sentence and "no number of steps" in after.sentence


@pytest.mark.parametrize(("classes", "expected"), [("abbc", True), ("abca", False)])
def test_classes_are_judged_together_and_not_one_against_the_rest(classes, expected):
    answer = separability(fit_arrays([[0], [2], [4], [6]], list(classes)), 60)
    assert (answer.separable, answer.exact) == (expected, True)


def test_many_classes_and_inputs():
    answer = separability(load_training("digits").train, 60)
    assert (answer.separable, answer.exact) == (True, True)


def test_each_output_has_its_answer_and_dont_cares_are_free(tmp_path):
    answer = separability(loaded(tmp_path, "0110\n-110\n", "t.truth").train, 60)
    assert (answer.separable, answer.outputs) == (False, (False, True))
    assert "for y0," in answer.sentence


def test_a_margin_below_floating_point_is_never_called_inseparable():
    x = np.array([[0], [2**60], [2**60 + 1], [2**61]])
    assert separability(fit_arrays(x, [0, 0, 1, 1], raw=True), 60).separable is not False


def test_with_no_time_the_answer_is_unknown():
    answer = separability(load_training("xor").train, 0)
    assert (answer.separable, answer.exact) == (None, False)
    assert "unknown" in answer.sentence
