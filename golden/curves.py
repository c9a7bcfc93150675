"""The hidden activations `relu`, `logistic` and `tanh`, defined exactly in integers."""

from dataclasses import dataclass
from decimal import Context, Decimal
from functools import cache
from typing import Literal, Self

import numpy as np

from pocketron.golden.numbers import Ints, Span

CurveName = Literal["relu", "logistic", "tanh"]
CURVE_NAMES = ("relu", "logistic", "tanh")
DEFAULT_BITS = 8
TABLE_BITS = range(3, 11)


@dataclass(frozen=True)
class Curve:
    """`table[z - index.low]`, where `z` is `sum >> drop` clamped to `index`. With no table, `z` itself.

    `index` is the whole range of a signed number if there is a table, and of an unsigned one if not.
    The output never falls as the sum rises, and has `bits` bits, of which `fraction` are fraction bits.
    """

    name: CurveName
    drop: int
    index: Span
    table: tuple[int, ...]
    bits: int
    fraction: int

    @classmethod
    def relu(cls, sum_fraction: int, drop: int, bits: int) -> Self:
        return cls("relu", drop, Span(0, (1 << bits) - 1), (), bits, sum_fraction - drop)

    @classmethod
    def sigmoid(cls, name: CurveName, sum_fraction: int, bits: int) -> Self:
        """Both use one table, because tanh(s) = 2 logistic(2 s) - 1."""
        is_tanh = name == "tanh"
        table = tuple(value - (is_tanh << bits - 1) for value in _logistic_table(bits))
        half, drop = len(table) // 2, sum_fraction - (bits - 2 + is_tanh)
        if drop < 0:  # the sum is coarser than the table, so it reaches only some of the entries
            reach = 2 * max(half >> -drop, 1)
            table = tuple(table[min(max(half + (z << -drop), 0), 2 * half - 1)] for z in range(-reach, reach))
            half, drop = reach, 0
        return cls(name, drop, Span(-half, half - 1), table, bits, bits - is_tanh)

    def at(self, total: int) -> int:
        z = min(max(total >> self.drop, self.index.low), self.index.high)
        return self.table[z - self.index.low] if self.table else z

    def over(self, sums: Span) -> Span:
        return Span(self.at(sums.low), self.at(sums.high))

    @property
    def outputs(self) -> Span:
        return Span(self.table[0], self.table[-1]) if self.table else self.index

    def __call__(self, sums: Ints) -> Ints:
        z = np.clip(sums >> self.drop, self.index.low, self.index.high)
        return np.array(self.table, np.int64)[z.astype(np.int64) - self.index.low] if self.table else z


@cache
def _logistic_table(bits: int) -> tuple[int, ...]:
    """`floor(2**bits * logistic(s))` at the middle of each step, where a step is `4 / 2**bits`.

    It covers -4..4, or -8..8 where the output is fine enough to show the difference. Decimal arithmetic is
    correctly rounded, so every machine gets the same table.
    """
    exact, half = Context(prec=30), 1 << bits + (bits > 6)
    middles = (exact.divide(Decimal(-2 * z - 1), 1 << bits - 1) for z in range(half))
    upper = [int(exact.divide(1 << bits, exact.add(1, exact.exp(middle)))) for middle in middles]
    return (*((1 << bits) - 1 - value for value in reversed(upper)), *upper)
