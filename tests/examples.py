"""Small models and datasets for tests."""

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.dataset import Dataset
from pocketron.golden.model import Inputs, Model


def typed_model(weights, bias, activation="sign", kind="bipolar", bits=1, **inputs):
    layer = {"weights": weights, "bias": bias, "activation": activation}
    return Model(inputs={"count": len(weights[0]), "kind": kind, "bits": bits} | inputs, layers=[layer])


def random_dataset(seed, rows=11, classes=2, outputs=1, dont_cares=False, noise=0.15):
    """Mixed ports, off centre and shifted, with targets that a plane nearly separates."""
    random = np.random.default_rng(seed)
    inputs = Inputs(
        count=3,
        kind=("bipolar", "unsigned", "signed"),
        bits=(1, 3, 4),
        fraction=2,
        centre=(0, 3, -1),
        shift=(2, 1, 0),
    )
    x = np.column_stack(
        [random.choice([-1, 1], rows), random.integers(8, size=rows), random.integers(-8, 8, rows)]
    )
    sums = (x - [0, 3, -1]) @ random.normal(size=(3, outputs * classes))
    targets = sums.reshape(rows, outputs, classes).argmax(axis=2)
    targets = np.where(
        random.random(targets.shape) < noise, random.integers(classes, size=targets.shape), targets
    )
    if dont_cares:
        targets[1:][random.random(targets[1:].shape) < 0.25] = -1
    return Dataset(
        name="random",
        inputs=inputs,
        columns=tuple(Column(name=name) for name in "abc"),
        outputs=tuple(Output(name=f"y{k}", labels=tuple(map(str, range(classes)))) for k in range(outputs)),
        x=x,
        targets=targets,
        activation="argmax" if classes > 2 else "step",
    )


LAB_ANSWERS = {"and": ((-1, 1, 1), 5), "or": ((1, 1, 1), 7), "three": ((-4, 2, -2, 2), 30)}
BEST_ON_PARITY = {2: 3, 3: 6, 4: 11, 5: 22, 6: 42, 7: 84, 8: 163}
THRESHOLD_FUNCTIONS = {1: 4, 2: 14, 3: 104, 4: 1882}  # OEIS A000609


def every_function(inputs):
    """Targets `[function, row]` of all Boolean functions."""
    return (np.arange(1 << (1 << inputs))[:, None] >> np.arange(1 << inputs) & 1).astype(np.int8)
