"""Rows on which to simulate a circuit beside the golden model."""

from collections.abc import Iterator

import numpy as np

from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port

Bits = np.ndarray  # `[row, bit]`, each 0 or 1
_EXHAUSTIVE_BLOCK = 1 << 14


def place_values(port: Port) -> tuple[list[int], int]:
    """What each bit of a port adds to its number, and the number when all are low."""
    if port.kind == "bipolar":
        return [2], -1
    values = [1 << place for place in range(port.bits)]
    return [*values[:-1], -values[-1] if port.kind == "signed" else values[-1]], 0


def port_values(model: Model, bits: Bits) -> Ints:
    columns, at = [], 0
    for port in model.inputs.ports:
        values, base = place_values(port)
        columns.append(bits[:, at : at + port.bits] @ np.array(values, np.int64) + base)
        at += port.bits
    return np.column_stack(columns)


def golden_bits(model: Model, bits: Bits) -> Bits:
    """What the answer port must show for each row."""
    y = predict(model, port_values(model, bits))
    parts = [
        (values[:, None] > 0) if port.kind == "bipolar" else bits_of(values, port.bits)
        for port, values in zip(model.output_ports, y.T, strict=True)
    ]
    return np.hstack(parts).astype(np.uint8)


def bits_of(numbers: Ints, width: int) -> Bits:
    return (numbers[:, None] >> np.arange(width) & 1).astype(np.uint8)


def packed(bits: Bits) -> list[int]:
    """For each column, one integer with a bit for each row."""
    columns = np.packbits(np.ascontiguousarray(bits.T), axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in columns]


def every_row(width: int) -> Iterator[Bits]:
    for first in range(0, 1 << width, _EXHAUSTIVE_BLOCK):
        numbers = np.arange(first, min(first + _EXHAUSTIVE_BLOCK, 1 << width))
        yield bits_of(numbers, width)


def telling_rows(
    model: Model, count: int, random: np.random.Generator, fixed: dict[int, int] | None = None
) -> Bits:
    """Random rows, rows that take a first-layer sum to its ends, and rows at its decision boundary.

    `fixed` gives the values of some bits, by position.
    """
    places = [place_values(port) for port in model.inputs.ports]
    layer = model.layers[0]
    # Floats steer the choice of rows only; the answers to them are exact.
    weights = np.array(layer.weights, float)
    per_bit = np.repeat(weights, [len(values) for values, _ in places], axis=1)
    per_bit *= [value for values, _ in places for value in values]
    base = weights @ [base for _, base in places] + np.array(layer.bias, float)
    neurons = random.integers(layer.neurons, size=count)
    gains, sums = per_bit[neurons], base[neurons]
    if layer.activation == "argmax":  # the boundary lies between two classes, which the rest must not beat
        rivals = random.integers(layer.neurons, size=count)
        gains, sums = gains - per_bit[rivals], sums - base[rivals]
    lean = random.choice([0.5, 0.5, 0.5, 0, 0.03, 0.2, 0.8, 0.97, 1], size=(count, 1))
    along = (random.random((count, 1)) < 0.75) & (gains < 0)
    bits = ((random.random(gains.shape) < lean) ^ along).astype(np.uint8)
    for position, value in (fixed or {}).items():
        bits[:, position] = value
    misses = sums + (gains * bits).sum(axis=1) - random.integers(-2, 2, size=count)
    misses[count // 2 :] = 0
    free = [position for position in range(bits.shape[1]) if position not in (fixed or {})]
    for position in np.concatenate([random.permutation(free) for _ in range(3)]).astype(int):
        moved = misses + np.where(bits[:, position], -1, 1) * gains[:, position]
        better = np.abs(moved) < np.abs(misses)
        bits[:, position] ^= better
        misses = np.where(better, moved, misses)
    return bits
