"""Gathering a few two-input gates back into the one gate that they spell out."""

from pocketron.sim.prove import truth
from pocketron.sim.prove.graph import Graph

_MAX_GATES = 5  # a carry as a sum of products


def gathered(graph: Graph, literal: int) -> int:
    """An equal literal: a full adder's carry as one gate, or a gate without an input that cancels."""
    cuts = [frozenset([literal >> 1])]
    for gates in range(1, _MAX_GATES + 1):
        opened = (
            cut - {node} | set(graph.inputs[node])
            for cut in cuts
            for node in sorted(cut)
            if len(graph.inputs[node]) == 2
        )
        cuts = [cut for cut in dict.fromkeys(opened) if len(cut) <= 4]
        # A tree of gates has one more input than gates. With fewer, some input is used twice.
        for nodes in (sorted(cut) for cut in cuts if len(cut) <= min(gates, 3)):
            count = len(nodes)
            columns = {node: truth.column(index, count) for index, node in enumerate(nodes)}
            (table,) = graph.evaluate([literal], columns, truth.ones(count))
            _, needed = truth.rewired(table, tuple(range(2, 2 * count + 2, 2)))
            if len(needed) < count or (count == 3 and truth.is_carry(table, count)):
                return graph.gate(table, *(2 * node for node in nodes))
    return literal
