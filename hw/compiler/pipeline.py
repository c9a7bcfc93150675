"""Puts the same number of registers on every path of a graph."""

from dataclasses import replace

from pocketron.hw.compiler.graph import ONE, Add, Bit, Copy, Graph, Op, Word

_COPY_BITS = 32  # simulators and Amaranth both slow down on slices of wider registers


def pipeline(graph: Graph, latency: int) -> Graph:
    """Cuts the levels into `latency + 1` even stages. Registers to spare go on the outputs."""
    if not latency:
        return graph
    depth = graph.depth
    stages: list[list[Op]] = [[] for _ in range(latency + 1)]
    for op in graph.ops:
        stages[(op.level - 1) * min(latency + 1, depth) // depth].append(op)
    reads = [{bit >> 1 for op in ops for bit in op.inputs} for ops in stages]
    wired = [{bit for op in ops if isinstance(op, Add) for bit in op.inputs} for ops in stages]
    reads[-1].update(bit >> 1 for bit in graph.outputs)
    last_read = {net: stage for stage, nets in enumerate(reads) for net in nets}

    result: list[Op] = []
    net_count = graph.net_count
    held = list(range(1, 1 + graph.input_width))  # the nets that have a value in this stage
    copies: dict[Bit, Bit] = {}  # where each of their bits is found, if not on the net itself

    def current(bits: Word) -> tuple[Bit, ...]:
        return tuple([copies.get(bit, bit) for bit in bits])

    for stage, ops in enumerate(stages):
        arriving: list[int] = []
        for op in ops:
            registered = stage < latency and reads[stage].isdisjoint(op.nets)
            result.append(replace(op, inputs=current(op.inputs), registered=registered))
            (arriving if registered else held).extend(op.nets)
        if stage == latency:
            break
        held = [net for net in held if last_read.get(net, 0) > stage]
        # A register can invert, so each polarity that a carry chain wants next gets its own.
        wanted = [
            bit
            for net in held
            for bit in [b for b in (2 * net, 2 * net + ONE) if b in wired[stage + 1]] or [2 * net]
        ]
        for start in range(0, len(wanted), _COPY_BITS):
            inputs = current(wanted[start : start + _COPY_BITS])
            result.append(
                Copy(inputs=inputs, first=net_count + start, width=len(inputs), level=0, registered=True)
            )
        direct = {bit: 2 * net for net, bit in enumerate(wanted, net_count)}
        copies = {bit ^ 1: copy ^ 1 for bit, copy in direct.items()} | direct
        net_count += len(wanted)
        held += arriving
    return Graph(graph.input_width, tuple(result), current(graph.outputs), net_count, latency)
