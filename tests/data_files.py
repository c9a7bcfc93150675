"""Writing small data files for tests, and reading them back."""

import numpy as np

from pocketron.golden.data import load_training
from pocketron.golden.model import Model
from pocketron.golden.settings import Training
from pocketron.golden.training import train


def written(folder, text, name="data.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def loaded(folder, text, name="data.csv", **options):
    return load_training(written(folder, text, name), **options)


def csv_text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def trained(folder, text, name="data.csv", **options):
    return train(loaded(folder, text, name, **options).train, Training(steps=2000)).model


def typed(inputs, weights=None, bias=(0,), activation="sign", fraction=0, **more):
    weights = weights or [[1] * inputs["count"]]
    layer = {"weights": weights, "bias": bias, "activation": activation, "fraction": fraction}
    return Model.model_validate({"inputs": inputs, "layers": [layer], **more})


def same_rows(one, other):
    return (
        one.inputs == other.inputs
        and np.array_equal(one.x, other.x)
        and np.array_equal(one.targets, other.targets)
    )
