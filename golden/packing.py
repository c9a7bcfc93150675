"""Numbers to and from the bits on a port: in order, from bit 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pocketron.golden.numbers import Ints, Port


def pack_row(ports: Sequence[Port], values: Sequence[int]) -> int:
    """The integer on the wires for one row."""
    word = offset = 0
    for port, value in zip(ports, values, strict=True):
        word |= (int(value > 0) if port.kind == "bipolar" else int(value) % (1 << port.bits)) << offset
        offset += port.bits
    return word


def unpack_row(ports: Sequence[Port], word: int) -> list[int]:
    values = []
    for port in ports:
        code = word % (1 << port.bits)
        word >>= port.bits
        if port.kind == "bipolar":
            code = 2 * code - 1
        elif port.kind == "signed" and code >> port.bits - 1:
            code -= 1 << port.bits
        values.append(code)
    return values


@dataclass(frozen=True)
class Framing:
    """How a row of inputs is cut into beats of `per_beat` inputs each.

    A row in one beat is packed with no gaps. Over several beats, every input has a slot as wide as
    the widest port, holds its own bits at the bottom of it, and the rest is zero.
    """

    ports: tuple[Port, ...]
    per_beat: int

    @property
    def beats(self) -> int:
        return -(-len(self.ports) // self.per_beat)

    @cached_property
    def slots(self) -> tuple[int, ...]:
        """The width of each slot of one beat."""
        bits = tuple(port.bits for port in self.ports)
        return bits if self.beats == 1 else (max(bits),) * self.per_beat

    @property
    def width(self) -> int:
        return sum(self.slots)

    def codes(self, x: Ints) -> Ints:
        """The unsigned content `[row * beats + beat, slot]` of each slot."""
        codes = np.zeros((len(x), self.beats * len(self.slots)), np.int64)
        bipolar = np.array([port.kind == "bipolar" for port in self.ports])
        masks = np.array([(1 << port.bits) - 1 for port in self.ports], np.int64)
        codes[:, : len(self.ports)] = np.where(bipolar, x > 0, x) & masks
        return codes.reshape(-1, len(self.slots))
