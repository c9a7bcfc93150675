"""Backpropagation on the chip, step by step against the golden model."""

import pytest
from examples import random_dataset
from needs import needs

from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.sim.verify import verify

SLOW = pytest.mark.slow
CASES = [
    ({"classes": 3}, {"hidden": (3,)}, 2),
    (
        {"outputs": 2, "dont_cares": True},
        {"hidden": (2, 3), "hidden_activation": "tanh", "weight_bits": 4},
        1,
    ),
    ({}, {"hidden": (5,), "hidden_activation": "relu", "balance": True}, 4),
]


def trained(shape, settings, steps):
    data = random_dataset(4, **shape)
    return data, train(data, Training(steps=steps, **settings)).model


@pytest.mark.parametrize(("steps", "on"), [(12, "amaranth"), pytest.param(8000, "compiled", marks=SLOW)])
@pytest.mark.parametrize(("shape", "settings", "lanes"), CASES)
def test_the_trainer(shape, settings, lanes, steps, on):
    data, model = trained(shape, settings, steps)
    check = verify(model, CoreOptions(core="trainer", lanes=lanes), data, on=on)
    assert check.ok and check.compared >= 12
    assert TrainerPlan.of(model, CoreOptions(core="trainer")).layers(check.trained.weights) == model.layers


@pytest.mark.parametrize(("rows", "on"), [(6, "amaranth"), pytest.param(5000, "compiled", marks=SLOW)])
@pytest.mark.parametrize(("shape", "settings", "lanes"), CASES)
def test_the_online_core_with_its_weights_read_and_written(shape, settings, lanes, rows, on):
    _, model = trained(shape, settings, 200)
    check = verify(model, CoreOptions(core="online", lanes=lanes, readback=True), rows=rows, on=on)
    assert check.ok and check.compared == rows


@needs("icarus")
def test_no_unknown_value_reaches_an_output():
    data, model = trained(*CASES[0][:2], 12)
    assert verify(model, CoreOptions(core="trainer"), data, on="icarus").ok


def test_xor_restarts_and_stops_in_hardware():
    table = lab_table("xor")
    runs = (train(table, Training(hidden=(2,), seed=seed)) for seed in range(50))
    unlucky = next(run for run in runs if run.restarts and run.converged)
    check = verify(unlucky.model, CoreOptions(core="trainer"), table, on="compiled")
    assert check.ok and check.trained.converged and check.compared == unlucky.steps
