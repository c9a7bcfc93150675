"""Integer ranges and wire formats. Every bit width in the project comes from these, never from a float."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Kind = Literal["bipolar", "unsigned", "signed"]


@dataclass(frozen=True)
class Span:
    """The integers from `low` to `high`, both included."""

    low: int
    high: int

    @classmethod
    def of_signed(cls, bits: int) -> Self:
        return cls(-(1 << bits - 1), (1 << bits - 1) - 1)

    @classmethod
    def around(cls, spans: Iterable["Span"]) -> Self:
        lows, highs = zip(*((span.low, span.high) for span in spans), strict=True)
        return cls(min(lows), max(highs))

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    @property
    def signed_bits(self) -> int:
        """The narrowest two's complement width that holds every value."""
        return max(~self.low, self.high, 0).bit_length() + 1

    def __add__(self, other: "Span") -> "Span":
        return Span(self.low + other.low, self.high + other.high)

    def __mul__(self, other: "Span") -> "Span":
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(min(corners), max(corners))


@dataclass(frozen=True)
class Port:
    """How one number travels on wires. A bipolar number is one bit: 1 for +1, and 0 for -1."""

    kind: Kind
    bits: int

    @classmethod
    def holding(cls, span: Span) -> Self:
        """The narrowest integer port for `span`."""
        if span.low < 0:
            return cls("signed", span.signed_bits)
        return cls("unsigned", max(span.high.bit_length(), 1))

    @cached_property
    def span(self) -> Span:
        if self.kind == "bipolar":
            return Span(-1, 1)
        return Span.of_signed(self.bits) if self.kind == "signed" else Span(0, (1 << self.bits) - 1)

    def __str__(self) -> str:
        return "bipolar (1 is +1, 0 is -1)" if self.kind == "bipolar" else f"{self.kind} {self.bits}-bit"


BIPOLAR = Port("bipolar", 1)


def weighted_span(weights: Iterable[int], inputs: Iterable[Span], bias: int) -> Span:
    """The exact range of `weights . x + bias` over independent inputs."""
    low = high = bias
    for weight, span in zip(weights, inputs, strict=True):
        a, b = weight * span.low, weight * span.high
        low, high = (low + a, high + b) if a < b else (low + b, high + a)
    return Span(low, high)
