import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Perceptron,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pocketron.golden.data import encode_arrays
from pocketron.golden.errors import InputError
from pocketron.golden.inference import decisions, predict
from pocketron.golden.learning import Learning
from pocketron.golden.model_file import load_model, save_model
from pocketron.golden.online import OnlineLearner
from pocketron.golden.sklearn import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def answers(model, x):
    return decisions(model.activation, predict(model, encode_arrays(model, x).x))[:, 0]


def sensors(rows=2000):
    random = np.random.default_rng(1)
    x = np.column_stack([random.integers(1500, 2601, (rows, 3)), random.integers(0, 2, rows)])
    return x, (x @ [3, -2, 1, 700] + random.normal(0, 40, rows) > 4450).astype(int)


def with_weights(weights, bias):
    estimator = Perceptron()
    estimator.coef_, estimator.intercept_ = np.array(weights, float), np.array(bias, float)
    estimator.classes_ = np.arange(max(len(bias), 2))
    return estimator


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(), Perceptron()],
        [StandardScaler(), LogisticRegression()],
        [MinMaxScaler(), LinearSVC()],
        [RobustScaler(), SGDClassifier(random_state=0)],
        [MaxAbsScaler(), "passthrough", RidgeClassifier()],
        [make_pipeline(StandardScaler(), PCA(5, whiten=True)), SelectKBest(k=4), LogisticRegression()],
        [LinearDiscriminantAnalysis()],
        [StandardScaler(), MLPClassifier((6, 4), activation="identity", random_state=0, max_iter=60)],
    ],
    ids=lambda steps: type(steps[-1]).__name__,
)
def test_linear_classifiers_keep_their_answers(load, steps):
    x, y = load(return_X_y=True)
    estimator = make_pipeline(*steps).fit(x, y)
    result = from_sklearn(estimator, x)
    assert result.changed == np.count_nonzero(answers(result.model, x) != estimator.predict(x))
    assert result.changed <= 0.01 * result.rows == 0.01 * len(x)
    assert from_sklearn(estimator, x, input_bits=16).changed == 0


@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh"])
@pytest.mark.parametrize(("load", "hidden"), [(load_digits, (16,)), (load_breast_cancer, (8, 5))])
def test_networks_keep_their_answers_on_rows_outside_the_sample(load, hidden, activation, tmp_path):
    x, y = load(return_X_y=True)
    network = MLPClassifier(
        hidden, activation=activation, learning_rate_init=0.02, max_iter=25, random_state=0
    )
    estimator = make_pipeline(StandardScaler(), network).fit(x, y)
    result = from_sklearn(estimator, x[::2], input_bits=8)
    save_model(result.model, tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert [layer.activation for layer in model.layers[:-1]] == [activation] * len(hidden)
    assert np.mean(answers(model, x[1::2]) == estimator.predict(x[1::2])) > 0.99


def test_too_few_bits_change_answers_and_all_are_counted():
    x, y = load_digits(return_X_y=True)
    estimator = RidgeClassifier().fit(x, y)
    result = from_sklearn(estimator, x, weight_bits=3)
    assert result.weight_bits == 3
    assert np.abs(result.model.layers[0].weights).max() <= 4
    assert result.changed == np.count_nonzero(answers(result.model, x) != estimator.predict(x)) > 100
    assert result.changed_by_inputs == 0


@given(st.data(), st.sampled_from([1, 3]), st.sampled_from([1, 0.25, 1024]), st.sampled_from([1, 0.5]))
def test_zero_sums_and_ties_get_the_answer_of_the_source(data, neurons, unit, grid):
    def numbers(count, high):
        return data.draw(st.lists(st.integers(-high, high), min_size=count, max_size=count))

    weights = np.reshape(numbers(3 * neurons, 3), (neurons, 3)) * unit
    estimator = with_weights(weights, np.array(numbers(neurons, 4)) * unit / 2)
    x = np.array(list(itertools.product([-2, -1, 0, 1, 3], repeat=3))) * grid
    result = from_sklearn(estimator, x)
    assert np.array_equal(answers(result.model, x), estimator.predict(x))
    assert result.changed == 0


def test_the_zero_row_stays_on_the_boundary_of_a_model_with_no_bias():
    random = np.random.default_rng(0)
    x = random.integers(0, 10, (200, 6))
    for _ in range(10):
        model = from_sklearn(with_weights(random.normal(size=(1, 6)), [0]), x, weight_bits=5).model
        assert model.layers[0].bias == (-1,)


def test_whole_weights_and_integer_columns_come_through_unchanged():
    x, y = sensors()
    estimator = Perceptron(random_state=0).fit(x, y)
    model = from_sklearn(estimator, x).model
    assert np.array_equal(encode_arrays(model, x).x, x)
    assert np.array_equal(model.layers[0].weights, estimator.coef_)
    assert model.layers[0].bias == (estimator.intercept_[0] - 1,)


def test_columns_far_from_zero_and_unlike_in_size_keep_their_boundary():
    x, y = sensors()
    estimator = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y)
    model = from_sklearn(estimator, x[:30]).model
    assert np.mean(answers(model, x) == estimator.predict(x)) > 0.99


