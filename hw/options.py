"""Which core to generate from a model."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pocketron.golden.limits import MAX_INPUTS, MAX_ROWS
from pocketron.golden.schema import ANY_CASE, Record
from pocketron.golden.settings import Order, Rate, Rule, WeightBits

CoreKind = Annotated[Literal["frozen", "online", "trainer"], ANY_CASE]
Bus = Annotated[Literal["none", "stream", "axi", "uart"], ANY_CASE]
Goal = Annotated[Literal["speed", "area"], ANY_CASE]
MAX_LATENCY = 256
TDATA_BITS = (8, 16, 32, 64, 128, 256, 512, 1024)

_ONLY_FOR = {
    "latency": ("frozen",),
    "readback": ("online", "trainer"),
    "capacity": ("trainer",),
    "rule": ("trainer",),
    "order": ("trainer",),
    "rate": ("online", "trainer"),
    "weight_bits": ("online", "trainer"),
}


class CoreOptions(Record):
    """The hardware options of the commands, under the same names. `None` asks for the default."""

    core: CoreKind = "frozen"
    bus: Bus = "stream"
    optimize: Goal = "speed"
    latency: int | None = Field(None, ge=0, le=MAX_LATENCY)
    lanes: int | None = Field(None, ge=1, le=MAX_INPUTS)
    readback: bool | None = None
    capacity: int | None = Field(None, ge=1, le=MAX_ROWS)
    rule: Rule | None = None
    order: Order | None = None
    rate: Rate | None = None
    weight_bits: WeightBits | None = None
    tdata_bits: int | None = None
    baud: int | None = Field(None, ge=1, le=10**9)
    clock_mhz: float | None = Field(None, ge=0.001, le=1000)
    module: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, cores in _ONLY_FOR.items():
            if (value := getattr(self, name)) is not None and value is not False and self.core not in cores:
                flag = name.replace("_", "-")
                raise ValueError(f"--{flag} is for --core {' or '.join(cores)}, not for {self.core}")
        if self.bus == "none" and (self.core != "frozen" or self.lanes):
            raise ValueError("--bus none has no handshake, so it suits only a frozen core without --lanes")
        if self.tdata_bits is not None and (self.bus != "axi" or self.tdata_bits not in TDATA_BITS):
            raise ValueError("--tdata-bits is for --bus axi, and is a power of two from 8 to 1024")
        if (self.baud or self.clock_mhz) and self.bus != "uart":
            raise ValueError("--baud and --clock-mhz are for --bus uart")
        if self.lanes and self.latency is not None:
            raise ValueError("--lanes sets the latency, so --latency cannot be given with it")
        if self.module is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", self.module):
            raise ValueError(
                f"--module {self.module!r} must be a letter or _, then up to 99 letters, digits or _"
            )
        return self

    @property
    def module_name(self) -> str:
        return self.module or f"pocketron_{self.core}"
