"""What a generated core's header states: enough to wire it up, and for `verify` to drive it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError

from pocketron.golden.errors import InputError
from pocketron.golden.schema import Record, first_fault
from pocketron.hw.options import CoreOptions

TRACE_MACRO = "POCKETRON_TRACE"
SETTINGS_TITLE = "Settings (pocketron verify reads these and the ports)"
PORTS_TITLE = "Ports (direction, name, bits)"
MAX_VERILOG_BYTES = 2**29
_UNSTATED = {"fixed_timing", "generated"}  # in a header
_HEADER_SEARCH_BYTES = 2**20


class VerilogPort(Record):
    direction: Literal["input", "output"]
    name: str
    bits: int = Field(ge=1, le=2**24)

    @property
    def is_trace(self) -> bool:
        return self.name.startswith("trace_")


class Datasheet(Record):
    options: CoreOptions  # with the defaults that depend on the model filled in
    ports: tuple[VerilogPort, ...]
    latency: int = Field(ge=0, le=2**24)
    interval: int = Field(1, ge=1, le=2**24)
    inputs_per_beat: int = Field(ge=1)
    preloaded_rows: int = Field(0, ge=0)
    fixed_timing: bool = True  # else `latency` and `interval` are only the most that were seen
    generated: bool = True  # else it is the user's own design, which owes no rate while it learns

    @property
    def module(self) -> str:
        return self.options.module_name

    @property
    def widths(self) -> dict[str, int]:
        return {port.name: port.bits for port in self.ports}

    def settings(self) -> dict[str, object]:
        options = self.options.model_dump(exclude_none=True, exclude={"latency"})
        own = self.model_dump(
            exclude={"options", "ports", *_UNSTATED} | (set() if self.preloaded_rows else {"preloaded_rows"})
        )
        return {"module": self.module} | options | own

    @classmethod
    def from_header(cls, text: str) -> Self:
        settings = dict(re.findall(r"^// +(\w+): *(\S+)", _section(text, SETTINGS_TITLE), re.M))
        lines = re.findall(r"^// +(input|output) +(\w+) +(\d+)", _section(text, PORTS_TITLE), re.M)
        ports = [VerilogPort(direction=direction, name=name, bits=bits) for direction, name, bits in lines]
        if not re.search(rf"^\s*`ifdef {TRACE_MACRO}", text, re.M):
            ports = [port for port in ports if not port.is_trace]
        own = {key: settings.pop(key) for key in cls.model_fields.keys() - _UNSTATED & settings.keys()}
        return cls.model_validate(own | {"options": settings, "ports": ports})


@dataclass(frozen=True)
class Design:
    """One self-contained Verilog file."""

    text: str
    datasheet: Datasheet


def has_header(path: Path) -> bool:
    """Whether this is a generated file, as opposed to a design of the user's own."""
    with path.open("rb") as file:
        return SETTINGS_TITLE.encode() in file.read(_HEADER_SEARCH_BYTES)


def read_design(path: Path | str) -> Design:
    """A file written by `pocketron verilog`, perhaps edited since."""
    try:
        if Path(path).stat().st_size > MAX_VERILOG_BYTES:
            raise ValueError(f"larger than the limit of {MAX_VERILOG_BYTES >> 20} MiB for Verilog")
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        return Design(text, Datasheet.from_header(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        raise InputError(f"{path}: in its header, {first_fault(error).removeprefix('options.')}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _section(text: str, title: str) -> str:
    """The indented comment lines under `title`."""
    if not (found := re.search(rf"^// {re.escape(title)}\s*\n((?://  .*\n\s*)+)", text, re.M)):
        raise ValueError(f'it lacks the header that `pocketron verilog` writes (no section "{title}")')
    return found[1]
