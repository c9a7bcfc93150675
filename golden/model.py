"""The immutable description of a network that drives both the golden model and the hardware."""

from functools import cache, cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import Field, StrictInt, ValidationError, WrapValidator, model_validator

from pocketron.golden.columns import Column, Output
from pocketron.golden.curves import CURVE_NAMES, DEFAULT_BITS, TABLE_BITS, Curve
from pocketron.golden.limits import MAX_INPUTS, MAX_LAYERS, MAX_NEURONS, MAX_SUM_BITS
from pocketron.golden.numbers import BIPOLAR, Kind, Port, Span, weighted_span
from pocketron.golden.schema import ANY_CASE, Record
from pocketron.golden.settings import Training

FORMAT = 1
Activation = Annotated[
    Literal["sign", "step", "bipolar", "argmax", "linear", "relu", "logistic", "tanh"], ANY_CASE
]
T = TypeVar("T")


def _one_or_list(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError as error:  # report the branch that the user meant, not both
        faults = [fault for fault in error.errors() if fault["input"] is not value] or error.errors()
        raise ValueError(f"{faults[0]['msg'].lower()}, not {faults[0]['input']!r:.40}") from None


PerInput = Annotated[T | tuple[T, ...], WrapValidator(_one_or_list)]
BitCount = Annotated[StrictInt, Field(ge=0, lt=MAX_SUM_BITS)]
PortBits = Annotated[StrictInt, Field(ge=1, lt=MAX_SUM_BITS)]


class Inputs(Record):
    """The input ports. Each setting is one value for all inputs, or a list with one for each.

    Layers take the port values `x` as they are. Only learning uses `centre` and `shift`: it works
    on `u = (x - centre) << shift`, with a bias input of `2**fraction`.
    """

    count: StrictInt = Field(ge=1, le=MAX_INPUTS)
    kind: PerInput[Annotated[Kind, ANY_CASE]]
    bits: PerInput[PortBits] = 1
    fraction: BitCount = 0
    centre: PerInput[StrictInt] = 0
    shift: PerInput[BitCount] = 0

    @classmethod
    def of(
        cls,
        ports: tuple[Port, ...],
        fraction: int = 0,
        centres: tuple[int, ...] = (0,),
        shifts: tuple[int, ...] = (0,),
    ) -> Self:
        def shortest(values: tuple[Any, ...]) -> Any:
            return values[0] if len(set(values)) == 1 else values

        return cls(
            count=len(ports),
            kind=shortest(tuple(port.kind for port in ports)),
            bits=shortest(tuple(port.bits for port in ports)),
            fraction=fraction,
            centre=shortest(centres),
            shift=shortest(shifts),
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in ("kind", "bits", "centre", "shift"):
            if len(values := self._each(name)) != self.count:
                raise ValueError(f"{name} lists {len(values)} values, but count is {self.count}")
        for port in self.ports:
            if port.kind == "bipolar" and port.bits != 1:
                raise ValueError(f"a bipolar input has 1 bit, not {port.bits}")
            if port.kind != "bipolar" and "bits" not in self.model_fields_set:
                raise ValueError(f"{port.kind} inputs need the key bits")
        return self

    def _each(self, name: str) -> tuple[Any, ...]:
        value = getattr(self, name)
        return value if isinstance(value, tuple) else (value,) * self.count

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        return tuple(map(cache(Port), self._each("kind"), self._each("bits")))

    @property
    def centres(self) -> tuple[int, ...]:
        return self._each("centre")

    @property
    def shifts(self) -> tuple[int, ...]:
        return self._each("shift")

    @property
    def width(self) -> int:
        """Bits in one packed row."""
        return sum(port.bits for port in self.ports)


class Layer(Record):
    """`activation(weights . x + bias)`, exactly, in integers. `fraction` places the weights' binary point.

    `bits` is the width of a `relu`, `logistic` or `tanh` output. A `relu` drops `drop` low bits first.
    """

    weights: tuple[tuple[StrictInt, ...], ...] = Field(min_length=1, max_length=MAX_NEURONS)
    bias: tuple[StrictInt, ...]
    activation: Activation
    fraction: BitCount = 0
    bits: PortBits | None = None
    drop: BitCount = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.bias) != len(self.weights):
            raise ValueError(f"{len(self.weights)} rows of weights need as many biases, not {len(self.bias)}")
        if self.drop and self.activation != "relu":
            raise ValueError(f"drop is for a relu layer, not for {self.activation}")
        if self.bits and self.activation not in CURVE_NAMES:
            raise ValueError(f"bits is for a relu, logistic or tanh layer, not for {self.activation}")
        if self.bits and self.activation != "relu" and self.bits not in TABLE_BITS:
            raise ValueError(
                f"{self.activation} takes {TABLE_BITS[0]} to {TABLE_BITS[-1]} bits, not {self.bits}"
            )
        return self

    @property
    def neurons(self) -> int:
        return len(self.weights)

    def function(self, sum_fraction: int, sums: tuple[Span, ...]) -> Activation | Curve:
        """The activation, as a curve if it is one, for sums in these ranges with so many fraction bits."""
        if self.activation == "relu":
            unclamped = max(Span.around(sums).high >> self.drop, 1).bit_length()
            return Curve.relu(sum_fraction, self.drop, self.bits or unclamped)
        if self.activation == "logistic" or self.activation == "tanh":
            return Curve.sigmoid(self.activation, sum_fraction, self.bits or DEFAULT_BITS)
        return self.activation


class Stage(NamedTuple):
    """What follows for a layer from those before it."""

    sums: tuple[Span, ...]
    sum_fraction: int
    function: Activation | Curve


def activation_spans(activation: Activation | Curve, sums: tuple[Span, ...]) -> tuple[Span, ...]:
    """The values that a layer can hand on."""
    if isinstance(activation, Curve):
        return tuple(map(activation.over, sums))
    assert activation not in CURVE_NAMES, "pass the layer's entry in Model.functions"
    if activation == "linear":
        return sums
    if activation == "argmax":
        return (Span(0, len(sums) - 1),)
    return (Span(0 if activation == "step" else -1, 1),) * len(sums)


def activation_ports(activation: Activation, sums: tuple[Span, ...]) -> tuple[Port, ...]:
    """The wire format of each output of a last layer."""
    if activation == "bipolar":
        return (BIPOLAR,) * len(sums)
    if activation == "linear":
        return (Port("signed", Span.around(sums).signed_bits),) * len(sums)
    return tuple(map(Port.holding, activation_spans(activation, sums)))


class Model(Record):
    """A network, with what is needed to read the user's rows and to name its answers."""

    format: Literal[1] = 1
    inputs: Inputs
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=MAX_LAYERS)
    columns: tuple[Column, ...] = ()
    outputs: tuple[Output, ...] = ()
    training: Training | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        fan_in = self.inputs.count
        for index, layer in enumerate(self.layers):
            for neuron, row in enumerate(layer.weights):
                if len(row) != fan_in:
                    raise ValueError(
                        f"layers[{index}].weights[{neuron}]: {len(row)} weights for {fan_in} inputs"
                    )
            if layer.activation == "argmax" and index != len(self.layers) - 1:
                raise ValueError(f"layers[{index}]: only the last layer can be argmax")
            fan_in = layer.neurons
        if self.activation in CURVE_NAMES:
            raise ValueError(
                f"layers[{len(self.layers) - 1}]: {self.activation} is for hidden layers; "
                "end with step or argmax for a decision, or with linear for the sum"
            )
        for index, (sums, fraction, _) in enumerate(self._stages):
            if (drop := self.layers[index].drop) > fraction:
                raise ValueError(
                    f"layers[{index}]: drop is {drop}, but its sums have {fraction} fraction bits"
                )
            if (bits := Span.around(sums).signed_bits) > MAX_SUM_BITS:
                raise ValueError(
                    f"layers[{index}]: its sums need {bits} bits, past the limit of {MAX_SUM_BITS}"
                )
        if self.columns and (fed := sum(column.inputs for column in self.columns)) != self.inputs.count:
            raise ValueError(f"columns: they feed {fed} inputs, but inputs.count is {self.inputs.count}")
        last = self.layers[-1]
        expected = [last.neurons] if last.activation == "argmax" else [2] * last.neurons
        found = [len(output.labels) for output in self.outputs]
        if found and found != expected:
            raise ValueError(f"outputs: the last layer needs label lists of lengths {expected}, not {found}")
        return self

    @cached_property
    def _stages(self) -> tuple[Stage, ...]:
        feeding, fraction = tuple(port.span for port in self.inputs.ports), self.inputs.fraction
        stages = []
        for layer in self.layers:
            rows = zip(layer.weights, layer.bias, strict=True)
            sums = tuple(weighted_span(row, feeding, bias) for row, bias in rows)
            fraction += layer.fraction
            stages.append(Stage(sums, fraction, function := layer.function(fraction, sums)))
            feeding = activation_spans(function, sums)
            if function != "linear":
                fraction = function.fraction if isinstance(function, Curve) else 0
        return tuple(stages)

    @cached_property
    def sum_spans(self) -> tuple[tuple[Span, ...], ...]:
        """For each layer and neuron, the range of its sum over every value that the ports can carry."""
        return tuple(stage.sums for stage in self._stages)

    @property
    def sum_fractions(self) -> tuple[int, ...]:
        """The fraction bits of each layer's sums: those of its weights and those of its inputs."""
        return tuple(stage.sum_fraction for stage in self._stages)

    @property
    def functions(self) -> tuple[Activation | Curve, ...]:
        """Each layer's activation, with a `Curve` in place of the names relu, logistic and tanh."""
        return tuple(stage.function for stage in self._stages)

    @property
    def activation(self) -> Activation:
        return self.layers[-1].activation

    @property
    def output_ports(self) -> tuple[Port, ...]:
        return activation_ports(self.activation, self.sum_spans[-1])

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)
