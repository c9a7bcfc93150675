"""Sizes of data past which it is refused."""

from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_INPUTS, MAX_ROWS

MAX_FILE_BYTES = 2**31 - 2
MAX_VALUES = 2**30  # rows times inputs, or rows times outputs
MAX_REAL_BITS = 24  # wider ports leave too few of a sum's 64 bits for the weights
MAX_COVERED_ROWS = 2**31  # summed over the terms and outputs of a truth table
MAX_NESTING = 100
MAX_FORMULA_LENGTH = 20_000


def check_size(name: str, rows: int, inputs: int, advice: str = "") -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (inputs, MAX_INPUTS, "inputs"),
        (rows * inputs, MAX_VALUES, "values (rows times inputs)"),
    ):
        if count > limit:
            raise InputError(f"{name}: {count:,} {what}, past the limit of {limit:,}{advice}")
