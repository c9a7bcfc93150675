"""Functions of more bits than one table takes."""

from functools import cache, partial

import numpy as np

from pocketron.hw.compiler.builder import Builder
from pocketron.hw.compiler.graph import TABLE_INPUTS, ZERO, Bit, Word

# For each round, the bits in each group and the code that each of the group's values gets.
Plan = list[list[tuple[int, list[int]]]]


def any_of(builder: Builder, word: Word) -> Bit:
    bits = list(word) or [ZERO]
    while len(bits) > 1:
        bits.sort(key=lambda bit: builder.level([bit]))
        bits = [*bits[TABLE_INPUTS:], builder.table(bits[:TABLE_INPUTS], lambda *values: any(values))]
    return bits[0]


def look_up(builder: Builder, index: Word, entries: list[int], width: int) -> list[Bit]:
    """The low `width` bits of `entries[index]`, by multiplexers that share the parts that are alike."""

    @cache
    def output(column: tuple[int, ...]) -> Bit:
        half, bits = len(column) // 2, len(column).bit_length() - 1
        if column[0]:
            return output(tuple(1 - entry for entry in column)) ^ 1
        if bits <= TABLE_INPUTS:
            return builder.table(index[:bits], partial(_entry_bit, list(column), 0))
        choices = [index[bits - 1], output(column[:half]), output(column[half:])]
        return builder.table(choices, lambda choice, low, high: high if choice else low)

    return [output(tuple(entry >> place & 1 for entry in entries)) for place in range(width)]


def decomposed(truth: np.ndarray) -> Plan | None:
    """Rounds of tables that compute the function `truth` of the bits of its index, if neighbours allow.

    A group of bits matters only through the function that it leaves of the others. Where it leaves few
    different ones, fewer bits can tell them apart: the top columns of a comparison need only say
    "less", "equal" or "more".
    """
    plan: Plan = []
    while (bits := len(truth).bit_length() - 1) > TABLE_INPUTS:
        best: list[tuple[int, int, list[tuple[int, list[int]]]]] = [(0, 0, [])]
        for end in range(1, bits + 1):
            options = []
            for start in range(max(end - TABLE_INPUTS, 0), end):
                codes, (width, tables, groups) = _codes(truth, start, end), best[start]
                outputs = max(codes).bit_length()
                tables += outputs * (end - start > 1)
                options.append((width + outputs, tables, [*groups, (end - start, codes)]))
            best.append(min(options))
        width, _, groups = best[-1]
        if width == bits:
            return None
        plan.append(groups)
        truth = truth.reshape([1 << size for size, _ in groups[::-1]])
        for axis, (_, codes) in enumerate(groups[::-1]):
            every_code = range(1 << max(codes).bit_length())
            truth = truth.take([codes.index(min(code, max(codes))) for code in every_code], axis)
        truth = truth.ravel()
    return [*plan, [(bits, truth.tolist())]]


def plan_cells(plan: Plan, timed: bool) -> int:
    return sum(max(codes).bit_length() for groups in plan for size, codes in groups if timed or size > 1)


def build_plan(builder: Builder, plan: Plan, bits: Word, level: int) -> Bit:
    for groups in plan:
        waiting, bits = list(bits), []
        for size, codes in groups:
            group, waiting = waiting[:size], waiting[size:]
            places = range(max(codes).bit_length())
            bits += [builder.table(group, partial(_entry_bit, codes, place), level) for place in places]
    return bits[0] if bits else ZERO


def _codes(truth: np.ndarray, start: int, end: int) -> list[int]:
    """A number for each value of bits `start` to `end`: the same where the rest of the function is."""
    rests = truth.reshape(-1, 1 << end - start, 1 << start).swapaxes(0, 1).tobytes()
    size = len(rests) >> end - start
    numbers: dict[bytes, int] = {}
    return [numbers.setdefault(rests[at : at + size], len(numbers)) for at in range(0, len(rests), size)]


def _entry_bit(entries: list[int], place: int, *index: int) -> int:
    return entries[sum(bit << shift for shift, bit in enumerate(index))] >> place
