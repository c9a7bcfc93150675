"""The lab's truth tables."""

import re

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_TABLE_INPUTS
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import Ints

_TRUE_ROWS = {"and": (2, [3]), "or": (2, [1, 2, 3]), "three": (3, [5]), "xor": (2, [1, 2])}


def counting_rows(inputs: int) -> Ints:
    """Every bipolar row in counting order: the first input changes most slowly."""
    x = np.empty((1 << inputs, inputs), np.int8)
    for column in range(inputs):
        halves = x.reshape(1 << column, 2, -1, inputs)
        halves[:, 0, :, column], halves[:, 1, :, column] = -1, 1
    return x


def boolean_function(name: str, truth: np.ndarray) -> Dataset:
    """The table whose targets, in counting order, are +1 where `truth` is set."""
    inputs = len(truth).bit_length() - 1
    return Dataset(
        name=name,
        inputs=Inputs(count=inputs, kind="bipolar"),
        columns=tuple(Column(name=f"u{index + 1}") for index in range(inputs)),
        outputs=(Output(name="target", labels=("-1", "1")),),
        x=counting_rows(inputs),
        targets=truth.astype(np.int8).reshape(-1, 1),
        activation="sign",
    )


def lab_table(name: str) -> Dataset | None:
    """`and`, `or`, `three`, `xor` or `parity-N`; None for any other name."""
    name = name.lower()
    if name in _TRUE_ROWS:
        inputs, true_rows = _TRUE_ROWS[name]
        return boolean_function(name, np.isin(np.arange(1 << inputs), true_rows))
    if parity := re.fullmatch(r"parity-(\d{1,9})", name):
        if not 1 <= (inputs := int(parity[1])) <= MAX_TABLE_INPUTS:
            raise InputError(f"{name}: a table has from 1 to {MAX_TABLE_INPUTS} inputs")
        return boolean_function(name, np.bitwise_count(np.arange(1 << inputs)) & 1)
    return None
