"""Canonical signed digits: a number as the fewest added and subtracted powers of two."""

from typing import TypeVar

import numpy as np

from pocketron.golden.numbers import Ints

Numbers = TypeVar("Numbers", int, Ints)
MAX_ARRAY_BITS = 58  # arrays hold 64 bits, and the search triples and shifts their values


def digit_masks(value: Numbers) -> tuple[Numbers, Numbers]:
    """`plus` and `minus` with `value == plus - minus` and no two set bits side by side."""
    triple = 3 * value
    return (triple & ~value) >> 1, (value & ~triple) >> 1


def signed_digits(value: int) -> list[tuple[int, bool]]:
    """The place of each digit, and whether it is subtracted."""
    plus, minus = digit_masks(value)
    places = range((plus | minus).bit_length())
    return [(place, bool(minus >> place & 1)) for place in places if (plus | minus) >> place & 1]


def common_digits(first: Ints, *others: Ints) -> Ints:
    """The number made of the digits that all have."""
    plus, minus = digit_masks(first)
    for other_plus, other_minus in map(digit_masks, others):
        plus, minus = plus & other_plus, minus & other_minus
    return plus - minus


def digit_counts(values: Ints) -> Ints:
    return np.bitwise_count(3 * values ^ values).view(np.int8)
