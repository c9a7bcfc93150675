"""What a graph will cost on an iCE40, near enough to choose between candidates.

A cell there is a four-input table, a carry unit on two of its inputs, and a flip-flop after the table.
"""

from collections import Counter
from dataclasses import dataclass
from math import log2

from pocketron.hw.compiler.cleanup import wired_bits
from pocketron.hw.compiler.graph import ONE, Add, Copy, Graph

_REGISTER_NS = 0.55
_TABLE_NS = 0.4
_CARRY_NS = 0.126
_CHAIN_ENDS_NS = 0.3
_TILE_CELLS, _TILE_NS = 8, 0.2


@dataclass(frozen=True)
class Estimate:
    cells: int  # with a register for each input bit, which whatever feeds the core has
    period_ns: float


def estimate(graph: Graph) -> Estimate:
    inverters = {bit for bit in wired_bits(graph) if bit & 1 and bit > ONE}
    readers = Counter(bit >> 1 for op in graph.ops for bit in op.inputs)
    bare = {net for op in graph.ops if not op.registered for net in op.nets if readers[net] == 1}
    cells = graph.input_width + len(inverters)
    cells += any(isinstance(op, Add) and ONE in op.inputs[1:] for op in graph.ops)  # a cell drives the 1
    for op in graph.ops:
        if isinstance(op, Copy):  # a cell with no other reader lends its flip-flop
            cells += sum(bit >> 1 not in bare for bit in op.inputs)
        else:
            cells += op.width + (isinstance(op, Add) and op.inputs[0] > ONE)
    return Estimate(cells, _period(graph, inverters, route_ns=max(0.17 * log2(cells) + 0.2, 0.6)))


def _period(graph: Graph, inverters: set[int], route_ns: float) -> float:
    ready = [0.0] * graph.net_count
    worst = 0.0
    for op in graph.ops:
        times = [ready[bit >> 1] + route_ns for bit in op.inputs]
        if isinstance(op, Add):
            times = [
                time + 2 * _TABLE_NS * (bit in inverters) for time, bit in zip(times, op.inputs, strict=True)
            ]
            fed = op.inputs[0] > ONE
            carry, done = times[0] + _CARRY_NS * fed, []
            for place in range(op.width):
                if place < op.columns:
                    carry = max(carry, times[1 + place], times[1 + op.columns + place])
                done.append(carry + _CHAIN_ENDS_NS + _TABLE_NS)
                carry += _CARRY_NS + _TILE_NS * ((place + fed + 1) % _TILE_CELLS == 0)
        else:
            done = [max(times) + _TABLE_NS] * op.width
        worst = max(worst, done[-1])
        if not op.registered:
            ready[op.first : op.first + op.width] = done
    return _REGISTER_NS + max(worst, route_ns)
