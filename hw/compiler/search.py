"""Compiles a network in several styles, and keeps the one with the best estimate."""

from collections.abc import Sequence
from dataclasses import replace

from pocketron.golden.numbers import Port
from pocketron.hw.compiler.builder import TABLES_ONLY, UNLIMITED, Style
from pocketron.hw.compiler.cleanup import absorb_inverters, prune
from pocketron.hw.compiler.digits import digit_masks
from pocketron.hw.compiler.estimate import estimate
from pocketron.hw.compiler.graph import Graph
from pocketron.hw.compiler.lowering import lower
from pocketron.hw.compiler.network import Network, cut_fields, shrink_weights
from pocketron.hw.compiler.pipeline import pipeline
from pocketron.hw.compiler.sharing import share_adders
from pocketron.hw.options import Goal

_CHAINS = (16, 10, 8, 12, TABLES_ONLY, 6)  # the likeliest first, as large networks get few tries
_EFFORT_BITS = 12_000  # heap bits over all tries: a count and not a time, so that results repeat
_FINALISTS = 2
_BULK_BITS = 60_000  # past this, registers after every operation would make the export too slow
_BULK_LEVELS = 4


def build_graph(network: Network, ports: Sequence[Port], style: Style) -> Graph:
    """One candidate, with no registers yet."""
    layers = tuple(share_adders(cut_fields(layer, style.chain - 1), style) for layer in network)
    return prune(lower(layers, ports, style))


def compile_network(
    network: Network,
    ports: Sequence[Port],
    goal: Goal,
    latency: int | None,
    bare_end: bool = False,
    effort: int = _EFFORT_BITS,
) -> Graph:
    """The best pipelined graph found. A `latency` of None asks for a register after every operation.

    With `bare_end`, the last of those is left to whatever takes the answer. An `effort` of 0 makes one try.
    """
    network = tuple(map(shrink_weights, network))
    size = heap_bits(network)

    def attempt(style: Style) -> tuple[tuple[float, float], Style, Graph]:
        graph = build_graph(network, ports, style)
        stages = graph.depth // _BULK_LEVELS if size > _BULK_BITS else max(graph.depth - bare_end, 0)
        graph = absorb_inverters(pipeline(graph, stages if latency is None else latency))
        cost = estimate(graph)
        return (cost.cells * (cost.period_ns if goal == "speed" else 1), cost.period_ns), style, graph

    styles = [Style(True, chain) for chain in (_CHAINS if size <= _BULK_BITS else [UNLIMITED])]
    if latency is not None:
        place = 0 if goal == "area" else 1
        styles[place:place] = [Style(False, UNLIMITED)]
    if goal == "area" and latency == 0:
        del styles[1:]
    tries = max(min(effort // (size + 1), size * size // 4, len(ports) ** 2), 1)
    found = sorted(map(attempt, styles[:tries]), key=lambda result: result[0])
    best, finalists = found[0], [style for _, style, _ in found[:_FINALISTS]]
    for seed in range(1, 1 + tries - len(found)):
        best = min(best, attempt(replace(finalists[seed % len(finalists)], seed=seed)), key=lambda r: r[0])
    return best[2]


def heap_bits(network: Network) -> int:
    """The bits to add up if nothing were shared, which is about the number of cells."""
    return sum(
        sum(digit_masks(weight)).bit_count() * layer.widths[word]
        for layer in network
        for row in layer.rows
        for word, weight in row.items()
    )
