"""The one description of the registers: the hardware, the C header, the driver and the docs follow it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

WORD_BITS, WORD_BYTES = 32, 4
MAGIC_WORD = int.from_bytes(b"PKT1")
KINDS = ("frozen", "online", "trainer")
RULES = ("perceptron", "pocket", "ratchet", "backprop")
RATE_OFFSET = 128
ACCESS = {"r": "read", "w": "write", "rw": "read and write"}

_LEARNERS, _TRAINER = KINDS[1:], KINDS[2:]


@dataclass(frozen=True)
class Field:
    name: str
    bits: int
    meaning: str


@dataclass(frozen=True)
class Register:
    """`fields` lie in order from bit 0. With none, the register is one number."""

    index: int
    name: str
    access: Literal["r", "w", "rw"]
    meaning: str
    fields: tuple[Field, ...] = ()
    kinds: tuple[str, ...] = KINDS  # of the cores that have it

    @property
    def offset(self) -> int:
        return self.index * WORD_BYTES

    @property
    def placed(self) -> list[tuple[int, Field]]:
        """Each field, after the number of its lowest bit."""
        return list(zip(accumulate((f.bits for f in self.fields), initial=0), self.fields, strict=False))

    def pack(self, **values: int) -> int:
        places = {field.name: (low, field.bits) for low, field in self.placed}
        word = 0
        for name, value in values.items():
            low, bits = places[name]
            if not 0 <= value < 1 << bits:
                raise ValueError(f"{value} does not fit the {bits} bits of {self.name}.{name}")
            word |= value << low
        return word

    def unpack(self, word: int) -> Mapping[str, int]:
        return {field.name: word >> low & (1 << field.bits) - 1 for low, field in self.placed}


def _numbered(names: tuple[str, ...]) -> str:
    return ", ".join(f"{number} {name}" for number, name in enumerate(names))


MAGIC = Register(0, "MAGIC", "r", f"Always 0x{MAGIC_WORD:08X}, which is PKT1 in ASCII")
FINGERPRINT = Register(
    1, "FINGERPRINT", "r", "A CRC-32 of the model; for a trainer, of its shape and scaling"
)
CORE = Register(
    2,
    "CORE",
    "r",
    "What the core is",
    (
        Field("kind", 2, _numbered(KINDS)),
        Field("rule", 2, _numbered(RULES)),
        Field("sequential", 1, "A trainer takes its rows in order"),
        Field("balance", 1, "A trainer makes every class count equally"),
        Field("dont_cares", 1, "Rows have the field ignore"),
        Field("weight_bits", 7, "The width at which weights saturate"),
        Field("rate", 8, f"The base 2 logarithm of the learning rate, plus {RATE_OFFSET}"),
    ),
)
FORMAT = Register(
    3,
    "FORMAT",
    "r",
    "How rows and weights are laid out",
    (
        Field("inputs_per_word", 16, "All the inputs, unless the core is folded"),
        Field("index_bits", 5, "The bits of a weight's address that number it within its neuron"),
        Field("value_bits", 7, "The bits of a stored weight"),
    ),
)
CONTROL = Register(
    4,
    "CONTROL",
    "w",
    "Writing 1 to a bit acts once",
    (
        Field("reset", 1, "Reset the core, the counters and STATUS; SEED and BUDGET stay"),
        Field("start", 1, "A trainer trains afresh on its stored rows"),
    ),
)
STATUS = Register(
    5,
    "STATUS",
    "r",
    "Flags that a core does not have are 0",
    (
        Field("training", 1, "From start until done"),
        Field("done", 1, "Training has ended; until the next start"),
        Field("converged", 1, "The stop rule ended it"),
        Field("saturated", 1, "A weight has stopped at its limit"),
        Field("dropped", 1, "A row came when the trainer's memory was full"),
        Field("cut", 1, "A packet ended in the middle of a row"),
        Field("weight_busy", 1, "WEIGHT_REQUEST has yet to be served"),
    ),
)
ROWS = Register(6, "ROWS", "r", "Rows that the core has taken, modulo 2^32")
ANSWERS = Register(7, "ANSWERS", "r", "Answers that the core has given, modulo 2^32")
WEIGHT_REQUEST = Register(
    8,
    "WEIGHT_REQUEST",
    "w",
    "Fetch a weight into WEIGHT_LOW and WEIGHT_HIGH",
    (
        Field("address", 31, "neuron * 2^index_bits + index, where index 0 is the bias weight"),
        Field("write", 1, "Also store what they held, clamped to the weight's range"),
    ),
    _LEARNERS,
)
WEIGHT_LOW = Register(9, "WEIGHT_LOW", "rw", "Bits 31:0 of a weight, in two's complement", kinds=_LEARNERS)
WEIGHT_HIGH = Register(10, "WEIGHT_HIGH", "rw", "Its bits 63:32", kinds=_LEARNERS)
CAPACITY = Register(11, "CAPACITY", "r", "Rows that the memory can hold", kinds=_TRAINER)
STORED = Register(12, "STORED", "r", "Rows that it holds now", kinds=_TRAINER)
SEED = Register(13, "SEED", "w", "As --seed; read at start", kinds=_TRAINER)
BUDGET = Register(14, "BUDGET", "w", "As --steps; it must hold from start until done", kinds=_TRAINER)
STEPS = Register(15, "STEPS", "r", "Steps taken since start", kinds=_TRAINER)

REGISTERS = (
    *(MAGIC, FINGERPRINT, CORE, FORMAT, CONTROL, STATUS, ROWS, ANSWERS),
    *(WEIGHT_REQUEST, WEIGHT_LOW, WEIGHT_HIGH, CAPACITY, STORED, SEED, BUDGET, STEPS),
)
COUNTERS = (ROWS, ANSWERS)
INDEX_BITS = REGISTERS[-1].index.bit_length()


def registers_of(kind: str) -> tuple[Register, ...]:
    return tuple(register for register in REGISTERS if kind in register.kinds)


def markdown_table() -> str:
    """For the manual."""
    lines = ["| Offset | Name | Access | Cores | Meaning |", "|---|---|---|---|---|"]
    for register in REGISTERS:
        cores = "all" if register.kinds == KINDS else ", ".join(register.kinds)
        lines.append(
            f"| `{register.offset:#04x}` | {register.name} | "
            f"{register.access} | {cores} | {register.meaning} |"
        )
        for low, field in register.placed:
            bits = f"{low + field.bits - 1}:{low}" if field.bits > 1 else low
            lines.append(f"| | `{field.name}` [{bits}] | | | {field.meaning} |")
    return "\n".join(lines)
