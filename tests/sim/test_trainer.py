"""The trainer core against the golden model, and against answers known from outside."""

import numpy as np
import pytest
from examples import BEST_ON_PARITY, LAB_ANSWERS, THRESHOLD_FUNCTIONS, every_function, random_dataset
from needs import simulators

from pocketron.golden.inference import predict, rows_right
from pocketron.golden.learning import Learning
from pocketron.golden.settings import Training
from pocketron.golden.tables import counting_rows, lab_table
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions
from pocketron.sim.device import Device
from pocketron.sim.harness import Until
from pocketron.sim.trainer_check import train_tables
from pocketron.sim.verify import simulate, verify

TRAINER = CoreOptions(core="trainer")


def right_in_hardware(model, check, data):
    learnt = model.replace(layers=(Learning.for_trainer(model).layer(check.trained.weights),))
    return rows_right(learnt, data.x, data.targets).sum()


def every_simulator(quick):
    """Each Verilator or C++ build takes seconds, so only the quick cases have them in CI."""
    built = [
        pytest.param(*p.values, marks=[*p.marks, pytest.mark.slow])
        for p in simulators("verilator", "compiled")
    ]
    return simulators() if quick else [*simulators("amaranth", "icarus"), *built]


@pytest.mark.parametrize("on", every_simulator(quick=True))
def test_and_and_or_give_the_lab_answers_on_every_backend(on):
    for table in ("and", "or"):
        data = lab_table(table)
        check = verify(train(data, Training(rule="perceptron")).model, TRAINER, data, on=on)
        assert check.ok and (check.trained.weights[0], check.trained.steps) == LAB_ANSWERS[table]


@pytest.mark.parametrize("on", every_simulator(quick=False))
@pytest.mark.slow
def test_the_rest_of_the_lab_on_every_backend(on):
    data = lab_table("three")
    check = verify(train(data, Training(rule="perceptron")).model, TRAINER, data, on=on)
    assert check.ok and (check.trained.weights[0], check.trained.steps) == LAB_ANSWERS["three"]
    for rule in ("pocket", "ratchet"):
        model = train(xor := lab_table("xor"), Training(rule=rule, steps=200)).model
        check = verify(model, TRAINER, xor, on=on)
        assert check.ok and check.compared == 200 and right_in_hardware(model, check, xor) == 3
    model = train(lab_table("or"), Training(rule="perceptron")).model
    with simulate(model, Device.generated(model), on) as driver:
        assert driver.ask(np.array([[-1, -1]])).tolist() == [[-1]]


@pytest.mark.parametrize(
    ("inputs", "on"), [(2, "amaranth"), (3, "compiled"), pytest.param(4, "compiled", marks=pytest.mark.slow)]
)
def test_exactly_the_threshold_functions_converge_in_one_core(inputs, on):
    model = train(lab_table(f"parity-{inputs}"), Training(rule="perceptron", steps=1)).model
    budget = {2: 40, 3: 200, 4: 500}[inputs]
    with simulate(model, Device.generated(model, TRAINER), on) as driver:
        ends = train_tables(
            driver, counting_rows(inputs), every_function(inputs)[:, :, None], 0, budget, 9 * budget
        )
    assert len(ends) == 1 << (1 << inputs) and ends["done"].all() and not ends["saturated"].any()
    assert ends["converged"].sum() == THRESHOLD_FUNCTIONS[inputs]


@pytest.mark.parametrize(
    "inputs", [pytest.param(n, marks=[pytest.mark.slow] * (n != 5)) for n in BEST_ON_PARITY]
)
def test_the_ratchet_reaches_the_known_best_on_parity(inputs):
    model = train(data := lab_table(f"parity-{inputs}")).model
    check = verify(model, TRAINER, data, on="compiled")
    assert check.ok and right_in_hardware(model, check, data) == BEST_ON_PARITY[inputs]


