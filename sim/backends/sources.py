"""The Verilog that the simulators are given: the exported file as it is, and the harness around it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pocketron.hw.verilog import convert
from pocketron.sim.device import Device
from pocketron.sim.harness import NAME, Harness

FILES = ("design.v", "harness.v")


@dataclass(frozen=True)
class Sources:
    texts: tuple[str, str]
    command_pieces: int
    record_pieces: int

    @classmethod
    def of(cls, device: Device, piece_bits: int) -> Self:
        harness = Harness(device.datasheet, None, piece_bits)
        return cls((device.design.text, convert(harness, NAME)), len(harness.commands), len(harness.records))

    @property
    def code(self) -> str:
        """Without whole-line comments, so that cores that differ only in their header share a build."""
        return "\n".join(
            line for text in self.texts for line in text.splitlines() if not line.startswith("//")
        )

    def write(self, folder: Path) -> None:
        for name, text in zip(FILES, self.texts, strict=True):
            (folder / name).write_text(text, encoding="utf-8")
