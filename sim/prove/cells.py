"""The meaning of Yosys's combinational cells, bit by bit, as in its `simlib.v`."""

from collections.abc import Callable

from pocketron.sim.prove import truth, words
from pocketron.sim.prove.budget import Unproved
from pocketron.sim.prove.gather import gathered
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.words import Word

_BITWISE = {"$and": truth.AND, "$or": truth.OR, "$xor": truth.XOR, "$xnor": truth.XOR ^ 0b1111}
_ORDERS = {"$ge": (False, 0), "$lt": (False, 1), "$le": (True, 0), "$gt": (True, 1)}  # swapped, inverted
_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx")
# One undefined operand bit makes the whole result of these undefined.
ARITHMETIC = frozenset({"$add", "$sub", "$neg", "$mul", *_ORDERS})


def cell_output(
    graph: Graph, kind: str, ports: dict[str, Word], signs: tuple[bool, bool], width: int, undefined: int
) -> Word:
    """The `width` bits on port Y. `signs` tells whether A and B are signed."""
    a, b = ports["A"], ports.get("B", [])
    if kind in ("$mux", "$pmux"):
        return _select(graph, a, b, ports["S"])
    if kind in _SHIFTS:
        return _shift(graph, kind, a, b, signs, width, undefined)
    signed = signs[0] and (signs[1] or "B" not in ports)
    if (flag := _flag(graph, kind, a, b, signed)) is not None:
        return words.resized([flag], width)
    a, b = words.resized(a, width, signed), words.resized(b, width, signed)
    if kind in _BITWISE:
        return [gathered(graph, graph.gate(_BITWISE[kind], *bits)) for bits in zip(a, b, strict=True)]
    match kind:
        case "$pos":
            return a
        case "$not":
            return words.inverted(a)
        case "$add":
            return words.add(graph, a, b)[:width]
        case "$sub":
            return words.add(graph, a, words.inverted(b), 1)[:width]
        case "$neg":
            return words.add(graph, b, words.inverted(a), 1)[:width]
        case "$mul":
            return _multiply(graph, a, b)
    raise unsupported(kind)


def unsupported(kind: str) -> Unproved:
    return Unproved(f"the Verilog needs a kind of cell that the prover does not model (Yosys's {kind})")


def _flag(graph: Graph, kind: str, a: Word, b: Word, signed: bool) -> int | None:
    """The result of a cell that gives one bit."""
    left, right = (words.resized(word, max(len(a), len(b)), signed) for word in (a, b))
    if kind in _ORDERS:
        swapped, inverted = _ORDERS[kind]
        left, right = ([*word[:-1], word[-1] ^ signed] for word in (left, right))
        left, right = (right, left) if swapped else (left, right)
        return words.add(graph, left, words.inverted(right), 1)[-1] ^ inverted
    flags: dict[str, Callable[[], int]] = {
        "$eq": lambda: words.equal(graph, left, right),
        "$ne": lambda: words.equal(graph, left, right) ^ 1,
        "$reduce_and": lambda: graph.all(*a),
        "$reduce_or": lambda: graph.any(*a),
        "$reduce_bool": lambda: graph.any(*a),
        "$reduce_xor": lambda: graph.xor(*a),
        "$reduce_xnor": lambda: graph.xor(*a) ^ 1,
        "$logic_not": lambda: graph.any(*a) ^ 1,
        "$logic_and": lambda: graph.all(graph.any(*a), graph.any(*b)),
        "$logic_or": lambda: graph.any(*a, *b),
    }
    # With only ones and zeros, `===` is `==`.
    kind = {"$eqx": "$eq", "$nex": "$ne"}.get(kind, kind)
    return flags[kind]() if kind in flags else None


def _select(graph: Graph, default: Word, cases: Word, selects: Word) -> Word:
    """Yosys gives a `$pmux` only cases that exclude each other."""
    result, width = default, len(default)
    for index, select in enumerate(selects):
        result = words.choose(graph, select, cases[index * width : (index + 1) * width], result)
    return result


def _multiply(graph: Graph, a: Word, b: Word) -> Word:
    if max(a) < 2:
        a, b = b, a
    # The repeated top bits of a negative factor weigh as much as the lowest of them, subtracted.
    top = len(b) - 1
    while top and b[top - 1] == b[-1]:
        top -= 1
    total = words.constant(0, len(a))
    for place, bit in enumerate(b[: top + 1]):
        row = [graph.all(bit, other) for other in a[: len(a) - place]]
        row, carry = (words.inverted(row), 1) if place == top else (row, 0)
        total[place:] = words.add(graph, total[place:], row, carry)[:-1]
    return total


def _shift(
    graph: Graph, kind: str, a: Word, amount: Word, signs: tuple[bool, bool], width: int, undefined: int
) -> Word:
    if kind != "$shiftx":
        a = words.resized(a, max(len(a), width), signs[0])
    fill = {"$shiftx": undefined, "$sshr": a[-1] if signs[0] else 0}.get(kind, 0)
    steps = [(-1 if kind in ("$shl", "$sshl") else 1) << place for place in range(len(amount))]
    if signs[1] and kind in ("$shift", "$shiftx"):
        steps[-1] *= -1
    live = [(bit, step) for bit, step in zip(amount, steps, strict=True) if bit > 1]
    known: dict[tuple[int, int], int] = {}

    def picked(at: int, count: int) -> int:
        """The bit of `a` at `at` plus the steps of those of the first `count` live bits that are high."""
        if (at, count) not in known:
            known[at, count] = pick(at, live[:count])
        return known[at, count]

    def pick(at: int, bits: list[tuple[int, int]]) -> int:
        if (
            at + sum(min(step, 0) for _, step in bits) >= len(a)
            or at + sum(max(step, 0) for _, step in bits) < 0
        ):
            return fill
        if len(bits) <= truth.MAX_INPUTS:
            places = [at]
            for _, step in bits:
                places += [place + step for place in places]
            entries = [a[place] if 0 <= place < len(a) else fill for place in places]
            if not bits:
                return entries[0]
            if max(entries) < 2:  # a look-up table stays one gate
                table = sum(entry << row for row, entry in enumerate(entries))
                return graph.gate(table, *(bit for bit, _ in bits))
        bit, step = bits[-1]
        return graph.mux(bit, picked(at + step, len(bits) - 1), picked(at, len(bits) - 1))

    fixed = sum(step for bit, step in zip(amount, steps, strict=True) if bit == 1)
    return [picked(fixed + place, len(live)) for place in range(width)]