SHAPES = {"one": {}, "classes": {"classes": 3}, "outputs": {"outputs": 2, "dont_cares": True}}
RULES = {
    "in order": {"rule": "perceptron"},
    "at random": {"rule": "perceptron", "order": "random"},
    "pocket": {"rule": "pocket"},
    "ratchet": {"rule": "ratchet"},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_and_shape_equals_the_golden_model(rule, shape):
    data = random_dataset(len(rule), noise=0 if rule == "at random" else 0.2, **SHAPES[shape])
    trained = train(
        data, Training(steps=120, seed=7, weight_bits=4 if rule == "pocket" else None, **RULES[rule])
    )
    check = verify(trained.model, TRAINER, data, on="amaranth")
    assert check.ok and check.compared == trained.steps and check.trained.saturated == trained.saturated
    assert trained.saturated == (rule == "pocket")


@pytest.mark.parametrize("preloaded", [False, True])
def test_balance_with_an_empty_class_and_dont_cares(preloaded):
    data = random_dataset(5, rows=13, classes=5, dont_cares=True, noise=0.3)
    data.targets[data.targets == 1] = 0
    model = train(data, Training(balance=True, steps=60)).model
    assert verify(model, Device.to_hold(model, TRAINER, data, preloaded), data, on="amaranth").ok


@pytest.mark.parametrize("on", simulators("icarus"))
def test_preloaded_rows_train_with_no_host(on):
    model = train(data := random_dataset(2, classes=3), Training(steps=50)).model
    device = Device.generated(model, CoreOptions(core="trainer", capacity=20), data)
    assert device.datasheet.preloaded_rows == 11 and verify(model, device, data, on=on).ok


@pytest.mark.parametrize(("rows", "steps"), [(1, 9), (5, 0), (5, 1)])
def test_the_smallest_runs(rows, steps):
    data = random_dataset(0, rows=rows)
    assert verify(train(data, Training(steps=steps)).model, TRAINER, data, on="amaranth").ok


def test_no_rows_too_many_rows_and_starting_again():
    data = lab_table("three")
    model = train(data, Training(rule="perceptron")).model
    with simulate(model, Device.generated(model, TRAINER), "amaranth") as driver:
        commands = driver.session.commands

        def train_for(budget, *first):
            wait = commands(1, until=Until.DONE, limit=999, mark=1, untraced=1)
            end = driver.session.run(*first, commands(1, start=1, budget=budget, untraced=1), wait)
            return [int(end[name][-1]) for name in ("done", "steps", "converged", "dropped")]

        assert train_for(99) == [1, 0, 0, 0]
        assert driver.ask(data.x).tolist() == [[0]] * 8
        assert train_for(7, driver.rows(data.x, data.targets, learn=1)) == [1, 7, 0, 0]
        assert train_for(99, driver.rows(data.x[:1], 1 - data.targets[:1], learn=1)) == [1, 30, 1, 1]
        for clocks in range(1, 12):  # a second start, at each phase of a run
            assert train_for(99, commands(1, start=1, budget=3), commands(clocks)) == [1, 30, 1, 1]
        assert (driver.ask(data.x) == predict(model, data.x)).all()
        assert train_for(99, driver.reset()) == [1, 0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_random_trainers(seed):
    random = np.random.default_rng(seed)
    shape, rule = SHAPES[random.choice(list(SHAPES))], RULES[random.choice(list(RULES))]
    data = random_dataset(seed, rows=int(random.integers(2, 20)), noise=random.choice([0, 0.3]), **shape)
    balance = "outputs" not in shape and rule != RULES["in order"] and bool(seed % 2)
    model = train(
        data, Training(steps=60, seed=seed, balance=balance, weight_bits=[None, 4, 6][seed % 3], **rule)
    ).model
    options = CoreOptions(
        core="trainer", lanes=[None, None, 1, 2, 5][seed % 5], capacity=data.rows + seed % 4
    )
    assert verify(model, options, data, on="amaranth").first is None
