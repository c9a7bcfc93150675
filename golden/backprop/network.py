"""The number formats and starting weights of a network that learns by backpropagation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

from pocketron.golden.curves import Curve, CurveName
from pocketron.golden.errors import InputError
from pocketron.golden.learning import Matrix
from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Activation, Inputs, Layer, Model, activation_ports
from pocketron.golden.numbers import Port, Span
from pocketron.golden.settings import Training

DEFAULT_HIDDEN = (16,)
DEFAULT_ACTIVATION: CurveName = "logistic"
MAX_WEIGHTS = 2**22
OUTPUT_BITS = 6  # of the logistic function that turns a last-layer sum into a number to compare with 0 or 1
SMALL_ERROR = 1 << OUTPUT_BITS - 2  # a quarter
SLOPE_FRACTION = 6
DELTA_BITS, DELTA_FRACTION = 14, 12
WEIGHTS_WORD = 0x7F4A7C15  # with the seed, the first state of the generator of starting weights
FIRST_RESTART_BITS = 8  # the first restart comes after 2**8 steps for each row
_SIGMOID_BITS, _RELU_BITS = 6, 8
_VALUE_FRACTION = 5  # the least
_BLOCK_BITS = 16  # of a multiplier block's operands
_GENTLE = 1 / 8  # the share of the usual rate for weights that were trained elsewhere


@dataclass(frozen=True)
class Network:
    """Layers as backpropagation sees them. All share one set of formats, so that they can share multipliers.

    Inputs and hidden outputs are *values*, shifted left to `value_fraction` fraction bits, and the bias
    input is the value 1. A stored weight has `guard_bits` below the `weight_bits` that are multiplied
    and that the model keeps. Neurons are numbered through all layers, and weight 0 is the bias weight.
    """

    inputs: Inputs
    sizes: tuple[int, ...]  # neurons in each layer
    curves: tuple[Curve, ...]  # for each layer; the last one's is only for the error
    activation: Activation
    start: Matrix  # empty if the weights start at random
    remainder: tuple[int, ...]  # the part of a typed or imported bias that lies below the bias input
    weight_bits: int
    fraction: int  # of the multiplied weights
    value_fraction: int
    rate: float

    def __post_init__(self) -> None:
        if self.update_shift < 1:
            raise InputError(f"--rate {self.rate:g} is too large for backpropagation; try 1 or less")
        if (bits := max(self.sum_span.signed_bits, self.total_bits)) > MAX_SUM_BITS:
            raise InputError(
                f"backpropagation would need sums of {bits} bits, past the limit of {MAX_SUM_BITS}; "
                "use fewer --weight-bits or --input-bits, or a larger --rate"
            )

    @classmethod
    def for_run(cls, inputs: Inputs, neurons: int, activation: Activation, settings: Training) -> Self:
        """For a training run. With no `weight_bits`, weights are as wide as a multiplier block allows."""
        sizes = (*(settings.hidden or DEFAULT_HIDDEN), neurons)
        fan_in = max(inputs.count, *sizes[:-1])
        fraction = _weight_fraction(fan_in)
        if settings.weight_bits:
            fraction = min(fraction, max(settings.weight_bits - 3, 0))
        name = settings.hidden_activation or DEFAULT_ACTIVATION
        bits = _RELU_BITS if name == "relu" else _SIGMOID_BITS
        point = (
            min(_VALUE_FRACTION, inputs.fraction + fraction) if name == "relu" else bits - (name == "tanh")
        )
        hidden = [(name, bits, point)] * (len(sizes) - 1)
        return cls._seeded(inputs, sizes, hidden, activation, fraction, settings.weight_bits, settings.rate)

    @classmethod
    def for_trainer(cls, model: Model, weight_bits: int | None = None, rate: float | None = None) -> Self:
        """From random weights, by default wide enough to repeat the model's own run without saturating."""
        saved = _saved(model)
        fractions = [layer.fraction for layer in model.layers]
        if not saved:
            fractions.append(_weight_fraction(max(len(layer.weights[0]) for layer in model.layers)))
        network = cls._seeded(
            model.inputs,
            tuple(layer.neurons for layer in model.layers),
            _hidden(model),
            model.activation,
            max(fractions),
            weight_bits or (saved.weight_bits if saved else None),
            rate or (model.training.rate if model.training else None),
        )
        if weight_bits or not saved or saved.weight_bits or not saved.peak_bits:
            return network
        roomy = max(saved.peak_bits + 1, network.fraction + 4)
        return replace(network, weight_bits=min(roomy, network.weight_bits))

    @classmethod
    def for_online(cls, model: Model, weight_bits: int | None = None, rate: float | None = None) -> Self:
        """From the model's weights, and with its answers until the first update."""
        network, saved = cls.for_trainer(model, None, rate), _saved(model)
        if not (rate or saved or (model.training and model.training.rate)):
            network = replace(network, rate=network.rate * _GENTLE)
        network = replace(network, inputs=_with_whole_shifts(model, network.fraction))
        weights, remainder = network._read(model)
        needed = Span(min(map(min, weights)), max(map(max, weights))).signed_bits
        if weight_bits and weight_bits < needed:
            raise InputError(
                f"the model's weights need {needed} bits, so --weight-bits {weight_bits} is too few"
            )
        usual = max(network.weight_bits, needed) if saved else max(needed + 1, network.fraction + 4)
        half = 1 << network.guard_bits - 1  # so that a weight is as far from the next one down as up
        start = tuple(tuple((weight << network.guard_bits) + half for weight in row) for row in weights)
        return replace(network, start=start, remainder=remainder, weight_bits=weight_bits or usual)

    @classmethod
    def _seeded(
        cls,
        inputs: Inputs,
        sizes: tuple[int, ...],
        hidden: list[tuple[CurveName, int, int]],
        activation: Activation,
        fraction: int,
        weight_bits: int | None,
        rate: float | None,
    ) -> Self:
        """`hidden` has the name, the bits and the fraction bits of each hidden layer's outputs."""
        if not hidden:
            raise InputError("backpropagation needs a model with hidden layers; train one with --hidden")
        if activation == "linear":
            raise InputError("a linear last layer has no right or wrong answer, so it cannot be trained")
        if activation == "argmax" and sizes[-1] < 2:
            raise InputError("an argmax layer needs two or more classes to learn")
        fan_ins = (inputs.count, *sizes[:-1])
        if (
            count := sum(size * (fan_in + 1) for size, fan_in in zip(sizes, fan_ins, strict=True))
        ) > MAX_WEIGHTS:
            raise InputError(f"{count:,} weights are past the limit of {MAX_WEIGHTS:,} for backpropagation")
        value_fraction = max(inputs.fraction, _VALUE_FRACTION, *(point for _, _, point in hidden))
        point = value_fraction + fraction
        curves = tuple(
            Curve.relu(point, point - own, bits) if name == "relu" else Curve.sigmoid(name, point, bits)
            for name, bits, own in [*hidden, ("logistic", OUTPUT_BITS, OUTPUT_BITS)]
        )
        weight_bits = weight_bits or max(_BLOCK_BITS, fraction + 5)
        rate = rate or _usual_rate(max(inputs.count, max(sizes[:-1]) // 2), curves[0].name)
        zeros = (0,) * sum(sizes)
        return cls(inputs, sizes, curves, activation, (), zeros, weight_bits, fraction, value_fraction, rate)

    @property
    def guard_bits(self) -> int:
        """Enough that the smallest delta, times a value of 1, just moves a stored weight."""
        return max(DELTA_FRACTION - _exponent(self.rate) - 1 - self.fraction, 1)

    @property
    def stored_bits(self) -> int:
        return self.weight_bits + self.guard_bits

    @property
    def update_shift(self) -> int:
        """An update is `delta * value`, less this many low bits."""
        return DELTA_FRACTION + self.value_fraction - _exponent(self.rate) - self.fraction - self.guard_bits

    @property
    def total_bits(self) -> int:
        """Of a weight plus its update before rounding, and of the error that comes back to a neuron."""
        update = Span.of_signed(self.stored_bits + self.update_shift) + self.value_span * Span.of_signed(
            DELTA_BITS
        )
        back = self.weight_bits + DELTA_BITS + max(self.sizes[1:], default=0).bit_length()
        return max(update.signed_bits, back)

    @property
    def fan_ins(self) -> tuple[int, ...]:
        return (self.inputs.count, *self.sizes[:-1])

    @cached_property
    def first_neurons(self) -> tuple[int, ...]:
        """The number of each layer's first neuron, and then the count of all."""
        return (0, *accumulate(self.sizes))

    @cached_property
    def row_lengths(self) -> tuple[int, ...]:
        """The count of each neuron's weights."""
        return tuple(
            fan_in + 1 for fan_in, size in zip(self.fan_ins, self.sizes, strict=True) for _ in range(size)
        )

    @property
    def random_bits(self) -> tuple[int, ...]:
        """For each layer, the width of its random starting weights: they reach about 2 / sqrt(inputs)."""
        point = self.fraction + self.guard_bits
        return tuple(min(point + 2 - (n + 1).bit_length() // 2, self.stored_bits, 32) for n in self.fan_ins)

    @property
    def lifts(self) -> tuple[int, ...]:
        """How far each layer's inputs are shifted left to become values."""
        points = (self.inputs.fraction, *(curve.fraction for curve in self.curves[:-1]))
        return tuple(self.value_fraction - point for point in points)

    @property
    def input_shifts(self) -> tuple[int, ...]:
        """An input's value is `(x - centre) << shift`."""
        return tuple(shift + self.lifts[0] for shift in self.inputs.shifts)

    @cached_property
    def _value_spans(self) -> list[Span]:
        columns = set(zip(self.inputs.ports, self.inputs.centres, self.input_shifts, strict=True))
        spans = [
            Span.around(Span(p.span.low - c << shift, p.span.high - c << shift) for p, c, shift in columns)
        ]
        for curve, lift in zip(self.curves, self.lifts[1:], strict=False):
            spans.append(Span(curve.outputs.low << lift, curve.outputs.high << lift))
        return [Span.around([span, Span(0, 1 << self.value_fraction)]) for span in spans]

    @property
    def value_span(self) -> Span:
        return Span.around(self._value_spans)

    @cached_property
    def sum_span(self) -> Span:
        """Of any neuron's sum, which has `value_fraction + fraction` fraction bits."""
        weight = Span.of_signed(self.weight_bits)
        terms = zip(self._value_spans, self.fan_ins, strict=True)
        return Span.around(weight * span * Span(count + 2, count + 2) for span, count in terms)

    @property
    def neurons(self) -> int:
        """In the last layer."""
        return self.sizes[-1]

    @property
    def groups(self) -> int:
        return 1 if self.activation == "argmax" else self.neurons

    @property
    def classes(self) -> int:
        return self.neurons if self.activation == "argmax" else 2

    @property
    def output_ports(self) -> tuple[Port, ...]:
        return activation_ports(self.activation, (self.sum_span,) * self.neurons)

    @property
    def target_ports(self) -> tuple[Port, ...]:
        return (Port.holding(Span(0, self.classes - 1)),) * self.groups

    def layers(self, weights: Matrix) -> tuple[Layer, ...]:
        """The layers that give the same answers as these stored weights, on port values."""
        layers = []
        for k, (curve, lift) in enumerate(zip(self.curves, self.lifts, strict=True)):
            own, point = slice(*self.first_neurons[k : k + 2]), self.value_fraction - lift
            centres, shifts = self._scaling(k)
            rows = [
                tuple(w >> self.guard_bits << shift for w, shift in zip(row[1:], shifts, strict=True))
                for row in weights[own]
            ]
            bias = tuple(
                (stored[0] >> self.guard_bits << point) + (rest >> lift) - _dot(row, centres)
                for stored, row, rest in zip(weights[own], rows, self.remainder[own], strict=True)
            )
            shape: dict[str, object] = {"activation": self.activation}
            if k < len(self.sizes) - 1:
                shape = {"activation": curve.name, "bits": curve.bits}
                shape["drop"] = curve.drop - lift if curve.name == "relu" else 0
            layers.append(
                Layer.model_validate({"weights": rows, "bias": bias, "fraction": self.fraction} | shape)
            )
        return tuple(layers)

    def _read(self, model: Model) -> tuple[Matrix, tuple[int, ...]]:
        """The model's weights in this network's format, with no guard bits; and each bias's remainder."""
        weights, remainder = [], []
        for k, (layer, lift) in enumerate(zip(model.layers, self.lifts, strict=True)):
            finer, (centres, shifts) = self.fraction - layer.fraction, self._scaling(k)
            for row, bias in zip(layer.weights, layer.bias, strict=True):
                whole, rest = divmod(bias + _dot(row, centres) << finer + lift, 1 << self.value_fraction)
                weights.append((whole, *(w << finer >> shift for w, shift in zip(row, shifts, strict=True))))
                remainder.append(rest)
        return tuple(weights), tuple(remainder)

    def _scaling(self, layer: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The centres and shifts of a layer's inputs."""
        zeros = (0,) * self.fan_ins[layer]
        return (zeros, zeros) if layer else (self.inputs.centres, self.inputs.shifts)


def slopes(curve: Curve) -> tuple[int, ...]:
    """For each entry of a table, the slope `y (1 - y)` of the logistic function; for tanh, four times that.

    None is zero, so that a neuron that is far on the wrong side can come back.
    """
    is_tanh, whole = curve.name == "tanh", 2 << curve.bits
    middles = (2 * (value + (is_tanh << curve.bits - 1)) + 1 for value in curve.table)
    rounded = (((y * (whole - y) << SLOPE_FRACTION + 1) // whole**2 + 1) // 2 for y in middles)
    return tuple(max(slope, 1) << 2 * is_tanh for slope in rounded)


def _weight_fraction(fan_in: int) -> int:
    """The more inputs a neuron has, the smaller its weights are."""
    return 4 + fan_in.bit_length() // 3


def _usual_rate(fan_in: int, hidden: CurveName) -> float:
    """About 4 / fan_in, because every weight's update adds to the change in a sum.

    Steeper curves need less.
    """
    return 2.0 ** (max(3 - max(fan_in, 2).bit_length(), -5) - (0 if hidden == "logistic" else 2))


def _saved(model: Model) -> Training | None:
    """The settings of the model's own run of backpropagation."""
    return model.training if model.training and model.training.rule == "backprop" else None


def _hidden(model: Model) -> list[tuple[CurveName, int, int]]:
    hidden = []
    for index, function in enumerate(model.functions[:-1]):
        if not isinstance(function, Curve):
            raise InputError(
                f"layers[{index}] is {function}, but backpropagation needs hidden layers that are logistic, "
                "tanh or relu; this model can only be frozen"
            )
        hidden.append((function.name, function.bits, function.fraction))
    return hidden


def _with_whole_shifts(model: Model, fraction: int) -> Inputs:
    """The model's inputs, with each shift cut to what that input's weights can be divided by."""
    inputs, layer = model.inputs, model.layers[0]
    common = (math.gcd(*column) << fraction - layer.fraction for column in zip(*layer.weights, strict=True))
    pairs = zip(inputs.shifts, common, strict=True)
    shifts = tuple(min(shift, (w & -w).bit_length() - 1) if w else shift for shift, w in pairs)
    return Inputs.of(inputs.ports, inputs.fraction, inputs.centres, shifts)


def _dot(weights: tuple[int, ...], values: tuple[int, ...]) -> int:
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def _exponent(rate: float) -> int:
    return math.frexp(rate)[1] - 1
