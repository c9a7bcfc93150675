"""Choosing each column's kind, ports and scaling.

Kinds, categories and port widths come from all rows, so that no test row fails. Centres and scales come
from the training rows alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pocketron.golden.columns import Column
from pocketron.golden.data import scaling
from pocketron.golden.data.cells import Cells, Numbers, Words
from pocketron.golden.data.encoding import Tally, port_values
from pocketron.golden.data.limits import MAX_REAL_BITS, check_size
from pocketron.golden.data.scaling import Signal
from pocketron.golden.data.spelling import MISSING, is_yes_no, listed, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import BIPOLAR, Ints, Port, Span

_REAL_BITS = 8
_TERNARY = Port("signed", 2)
_FLAG = Port("unsigned", 1)
_Fit = tuple[Column, list[Signal]]


@dataclass(frozen=True)
class Fitted:
    inputs: Inputs
    columns: tuple[Column, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Fitter:
    source: str
    raw: bool = False
    input_bits: int | None = None
    counts: bool = False  # whether every column is a count, even one that only reaches 1
    training: Ints | None = None  # the rows to learn from, if not all

    def __post_init__(self) -> None:
        if self.input_bits is not None and not 1 <= self.input_bits < MAX_SUM_BITS:
            raise InputError(f"--input-bits must be from 1 to {MAX_SUM_BITS - 1}, not {self.input_bits}")

    def fit(self, names: Sequence[str], columns: Sequence[Cells | None]) -> Fitted:
        """A column that is None is unused."""
        fits = [self._column(name, cells) for name, cells in zip(names, columns, strict=True)]
        too_wide: list[str] = []
        inputs = self._inputs(fits)
        while not self.raw and not scaling.leaves_room(inputs):
            widths = [signals[0].port.bits if column.kind == "integer" else 0 for column, signals in fits]
            if not (widest := max(widths)):
                break
            for at, cells in enumerate(columns):
                if cells and widths[at] == widest:
                    fits[at] = self._real(names[at], cells.numbers())
                    too_wide.append(names[at])
            inputs = self._inputs(fits)
        notes = []
        if categories := [column.name for column, _ in fits if column.kind == "category"]:
            notes.append(f"Gave an input to each value of {listed(categories)}.")
        if too_wide:
            notes.append(
                f"Scaled {listed(too_wide)} as real numbers, to keep sums within {MAX_SUM_BITS} bits."
            )
        return Fitted(inputs, tuple(column for column, _ in fits), tuple(notes))

    def _inputs(self, fits: list[_Fit]) -> Inputs:
        signals = [signal for _, signals in fits for signal in signals]
        if not signals:
            raise InputError(f"{self.source}: there is no column to learn from besides the target")
        check_size(self.source, 0, len(signals))
        return Inputs.of(tuple(signal.port for signal in signals)) if self.raw else scaling.balanced(signals)

    def _column(self, name: str, cells: Cells | None) -> _Fit:
        if cells is None:
            return Column(name=name, kind="unused"), []
        if isinstance(cells, Words):
            if is_yes_no(set(cells.keys) - MISSING):
                return self._two_sided(Column(name=name, kind="yes/no"), cells)
            return self._category(name, cells)
        if not cells.whole:
            if self.raw:
                bad = (cells.values != np.rint(cells.values)) | (np.abs(cells.values) >= 2**53)
                cells.refuse(bad, "is not a whole number within 64 bits, as --raw needs")
            return self._real(name, cells)
        present = cells.values[~cells.missing] if np.count_nonzero(cells.missing) else cells.values
        span = Span(int(present.min()), int(present.max())) if len(present) else Span(0, 0)
        if span == Span(-1, 1) and present.all():
            return self._two_sided(Column(name=name), cells)
        if span == Span(0, 1) and not (self.raw or self.counts):
            return self._two_sided(Column(name=name, kind="yes/no"), cells)
        return self._integer(name, cells, span)

    def _trained(self, values: np.ndarray, missing: np.ndarray) -> np.ndarray:
        if self.training is not None:
            values, missing = values[self.training], missing[self.training]
        return values[~missing] if np.count_nonzero(missing) else values

    def _two_sided(self, column: Column, cells: Cells) -> _Fit:
        if cells.missing.any():
            return column, [Signal(_TERNARY, 0, 1)]
        sides = self._trained(port_values(column, _TERNARY, cells, Tally()), cells.missing)
        yes = int(np.count_nonzero(sides > 0))
        commoner = 1 if 2 * yes > len(sides) else -1  # one wire has no neutral value
        signal = Signal(BIPOLAR, 0, 1) if 0 < yes < len(sides) else Signal(BIPOLAR, commoner)
        return column.model_copy(update={"missing": commoner}), [signal]

    def _category(self, name: str, words: Words) -> _Fit:
        spellings = words.spellings()
        keys = sorted(spellings.keys() - MISSING)
        check_size(self.source, len(words.codes), len(keys), f", from the categories of {quoted(name)}")
        seen = set((words if self.training is None else words.take(self.training)).keys)
        signals = [Signal(_FLAG, 1) if seen == {key} else Signal(_FLAG, 0, key in seen) for key in keys]
        return Column(name=name, kind="category", values=tuple(map(spellings.__getitem__, keys))), signals

    def _integer(self, name: str, numbers: Numbers, span: Span) -> _Fit:
        port = Port.holding(span)
        if port.bits >= MAX_SUM_BITS and not self.raw:
            return self._real(name, numbers)
        if port.bits > (most := self.input_bits or MAX_SUM_BITS - 1):
            room = Port(port.kind, most).span
            numbers.refuse(
                (numbers.values < room.low) | (numbers.values > room.high),
                f"does not fit {most} bits; integers reach the ports unchanged, and these need {port.bits}",
            )
        port = Port(port.kind, self.input_bits or port.bits)
        signal = scaling.integer_signal(port, scaling.sample(self._trained(numbers.values, numbers.missing)))
        return Column(name=name, kind="integer", missing=0 if self.raw else signal.centre), [signal]

    def _real(self, name: str, numbers: Numbers) -> _Fit:
        port = Port("signed", self.input_bits or _REAL_BITS)
        if not 2 <= port.bits <= MAX_REAL_BITS:
            raise InputError(
                f"{self.source}: {quoted(name)} is scaled as real numbers, so --input-bits must be "
                f"from 2 to {MAX_REAL_BITS}, not {port.bits}"
            )
        values = scaling.sample(self._trained(numbers.values, numbers.missing))
        offset, scale, signal = scaling.real_conversion(values, port)
        return Column(name=name, kind="real", offset=offset, scale=scale), [signal]
