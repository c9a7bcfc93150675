"""Rows that are ready for the ports, with their targets."""

from dataclasses import dataclass
from typing import Protocol

from pocketron.golden.columns import Column, Output
from pocketron.golden.model import Activation, Inputs
from pocketron.golden.numbers import Ints


@dataclass(frozen=True)
class Dataset:
    """`x[row, input]` holds port values. `targets[row, output]` holds label indices, or `NO_LABEL`."""

    name: str
    inputs: Inputs
    columns: tuple[Column, ...]
    outputs: tuple[Output, ...]
    x: Ints
    targets: Ints
    activation: Activation  # the default for these labels

    @property
    def rows(self) -> int:
        return len(self.x)


class Rows(Protocol):
    """Port values, with targets if they are known: a `Dataset`, or what `load_rows` returns."""

    @property
    def x(self) -> Ints: ...

    @property
    def targets(self) -> Ints | None: ...
