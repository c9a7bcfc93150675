"""Exact identities for the adders in a graph, found from their logic alone.

Any gate is a weighted sum of exclusive ors of its inputs: a carry is `(a + b + c - (a ^ b ^ c)) / 2`.
Substituting that backwards from the last carry of an adder tree, every inner sum bit cancels against
the term that its own carry brings in. What is left are the tree's inputs and its final sum bits,
whether or not the circuit computes them.
"""

import heapq
from collections import deque
from collections.abc import Iterator
from itertools import product

from pocketron.sim.prove import forms, truth
from pocketron.sim.prove.forms import ONE, Form
from pocketron.sim.prove.graph import Graph

_MAX_TOP_BITS = 6


class Adders:
    """The adders between `leaves` and `roots`. `samples` has each node's values, a bit a row."""

    def __init__(
        self, graph: Graph, roots: list[int], leaves: set[int], samples: dict[int, int], true: int
    ) -> None:
        self._graph, self._samples, self._true = graph, samples, true
        cone = graph.cone(roots, leaves)
        self._leaves = {node for node in cone if node in leaves or not graph.inputs[node]}
        # An exclusive or is named by the other gates under it, so that its bracketing does not matter.
        self._keys: dict[int, frozenset[int]] = {}
        self._by_key: dict[frozenset[int], int] = {frozenset(): 0}
        self._rules: dict[int, Form] = {}  # what a node equals, for each one ONE of it
        self._sum_bits: set[int] = set()  # exclusive ors that belong to a carry
        for node in cone:
            self._name(node)
        gates = [node for node in cone if node not in self._leaves]
        for node in gates:
            inputs = graph.inputs[node]
            if truth.is_carry(graph.tables[node], len(inputs)) and self._key(inputs) in self._by_key:
                self._add_carry(node)
        for node in filter(self._is_parity, gates):
            if (first := self._by_key[self._keys[node]]) != node:
                self._rules[node] = forms.of_literals((2 * first, 1))
            elif node not in self._sum_bits:
                self._settle(node)
        ends = {root >> 1 for root in roots}
        summed: set[int] = set()
        for node in gates:
            adds = node in self._rules or node in self._sum_bits
            (summed if adds else ends).update(graph.inputs[node])
        # Signals that only carry a sum from one adder to the next, and so should cancel.
        self.inner = (summed - ends) & (self._rules.keys() | self._sum_bits)
        self.anchors = sorted(ends & self._rules.keys())

    def identity(self, node: int) -> Form:
        """A form that is zero for every input, and that ties `node` to the leaves."""
        form = {node: -ONE}
        deque(self._lift(form), maxlen=0)
        forms.add_literal(form, 2 * node, ONE)
        return form

    def _is_parity(self, node: int) -> bool:
        return node not in self._leaves and truth.is_parity(
            self._graph.tables[node], len(self._graph.inputs[node])
        )

    def _name(self, node: int) -> None:
        self._keys[node] = self._key(self._graph.inputs[node]) if self._is_parity(node) else frozenset([node])
        self._by_key.setdefault(self._keys[node], node)

    def _key(self, nodes: tuple[int, ...] | list[int]) -> frozenset[int]:
        key: frozenset[int] = frozenset()
        for node in nodes:
            key ^= self._keys[node]
        return key

    def _add_carry(self, node: int) -> None:
        inputs = self._graph.inputs[node]
        self._sum_bits.add(self._by_key[self._key(inputs)])
        rule = self._rules[node] = {}
        for subset, weight in truth.parities(self._graph.tables[node], len(inputs)):
            parity = self._by_key[self._key([inputs[index] for index in subset])]
            forms.add_literal(rule, 2 * parity, weight * ONE >> len(inputs))

    def _addends(self, node: int) -> list[int]:
        """The bits that meet in a column whose carries nothing uses."""
        found: set[int] = set()
        for source in self._graph.inputs[node]:
            inner = self._is_parity(source) and source not in self._sum_bits and source not in self._rules
            found ^= set(self._addends(source)) if inner else {source}
        return sorted(found)

    def _settle(self, node: int) -> None:
        """Show that the top bit of a word, whose carry was dropped, is a plain signed sum of its addends.

        Such a sum has the bit's parity, so it equals the bit once its range is known to lie within 0 to 1.
        """
        addends = self._addends(node)
        if len(addends) > _MAX_TOP_BITS:
            return
        for signs in self._likely_signs(addends):
            terms = [(2 * addend, sign) for addend, sign in zip(addends, signs, strict=True)]
            for low, high in self._lift(forms.of_literals(*terms)):
                lowest = -(-low // ONE)
                if high // ONE - lowest <= 1:
                    flip = -1 if lowest & 1 else 1  # an odd lowest value is where the bit is 1
                    value = forms.combined([(forms.of_literals(*terms), flip)], (lowest & 1) - flip * lowest)
                    self._rules[node] = value
                    return

    def _likely_signs(self, addends: list[int]) -> Iterator[tuple[int, ...]]:
        """The signs with which the addends' sum takes only two neighbouring values on the sample rows."""
        seen: dict[tuple[int, ...], int] = {(): self._true}
        for addend in addends:
            values = self._samples[addend]
            split = (
                ((*bits, bit), rows & (values if bit else ~values))
                for bits, rows in seen.items()
                for bit in (0, 1)
            )
            seen = {bits: rows for bits, rows in split if rows}
        for rest in product((1, -1), repeat=len(addends) - 1):
            sums = [sum(bit * sign for bit, sign in zip(bits, (1, *rest), strict=True)) for bits in seen]
            if max(sums) - min(sums) <= 1:
                yield (1, *rest)

    def _lift(self, form: Form) -> Iterator[tuple[int, int]]:
        """Substitute carries and top bits in `form`, latest first. After each, give bounds on its value."""
        self._graph.deadline.check()
        rules = self._rules
        waiting = sorted(-node for node in form if node in rules)
        low = sum(min(weight, 0) for node, weight in form.items() if node)
        high = sum(max(weight, 0) for node, weight in form.items() if node)
        while waiting:
            latest = -heapq.heappop(waiting)
            weight = form.get(latest, 0)
            if not weight or weight % (1 << truth.MAX_INPUTS):  # too fine to divide exactly: leave it
                continue
            for source, share in [(latest, -ONE), *rules[latest].items()]:
                before = form.pop(source, 0)
                if after := before + (weight * share >> forms.PLACES):
                    form[source] = after
                if source:
                    low += min(after, 0) - min(before, 0)
                    high += max(after, 0) - max(before, 0)
                if not before and source in rules:
                    heapq.heappush(waiting, -source)
            yield low + form.get(0, 0), high + form.get(0, 0)
