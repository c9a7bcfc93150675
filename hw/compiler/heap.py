"""Adds up bits by column, with carry chains that cut across the words that the bits came from."""

from collections import OrderedDict, defaultdict
from functools import partial

import numpy as np

from pocketron.hw.compiler.builder import TABLES_ONLY, Builder
from pocketron.hw.compiler.digits import signed_digits
from pocketron.hw.compiler.graph import ONE, TABLE_INPUTS, ZERO, Bit, Word
from pocketron.hw.compiler.logic import build_plan, decomposed, plan_cells

_ENDGAME_BITS = 12  # few enough to try every value


class _Column:
    """The ready bits of one weight, oldest first, sorted by the polarity in which a chain can read them."""

    def __init__(self) -> None:
        self.pools: list[OrderedDict[Bit, None]] = [OrderedDict() for _ in range(4)]
        plain, inverted, free_plain, free_inverted = self.pools
        self.readable = (plain, free_plain, free_inverted), (inverted, free_inverted, free_plain)
        self.coming = 0

    def __len__(self) -> int:
        return sum(map(len, self.pools))

    def bits(self) -> list[Bit]:
        return [bit for pool in self.pools for bit in pool]

    def count(self, polarity: int) -> int:
        return sum(map(len, self.readable[polarity]))

    def discard(self, bit: Bit) -> bool:
        for pool in self.pools:
            if bit in pool:
                del pool[bit]
                return True
        return False

    def take(self, polarity: int, after: Bit = ZERO) -> Bit:
        """A bit, or zero if none is left. The one that follows `after` in its word keeps the wiring short."""
        for pool in self.readable[polarity]:
            if pool:
                if after + 2 in pool:
                    del pool[after + 2]
                    return after + 2
                return pool.popitem(last=False)[0]
        return ZERO

    def drain(self, most: int | None = None) -> list[Bit]:
        bits = self.bits()[:most]
        for bit in bits:
            self.discard(bit)
        return bits


