"""The activations as plain circuits, written from their definitions and apart from the hardware's."""

from itertools import combinations

from pocketron.golden.curves import Curve
from pocketron.golden.model import Activation
from pocketron.sim.prove import words
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.words import Word


def activated(graph: Graph, function: Activation | Curve, total: Word) -> Word:
    """The output of one neuron with the sum `total`, both in two's complement."""
    if isinstance(function, Curve):
        return _curve(graph, function, total)
    negative = total[-1]
    return {
        "linear": total,
        "step": [negative ^ 1, 0],
        "bipolar": [1, negative],
        "sign": [graph.any(*total), negative],
    }[function]


def first_largest(graph: Graph, holds: list[int], classes: int, width: int) -> Word:
    """The winner's index. For each pair of classes, in order, `holds` tells that the later is no larger."""
    beats: list[Word] = [[] for _ in range(classes)]
    for (first, second), literal in zip(combinations(range(classes), 2), holds, strict=True):
        beats[first].append(literal)
        beats[second].append(literal ^ 1)
    wins = [graph.all(*results) for results in beats]
    return [graph.any(*(win for index, win in enumerate(wins) if index >> bit & 1)) for bit in range(width)]


def _curve(graph: Graph, curve: Curve, total: Word) -> Word:
    width = curve.index.signed_bits
    scaled = words.resized(total, max(len(total), curve.drop + width), signed=True)[curve.drop :]
    negative = scaled[-1]
    fits = graph.any(*(graph.xor(bit, negative) for bit in scaled[width - 1 :])) ^ 1
    low, high = (words.constant(end, width) for end in (curve.index.low, curve.index.high))
    index = words.choose(graph, fits, scaled[:width], words.choose(graph, negative, low, high))
    if not curve.table:
        return words.choose(graph, negative, low, index)
    entries = [words.constant(value, curve.bits + 1) for value in curve.table]
    for bit in [*index[:-1], index[-1] ^ 1]:
        entries = [
            words.choose(graph, bit, odd, even) for even, odd in zip(entries[::2], entries[1::2], strict=True)
        ]
    return entries[0]
