"""The ports of an AXI core, and how its rows and answers fall into beats."""

from dataclasses import dataclass
from typing import Literal, Self

from pocketron.hw.bus.registers import WORD_BITS, WORD_BYTES
from pocketron.hw.bus.rows import RowFormat, whole_units

ADDRESS_BITS = 12  # AXI gives a subordinate no less than 4 KiB
OKAY, SLVERR = 0b00, 0b10
WIDEST_DEFAULT_TDATA = 256
START_CLOCKS = 2  # from offering the write to CONTROL on an idle bus, to `start` on the trainer inside

Direction = Literal["input", "output"]
# For each channel: whether the manager sends on it, and its payload.
_LITE_CHANNELS = {
    "aw": (True, {"addr": ADDRESS_BITS, "prot": 3}),
    "w": (True, {"data": WORD_BITS, "strb": WORD_BYTES}),
    "b": (False, {"resp": 2}),
    "ar": (True, {"addr": ADDRESS_BITS, "prot": 3}),
    "r": (False, {"data": WORD_BITS, "resp": 2}),
}


@dataclass(frozen=True)
class AxiLayout:
    format: RowFormat
    row_bits: int  # of s_axis_tdata
    answer_bits: int  # of m_axis_tdata

    @classmethod
    def of(cls, format: RowFormat, tdata_bits: int | None) -> Self:
        """By default each stream is the narrowest power of two that needs one beat, within a limit."""

        def fitting(size: int) -> int:
            return tdata_bits or min(8 << (size - 1).bit_length(), WIDEST_DEFAULT_TDATA)

        return cls(format, fitting(format.word_bytes), fitting(format.answer_bytes))

    @property
    def word_beats(self) -> int:
        return whole_units(8 * self.format.word_bytes, self.row_bits)

    @property
    def row_beats(self) -> int:
        return self.word_beats * self.format.framing.beats

    @property
    def answer_beats(self) -> int:
        return whole_units(self.format.answer_bits, self.answer_bits)

    def ports(self, kind: str) -> dict[str, tuple[Direction, int]]:
        """All but the clock and the reset."""
        channels = {
            "s_axis_t": (True, {"data": self.row_bits, "last": 1}),
            "m_axis_t": (False, {"data": self.answer_bits, "last": 1}),
        } | {f"s_axi_{name}": channel for name, channel in _LITE_CHANNELS.items()}
        ports: dict[str, tuple[Direction, int]] = {}
        for prefix, (inward, payload) in channels.items():
            for name, bits in ({"valid": 1, "ready": 1} | payload).items():
                ports[prefix + name] = "input" if inward != (name == "ready") else "output", bits
        if kind == "trainer":
            ports["irq"] = "output", 1
        return ports
