import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import Perceptron
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pocketron.golden.data import format_answers, load_rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.model_file import load_model, save_model
from pocketron.golden.sklearn import PerceptronClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_every_check_of_scikit_learn():
    results = check_estimator(PerceptronClassifier())
    not_passed = {result["check_name"] for result in results if result["status"] != "passed"}
    assert len(results) > 50
    assert not_passed <= {"check_array_api_input"}  # which scikit-learn runs only on request


@given(st.integers(0, 2**32), st.integers(1, 70), st.sampled_from([1, 2, 16, 200, 40_000]), st.integers(1, 6))
def test_the_raw_rule_has_the_weights_of_scikit_learn(seed, columns, size, epochs):
    random = np.random.default_rng(seed)
    x = random.integers(-size * (seed % 2), size + 1, (40, columns))
    y = np.append([3, 7], random.choice([3, 7], 38))
    ours = PerceptronClassifier("perceptron", raw=True, steps=40 * epochs).fit(x, y)
    theirs = Perceptron(shuffle=False, tol=None, max_iter=epochs).fit(x, y)
    assert np.array_equal(ours.coef_, theirs.coef_)
    assert np.array_equal(ours.intercept_, theirs.intercept_)
    assert ours.model_.layers[0].weights == (tuple(theirs.coef_[0]),)


def test_it_works_in_a_pipeline_and_a_grid_search():
    x, y = load_iris(return_X_y=True)
    grid = {
        "perceptronclassifier__steps": np.array([0, 5000]),
        "perceptronclassifier__input_bits": np.array([6, 8], np.int8),
    }
    pipeline = make_pipeline(StandardScaler(), PerceptronClassifier())
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(x, y)
    assert search.best_params_["perceptronclassifier__steps"] == 5000
    assert search.best_score_ > 0.9


def test_coefficients_are_for_the_original_columns():
    x, y = load_breast_cancer(return_X_y=True)
    x = np.column_stack([x[:, :3], x[:, 3].round(), x[:, 4] > 0.1])
    fitted = PerceptronClassifier(input_bits=20, steps=5000).fit(x, y)
    sums = fitted.decision_function(x)
    assert np.abs(x @ fitted.coef_[0] + fitted.intercept_ - sums).max() < 1e-4 * sums.std()


def test_a_sum_of_zero_gets_the_answer_of_the_core():
    x = np.array([[2], [-2]])
    fitted = PerceptronClassifier("perceptron", raw=True, steps=0).fit(x, [-1, 1])
    assert predict(fitted.model_, x).tolist() == [[1], [1]]
    assert fitted.predict(x).tolist() == [1, 1]
    assert (fitted.decision_function(x) > 0).all()


def test_the_saved_model_reads_the_same_columns_from_a_file(tmp_path):
    iris = load_iris(as_frame=True)
    fitted = PerceptronClassifier(steps=5000).fit(iris.data, iris.target_names[iris.target])
    save_model(fitted.model_, tmp_path / "iris.json")
    iris.data.iloc[:, ::-1].to_csv(tmp_path / "iris.csv", index=False)
    model = load_model(tmp_path / "iris.json")
    answers = format_answers(model, predict(model, load_rows(model, tmp_path / "iris.csv").x))
    assert answers == fitted.predict(iris.data).tolist()


def test_clamped_values_are_reported_with_the_port_values():
    fitted = PerceptronClassifier().fit(pd.DataFrame({"count": [0, 3, 9, 12]}), [0, 0, 1, 1])
    rows = fitted.port_values(pd.DataFrame({"count": [7, 99]}))
    assert rows.x.tolist() == [[7], [15]]
    assert "Clamped 1 cell" in rows.notes[0]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rule": "hebb"}, "rule: .* not 'hebb'"),
        ({"rate": 0.3}, "power of two"),
        ({"order": "sequential"}, "cannot be sequential"),
        ({"input_bits": 2.5}, "whole number"),
        ({"raw": True}, "row 1, column 1: 0.5 is not a whole number"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        PerceptronClassifier(**parameters).fit([[0.5], [1.5]], [0, 1])
