"""Rows and answers as bytes, as every byte-aligned bus carries them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port, Span
from pocketron.golden.packing import Framing


def whole_units(count: int, unit: int) -> int:
    return -(-count // unit)


@dataclass(frozen=True)
class RowFormat:
    """A row is a *word* for each of the stream core's beats: just one, unless the core is folded.

    A word has the fields `x`, `target`, `ignore` and `learn` of the stream core, where it has them. Each
    starts at a byte and is little-endian. An answer is `y`. Unused bits are 0.
    """

    framing: Framing
    target_bits: tuple[int, ...]  # for each output; none for a frozen core
    dont_cares: bool
    outputs: tuple[Port, ...]

    @classmethod
    def of(cls, model: Model, kind: str, inputs_per_word: int, dont_cares: bool = False) -> Self:
        neurons = model.layers[-1].neurons
        targets = (
            (Port.holding(Span(0, neurons - 1)).bits,) if model.activation == "argmax" else (1,) * neurons
        )
        framing = Framing(model.inputs.ports, inputs_per_word)
        return cls(framing, () if kind == "frozen" else targets, dont_cares, model.output_ports)

    @cached_property
    def fields(self) -> dict[str, slice]:
        """The bits of a word that each field takes."""
        widths = {
            "x": self.framing.width,
            "target": sum(self.target_bits),
            "ignore": len(self.target_bits) * self.dont_cares,
            "learn": int(bool(self.target_bits)),
        }
        fields, low = {}, 0
        for name, bits in widths.items():
            if bits:
                fields[name], low = slice(low, low + bits), low + 8 * whole_units(bits, 8)
        return fields

    @property
    def word_bytes(self) -> int:
        return whole_units(max(field.stop for field in self.fields.values()), 8)

    @property
    def answer_bits(self) -> int:
        return sum(port.bits for port in self.outputs)

    @property
    def answer_bytes(self) -> int:
        return whole_units(self.answer_bits, 8)

    def pack(self, x: Ints, targets: Ints | None = None, beat_bytes: int = 1) -> bytes:
        """Rows of port values, with each word padded to whole beats.

        With label indices `targets[row, output]` the rows are to be learnt, and -1 is a don't-care.
        """
        words = self.framing.beats
        bits = np.zeros((len(x) * words, 8 * beat_bytes * whole_units(self.word_bytes, beat_bytes)), np.uint8)
        bits[:, self.fields["x"]] = _as_bits(self.framing.codes(x), self.framing.slots)
        if targets is not None:
            if not self.target_bits:
                raise ValueError("a frozen core takes no targets")
            targets = np.repeat(targets, words, axis=0)
            bits[:, self.fields["target"]] = _as_bits(np.maximum(targets, 0), self.target_bits)
            bits[:, self.fields["learn"]] = 1
            if self.dont_cares:
                bits[:, self.fields["ignore"]] = targets < 0
            elif (targets < 0).any():
                raise ValueError("this core takes no don't-cares")
        return np.packbits(bits, bitorder="little").tobytes()

    def unpack(self, answers: bytes, beat_bytes: int = 1) -> Ints:
        """The outputs `[row, output]`, from answers that are each padded to whole beats."""
        size, port = beat_bytes * whole_units(self.answer_bytes, beat_bytes), self.outputs[0]
        bits = np.unpackbits(np.frombuffer(answers, np.uint8), bitorder="little").reshape(-1, 8 * size)
        values = np.left_shift(1, np.arange(port.bits, dtype=np.int64))
        if port.kind == "signed":
            values[-1] = -1 << port.bits - 1
        codes = bits[:, : self.answer_bits].reshape(len(bits), len(self.outputs), port.bits) @ values
        return 2 * codes - 1 if port.kind == "bipolar" else codes


def _as_bits(codes: Ints, widths: Sequence[int]) -> np.ndarray:
    columns = np.repeat(np.arange(len(widths)), widths)
    return codes[:, columns] >> np.concatenate([np.arange(bits) for bits in widths]) & 1
