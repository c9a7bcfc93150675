"""The rules against answers from outside, and against a slow transcription of their definitions."""

import numpy as np
import pytest
from examples import BEST_ON_PARITY, LAB_ANSWERS, THRESHOLD_FUNCTIONS, every_function, random_dataset
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from sklearn.linear_model import Perceptron

from pocketron.golden.columns import Output
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import layer_sums
from pocketron.golden.model import Inputs
from pocketron.golden.settings import Training
from pocketron.golden.tables import boolean_function, lab_table
from pocketron.golden.training import start_run, train


def integer_dataset(x, targets, bits=8):
    inputs = Inputs(count=x.shape[1], kind="signed", bits=bits)
    outputs = (Output(name="y", labels=("no", "yes")),)
    return Dataset("integers", inputs, (), outputs, x, np.asarray(targets, np.int8).reshape(-1, 1), "step")


@pytest.mark.parametrize("table", LAB_ANSWERS)
def test_the_lab_answers(table):
    trained = train(lab_table(table), Training(rule="perceptron"))
    layer = trained.model.layers[0]
    assert ((*layer.bias, *layer.weights[0]), trained.steps) == LAB_ANSWERS[table]
    assert trained.converged and trained.correct == trained.rows


def test_the_plain_rule_cycles_on_xor_until_its_budget_ends():
    trained = train(lab_table("xor"), Training(rule="perceptron", steps=1001))
    assert (trained.steps, trained.updates, trained.converged) == (1001, 1001, False)


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_exactly_the_threshold_functions_converge(inputs):
    settings = Training(rule="perceptron", steps=500)
    runs = [train(boolean_function("f", truth), settings) for truth in every_function(inputs)]
    assert sum(run.converged for run in runs) == THRESHOLD_FUNCTIONS[inputs]


@pytest.mark.parametrize("inputs", BEST_ON_PARITY)
def test_the_ratchet_reaches_the_known_best_on_parity(inputs):
    results = {
        train(lab_table(f"parity-{inputs}"), Training(seed=s, steps=300_000)).correct for s in range(5)
    }
    assert results == {BEST_ON_PARITY[inputs]}


@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_scikit_learns_on_integer_data(seed):
    random = np.random.default_rng(seed)
    x, targets = random.integers(-100, 100, (70, 9)), random.integers(2, size=70)
    peer = Perceptron(shuffle=False, tol=None, max_iter=13).fit(x, targets)
    layer = train(integer_dataset(x, targets), Training(rule="perceptron", steps=13 * 70)).model.layers[0]
    assert (list(layer.weights[0]), layer.bias[0]) == (peer.coef_[0].tolist(), peer.intercept_[0])


