"""What a core says about itself in its constant registers."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.registers import Register
from pocketron.hw.options import CoreOptions


def fingerprint(model: Model, kind: str) -> int:
    """A CRC-32 of all that a core of this kind takes from the model, but for the settings in `Identity`."""
    inputs = model.inputs
    facts: list[object] = [[(port.kind, port.bits) for port in inputs.ports], inputs.fraction]
    if kind != "frozen":
        facts += [inputs.centres, inputs.shifts]
    for layer in model.layers:
        facts += [layer.neurons, layer.activation]
        if kind != "trainer" or len(model.layers) > 1:
            facts += [layer.fraction, layer.bits, layer.drop]
        if kind != "trainer":
            facts += [layer.weights, layer.bias]
    return zlib.crc32(repr(facts).encode())


@dataclass(frozen=True)
class Identity:
    """The fields of FINGERPRINT, CORE, FORMAT and CAPACITY. Those that a kind of core lacks are defaults."""

    kind: str
    fingerprint: int
    inputs_per_word: int
    rule: str = regs.RULES[0]
    sequential: bool = False
    balance: bool = False
    dont_cares: bool = False
    weight_bits: int = 0
    rate: float = 1
    index_bits: int = 0
    value_bits: int = 0
    capacity: int = 0

    def words(self) -> dict[Register, int]:
        values = vars(self) | {
            "kind": regs.KINDS.index(self.kind),
            "rule": regs.RULES.index(self.rule),
            "rate": round(math.log2(self.rate)) + regs.RATE_OFFSET,
        }
        words = {r: r.pack(**{f.name: values[f.name] for f in r.fields}) for r in (regs.CORE, regs.FORMAT)}
        return words | {
            regs.MAGIC: regs.MAGIC_WORD,
            regs.FINGERPRINT: self.fingerprint,
            regs.CAPACITY: self.capacity,
        }

    @classmethod
    def from_words(cls, words: Mapping[Register, int]) -> Self:
        values: dict[str, Any] = {**regs.CORE.unpack(words[regs.CORE])}
        if words[regs.MAGIC] != regs.MAGIC_WORD or values["kind"] >= len(regs.KINDS):
            raise InputError(
                f"this is no Pocketron core of this version: MAGIC is {words[regs.MAGIC]:#010x} "
                f"and CORE is {words[regs.CORE]:#010x}"
            )
        values |= {name: bool(values[name]) for name in ("sequential", "balance", "dont_cares")}
        values |= {
            "kind": regs.KINDS[values["kind"]],
            "rule": regs.RULES[values["rule"]],
            "rate": 2.0 ** (values["rate"] - regs.RATE_OFFSET),
            **regs.FORMAT.unpack(words[regs.FORMAT]),
        }
        return cls(fingerprint=words[regs.FINGERPRINT], capacity=words.get(regs.CAPACITY, 0), **values)

    def check_suits(self, model: Model) -> None:
        if self.fingerprint != (expected := fingerprint(model, self.kind)):
            source = "data of another shape or scaling" if self.kind == "trainer" else "another model"
            raise InputError(
                f"the {self.kind} core was generated for {source}: "
                f"its fingerprint is {self.fingerprint:08x}, not {expected:08x}"
            )

    def options(self) -> CoreOptions:
        """Options under which the golden model does what this core does. Folding changes no result."""
        given: dict[str, object] = {"core": self.kind}
        if self.kind != "frozen":
            given |= {"weight_bits": self.weight_bits, "rate": self.rate}
        if self.kind == "trainer":
            order = "sequential" if self.sequential else "random"
            given |= {"rule": self.rule, "order": order, "capacity": self.capacity}
        return CoreOptions.model_validate(given)