class Heap:
    """A sum modulo `2**width`.

    A cell of a carry chain takes one bit off the heap, where a full adder made of tables needs two cells
    for that. So the heap is cut into chains that are as long as the style allows, lowest column first.
    """

    def __init__(self, builder: Builder, width: int, constant: int) -> None:
        self._builder, self._width, self._constant = builder, width, constant
        self._columns = [_Column() for _ in range(width)]
        self._arrivals: defaultdict[int, list[tuple[int, Bit]]] = defaultdict(list)
        self._level = 0
        self._settled: list[Bit] = []

    def add(self, word: Word, weight: int) -> None:
        """Adds `weight` times the unsigned `word`."""
        for shift, negative in signed_digits(weight):
            if negative:
                self._constant -= (1 << len(word)) - 1 << shift
            for place, bit in enumerate(word, shift):
                self._expect(place, bit ^ negative)

    def total(self) -> list[Bit]:
        return self._reduce(top_only=False)

    def top_bit(self) -> Bit:
        """The highest bit of the total, which needs only the carries of the others."""
        return self._reduce(top_only=True)[-1]

    def _expect(self, place: int, bit: Bit, earliest: int = 0) -> None:
        if bit <= ONE:
            self._constant += bit << place
        elif place < self._width:
            self._columns[place].coming += 1
            level = max(self._builder.level([bit]), earliest) if self._builder.style.timed else 0
            self._arrivals[max(level, self._level)].append((place, bit))

    def _admit(self) -> None:
        for place, bit in self._arrivals.pop(self._level, ()):
            self._columns[place].coming -= 1
            self._put(place, bit)

    def _put(self, place: int, bit: Bit) -> None:
        for column in self._columns[place:]:
            if column.discard(bit ^ 1):
                self._constant += 1 << place
                return
            if not column.discard(bit):
                inverted = self._builder.inverted(bit, self._level)
                column.pools[2 + (bit & 1) if inverted is None else inverted][bit] = None
                return
            place += 1  # the same bit twice is worth one in the next column

    def _reduce(self, top_only: bool) -> list[Bit]:
        while True:
            self._admit()
            self._settle()
            if len(self._settled) == self._width:
                return self._settled
            if top_only and (top := self._endgame()) is not None:
                return [top]
            if top_only and self._fold_low_columns():
                continue
            if self._builder.style.timed:
                self._fill_level()
            elif not self._compress(len(self._settled)):
                self._count(len(self._settled))

    def _settle(self) -> None:
        """Finishes the lowest columns while they hold at most one bit."""
        for place in range(len(self._settled), self._width):
            column = self._columns[place]
            if column.coming or len(column) > 1:
                return
            bit, one = sum(column.drain()), self._take_one(place)
            self._settled.append(bit ^ one)
            if one and bit:
                self._put(place + 1, bit)

    def _take_one(self, place: int) -> Bit:
        one = self._constant >> place & 1
        self._constant -= one << place
        return one

    def _endgame(self) -> Bit | None:
        """The top bit from tables alone, if few bits are left and that is cheaper than adding them."""
        builder, low = self._builder, len(self._settled)
        if self._arrivals or sum(map(len, self._columns)) > _ENDGAME_BITS:
            return None
        total, weights = self._constant >> low, defaultdict[int, int](int)
        for place, column in enumerate(self._columns[low:]):
            for bit in column.bits():
                total += (bit & 1) << place
                weights[bit >> 1] += (-1 if bit & 1 else 1) << place
        modulus = 1 << self._width - low
        nets = sorted(weights, key=lambda net: abs(weights[net]))
        totals = np.array([total % modulus], np.uint64)
        for net in nets:
            totals = np.concatenate([totals, totals + np.uint64(weights[net] % modulus)])
        plan = decomposed((totals & np.uint64(modulus >> 1) > 0).view(np.uint8))
        if plan is None:
            return None
        dear = plan_cells(plan, builder.style.timed) > (builder.style.bit_cost - 0.65) * len(nets)
        if len(plan) > 1 and dear != builder.strays(0.2):
            return None
        return build_plan(builder, plan, [2 * net for net in nets], self._level)

    def _fold_low_columns(self) -> bool:
        """Replaces the lowest columns by one table for their carry, if they hold few enough bits."""
        style, low = self._builder.style, len(self._settled)
        end, terms = low, list[tuple[int, Bit]]()
        for column in self._columns[low:-1]:
            if column.coming or len(terms) + len(column) > TABLE_INPUTS:
                break
            terms += [(end, bit) for bit in column.bits()]
            end += 1
        constant = self._constant % (1 << end)
        if len(terms) < 3 or constant + sum(1 << place for place, _ in terms) >> end > 1:
            return False
        if (style.timed and style.chain != TABLES_ONLY) != self._builder.strays(0.2):
            return False  # a chain gets further in the same clock
        carry = partial(_weighted_bit, [place for place, _ in terms], constant, end)
        self._constant -= constant
        for place, bit in terms:
            self._columns[place].discard(bit)
        self._settled += [ZERO] * (end - low)
        self._expect(end, self._builder.table([bit for _, bit in terms], carry, self._level))
        return True

    def _fill_level(self) -> None:
        """Covers the ready bits with adders side by side. The rest wait for the next level."""
        low = len(self._settled)
        for place in range(low, self._width):
            column = self._columns[place]
            while len(column) > 1:
                if self._compress(place):
                    continue
                # A half adder removes no bit and costs what waiting does. It is worth it if that leaves
                # this column a whole number of full adders next time, or finishes it sooner.
                worth = place in (low, self._width - 1) or (column.coming + 2) % 3 == 1
                if len(column) == 2 and worth == self._builder.strays(0.15):
                    break
                self._count(place)
        self._level += 1
        for place, column in enumerate(self._columns):
            for bit in column.drain():
                self._expect(place, bit)

    def _count(self, place: int) -> None:
        """Counts a few bits of one column with tables, which read either polarity."""
        top = place == self._width - 1
        bits = self._columns[place].drain(TABLE_INPUTS if top else 3)
        if len(bits) == 2:
            bits.append(self._take_one(place))
        for digit in range(1 if top else 2):
            count = partial(_weighted_bit, [0] * len(bits), 0, digit)
            self._expect(place + digit, self._builder.table(bits, count, self._level))

    def _compress(self, start: int) -> bool:
        """Builds the best carry chain from column `start`, if one beats tables."""
        builder, column = self._builder, self._columns[start]
        if builder.style.chain == TABLES_ONLY:
            return False
        plans = [
            (*self._plan(start, polarity), polarity) for polarity in (0, 1) if column.count(polarity) > 1
        ]
        if not plans:
            return False
        plans.sort(key=lambda plan: (plan[0], len(column.pools[plan[-1]]), len(column.pools[2 + plan[-1]])))
        removed, length, carry_in, polarity = plans[0 if builder.strays(0.1) else -1]
        if length < 2 or (removed < 3 and len(column) > 2 and not builder.strays(0.3)):
            return False
        carry = column.take(polarity) if carry_in else self._take_one(start)
        a, b = [ZERO], [ZERO]
        for place in range(start, start + length):
            a.append(self._columns[place].take(polarity, a[-1]))
            b.append(self._columns[place].take(polarity, b[-1]) or self._take_one(place))
        total = builder.add(a[1:], b[1:], carry, min(length + 1, self._width - start), self._level)
        for place, bit in enumerate(total, start):
            self._expect(place, bit, self._level + 1)
        return True

    def _plan(self, start: int, polarity: int) -> tuple[int, int, bool]:
        """The bits that a chain would remove, its columns, and whether it takes a bit as its carry in."""
        builder, first = self._builder, self._columns[start]
        carry_in = first.count(polarity) > 2 and not builder.strays(0.25)
        if self._constant >> start & 1 and (len(first) != 3 or builder.strays(0.5)):
            carry_in = False  # a constant gets in there for nothing
        room = builder.style.chain - 1 - builder.strays(0.1)
        if start + room + 1 - carry_in >= self._width:
            room += 1  # the top column has no carry out
        # A chain that leaves nothing behind must go on through thin columns, as its carry has to anyway.
        last = start == len(self._settled) and len(first) == 2 + carry_in and not first.coming
        length, full = 1, 1
        for place in range(start + 1, min(start + room - carry_in, self._width)):
            column = self._columns[place]
            count = column.count(polarity)
            last = last and len(column) == count <= 2 and not column.coming
            filled = count + (self._constant >> place & 1) > 1
            if count == 0 or not (filled or last or place - start == length):
                break
            if filled or last:
                length = place - start + 1
            full += count > 1
        return carry_in + full - (start + length < self._width), length, carry_in


def _weighted_bit(places: list[int], constant: int, place: int, *values: int) -> int:
    return constant + sum(value << shift for value, shift in zip(values, places, strict=True)) >> place