def by_definition(data, settings, picks):
    """Lines of (sums, weights, pocket) for the given order of rows, in Python's own integers."""
    inputs, argmax = data.inputs, data.activation == "argmax"
    u = [
        [
            1 << inputs.fraction,
            *((v - c) << s for v, c, s in zip(row, inputs.centres, inputs.shifts, strict=True)),
        ]
        for row in data.x.tolist()
    ]
    neurons = len(data.outputs[0].labels) if argmax else len(data.outputs)
    groups = [range(neurons)] if argmax else [range(n, n + 1) for n in range(neurons)]
    limit, targets = 1 << (settings.weight_bits or 99) - 1, data.targets.tolist()
    weights, pocket = ([[0] * len(u[0]) for _ in range(neurons)] for _ in range(2))
    run, pocket_run = [0] * len(groups), [0] * len(groups)

    def sums_of(matrix, row):
        return [sum(w * e for w, e in zip(neuron, u[row], strict=True)) for neuron in matrix]

    def moves(matrix, row, group):
        sums, target = sums_of(matrix, row), targets[row][group]
        if target < 0:
            return {}
        if argmax:
            rival = max((n for n in range(neurons) if n != target), key=lambda n: (sums[n], -n))
            return {} if sums[target] > sums[rival] else {target: 1, rival: -1}
        return {} if (2 * target - 1) * sums[group] > 0 else {group: 2 * target - 1}

    def errors(matrix, group):
        wrong = [targets[row] for row in range(len(u)) if moves(matrix, row, group)]
        return sum(2**30 // targets.count(target) if settings.balance else 1 for target in wrong)

    pocket_errors = [float("inf")] * len(groups)
    for row in picks:
        sums = sums_of(weights, row)
        for group, changes in enumerate([moves(weights, row, group) for group in range(len(groups))]):
            run[group] = 0 if changes else run[group] + 1
            for neuron, sign in changes.items():
                moved = (w + sign * e for w, e in zip(weights[neuron], u[row], strict=True))
                weights[neuron] = [min(max(w, -limit), limit - 1) for w in moved]
            if run[group] > pocket_run[group]:
                found = errors(weights, group)
                if settings.rule == "pocket" or found < pocket_errors[group]:
                    pocket_run[group], pocket_errors[group] = run[group], found
                    for neuron in groups[group]:
                        pocket[neuron] = weights[neuron]
        yield sums, list(weights), [] if settings.rule == "perceptron" else list(pocket)
        if settings.rule == "ratchet" and not any(pocket_errors):
            return


@given(
    seed=st.integers(0, 1000),
    rule=st.sampled_from(["perceptron", "pocket", "ratchet"]),
    shape=st.sampled_from([(2, 1), (2, 3), (4, 1)]),
    weight_bits=st.sampled_from([None, 4]),
    dont_cares=st.booleans(),
    balance=st.booleans(),
)
def test_every_step_follows_the_definition(seed, rule, shape, weight_bits, dont_cares, balance):
    data = random_dataset(seed, classes=shape[0], outputs=shape[1], dont_cares=dont_cares)
    settings = Training(
        rule=rule, order="random", seed=seed, weight_bits=weight_bits, balance=balance and shape[1] == 1
    )
    run = start_run(data, settings)
    steps = run.trace(150)
    lines = list(zip(steps.sums.tolist(), steps.weights.tolist(), steps.pocket.tolist(), strict=True))
    assert lines == list(by_definition(data, settings, steps.rows.tolist()))
    if run.totals.stopped:
        assert train(data, settings).correct == data.rows


def test_the_saved_layer_has_the_sums_of_the_centred_weights():
    data = random_dataset(3, classes=3)
    run = start_run(data, Training(rule="perceptron", steps=40))
    run.advance(40)
    model = train(data, run.settings).model
    u = np.column_stack([np.full(data.rows, 4), (data.x - [0, 3, -1]) << [2, 1, 0]])
    assert (layer_sums(model, data.x)[0] == u @ np.array(run.result).T).all()


@pytest.mark.parametrize("rows", [1, 3, 5, 129, 1000])
def test_the_picker_is_uniform_over_any_number_of_rows_and_pairs(rows):
    data = integer_dataset(np.zeros((rows, 1), int), np.arange(rows) % 2)
    picks = start_run(data, Training(rule="pocket", steps=200_000)).trace(200_000).rows
    assert set(picks.tolist()) == set(range(rows))
    if rows > 1:
        assert chisquare(np.bincount(picks)).pvalue > 0.001
    if 1 < rows < 200:
        assert chisquare(np.bincount(picks[::2] * rows + picks[1::2], minlength=rows**2)).pvalue > 0.001


def test_balance_picks_a_rare_class_as_often_and_finds_it():
    random = np.random.default_rng(0)
    rare = np.arange(2000) % 100 == 0
    data = integer_dataset(np.rint(random.normal(size=(2000, 2)) * 12 + 18 * rare[:, None]).astype(int), rare)
    picks = start_run(data, Training(balance=True)).trace(20_000).rows
    assert 0.48 < rare[picks].mean() < 0.52
    found = [
        (layer_sums(train(data, Training(balance=b)).model, data.x)[0][rare] >= 0).sum()
        for b in (False, True)
    ]
    assert found[0] < 10 and found[1] >= 16


def test_a_run_is_the_same_however_it_is_cut_up():
    data, settings = random_dataset(1, rows=40, noise=0.4), Training(steps=999)
    whole, pieces = start_run(data, settings), start_run(data, settings)
    whole.advance(5000)
    while not pieces.finished:
        pieces.trace(7)
    assert (whole.totals, whole.result) == (pieces.totals, pieces.result)


def test_weights_stop_at_their_limits_and_say_so():
    data = integer_dataset(np.array([[127], [-128]]), [1, 0])
    run = start_run(data, Training(rule="perceptron", weight_bits=4))
    assert run.trace(1).weights[0].tolist() == [[1, 7]] and run.totals.saturated


def test_wide_inputs_are_exact_or_refused():
    x = np.array([[2**24 + 1], [2**24]])
    trained = train(integer_dataset(x, [1, 0], bits=26), Training(rule="perceptron", steps=2))
    assert trained.model.layers[0].weights == ((1,),)
    with pytest.raises(InputError, match="64"):
        train(integer_dataset(x << 29, [1, 0], bits=55), Training(rule="perceptron"))


def test_the_rate_only_moves_the_binary_point_of_a_run_from_zero():
    plain, slow = (train(lab_table("three"), Training(rule="perceptron", rate=r)).model for r in (None, 0.25))
    assert slow.layers[0].weights == plain.layers[0].weights and slow.layers[0].fraction == 2
