"""Logic as a graph of small truth tables.

A literal is `2 * node + inverted`. Node 0 is the constant, so literals 0 and 1 are false and true.
A node's number is higher than those of its inputs.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from pocketron.sim.prove import truth
from pocketron.sim.prove.budget import Deadline

MAX_NODES = 3_000_000  # about 1.5 GB


class Graph:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.inputs: list[tuple[int, ...]] = [()]  # empty for a variable
        self.tables = [0]
        self._known: dict[tuple[int, tuple[int, ...]], int] = {}

    def variable(self) -> int:
        return self._append(0, ())

    def variables(self, count: int) -> list[int]:
        return [self.variable() for _ in range(count)]

    def gate(self, table: int, *literals: int) -> int:
        """The literal for `table` of `literals`, with constants folded and equal gates shared."""
        nodes = sorted({0, *(literal >> 1 for literal in literals)})
        table, kept = truth.rewired(table, tuple(2 * nodes.index(one >> 1) + (one & 1) for one in literals))
        inputs = tuple(nodes[index + 1] for index in kept)
        inverted = table & 1
        if len(inputs) < 2:
            return 2 * sum(inputs) + inverted
        key = (table ^ truth.ones(len(inputs)) * inverted, inputs)
        if key not in self._known:
            self._known[key] = self._append(*key)
        return self._known[key] + inverted

    def mux(self, select: int, chosen: int, otherwise: int) -> int:
        return self.gate(truth.MUX, otherwise, chosen, select)

    def xor(self, *literals: int) -> int:
        return self._tree(truth.XOR, literals, 0)

    def all(self, *literals: int) -> int:
        return self._tree(truth.AND, literals, 1)

    def any(self, *literals: int) -> int:
        return self._tree(truth.OR, literals, 0)

    def cone(self, literals: Iterable[int], leaves: Container[int] = ()) -> list[int]:
        """The nodes that `literals` depend on, in order, looking no further back than `leaves`."""
        self.deadline.check()
        seen = {literal >> 1 for literal in literals} - {0}
        waiting = list(seen)
        while waiting:
            if (node := waiting.pop()) not in leaves:
                fresh = [source for source in self.inputs[node] if source not in seen]
                seen.update(fresh)
                waiting += fresh
        return sorted(seen)

    def support(self, literals: Iterable[int]) -> list[int]:
        """The variables' nodes that `literals` depend on."""
        return [node for node in self.cone(literals) if not self.inputs[node]]

    def substitute(self, literals: Sequence[int], replaced: dict[int, int]) -> list[int]:
        """`literals` with some nodes replaced by literals. `replaced` gains every node on the way."""
        for node in self.cone(literals, replaced):
            if node not in replaced:
                sources = [replaced[source] for source in self.inputs[node]]
                replaced[node] = self.gate(self.tables[node], *sources) if sources else 2 * node
        return [replaced.get(literal >> 1, 0) ^ literal & 1 for literal in literals]

    def evaluate(self, literals: Sequence[int], values: dict[int, Any], true: Any) -> list[Any]:
        """The values of `literals` from those of the variables. `values` gains every node on the way."""
        values[0] = true ^ true
        for node in self.cone(literals, values):
            if node not in values:
                sources = [values[source] for source in self.inputs[node]]
                values[node] = truth.apply(self.tables[node], sources, true)
        return [values[literal >> 1] ^ true if literal & 1 else values[literal >> 1] for literal in literals]

    def _tree(self, table: int, literals: Sequence[int], empty: int) -> int:
        if len(literals) < 2:
            return literals[0] if literals else empty
        half = len(literals) // 2
        return self.gate(
            table, *(self._tree(table, part, empty) for part in (literals[:half], literals[half:]))
        )

    def _append(self, table: int, inputs: tuple[int, ...]) -> int:
        if len(self.tables) % 1024 == 0:
            self.deadline.check()
            if len(self.tables) > MAX_NODES:
                raise MemoryError
        self.tables.append(table)
        self.inputs.append(inputs)
        return 2 * len(self.tables) - 2
