"""From Verilog text to a `Machine`. Yosys only parses and flattens: it optimises nothing."""

import json
import re
import tempfile
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from pocketron.golden.errors import InputError, ToolError
from pocketron.hw.datasheet import TRACE_MACRO, Design
from pocketron.hw.tools import run_yowasp
from pocketron.sim.prove.budget import Deadline, Unproved
from pocketron.sim.prove.cells import ARITHMETIC, cell_output, unsupported
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.machine import Machine, Register
from pocketron.sim.prove.words import Word

Net = int | str  # Yosys's number for a wire's bit, or "0", "1", "x" or "z"
Json = dict[str, Any]

# `insbuf` keeps each assignment as a cell. Without it, two drivers of one wire could merge unseen.
_SCRIPT = (
    "read_verilog -sv design.v; hierarchy -check -top {}; proc -norom -noopt; "
    "opt_expr -keepdc t:$meminit* %ci*; memory_collect; memory_map; "
    "insbuf -chain; flatten -noscopeinfo; write_json netlist.json"
)
_LOOP = "the Verilog has a combinational loop"
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_PRAGMA = re.compile(r"/[/*]\s*(?:synopsys|synthesis)\s*(translate_off|parallel_case|full_case)")
_SWITCH = re.compile(rf"`(?:ifn?def|elsif)\s+(?!{TRACE_MACRO}\b)\w+|\bparallel_case\b")


def read_machine(design: Design, deadline: Deadline, *, two_valued: bool = False) -> Machine:
    """An undefined bit that can reach an output is refused.

    If `two_valued` it is 0, as for a compiled simulator.
    """
    if found := _PRAGMA.search(design.text) or _SWITCH.search(_COMMENT.sub(" ", design.text)):
        raise Unproved(
            f"the Verilog has `{found[found.lastindex or 0]}`, so tools may read it in different ways"
        )
    module = _parse(design, deadline)
    ports = {name: (port["direction"], len(port["bits"])) for name, port in module["ports"].items()}
    stated = {port.name: (port.direction, port.bits) for port in design.datasheet.ports if not port.is_trace}
    if differing := sorted(name for name in ports | stated if ports.get(name) != stated.get(name)):
        raise InputError(f"the Verilog's port {differing[0]} is not as its header states")
    return _Builder(module, Graph(deadline), two_valued).machine()


def _parse(design: Design, deadline: Deadline) -> Json:
    top = design.datasheet.module
    with tempfile.TemporaryDirectory(prefix="pocketron-") as name:
        folder = Path(name)
        (folder / "design.v").write_text(design.text, encoding="utf-8")
        deadline.check()
        try:
            run_yowasp("yosys", "-q", "-p", _SCRIPT.format(top), cwd=folder, timeout=deadline.remaining())
        except ToolError:
            deadline.check()
            raise
        module: Json = json.loads((folder / "netlist.json").read_bytes())["modules"][top]
        return module


