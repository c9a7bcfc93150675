"""Weighted sums of a graph's nodes, in exact arithmetic."""

from collections.abc import Iterable
from math import gcd

from pocketron.golden.numbers import Span
from pocketron.sim.prove import words
from pocketron.sim.prove.graph import Graph

# Node to weight, with no zero weights. Node 0 holds the constant term.
Form = dict[int, int]

# Weights are counted in tiny units, because going back through a carry halves them.
PLACES = 192
ONE = 1 << PLACES


def add_literal(form: Form, literal: int, weight: int) -> None:
    if literal & 1:
        _add(form, 0, weight)
    if literal > 1:
        _add(form, literal >> 1, -weight if literal & 1 else weight)


def of_literals(*terms: tuple[int, int]) -> Form:
    """The sum of `(literal, whole weight)` terms."""
    form: Form = {}
    for literal, weight in terms:
        add_literal(form, literal, weight * ONE)
    return form


def combined(parts: Iterable[tuple[Form, int]], constant: int = 0) -> Form:
    """The sum of `(form, factor)` parts."""
    total = of_literals((1, constant))
    for form, factor in parts:
        for node, weight in form.items():
            _add(total, node, weight * factor)
    return total


def span(form: Form) -> Span:
    """Whole numbers between which the value lies, if it is whole."""
    weights = [weight for node, weight in form.items() if node]
    low = form.get(0, 0) + sum(weight for weight in weights if weight < 0)
    return Span(-(-low // ONE), (low + sum(map(abs, weights))) // ONE)


def signed_word(graph: Graph, form: Form) -> words.Word:
    """A circuit for the value, which must be whole, in two's complement."""
    unit = gcd(ONE, *form.values())
    fraction = (ONE // unit).bit_length() - 1
    terms = [(2 * node or 1, weight // unit) for node, weight in sorted(form.items())]
    return words.weighted_sum(graph, terms, fraction + span(form).signed_bits)[fraction:]


def at_least(graph: Graph, form: Form, bound: int) -> int:
    return signed_word(graph, combined([(form, 1)], -bound))[-1] ^ 1


def _add(form: Form, node: int, weight: int) -> None:
    if total := form.pop(node, 0) + weight:
        form[node] = total
