"""Truth tables as integers: bit `m` is the value where input `k` is bit `k` of `m`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

AND, OR, XOR = 0b1000, 0b1110, 0b0110
MAJORITY, XOR3 = 0b1110_1000, 0b1001_0110
MUX = 0b1100_1010  # of (otherwise, chosen, select)
MAX_INPUTS = 6


def ones(inputs: int) -> int:
    return (1 << (1 << inputs)) - 1


@cache
def column(index: int, inputs: int) -> int:
    """The table of the function that is just input `index`."""
    return sum(1 << row for row in range(1 << inputs) if row >> index & 1)


def apply(table: int, values: Sequence[Any], true: Any) -> Any:
    """The function on anything that has `&` and `^`: many bits in one integer, or decision diagrams."""
    total = true ^ true
    for product in _products(table, len(values)):
        term = values[product[0]] if product else true
        for index in product[1:]:
            term = term & values[index]
        total = total ^ term
    return total


@cache
def _products(table: int, inputs: int) -> tuple[tuple[int, ...], ...]:
    """The function as an exclusive or of products of inputs."""
    for index in range(inputs):
        table ^= (table & ~column(index, inputs)) << (1 << index)
    return tuple(_members(row) for row in range(1 << inputs) if table >> row & 1)


@cache
def rewired(table: int, wiring: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The table over new inputs, and which of them it still depends on.

    Old input `k` is fed by `wiring[k]`: 0 or 1 for a constant, else `2 * (new input + 1) + inverted`.
    """
    inputs = max(wiring, default=0) >> 1
    true = ones(inputs)
    sources = [0, *(column(index, inputs) for index in range(inputs))]
    table = apply(table, [sources[wire >> 1] ^ (true * (wire & 1)) for wire in wiring], true)
    kept = tuple(index for index in range(inputs) if len(set(_halves(table, index, inputs))) == 2)
    narrow = [column(kept.index(index), len(kept)) if index in kept else 0 for index in range(inputs)]
    return apply(table, narrow, ones(len(kept))), kept


@cache
def parities(table: int, inputs: int) -> tuple[tuple[tuple[int, ...], int], ...]:
    """`2**inputs * (f - f(0))` as a weighted sum of exclusive ors of inputs (Walsh's transform)."""
    rows = [row for row in range(1 << inputs) if table >> row & 1]
    weights = {
        subset: sum(2 if (row & subset).bit_count() & 1 else -2 for row in rows)
        for subset in range(1, 1 << inputs)
    }
    return tuple((_members(subset), weight) for subset, weight in weights.items() if weight)


def is_parity(table: int, inputs: int) -> bool:
    return len(parities(table, inputs)) == 1


@cache
def is_carry(table: int, inputs: int) -> bool:
    """Whether it is a half or a full adder's carry, with any of its wires inverted."""
    sizes = sorted(len(subset) for subset, _ in parities(table, inputs))
    return sizes == {2: [1, 1, 2], 3: [1, 1, 1, 3]}.get(inputs)


@cache
def primes(table: int, inputs: int) -> tuple[tuple[tuple[int, int], ...], ...]:
    """Every shortest list of `(input, value)` that makes the function true."""
    if table in (0, ones(inputs)):
        return ((),) if table else ()
    last = inputs - 1
    low, high = table & ones(last), table >> (1 << last)
    both = primes(low & high, last)
    sides = enumerate((primes(low, last), primes(high, last)))
    return both + tuple(
        (*cube, (last, value)) for value, cubes in sides for cube in cubes if cube not in both
    )


def _halves(table: int, index: int, inputs: int) -> tuple[int, int]:
    mask = column(index, inputs)
    return table & ~mask, (table & mask) >> (1 << index)


def _members(subset: int) -> tuple[int, ...]:
    return tuple(index for index in range(subset.bit_length()) if subset >> index & 1)
