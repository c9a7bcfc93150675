"""Rows that are ready for the ports, with their targets."""

from dataclasses import dataclass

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
