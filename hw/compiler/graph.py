"""A circuit as an executable list of small operations on bits."""

from collections.abc import Sequence
from dataclasses import dataclass

Bit = int  # twice a net's number, plus 1 for its complement; net 0 is the constant 0
Word = Sequence[Bit]  # least significant bit first
ZERO, ONE = 0, 1
TABLE_INPUTS = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Op:
    """An operation that drives the `width` nets from `first` on."""

    inputs: tuple[Bit, ...]
    first: int
    width: int
    level: int  # more than that of every operation that feeds it
    flips: int = 0  # a mask of the outputs that are inverted
    registered: bool = False

    @property
    def nets(self) -> range:
        return range(self.first, self.first + self.width)

    def compute(self, values: list[int]) -> list[int]:
        """The outputs before `flips`. Each value holds one bit of many rows."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True, kw_only=True)
class TwoWordOp(Op):
    """Its inputs are one bit and then two words of equal length."""

    @property
    def columns(self) -> int:
        return len(self.inputs) // 2

    @property
    def words(self) -> tuple[Word, Word]:
        return self.inputs[1 : 1 + self.columns], self.inputs[1 + self.columns :]


@dataclass(frozen=True, slots=True, kw_only=True)
class Add(TwoWordOp):
    """A carry chain: the sum of a bit and two words, with or without its carry out."""

    def compute(self, values: list[int]) -> list[int]:
        carry, total = values[0], []
        for a, b in zip(values[1:], values[1 + self.columns :], strict=False):
            total.append(a ^ b ^ carry)
            carry = a & b | carry & (a ^ b)
        return [*total, carry][: self.width]


@dataclass(frozen=True, slots=True, kw_only=True)
class Select(TwoWordOp):
    """The second word if the bit is set, else the first."""

    def compute(self, values: list[int]) -> list[int]:
        pairs = zip(values[1:], values[1 + self.columns :], strict=False)
        return [a & ~values[0] | b & values[0] for a, b in pairs]


@dataclass(frozen=True, slots=True, kw_only=True)
class Table(Op):
    """The bit of `truth` that its inputs number."""

    truth: int

    def compute(self, values: list[int]) -> list[int]:
        entries = [-(self.truth >> index & 1) for index in range(1 << len(values))]
        for value in values:
            entries = [a & ~value | b & value for a, b in zip(entries[::2], entries[1::2], strict=True)]
        return entries


@dataclass(frozen=True, slots=True, kw_only=True)
class Copy(Op):
    """Its inputs unchanged: registered, it carries them into the next stage."""

    def compute(self, values: list[int]) -> list[int]:
        return values


@dataclass(frozen=True)
class Graph:
    """Operations in the order of their data. Nets 1 to `input_width` are the inputs."""

    input_width: int
    ops: tuple[Op, ...]
    outputs: tuple[Bit, ...]
    net_count: int
    latency: int = 0  # the registers on every path

    @property
    def depth(self) -> int:
        return max((op.level for op in self.ops), default=0)

    def run(self, rows: Sequence[int]) -> list[int]:
        """The packed output for each packed input, given one a clock and read `latency` clocks later."""
        values = [0] * self.net_count
        for place in range(self.input_width):
            values[1 + place] = sum((row >> place & 1) << clock for clock, row in enumerate(rows))

        def read(bits: Word) -> list[int]:
            return [values[bit >> 1] ^ -(bit & 1) for bit in bits]

        for op in self.ops:
            for place, value in enumerate(op.compute(read(op.inputs))):
                values[op.first + place] = (value ^ -(op.flips >> place & 1)) << op.registered
        outputs = read(self.outputs)
        return [
            sum((value >> clock & 1) << place for place, value in enumerate(outputs))
            for clock in range(self.latency, self.latency + len(rows))
        ]


def bits_of(nets: range) -> list[Bit]:
    return [2 * net for net in nets]


def complement(word: Word) -> list[Bit]:
    return [bit ^ 1 for bit in word]


def constant_word(value: int, width: int) -> list[Bit]:
    return [value >> place & 1 for place in range(width)]


def padded(word: Word, width: int) -> list[Bit]:
    """`word`, cut or extended with zeros to `width` bits."""
    return [*word[:width], *[ZERO] * (width - len(word))]
