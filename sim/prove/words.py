"""Arithmetic on words: lists of literals, lowest bit first."""

from collections import deque
from collections.abc import Iterable, Sequence

from pocketron.sim.prove import truth
from pocketron.sim.prove.graph import Graph

Word = list[int]


def constant(value: int, width: int) -> Word:
    return [value >> index & 1 for index in range(width)]


def inverted(word: Sequence[int]) -> Word:
    return [bit ^ 1 for bit in word]


def resized(word: Sequence[int], width: int, signed: bool = False) -> Word:
    return [*word[:width], *[word[-1] if signed and word else 0] * (width - len(word))]


def add(graph: Graph, a: Sequence[int], b: Sequence[int], carry: int = 0) -> Word:
    """The sum of two words of one width, and then the carry out."""
    total = []
    for bits in zip(a, b, strict=True):
        total.append(graph.gate(truth.XOR3, *bits, carry))
        carry = graph.gate(truth.MAJORITY, *bits, carry)
    return [*total, carry]


def equal(graph: Graph, a: Sequence[int], b: Sequence[int]) -> int:
    return graph.any(*map(graph.xor, a, b)) ^ 1


def choose(graph: Graph, select: int, chosen: Sequence[int], otherwise: Sequence[int]) -> Word:
    return [graph.mux(select, *bits) for bits in zip(chosen, otherwise, strict=True)]


def weighted_sum(graph: Graph, terms: Iterable[tuple[int, int]], width: int) -> Word:
    """The sum of `(literal, weight)` terms modulo `2**width`."""
    columns: list[deque[int]] = [deque() for _ in range(width + 1)]
    offset = 0
    for literal, weight in terms:
        if literal < 2:
            offset += literal * weight
            continue
        if weight < 0:
            literal, weight, offset = literal ^ 1, -weight, offset + weight
        for place in range(min(weight.bit_length(), width)):
            if weight >> place & 1:
                columns[place].append(literal)
    for place, column in enumerate(columns[:width]):
        if offset >> place & 1:
            column.appendleft(1)
        while len(column) > 1:
            bits = [column.popleft(), column.popleft(), column.popleft() if column else 0]
            column.append(graph.gate(truth.XOR3, *bits))
            columns[place + 1].append(graph.gate(truth.MAJORITY, *bits))
    return [column[0] if column else 0 for column in columns[:width]]
