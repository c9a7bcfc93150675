"""Default `verify` must catch the faults that Yosys plants in each kind of core."""

import numpy as np
import pytest
from examples import random_dataset, typed_model
from mutants import outcomes

from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions

_random = np.random.default_rng(3)
MIXED = train(random_dataset(5, rows=13, classes=3), Training(steps=300)).model
CORES = {
    "frozen": (
        typed_model(_random.integers(-31, 32, (3, 5)).tolist(), [9, -40, 3], "argmax", "signed", 4),
        {},
    ),
    "online": (typed_model(_random.integers(-9, 10, (1, 12)).tolist(), [2], "step"), {"core": "online"}),
    "multi-bit online": (MIXED, {"core": "online"}),
    "trainer": (MIXED, {"core": "trainer"}),
    "folded trainer": (MIXED, {"core": "trainer", "lanes": 2, "rule": "pocket"}),
    "backprop online": (train(random_dataset(5), Training(hidden=(2,), steps=300)).model, {"core": "online"}),
}
SHORT_OF_THE_GOAL = {"folded trainer": 0.975}  # docs/benchmarks.md says what is missed


@pytest.mark.slow
@pytest.mark.parametrize("kind", CORES)
def test_verify_catches_the_faults_that_change_behaviour(kind, tmp_path, monkeypatch):
    model, options = CORES[kind]
    caught, survivors = outcomes(model, CoreOptions(**options), 300, 1, tmp_path, monkeypatch)
    print(f"{kind}: {caught} of 300 caught, {len(survivors)} missed", *survivors, sep="\n")
    assert caught >= 200 and caught >= SHORT_OF_THE_GOAL.get(kind, 0.99) * (caught + len(survivors))
