"""Number formats of a learning layer: its start, its headroom and the size of its updates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from online_cases import model_of, noisy_rows
from sklearn.datasets import load_breast_cancer, load_iris

from pocketron.golden.data import fit_arrays
from pocketron.golden.errors import InputError
from pocketron.golden.inference import layer_sums, rows_right
from pocketron.golden.learning import Learning
from pocketron.golden.online import OnlineLearner
from pocketron.golden.training import train


def sensor_counts():
    """Three 12-bit channels far from zero, with labels that are unsure near the boundary."""
    random = np.random.default_rng(0)
    x = random.integers(1500, 2600, (1000, 3))
    return x, (x @ [1, -2, 1.5] + random.normal(0, 40, len(x)) > 1025).astype(int)


def worst_accuracy(model, data, learning):
    """Over 10,000 rows in the file's order."""
    learner, scores = OnlineLearner(learning), []
    for rows in np.arange(10_000).reshape(100, -1) % data.rows:
        learner.feed(data.x[rows], data.targets[rows])
        later = model.replace(layers=(learning.layer(learner.weights),))
        scores.append(rows_right(later, data.x, data.targets).mean())
    assert not learner.saturated
    return min(scores)


@pytest.mark.parametrize(
    "source", [sensor_counts, lambda: load_iris(return_X_y=True), lambda: load_breast_cancer(return_X_y=True)]
)
def test_a_scaled_model_keeps_its_accuracy_while_it_learns_on(source):
    data = fit_arrays(*source())
    trained = train(data)
    gentle = Learning.for_online(trained.model)
    kept = worst_accuracy(trained.model, data, gentle)
    assert kept >= trained.correct / data.rows - 0.025
    assert kept > worst_accuracy(trained.model, data, Learning.for_online(trained.model, rate=1))
    assert Learning.for_online(trained.model, gentle.weight_bits) == gentle  # as a Verilog header records it
    assert Learning.for_online(trained.model, gentle.weight_bits - 4).rate > gentle.rate


def test_typed_and_raw_models_keep_the_literal_rule():
    raw = train(fit_arrays(*sensor_counts(), raw=True)).model
    for model in (raw, model_of([[5, 90, -70]], kind="signed", bits=8, fraction=4)):
        learning = Learning.for_online(model)
        assert (learning.step_shift, learning.start[0][1:]) == (0, model.layers[0].weights[0])


@given(
    st.lists(st.integers(-500, 500), min_size=4, max_size=4),
    st.lists(st.integers(0, 4), min_size=3, max_size=3),
    st.integers(0, 5),
    st.sampled_from([None, 2**-6, 1, 8]),
)
def test_the_start_gives_the_models_own_sums(weights, shifts, fraction, rate):
    model = model_of([weights], kind="unsigned", bits=4, fraction=fraction, centre=[7, 0, 15], shift=shifts)
    learning, x = Learning.for_online(model, rate=rate), np.random.default_rng(0).integers(16, size=(8, 3))
    start = model.replace(layers=(learning.layer(learning.start),))
    assert (layer_sums(start, x)[0] == layer_sums(model, x)[0] << learning.fraction).all()
    assert rate is None or learning.rate == rate


@pytest.mark.parametrize("flipped", [0.05, 0.5])
@pytest.mark.parametrize(
    ("count", "inputs"), [(4, {}), (64, {}), (400, {}), (16, {"kind": "signed", "bits": 8})]
)
def test_the_default_width_outlasts_noisy_rows(count, inputs, flipped):
    model = model_of([[0] * (count + 1)], **inputs)
    learner = OnlineLearner(Learning.for_online(model))
    learner.feed(*noisy_rows(model.inputs.ports, 20_000, np.random.default_rng(0), flipped))
    assert not learner.saturated


def test_too_few_bits_are_refused_with_the_cause():
    with pytest.raises(InputError, match="need 12 bits, 4 of them for updates as small as the rate"):
        Learning.for_online(model_of([[0, 100]]), 8, 1 / 16)
