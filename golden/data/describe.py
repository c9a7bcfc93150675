"""A model's inputs and answers in the user's terms."""

from collections.abc import Sequence
from decimal import Context, Decimal

import numpy as np

from pocketron.golden.columns import Column, Output
from pocketron.golden.data.encoding import columns_of, with_ports
from pocketron.golden.data.spelling import key, one_line
from pocketron.golden.dataset import Dataset
from pocketron.golden.inference import decisions
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port

_LAB_OUTPUTS = (Output(name="target", labels=("-1", "1")),)


def input_names(model: Model | Dataset) -> list[str]:
    """A name for each input port. Those of a category column are like `colour=red`."""
    return [
        one_line(name)
        for column in columns_of(model.inputs, model.columns)
        if column.inputs
        for name in [f"{column.name}={value}" for value in column.values] or [column.name]
    ]


def describe_inputs(model: Model | Dataset) -> list[str]:
    """For each input port, one line with its name and how a cell becomes its value."""
    columns = with_ports(model.inputs, columns_of(model.inputs, model.columns))
    conversions = [_conversion(column, port) for column, ports in columns for port in ports]
    return [f"{name}: {text}" for name, text in zip(input_names(model), conversions, strict=True)]


def output_labels(model: Model) -> tuple[Output, ...]:
    """The model's outputs. For a model that names none, the labels are the activation's own values."""
    is_lab = model.outputs == _LAB_OUTPUTS and all(column.name.startswith("u") for column in model.columns)
    if model.outputs and not (is_lab and model.activation == "step"):
        return model.outputs
    neurons = model.layers[-1].neurons
    if model.activation == "argmax":
        return (Output(name="target", labels=tuple(map(str, range(neurons)))),)
    labels = ("0" if model.activation == "step" else "-1", "1")
    names = ["target"] if neurons == 1 else [f"y{at + 1}" for at in range(neurons)]
    return tuple(Output(name=name, labels=labels) for name in names)


def format_answers(model: Model, y: Ints) -> list[str]:
    """A line for each row of `y[row, output]`, with spaces between outputs."""
    columns: Sequence[Sequence[str]]
    if model.activation == "linear" and not model.outputs:
        fraction = model.sum_fractions[-1]
        columns = [[_decimal(value, fraction) for value in column] for column in y.T.tolist()]
    else:
        chosen = zip(output_labels(model), decisions(model.activation, y).T, strict=True)
        columns = [_spellings(output)[indices].tolist() for output, indices in chosen]
    return list(columns[0]) if len(columns) == 1 else list(map(" ".join, zip(*columns, strict=True)))


def _spellings(output: Output) -> np.ndarray:
    """The labels and then, where `NO_LABEL` finds it, the word for a sum of zero."""
    neither = "undecided" if "0" in map(key, output.labels) else "0"
    return np.array([*map(one_line, output.labels), neither], object)


def _decimal(value: int, fraction: int) -> str:
    """`value / 2**fraction`, exactly."""
    return f"{Context(prec=fraction + 20).divide(Decimal(value), Decimal(2**fraction)):f}"


def _conversion(column: Column, port: Port) -> str:
    if column.kind == "category":
        return "1 for this value, else 0"
    if port.kind == "bipolar" and column.kind != "real":
        return (
            "yes is +1 (bit 1), no is -1 (bit 0)" if column.kind == "yes/no" else "+1 (bit 1) or -1 (bit 0)"
        )
    if column.kind == "yes/no":
        return f"yes is +1, no is -1, missing is {column.missing}"
    if column.kind != "real":
        return "unchanged" + (f"; missing is {column.missing}" if column.missing else "")
    sign = "-" if column.offset > 0 else "+"
    centred = f"(value {sign} {_short(abs(column.offset))})" if column.offset else "value"
    return (
        f"round({centred} * {_short(column.scale)}), ties to even, within {port.span.low}..{port.span.high}"
    )


def _short(number: float) -> str:
    return repr(number).removesuffix(".0")
