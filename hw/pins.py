"""The flat Verilog ports of a core, whose Amaranth members are streams and structs."""

from dataclasses import dataclass

from amaranth.hdl import Value
from amaranth.lib import data, wiring

from pocketron.hw.datasheet import VerilogPort


@dataclass(frozen=True)
class Member:
    """One signal of a core, and the Verilog ports that it is cut into, from bit 0."""

    name: str  # in the module that Amaranth writes
    signal: Value
    fields: tuple[tuple[VerilogPort, Value], ...]


def members_of(core: wiring.Component) -> list[Member]:
    members = []
    for path, member, value in core.signature.flatten(core):
        parts = [str(part) for part in path]
        stem = "_".join(part for part in parts if part != "payload")
        fields = {stem: value}
        if isinstance(value, data.View) and isinstance(layout := value.shape(), data.StructLayout):
            fields = {f"{stem}_{name}": value[name] for name, _ in layout}
        ports = []
        for name, field in fields.items():
            if bits := len(Value.cast(field)):
                direction = "input" if member.flow == wiring.In else "output"
                ports.append((VerilogPort(direction=direction, name=name, bits=bits), Value.cast(field)))
        if ports:
            members.append(Member("__".join(parts), Value.cast(value), tuple(ports)))
    return members
