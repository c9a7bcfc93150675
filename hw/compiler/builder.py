"""Builds a graph one operation at a time, folding constants and avoiding inverters."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from pocketron.hw.compiler.graph import (
    ONE,
    TABLE_INPUTS,
    Add,
    Bit,
    Graph,
    Op,
    Select,
    Table,
    Word,
    bits_of,
    padded,
)

TABLES_ONLY = 2  # too short for a carry chain
UNLIMITED = 128  # more cells than the widest sum has bits
_HIDDEN_INVERTERS = 2  # on sign bits, which enter a chain late enough to pass through an inverter first


@dataclass(frozen=True)
class Style:
    """The choices behind one candidate circuit."""

    timed: bool = False  # plan for a register after every operation, so that a bit that waits costs a cell
    chain: int = UNLIMITED  # the most cells in a carry chain
    seed: int = 0  # 0 takes the greedy choice everywhere; others stray from it

    @property
    def bit_cost(self) -> float:
        """The cells that one more bit on a heap costs, with its share of the ends of the chains."""
        return 2.2 if self.chain == TABLES_ONLY else 1.2 + 1.2 * self.timed / self.chain


class Builder:
    """A growing graph.

    A carry chain cannot invert its operands, but the cell that makes a bit can invert it for nothing.
    So the first chain that reads a net claims its polarity, and later ones try to fall in with that.
    """

    def __init__(self, input_width: int, style: Style) -> None:
        self.style = style
        self.inputs = bits_of(range(1, 1 + input_width))
        self._random = Random(style.seed)
        self._ops: list[Op] = []
        self._levels = [0] * (1 + input_width)
        self._claims = {(bit >> 1, 0): 0 for bit in self.inputs}
        self._doubled: set[tuple[int, int]] = set()

    def finish(self, outputs: Word) -> Graph:
        return Graph(len(self.inputs), tuple(self._ops), tuple(outputs), len(self._levels))

    def strays(self, chance: float) -> bool:
        """Whether to pass over a greedy choice this time."""
        return self.style.seed != 0 and self._random.random() < chance

    def level(self, bits: Word) -> int:
        """The level at which all of `bits` are ready."""
        return max((self._levels[bit >> 1] for bit in bits), default=0)

    def inverted(self, bit: Bit, level: int) -> int | None:
        """1 if only the complement of `bit` is on a wire at `level`, 0 if only itself, else None."""
        key = self._key(bit, level)
        claim = self._claims.get(key)
        return None if claim is None or key in self._doubled else claim ^ bit & 1

    def table(self, bits: Word, function: Callable[..., int], level: int = 0) -> Bit:
        """The low bit of `function` of `bits`, which may hold at most four distinct nets."""
        nets = list(dict.fromkeys(bit >> 1 for bit in bits if bit > ONE))
        assert len(nets) <= TABLE_INPUTS
        places = [nets.index(bit >> 1) if bit > ONE else len(nets) for bit in bits]
        entries = [
            function(*[(index >> place ^ bit) & 1 for place, bit in zip(places, bits, strict=True)]) & 1
            for index in range(1 << len(nets))
        ]
        for place in reversed(range(len(nets))):
            low = [entry for index, entry in enumerate(entries) if not index >> place & 1]
            if low == [entry for index, entry in enumerate(entries) if index >> place & 1]:
                entries = low
                del nets[place]
        if len(nets) < 2:
            return 2 * sum(nets) + entries[0]
        truth = sum(entry << index for index, entry in enumerate(entries))
        return self._append(Table, [2 * net for net in nets], 1, level, truth=truth)[0]

    def select(self, choice: Bit, if_clear: Word, if_set: Word) -> list[Bit]:
        width = max(len(if_clear), len(if_set))
        pairs = list(zip(padded(if_clear, width), padded(if_set, width), strict=True))
        wide = [pair for pair in pairs if min(choice, *pair) > ONE]
        inputs = [choice, *(a for a, _ in wide), *(b for _, b in wide)]
        chosen = dict(zip(wide, self._append(Select, inputs, len(wide), 0), strict=True)) if wide else {}
        return [
            chosen.get(pair) or self.table([choice, *pair], lambda c, a, b: b if c else a) for pair in pairs
        ]

    def add(self, a: Word, b: Word, carry: Bit, width: int, level: int = 0) -> list[Bit]:
        """The low `width` bits of `a + b + carry`, read at `level` or as soon after as they are ready."""
        columns = min(max(len(a), len(b)), width)
        a, b, low = padded(a, columns), padded(b, columns), []
        while a and sorted((a[0], b[0], carry))[1] <= ONE:  # a lone bit and constants need no cell
            first, second, bit = sorted((a.pop(0), b.pop(0), carry))
            low.append(bit ^ first ^ second)
            carry = first if first == second else bit
        # A column that adds a bit to itself ends the chain. Left in one, it can hang nextpnr's router.
        twin = next((place for place, pair in enumerate(zip(a, b, strict=True)) if pair[0] == pair[1]), None)
        if twin is not None:
            low += self.add(a[:twin], b[:twin], carry, twin + 1, level)
            high = self.add(a[twin + 1 :], b[twin + 1 :], a[twin], width - len(low), level)
        elif len(a) == 1:
            bits = [*a, *b, carry]
            high = [
                self.table(bits, lambda *v: sum(v), level),
                self.table(bits, lambda *v: sum(v) >> 1, level),
            ]
        elif a:
            high = self._chain([carry, *a, *b], min(width - len(low), len(a) + 1), level)
        else:
            high = [carry]
        return padded([*low, *high], width)

    def _chain(self, inputs: list[Bit], width: int, level: int) -> list[Bit]:
        level = max(level, self.level(inputs))
        live = [bit for bit in inputs if bit > ONE]
        wired = [self.inverted(bit, level) for bit in live]
        if self.style.timed and min(wired.count(0), wired.count(1)) > _HIDDEN_INVERTERS:
            level += 1  # the registers on the way do the inverting
            wired = [self.inverted(bit, level) for bit in live]
        # Inverting every input of an adder inverts every output, so take the form that fits the wires.
        dual = (wired.count(1), 2 * sum(bit & 1 for bit in live)) > (wired.count(0), len(live))
        for bit in live:
            key, polarity = self._key(bit, level), (bit ^ dual) & 1
            if self._claims.setdefault(key, polarity) != polarity:
                self._doubled.add(key)
        return [bit ^ dual for bit in self._append(Add, [bit ^ dual for bit in inputs], width, level)]

    def _key(self, bit: Bit, level: int) -> tuple[int, int]:
        return bit >> 1, level if self.style.timed else 0

    def _append(self, kind: type[Op], inputs: Word, width: int, level: int, **fields: Any) -> list[Bit]:
        level = max(level, self.level(inputs)) + 1
        op = kind(inputs=tuple(inputs), first=len(self._levels), width=width, level=level, **fields)
        self._ops.append(op)
        self._levels += [level] * width
        return bits_of(op.nets)
