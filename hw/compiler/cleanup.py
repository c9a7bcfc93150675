"""Passes that take needless cells out of a graph."""

from dataclasses import replace

from pocketron.hw.compiler.graph import Add, Bit, Graph, Op, Word


def prune(graph: Graph) -> Graph:
    """Drops the operations that no output depends on."""
    live = {bit >> 1 for bit in graph.outputs}
    kept = []
    for op in reversed(graph.ops):
        if not live.isdisjoint(op.nets):
            kept.append(op)
            live.update(bit >> 1 for bit in op.inputs)
    return replace(graph, ops=tuple(reversed(kept)))


def wired_bits(graph: Graph) -> set[Bit]:
    """The bits that must be on a wire just as they are, since no table follows that could invert them."""
    return {*graph.outputs, *(bit for op in graph.ops if isinstance(op, Add) for bit in op.inputs)}


def absorb_inverters(graph: Graph) -> Graph:
    """Where only a net's complement is wired, has the cell that drives it make the complement."""
    wired = wired_bits(graph)
    flipped = {bit >> 1 for bit in wired if bit & 1 and bit ^ 1 not in wired and bit >> 1 > graph.input_width}

    def rewired(bits: Word) -> tuple[Bit, ...]:
        return tuple([bit ^ (bit >> 1 in flipped) for bit in bits])

    def inverted(op: Op) -> Op:
        flips = sum(1 << place for place, net in enumerate(op.nets) if net in flipped)
        return replace(op, inputs=rewired(op.inputs), flips=op.flips ^ flips)

    return replace(graph, ops=tuple(map(inverted, graph.ops)), outputs=rewired(graph.outputs))
