"""One row on its way through a core: what to put on the input wires, and what must come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pocketron.cli.explanation.weights import RealLayer, indented
from pocketron.cli.explanation.widths import InputPort
from pocketron.cli.output import table
from pocketron.golden.data import format_answers, parse_row
from pocketron.golden.errors import InputError
from pocketron.golden.inference import activate, layer_sums
from pocketron.golden.model import Model
from pocketron.golden.numbers import Port
from pocketron.golden.packing import pack_row

_MOST_BINARY_DIGITS = 16


@dataclass(frozen=True)
class WorkedRow:
    values: list[int]  # on each input port
    x: str  # a Verilog literal
    sums: list[list[int]]  # [layer][neuron]
    outputs: list[int]
    y: str
    answer: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, model: Model, line: str) -> Self:
        row = parse_row(model, line)
        if not len(row.x):
            raise InputError("the row has no values")
        sums = layer_sums(model, row.x)
        y = activate(model.activation, sums[-1])
        values, outputs = row.x[0].tolist(), y[0].tolist()
        return cls(
            values=values,
            x=_literal(model.inputs.ports, values),
            sums=[layer[0].tolist() for layer in sums],
            outputs=outputs,
            y=_literal(model.output_ports, outputs),
            answer=format_answers(model, y)[0],
            notes=row.notes,
        )


def row_lines(model: Model, row: WorkedRow, ports: list[InputPort], layers: list[RealLayer]) -> list[str]:
    inputs = [
        (named.name, named.wires, value, _literal([port], [value]))
        for named, port, value in zip(ports, model.inputs.ports, row.values, strict=True)
    ]
    sums = [
        (neuron, total, f"{total / 2**layer.sum_fraction:.6g}")
        for layer, totals in zip(layers, row.sums, strict=True)
        for neuron, total in zip(layer.neurons, totals, strict=True)
    ]
    return [
        "",
        "The row",
        *indented(list(row.notes)),
        "",
        *indented(table(("input", "wires", "port value", "bits"), inputs, right=True)),
        "",
        *indented(table(("neuron", "integer sum", "real sum"), sums, right=True)),
        "",
        f"  Answer: {row.answer}",
        f"  Drive   i_x = {row.x}",
        f"  Expect  o_y = {row.y}",
        "  With --bus none the ports are x and y. With --lanes a row comes in beats: see the header.",
    ]


def _literal(ports: Sequence[Port], values: list[int]) -> str:
    bits, word = sum(port.bits for port in ports), pack_row(ports, values)
    return f"{bits}'b{word:0{bits}b}" if bits <= _MOST_BINARY_DIGITS else f"{bits}'h{word:0{-(-bits // 4)}x}"