class _Builder:
    def __init__(self, module: Json, graph: Graph, two_valued: bool) -> None:
        self._module, self._graph = module, graph
        self._cells: list[Json] = list(module["cells"].values())
        self._drivers(
            [net for port in module["ports"].values() if port["direction"] == "input" for net in port["bits"]]
        )
        self._bypass_buffers()
        self._undefined = 0 if two_valued else graph.variable()  # for x, z and wires that nothing drives
        self._literals: dict[Net, int] = {"0": 0, "1": 1}

    def machine(self) -> Machine:
        graph, ports = self._graph, self._module["ports"]
        inputs = {name: port["bits"] for name, port in ports.items() if port["direction"] == "input"}
        outputs = {name: port["bits"] for name, port in ports.items() if port["direction"] == "output"}
        drivers = self._drivers([net for nets in inputs.values() for net in nets])
        clock = inputs.pop("clk", None)
        order = self._order([net for nets in outputs.values() for net in nets], drivers)
        flops = [cell for cell in order if cell["type"] == "$dff"]
        for nets in [*inputs.values(), *(flop["connections"]["Q"] for flop in flops)]:
            self._literals.update(zip(nets, graph.variables(len(nets)), strict=True))
        for cell in order:
            if cell["type"] != "$dff":
                self._build(cell)
            elif cell["connections"]["CLK"] != clock or not int(cell["parameters"]["CLK_POLARITY"], 2):
                raise Unproved("a register is not clocked by the rising edge of clk")
        starts = self._starts()
        registers = {
            self._literals[net] >> 1: Register(taken, starts.get(net))
            for flop in flops
            for net, taken in zip(flop["connections"]["Q"], self._word(flop["connections"]["D"]), strict=True)
        }
        sides = ({name: self._word(nets) for name, nets in side.items()} for side in (inputs, outputs))
        machine = Machine(graph, next(sides), next(sides), registers)
        for name, word in machine.outputs.items():
            if self._undefined and self._undefined >> 1 in machine.influence(word):
                raise Unproved(
                    f"an undefined bit (x, z, a wire with no driver, or clk itself) reaches {name}"
                )
        return machine

    def _bypass_buffers(self) -> None:
        buffers = [cell["connections"] for cell in self._cells if cell["type"] == "$_BUF_"]
        sources = {buffer["Y"][0]: buffer["A"][0] for buffer in buffers}
        try:
            for net in TopologicalSorter({net: [source] for net, source in sources.items()}).static_order():
                if net in sources:
                    sources[net] = sources.get(sources[net], sources[net])
        except CycleError:
            raise Unproved(_LOOP) from None
        self._cells = [cell for cell in self._cells if cell["type"] != "$_BUF_"]
        words = [word for cell in self._cells for word in cell["connections"].values()]
        for word in [*words, *(port["bits"] for port in self._module["ports"].values())]:
            word[:] = [sources.get(net, net) for net in word]

    def _drivers(self, input_nets: list[Net]) -> dict[Net, int | None]:
        """For each net, the index of the cell that drives it, or `None` for a port or a constant."""
        driven: list[tuple[Net, int | None]] = [(net, None) for net in [*"01xz", *input_nets]]
        for index, cell in enumerate(self._cells):
            if "port_directions" not in cell or not cell["type"].startswith("$"):
                raise unsupported(cell["type"])
            driven += [(net, index) for net in _nets(cell, "output")]
        if len(drivers := dict(driven)) < len(driven):
            raise Unproved("a wire has more than one driver")
        return drivers

    def _order(self, nets: list[Net], drivers: dict[Net, int | None]) -> list[Json]:
        """The cells that can affect `nets`, each after the logic that feeds it."""

        def feeding(nets: list[Net]) -> set[int]:
            return {index for index in map(drivers.get, nets) if index is not None}

        needs: dict[int, set[int]] = {}
        waiting = list(feeding(nets))
        while waiting:
            if (index := waiting.pop()) not in needs:
                sources = feeding(_nets(self._cells[index], "input"))
                if "Y" not in self._cells[index]["connections"] and self._cells[index]["type"] != "$dff":
                    raise unsupported(self._cells[index]["type"])
                needs[index] = set() if self._cells[index]["type"] == "$dff" else sources
                waiting += sources
        try:
            return [self._cells[index] for index in TopologicalSorter(needs).static_order()]
        except CycleError:
            raise Unproved(_LOOP) from None

    def _build(self, cell: Json) -> None:
        graph, kind, nets = self._graph, cell["type"], cell["connections"]
        ports = {name: self._word(bits) for name, bits in nets.items() if name != "Y"}
        # Each use of an undefined bit is a variable of its own, so that two of them cannot cancel.
        first_own = len(graph.tables)
        for word in ports.values() if self._undefined else ():
            word[:] = [graph.variable() if bit == self._undefined else bit for bit in word]
        outside = graph.variable() if kind == "$shiftx" and self._undefined else self._undefined
        own = range(first_own, len(graph.tables))
        a_signed, b_signed = (bool(int(cell["parameters"].get(f"{name}_SIGNED", "0"), 2)) for name in "AB")
        result = cell_output(graph, kind, ports, (a_signed, b_signed), len(nets["Y"]), outside)
        for net, bit in zip(nets["Y"], result, strict=True):
            spoilt = own and (kind in ARITHMETIC or any(n in own for n in graph.cone([bit], range(own.stop))))
            self._literals[net] = self._undefined if spoilt else bit

    def _word(self, nets: list[Net]) -> Word:
        return [self._literals.get(net, self._undefined) for net in nets]

    def _starts(self) -> dict[Net, int]:
        return {
            net: int(digit)
            for wire in self._module["netnames"].values()
            for net, digit in zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False)
            if digit in "01"
        }


def _nets(cell: Json, direction: str) -> list[Net]:
    return [
        net
        for name, nets in cell["connections"].items()
        if cell["port_directions"][name] == direction
        for net in nets
    ]
