"""How wide each number is in each core, and why."""

from collections.abc import Callable
from dataclasses import dataclass

from pocketron.cli.explanation.weights import indented, port_columns
from pocketron.cli.output import table
from pocketron.golden.columns import Column
from pocketron.golden.curves import Curve
from pocketron.golden.data import describe_inputs, input_names
from pocketron.golden.errors import InputError
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Port, Span
from pocketron.golden.wording import counted


@dataclass(frozen=True)
class InputPort:
    name: str
    kind: str
    bits: int
    first_bit: int  # in the packed row
    conversion: str
    why: str

    @property
    def wires(self) -> str:
        last = self.first_bit + self.bits - 1
        return f"x[{last}:{self.first_bit}]" if self.bits > 1 else f"x[{last}]"


@dataclass(frozen=True)
class Width:
    what: str
    bits: int
    why: str


@dataclass(frozen=True)
class CoreWidths:
    widths: list[Width]
    impossible: str | None = None  # why this model can have no such core


def input_ports(model: Model) -> list[InputPort]:
    described = zip(
        input_names(model), describe_inputs(model), port_columns(model), model.inputs.ports, strict=True
    )
    ports, first_bit = [], 0
    for name, text, column, port in described:
        conversion = text.removeprefix(f"{name}: ")
        ports.append(InputPort(name, port.kind, port.bits, first_bit, conversion, _why_port(column, port)))
        first_bit += port.bits
    return ports


def core_widths(model: Model) -> dict[str, CoreWidths]:
    return {
        "frozen": CoreWidths(_frozen(model)),
        "trainer": _learner(model, Learning.for_trainer, _why_trainer),
        "online": _learner(model, Learning.for_online, _why_online),
    }


def port_lines(ports: list[InputPort]) -> list[str]:
    rows = [(port.name, port.wires, port.kind, port.why, port.conversion) for port in ports]
    header = ("input", "wires", "kind", "the width holds", "from a cell to the port")
    return ["", "Input ports", "", *indented(table(header, rows))]


def width_lines(cores: dict[str, CoreWidths]) -> list[str]:
    rows = [
        (kind if not at else "", width.what, width.bits, width.why)
        for kind, core in cores.items()
        for at, width in enumerate(core.widths)
    ]
    lacking = [f"No {kind} core: {core.impossible}." for kind, core in cores.items() if core.impossible]
    return [
        "",
        "Widths, with default options",
        "",
        *indented(table(("core", "number", "bits", "why"), rows) + lacking),
    ]


def _why_port(column: Column, port: Port) -> str:
    if port.kind == "bipolar" or column.kind == "category":
        return "two values"
    if column.kind == "yes/no":
        return "yes, no or missing"
    if column.kind != "real" or not column.scale:
        return _range(port.span)
    step = abs(1 / column.scale)
    digits = min(
        len(f"{abs(column.offset) / step + port.span.magnitude:.0f}") + 1, 17
    )  # enough to show a step
    low, high = sorted(end / column.scale + column.offset for end in (port.span.low, port.span.high))
    return f"{low:.{digits}g} to {high:.{digits}g} in steps of {step:.3g}"


def _frozen(model: Model) -> list[Width]:
    widths = [
        Width("a row", model.inputs.width, f"{counted(model.inputs.count, 'input')}, in order from bit 0")
    ]
    for number, (layer, spans) in enumerate(zip(model.layers, model.sum_spans, strict=True), 1):
        prefix = f"layer {number} " if len(model.layers) > 1 else ""
        weights = Span(min(map(min, layer.weights)), max(map(max, layer.weights)))
        bias, sums = Span(min(layer.bias), max(layer.bias)), Span.around(spans)
        widths += [
            Width(f"{prefix}weights", weights.signed_bits, f"constants: {_range(weights)}"),
            Width(f"{prefix}bias", bias.signed_bits, f"constants: {_range(bias)}"),
            Width(
                f"{prefix}sums", sums.signed_bits, f"exact over all that the ports can carry: {_range(sums)}"
            ),
        ]
        if isinstance(curve := model.functions[number - 1], Curve):
            why = f"{curve.name}, with {counted(curve.fraction, 'fraction bit')}: {_range(curve.over(sums))}"
            widths.append(Width(f"{prefix}outputs", curve.bits, why))
    ports = model.output_ports
    each = (
        f"{'the class index' if model.activation == 'argmax' else counted(len(ports), 'output')}, {ports[0]}"
    )
    return [*widths, Width("an answer", sum(port.bits for port in ports), each)]


def _learner(
    model: Model, plan: Callable[[Model], Learning], why: Callable[[Model, Learning], str]
) -> CoreWidths:
    try:
        learning = plan(model)
    except InputError as error:
        return CoreWidths([], str(error))
    is_larger = learning.bias_bits > learning.weight_bits
    inputs = f"centred and scaled for learning, with the bias input: {_range(learning.input_span)}"
    return CoreWidths(
        [
            Width("inputs", learning.input_span.signed_bits, inputs),
            Width("weights", learning.weight_bits, why(model, learning)),
            Width(
                "bias weight", learning.bias_bits, "its start needs more" if is_larger else "as the others"
            ),
            Width("sums", learning.sum_span.signed_bits, "exact for any weights and inputs of these widths"),
        ]
    )


def _why_trainer(model: Model, learning: Learning) -> str:
    saved = model.training
    if saved and saved.weight_bits:
        return f"set by --weight-bits; they saturate at {_range(learning.weight_spans[1])}"
    if saved and saved.peak_bits:
        return f"the training run needed {saved.peak_bits}; the rest is room for other seeds and noisy rows"
    return "as large as the model's own, with room for noisy rows"


def _why_online(model: Model, learning: Learning) -> str:
    finer = learning.fraction - model.layers[0].fraction
    chosen = model.training.weight_bits if model.training else None
    start = f"--weight-bits {chosen}" if chosen else "the model's own, with room to learn on"
    more = f", and {counted(finer, 'more fraction bit')} for small updates" if finer > 0 else ""
    return f"{start}{more}; the rate is {learning.rate:g}"


def _range(span: Span) -> str:
    return str(span.low) if span.low == span.high else f"{span.low} to {span.high}"
