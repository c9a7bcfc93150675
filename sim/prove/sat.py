"""Asking a SAT solver (CaDiCaL) whether literals of a graph can be true together."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count

from pysat.solvers import Cadical195

from pocketron.sim.prove import truth
from pocketron.sim.prove.graph import Graph

_CONFLICTS_A_TURN = 2_000  # the solver cannot be interrupted, so it runs in short turns


class Solver:
    """The nodes in `free` may take any value, whatever feeds them, so more is possible than really is."""

    def __init__(self, graph: Graph, free: Collection[int] = ()) -> None:
        self._graph = graph
        self._solver = Cadical195()
        self._numbers = {node: number for number, node in enumerate([0, *sorted(free)], 1)}
        self._solver.add_clause([-1])

    def assume(self, facts: Iterable[int]) -> None:
        """Tell the solver of literals that are known to be true for every input."""
        for fact in self._encoded(list(facts)):
            self._solver.add_clause([fact])

    def possible(self, literals: Sequence[int], turns: int | None = None) -> bool | None:
        """Whether some input makes all of `literals` true. `None` if `turns` were too few to tell."""
        assumptions = self._encoded(literals)
        for _ in count() if turns is None else range(turns):
            self._graph.deadline.check()
            self._solver.conf_budget(_CONFLICTS_A_TURN)
            if (answer := self._solver.solve_limited(assumptions)) is not None:
                return bool(answer)
        return None

    def example(self, nodes: Iterable[int]) -> dict[int, int]:
        """After a `possible` that was true, the values of those of `nodes` that the solver knows of."""
        high = set(self._solver.get_model())
        return {node: int(self._numbers[node] in high) for node in nodes if node in self._numbers}

    def _encoded(self, literals: Sequence[int]) -> list[int]:
        graph, numbers = self._graph, self._numbers
        for node in graph.cone(literals, numbers):
            if node in numbers:
                continue
            numbers[node] = output = len(numbers) + 1
            if sources := [numbers[source] for source in graph.inputs[node]]:
                table = graph.tables[node]
                for side, implied in ((table, output), (table ^ truth.ones(len(sources)), -output)):
                    for cube in truth.primes(side, len(sources)):
                        self._solver.add_clause(
                            [implied, *(sources[k] * (1 - 2 * value) for k, value in cube)]
                        )
        return [numbers[literal >> 1] * (1 - 2 * (literal & 1)) for literal in literals]