@pytest.mark.parametrize("bias", [-1e30, 0, 1e-30, 1e30])
@pytest.mark.parametrize("weight", [0, 1e-200, 0.3, 1e200])
def test_weights_and_biases_of_any_size(weight, bias):
    estimator, x = with_weights([[weight, -weight]], [bias]), np.array([[0, 9], [9, 0], [4, 4], [0, 0]])
    assert np.array_equal(answers(from_sklearn(estimator, x).model, x), estimator.predict(x))


@pytest.mark.parametrize(
    "load", [sensors, lambda: load_breast_cancer(return_X_y=True), lambda: load_digits(return_X_y=True)]
)
def test_accuracy_survives_learning_online(load):
    x, y = load()
    model = from_sklearn(make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y), x).model
    ports, before = encode_arrays(model, x).x, np.mean(answers(model, x) == y)

    def least_accuracy(rate):
        learner, random, found = (
            OnlineLearner(Learning.for_online(model, rate=rate)),
            np.random.default_rng(0),
            [],
        )
        for rows in random.integers(len(x), size=(40, 500)):
            learner.feed(ports[rows], y[rows])
            found.append(np.mean(learner.feed(ports, y, learn=False)[0][:, 0] == y))
        assert learner.weights != learner.learning.start
        return min(found)

    assert least_accuracy(None) > before - 0.015
    assert least_accuracy(model.training.rate * 4096) < before - 0.03


def test_frames_keep_their_names_and_may_have_gaps():
    x, y = load_iris(return_X_y=True, as_frame=True)
    x.iloc[3, 1] = np.nan
    scaler = make_column_transformer(
        (StandardScaler(), list(x.columns[2:])), (SimpleImputer(), [x.columns[1]])
    )
    search = GridSearchCV(
        make_pipeline(scaler, LogisticRegression()), {"logisticregression__C": [1, 10]}, cv=2
    )
    result = from_sklearn(search.fit(x, np.array(["a", "b", "c"])[y]), x)
    assert [column.name for column in result.model.columns] == list(x.columns)
    assert result.model.outputs[0].labels == ("a", "b", "c")
    assert result.changed <= 1


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeClassifier(), "cannot take DecisionTreeClassifier"),
        (LinearRegression(), "cannot take LinearRegression"),
        (SVC(), "cannot take SVC"),
        (SVC(kernel="linear"), "pairs of classes vote"),
        (make_pipeline(StandardScaler(), Normalizer(), Perceptron()), "cannot take Normalizer"),
        (make_pipeline(PolynomialFeatures(), Perceptron()), "cannot take PolynomialFeatures"),
    ],
)
def test_what_cannot_be_taken_is_named(estimator, message):
    x, y = load_iris(return_X_y=True)
    with pytest.raises(InputError, match=message):
        from_sklearn(estimator.fit(x, y), x)


def test_the_estimator_must_be_fitted_and_the_rows_must_fit_it():
    x, y = load_iris(return_X_y=True)
    with pytest.raises(NotFittedError):
        from_sklearn(Perceptron(), x)
    with pytest.raises(InputError, match="3 columns, but the model takes 4"):
        from_sklearn(Perceptron().fit(x, y), x[:, :3])
