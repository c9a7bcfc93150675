import numpy as np
import pytest
from data_files import typed

from pocketron.golden.errors import InputError
from pocketron.golden.inference import rows_right
from pocketron.golden.score import score
from pocketron.golden.tables import counting_rows

BIPOLAR = {"count": 2, "kind": "bipolar"}


def test_recall_shows_a_rare_class_that_accuracy_hides():
    model = typed(BIPOLAR, [[0, 0]], [-1], "step", outputs=[{"name": "part", "labels": ["sound", "cracked"]}])
    result = score(model, np.ones((100, 2), int), (np.arange(100) == 7).astype(int)[:, None])
    assert (result.accuracy, result.baseline) == (0.99, 99)
    assert (result.outputs[0].recalls, result.outputs[0].commonest) == ((1, 0), "sound")


def test_the_confusion_matrix_has_a_row_for_each_true_label():
    model = typed(BIPOLAR, [[-1, -1], [0, 0], [1, 1]], [0, 1, 0], "argmax")
    (output,) = score(model, counting_rows(2), np.array([[0], [0], [2], [2]])).outputs
    assert output.confusion == ((1, 1, 0), (0, 0, 0), (0, 1, 1))
    assert output.recalls == (0.5, None, 0.5)


def test_zero_sums_are_wrong_and_dont_cares_are_right():
    model, x = typed(BIPOLAR, [[1, 1], [1, 0]], [0, 0]), counting_rows(2)
    targets = np.array([[0, 0], [0, 0], [-1, 1], [1, -1]])
    result = score(model, x, targets)
    assert result.correct == rows_right(model, x, targets).sum() == 3
    assert (result.baseline, result.outputs[0].undecided, result.outputs[0].totals) == (2, (1, 0), (2, 1))


@pytest.mark.parametrize("targets", [[[0]] * 3, [[0, 0]] * 4, [[2]] * 4])
def test_targets_that_do_not_suit_the_model(targets):
    with pytest.raises(InputError):
        score(typed(BIPOLAR), counting_rows(2), np.array(targets))
