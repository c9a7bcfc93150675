from itertools import pairwise

import numpy as np
import pytest
from command_line import in_process
from data_files import loaded
from sklearn.datasets import load_iris

from pocketron.golden.data import fit_arrays, load_training
from pocketron.golden.errors import InputError
from pocketron.golden.genetic import Evolution
from pocketron.golden.inference import rows_right
from pocketron.golden.model import Model
from pocketron.golden.model_file import load_model
from pocketron.golden.score import score
from pocketron.golden.settings import Training
from pocketron.golden.training import last_neurons, train


def genetic(**settings):
    return Training(rule="genetic", **settings)


def evolution(data, **settings):
    return Evolution(data, genetic(**settings), last_neurons(data, data.activation), data.activation)


@pytest.mark.parametrize(("table", "hidden"), [("xor", (2,)), ("parity-4", (4,))])
def test_it_solves_what_one_neuron_cannot_on_nine_of_ten_seeds(table, hidden):
    data = load_training(table).train
    runs = (evolution(data, hidden=hidden, seed=seed).generations() for seed in range(1, 11))
    assert sum(any(best.correct == data.rows for best in run) for run in runs) >= 9


def test_of_the_networks_that_are_right_it_finds_a_cheap_one():
    trained = train(load_training("xor").train, genetic(hidden=(6,)))
    hidden, last = (np.array(layer.weights) for layer in trained.model.layers)
    assert trained.converged and trained.steps < trained.model.training.steps
    assert np.count_nonzero(hidden.any(axis=1)) == np.count_nonzero(last) == 2
    assert np.count_nonzero(hidden) == 4


def test_cost_counts_signed_digits_at_the_width_of_their_inputs():
    data = fit_arrays([[0, 1], [200, -1], [90, 1]], [0, 1, 1])
    read, unread, last = [5, 7, -4], [1, 3, 3], [2, -5, 0]
    assert evolution(data, hidden=(2,)).costs(np.array([read + unread + last])).tolist() == [2 * 8 + 1 + 2]


def wide_integers():
    random = np.random.default_rng(0)
    x = random.integers(2**45, 2**45 + 2**12, (3000, 3))
    return fit_arrays(x, x[:, 0] > x[:, 1], raw=True)


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (lambda folder: fit_arrays(*load_iris(return_X_y=True)), {"hidden": (4, 3)}),
        (lambda folder: fit_arrays(*load_iris(return_X_y=True), input_bits=20), {"weight_bits": 10}),
        (lambda folder: wide_integers(), {"hidden": (2,), "weight_bits": 9}),
        (lambda folder: loaded(folder, "01-0100-\n1110-001\n", "a.truth").train, {"weight_bits": 2}),
        (lambda folder: load_training("parity-3").train, {"hidden": (1,)}),
    ],
)
def test_the_best_never_gets_worse_and_its_score_is_that_of_its_model(make, settings, tmp_path):
    data = make(tmp_path)
    run = evolution(data, steps=1000, **settings)
    history = list(run.generations())
    assert history[-1].steps == 1000 and history[-1].correct > history[0].correct
    assert all((a.correct, -a.cost) <= (b.correct, -b.cost) for a, b in pairwise(history))
    for best in history:
        model = Model(inputs=data.inputs, layers=run.layers(best.genes))
        assert best.correct == rows_right(model, data.x, data.targets).sum()
        assert (
            -(2 ** (run.weight_bits - 1)) <= best.genes.min() <= best.genes.max() < 2 ** (run.weight_bits - 1)
        )


def test_a_seed_gives_one_result():
    data = fit_arrays(*load_iris(return_X_y=True))
    first, again, other = (train(data, genetic(steps=500, seed=seed)).model for seed in (3, 3, 4))
    assert first == again and first.layers != other.layers


def test_balance_finds_a_rare_class():
    random = np.random.default_rng(0)
    y = np.arange(600) < 20
    data = fit_arrays(random.normal(size=(600, 1)) + y[:, None], y)
    plain, balanced = (train(data, genetic(steps=1000, balance=on)).model for on in (False, True))
    recalls = [score(model, data.x, data.targets).outputs[0].recalls[1] for model in (plain, balanced)]
    assert recalls[0] < 0.3 and recalls[1] > 0.6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 0.5}, "no --rate"),
        ({"weight_bits": 17}, "up to 16 --weight-bits"),
        ({"hidden": (300, 300)}, "91,501 weights are past the genetic rule's limit"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        train(load_training("xor").train, genetic(**settings))


def test_its_result_freezes_and_verifies(capsys, tmp_path):
    path = tmp_path / "parity.json"
    facts = in_process(capsys, "train", "parity-4", "--rule", "genetic", "-o", path, "--json").json
    assert (facts["correct"], load_model(path).training.hidden) == (16, (8,))
    check = in_process(capsys, "verify", path, "parity-4", "--on", "amaranth", "--json").json
    assert check["ok"] and check["compared"] == 16
