"""A module with the ports of a generated core, around one with ports of the user's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from amaranth.hdl import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    Instance,
    Module,
    Mux,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.errors import InputError
from pocketron.hw.datasheet import VerilogPort
from pocketron.sim.foreign.reading import FLAT_NAME, FlatModule

_INPUTS = ("clk", "rst", "x", "i_valid", "o_ready", "i_target", "i_learn")
_OUTPUTS = ("y", "i_ready", "o_valid", "saturated")
_SAME_AS = {"i_x": "x", "o_y": "y"}
_USUAL_NAMES = {
    "clk": r"(i_|a)?(clk|clock)(_i)?",
    "rst": r"(i_|a)?(rst|reset)(_?n)?(_n?i)?",
    "x": "(i_)?x",
    "y": "(o_)?y",
}


@dataclass(frozen=True)
class Wiring:
    """`ports` maps a port of a generated core to the design's own, several from bit 0 up.

    `ties` holds the design's other inputs at constants, and `i_ready` among them says that it takes a row
    in every clock. With `reset_low` left out, a reset whose name ends in `n` is active low.
    """

    top: str | None = None
    ports: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ties: Mapping[str, int] = field(default_factory=dict)
    reset_low: bool | None = None

    @classmethod
    def from_options(cls, top: str | None, ports: Sequence[str], reset: str | None) -> Self:
        if reset and reset.lower() not in ("high", "low"):
            raise InputError(f"--reset: should be high or low, not {reset!r}")
        names, ties = {}, {}
        for entry in (part for text in ports for part in re.split(r"[,\s]+(?=\w+\s*=)", text.strip())):
            name, _, value = (part.strip() for part in entry.partition("="))
            if not name or not value:
                raise InputError(f"--port {entry}: should be like x=data_in, x=u1,u2 or enable=1")
            if name in names or name in ties:
                raise InputError(f"--port {name} is given twice")
            if re.fullmatch(r"-?\d{1,300}", value, re.ASCII):
                ties[name] = int(value)
            else:
                names[name] = value.replace(",", " ").split()
        return cls(top, names, ties, reset.lower() == "low" if reset else None)


class Adapter(wiring.Component):
    """Outputs read 0 while they mean nothing, since hand-written registers often start unknown."""

    def __init__(self, module: FlatModule, links: Wiring) -> None:
        self._module, self._links = module, links
        self.roles = roles = _roles(module, links)
        self.streams = "o_valid" in roles
        self.learns = "i_target" in roles
        self._one_at_a_time = self.streams and "i_ready" not in roles and not links.ties.get("i_ready")
        widths = {role: sum(port.bits for port in ports) for role, ports in roles.items()} | {"clk": 1}
        if self.streams:
            widths |= {"i_ready": 1}
        else:
            widths = {role: bits for role, bits in widths.items() if role in ("clk", "rst", "x", "y")}
        self.ports = {
            role: VerilogPort(
                direction="input" if role in _INPUTS else "output", name=self._name(role), bits=bits
            )
            for role, bits in widths.items()
        }
        super().__init__(
            {p.name: (In if p.direction == "input" else Out)(p.bits) for p in self.ports.values()}
        )

    def _name(self, role: str) -> str:
        return {"x": "i_x", "y": "o_y"}.get(role, role) if self.streams else role

    def elaborate(self, platform: object) -> Module:
        m = Module()
        outer: dict[str, Value] = {role: getattr(self, port.name) for role, port in self.ports.items()}
        reset = outer.get("rst", Const(0))
        inner = {role: outer.get(role, Const(1)) for role in _INPUTS}
        inner |= {
            role: Signal(sum(port.bits for port in self.roles[role])) if role in self.roles else Const(1)
            for role in _OUTPUTS
        }
        if "rst" in self.roles:
            low = self._links.reset_low
            if re.search(r"n(_?i)?$", self.roles["rst"][0].name, re.I) if low is None else low:
                inner["rst"] = ~reset
        ready, valid = inner["i_ready"], inner["o_valid"]
        if self._one_at_a_time:
            m.domains.held = ClockDomain("held", local=True)
            m.d.comb += [ClockSignal("held").eq(outer["clk"]), ResetSignal("held").eq(reset)]
            busy = Signal()
            ready, valid, inner["i_valid"] = ~busy, valid & busy, outer["i_valid"] & ~busy
            m.d.held += busy.eq(Mux(busy, ~(valid & inner["o_ready"]), outer["i_valid"]))
            for role in ("x", "i_target", "i_learn"):
                if role in outer:
                    kept = Signal(len(outer[role]))
                    inner[role] = Mux(busy, kept, outer[role])
                    m.d.held += kept.eq(inner[role])
        shown = {"i_ready": ready, "o_valid": valid, "saturated": inner["saturated"]}
        shown["y"] = Mux(valid, inner["y"], 0) if self.streams else inner["y"]
        m.d.comb += [outer[role].eq(Mux(reset, 0, value)) for role, value in shown.items() if role in outer]
        m.submodules.design = Instance(FLAT_NAME, *self._connections(inner))
        return m

    def _connections(self, inner: dict[str, Value]) -> list[tuple[str, str, Value]]:
        connections: list[tuple[str, str, Value]] = [
            ("i", name, Const(value % (1 << port.bits), port.bits))
            for name, value in self._links.ties.items()
            if (port := self._module.ports.get(name))
        ]
        for role, ports in self.roles.items():
            at = 0
            for port in ports:
                connections.append((port.direction[0], port.name, Cat(inner[role][at : at + port.bits])))
                at += port.bits
        return connections


def _roles(module: FlatModule, links: Wiring) -> dict[str, list[VerilogPort]]:
    """The design's ports for each port of a generated core, or a message that says which to give."""
    top, spare = module.top, dict(module.ports)
    listing = f"its ports are {', '.join(module.ports) or 'none'}"

    def take(name: str, direction: str, option: str) -> VerilogPort:
        if name not in spare:
            cause = (
                f"{name} is used twice" if name in module.ports else f"{top} has no port {name}; {listing}"
            )
            raise InputError(f"--port {option}: {cause}")
        if spare[name].direction != direction:
            raise InputError(f"--port {option}: {name} is an {spare[name].direction} of {top}")
        return spare.pop(name)

    roles = {}
    for given, names in links.ports.items():
        if (role := _SAME_AS.get(given, given)) not in _INPUTS + _OUTPUTS:
            raise InputError(f"--port {given}: before the = goes one of {', '.join(_INPUTS + _OUTPUTS)}")
        roles[role] = [take(name, "input" if role in _INPUTS else "output", given) for name in names]
    for name, value in links.ties.items():
        if name != "i_ready" or name in spare:
            bits = take(name, "input", name).bits
            if not -(1 << bits - 1) <= value < 1 << bits:
                raise InputError(f"--port {name}: {value} does not fit its {bits} bits")
    for role in (role for role in _INPUTS + _OUTPUTS if role not in roles):
        for name, port in spare.items():
            usual = re.fullmatch(_USUAL_NAMES.get(role, role), name, re.I)
            if usual and (port.direction == "input") == (role in _INPUTS):
                roles[role] = [spare.pop(name)]
                break
    needed = ["x", "y"]
    needed += ["clk", "i_valid"] if "o_valid" in roles else []
    needed += ["i_learn", "o_valid"] if "i_target" in roles else []
    if missing := [role for role in needed if role not in roles]:
        raise InputError(f"{top}: say which port is {missing[0]} with --port {missing[0]}=NAME; {listing}")
    if loose := [name for name, port in spare.items() if port.direction == "input"]:
        raise InputError(
            f"{top}: nothing drives the input {loose[0]}; map it, as in --port i_valid={loose[0]}, "
            f"or tie it, as in --port {loose[0]}=1"
        )
    for role, ports in roles.items():
        if role not in ("x", "y", "i_target") and (bits := sum(port.bits for port in ports)) != 1:
            raise InputError(f"{top}: {role} must be one bit, but {ports[0].name} has {bits}")
    return roles
