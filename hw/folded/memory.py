# amaranth: UnusedElaboratable=no
"""Memories whose words hold a number for each lane, in the forms that Yosys maps to block RAM."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Const, Elaboratable, Module, Shape, Value
from amaranth.lib.memory import Memory

from pocketron.golden.errors import InputError
from pocketron.golden.numbers import Span
from pocketron.hw.clamp import shape_of

_MAX_WORD_BITS = 2**16 - 1  # Amaranth exports no wider wire
NO_INIT: dict[str, Any] = {"no_init": 1}  # tells the exporter to leave out the starting contents

Words = Sequence[Sequence[int]]


def words_of(row: Sequence[int], lanes: int) -> list[Sequence[int]]:
    """`row` cut into words. The last may be short; its other lanes then hold zero."""
    return [row[first : first + lanes] for first in range(0, len(row), lanes)]


class Ram(Elaboratable):
    """`read_data` shows the word at `read_address` a clock later. Reset leaves the words as they are.

    `write` is one bit, or with `lane_writes` a bit for each lane. Unless the depth is 1, a read in the
    clock that writes the same word is undefined: the logic to define it would outweigh the lanes.
    Words start as zero if `zeroed`, and else unknown, which makes the Verilog far quicker to read.
    """

    def __init__(
        self, shape: Shape, lanes: int, depth: int, *, lane_writes: bool = False, zeroed: bool = False
    ) -> None:
        attrs = ({} if zeroed else NO_INIT) | ({"no_rw_check": 1} if depth > 1 else {})
        self._memory = _memory(shape, lanes, depth, [], attrs)
        reader = self._memory.read_port()
        writer = self._memory.write_port(granularity=shape.width if lane_writes else None)
        self.read_address, self.read_data = reader.addr, _lanes(reader.data, shape)
        self.write_address, self.write_data, self.write = writer.addr, _lanes(writer.data, shape), writer.en

    def elaborate(self, platform: object) -> Memory:
        return self._memory


class SinglePortRam(Elaboratable):
    """Reads `address`, or else writes it, so that it can go in a UP5K's large SPRAM. Words start unknown."""

    def __init__(self, shape: Shape, lanes: int, depth: int) -> None:
        self._memory = _memory(shape, lanes, depth, [], NO_INIT)
        self._reader, self._writer = reader, writer = self._memory.read_port(), self._memory.write_port()
        self.address, self.read_data = reader.addr, _lanes(reader.data, shape)
        self.write, self.write_data = writer.en, _lanes(writer.data, shape)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = self._memory
        m.d.comb += [self._writer.addr.eq(self.address), self._reader.en.eq(~self.write)]
        return m


class Rom(Elaboratable):
    """`data` shows `words[address]` a clock later, in lanes no wider than the numbers need."""

    def __init__(self, words: Words, lanes: int = 1) -> None:
        shape = shape_of(Span(min(map(min, words)), max(map(max, words))))
        mask = (1 << shape.width) - 1
        packed = [sum((n & mask) << lane * shape.width for lane, n in enumerate(word)) for word in words]
        self._memory = _memory(shape, lanes, len(words), packed, {})
        reader = self._memory.read_port()
        self.address, self.data = reader.addr, _lanes(reader.data, shape)

    def elaborate(self, platform: object) -> Memory:
        return self._memory


def look_up(m: Module, numbers: Sequence[int], index: Value, name: str) -> Value:
    """`numbers[index]` with no clock, and with no logic if they are all the same."""
    shape = shape_of(Span(min(numbers), max(numbers)))
    if len(set(numbers)) == 1:
        return Const(numbers[0], shape)
    table: Memory = Memory(shape=shape, depth=len(numbers), init=numbers)
    m.submodules[name] = table
    reader = table.read_port(domain="comb")
    m.d.comb += reader.addr.eq(index)
    return reader.data


def _memory(shape: Shape, lanes: int, depth: int, init: list[int], attrs: dict[str, Any]) -> Memory:
    if (bits := shape.width * lanes) > _MAX_WORD_BITS:
        raise InputError(
            f"{lanes} lanes of {shape.width} bits make a word of {bits} bits, past the limit of "
            f"{_MAX_WORD_BITS}; use fewer --lanes"
        )
    # A second word spares Verilog an address of no bits, and synthesis removes it.
    return Memory(shape=bits, depth=max(depth, 2), init=init, attrs=attrs)


def _lanes(word: Value, shape: Shape) -> list[Value]:
    slices = [word[first : first + shape.width] for first in range(0, len(word), shape.width)]
    return [bits.as_signed() if shape.signed else bits for bits in slices]
