"""Designs with planted faults, for the tests of the prover."""

import re
from dataclasses import replace

from frozen_cases import random_model

from pocketron.golden.numbers import Port
from pocketron.hw.datasheet import Datasheet, Design, VerilogPort
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions

WIDE = random_model(1, [Port("unsigned", 8)] * 6, [(1, "step")], 6)  # 48 bits: far too many to enumerate
TINY = random_model(3, [Port("signed", 2)] * 3, [(1, "sign")], 3)
TRIGGER = 0x9A3C_51E7_0B64


def wrapped(model, body, **options):
    """The generated core inside a module with the same ports.

    `body` can drive `core_<input>` and any output.
    """
    design = generate(model, CoreOptions(**options))
    name = design.datasheet.module
    ports = [port for port in design.datasheet.ports if not port.is_trace]
    lines = [f"wire [{port.bits - 1}:0] core_{port.name};" for port in ports]
    lines.append(f"intact core({', '.join(f'.{port.name}(core_{port.name})' for port in ports)});")
    for port in ports:
        sink, source = port.name, f"core_{port.name}"
        sink, source = (source, sink) if port.direction == "input" else (sink, source)
        if not re.search(rf"assign {sink}\b", body):
            lines.append(f"assign {sink} = {source};")
    text = design.text.replace(f"module {name} (", "module intact (")
    return replace(design, text=text + _module(name, ports, "\n".join([*lines, body])))


def typed(body, x, y, latency=0):
    """A design on `--bus none` with this body and these port widths."""
    widths = {"clk": 1, "x": x, "y": y}
    ports = [
        VerilogPort(direction="output" if n == "y" else "input", name=n, bits=b) for n, b in widths.items()
    ]
    sheet = Datasheet(options=CoreOptions(bus="none"), ports=ports, latency=latency, inputs_per_beat=1)
    return Design(_module(sheet.module, ports, body), sheet)


def with_latency(design, latency):
    return replace(design, datasheet=design.datasheet.model_copy(update={"latency": latency}))


def _module(name, ports, body):
    declared = ", ".join(f"{port.direction} wire [{port.bits - 1}:0] {port.name}" for port in ports)
    return f"\nmodule {name}({declared});\n{body}\nendmodule\n"
