"""Fixed-point backpropagation against floating point, finite differences and known accuracies."""

from itertools import pairwise

import numpy as np
import pytest
from examples import random_dataset

from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.online import OnlineNetwork
from pocketron.golden.curves import Curve
from pocketron.golden.data.loading import load_training
from pocketron.golden.inference import predict
from pocketron.golden.score import score
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import start_run, train

FLOAT = {
    "logistic": (lambda s: 1 / (1 + np.exp(-s)), lambda y: y * (1 - y)),
    "tanh": (np.tanh, lambda y: 1 - y**2),
    "relu": (lambda s: np.maximum(s, 0), lambda y: y > 0),
}


def outputs(layers, names, u):
    values = [u]
    for weights, name in zip(layers, names, strict=True):
        values.append(FLOAT[name][0](weights @ np.append(1, values[-1])))
    return values


def gradient(layers, names, u, wanted):
    """The lecture's deltas."""
    values, parts = outputs(layers, names, u), []
    error = values[-1] - wanted
    for weights, name, (fed, own) in reversed(list(zip(layers, names, pairwise(values), strict=True))):
        delta = error * FLOAT[name][1](own)
        parts.insert(0, np.outer(delta, np.append(1, fed)).ravel())
        error = (delta @ weights)[1:]
    return np.concatenate(parts)


def finite_differences(layers, names, u, wanted):
    def error(weights, at, step):
        weights[at] += step
        result = ((outputs(layers, names, u)[-1] - wanted) ** 2).sum() / 2
        weights[at] -= step
        return result

    return np.array(
        [(error(w, at, 1e-6) - error(w, at, -1e-6)) / 2e-6 for w in layers for at in np.ndindex(w.shape)]
    )


@pytest.mark.parametrize("hidden", [(5,), (6, 4)])
@pytest.mark.parametrize("name", FLOAT)
def test_updates_follow_the_true_gradient(name, hidden):
    data = random_dataset(1, rows=40, classes=3)
    run = start_run(data, Training(hidden=hidden, hidden_activation=name))
    network, names, inputs = run.learning, [name] * len(hidden) + ["logistic"], data.inputs
    unit, cosines, ratios = 2.0 ** (network.fraction + network.guard_bits), [], []
    for _ in range(60):
        before = [np.array(run.result[a:b]) / unit for a, b in pairwise(network.first_neurons)]
        (row,) = run.trace(1).rows
        update = np.concatenate(run.result) / unit - np.concatenate(before, axis=None)
        u = (data.x[row] - inputs.centres) * 2.0 ** np.array(inputs.shifts) / 2**inputs.fraction
        case = before, names, u, np.arange(3) == data.targets[row]
        assert gradient(*case) == pytest.approx(finite_differences(*case), abs=1e-6)
        sums = [w @ np.append(1, fed) for w, fed in zip(before[:-1], outputs(*case[:3]), strict=False)]
        if name == "relu" and np.abs(np.concatenate(sums)).min() < 2.0**-network.value_fraction:
            continue  # rounding may put this row on the other side of a kink
        ideal = -network.rate * gradient(*case)
        cosines.append(update @ ideal / np.linalg.norm(update) / np.linalg.norm(ideal))
        ratios.append(np.linalg.norm(update) / np.linalg.norm(ideal))
    assert len(cosines) >= 15 and np.median(cosines) > 0.99 and np.quantile(cosines, 0.1) > 0.95
    assert np.median(ratios) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("bits", [3, 6, 10])
@pytest.mark.parametrize("name", ["logistic", "tanh"])
def test_a_table_is_close_to_its_function(name, bits):
    curve, sums = Curve.sigmoid(name, 12, bits), np.arange(-40_000, 40_000, 7)
    assert (
        np.abs(curve(sums) / 2**curve.fraction - FLOAT[name][0](sums / 2**12)).max() <= 2 / 2**curve.fraction
    )


def test_xor_is_solved_on_nine_seeds_of_ten():
    assert sum(train(lab_table("xor"), Training(hidden=(2,), seed=seed)).converged for seed in range(10)) >= 9


def test_digits_reach_the_accuracy_of_floating_point():
    data = load_training("digits", test_split=0.2)
    model = train(data.train, Training(hidden=(16,))).model
    assert score(model, data.test.x, data.test.targets).accuracy >= 0.95


def test_narrow_weights_saturate_and_do_not_wrap():
    run = start_run(random_dataset(2), Training(hidden=(3,), weight_bits=4, steps=3000))
    weights = run.trace(3000).weights[:, 0].astype(int)
    limit = 1 << run.learning.stored_bits - 1
    assert run.totals.saturated and weights.max() == limit - 1 and weights.min() >= -limit
    assert np.abs(np.diff(weights, axis=0)).max() < limit


def test_the_model_and_its_online_form_give_the_runs_answers():
    data = random_dataset(3, rows=30, classes=3)
    model = train(data, Training(hidden=(4, 3), hidden_activation="relu", steps=500)).model
    online = OnlineNetwork(Network.for_online(model))
    assert online.feed(data.x, data.targets, False)[0].tolist() == predict(model, data.x).tolist()
