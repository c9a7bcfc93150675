"""The number formats and starting weights of a learning layer, shared by software and hardware."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_SUM_BITS
from pocketron.golden.model import Activation, Inputs, Layer, Model, activation_ports
from pocketron.golden.numbers import Port, Span

Matrix = tuple[tuple[int, ...], ...]
_SPARE_UPDATES = 64
_GENTLE_BITS = 7


@dataclass(frozen=True)
class Learning:
    """One layer as the rules see it.

    A row is `u = (2**fraction, (x[0] - centre[0]) << shift[0], ...)`, so weight 0 is the bias weight.
    A neuron's sum is `w . u + remainder`. An update adds or subtracts `u << step_shift`, and each
    stored weight saturates in its own span.
    """

    inputs: Inputs
    activation: Activation
    start: Matrix  # [neuron][weight]
    remainder: tuple[int, ...]  # the part of a typed or imported bias that lies below the bias input
    weight_bits: int
    bias_bits: int
    step_shift: int
    fraction: int  # of the weights

    def __post_init__(self) -> None:
        if self.activation == "linear":
            raise InputError("a linear layer has no right or wrong answer, so these rules cannot train it")
        if self.activation == "argmax" and self.neurons < 2:
            raise InputError("an argmax layer needs two or more classes to learn")
        bits = max(self.sum_span.signed_bits, self.input_span.signed_bits + self.step_shift + 1)
        if bits > MAX_SUM_BITS:
            raise InputError(
                f"{self.weight_bits}-bit weights on these inputs need sums of {bits} bits, past the limit of "
                f"{MAX_SUM_BITS}; use fewer --weight-bits or --input-bits"
            )

    @classmethod
    def from_zero(
        cls, inputs: Inputs, neurons: int, activation: Activation, weight_bits: int | None, rate: float | None
    ) -> Self:
        """For a training run. With no `weight_bits`, weights are as wide as the limit on sums allows."""
        fraction = max(inputs.fraction - _exponent(rate or 1), 0)
        step_shift = max(_exponent(rate or 1) - inputs.fraction, 0)
        bits = weight_bits or widest_weights(inputs)
        zeros = ((0,) * (inputs.count + 1),) * neurons
        return cls(inputs, activation, zeros, (0,) * neurons, bits, bits, step_shift, fraction)

    @classmethod
    def for_trainer(cls, model: Model, weight_bits: int | None = None, rate: float | None = None) -> Self:
        """From zero, by default wide enough to repeat the model's own run without saturating."""
        inputs, layer, saved = model.inputs, _only_layer(model), model.training
        weight_bits = weight_bits or (saved.weight_bits if saved else None)
        zero = cls.from_zero(inputs, layer.neurons, layer.activation, weight_bits, rate or _rate(model))
        if weight_bits:
            return zero
        # From zero, a larger rate makes the same run with larger weights.
        larger = max(zero.step_shift - max(_exponent(_rate(model) or 1) - inputs.fraction, 0), 0)
        seen = saved.peak_bits if saved and saved.peak_bits else _needed_bits(_start(model, _spare(model))[0])
        bits = _default_bits(inputs, min(seen + larger, widest_weights(inputs)), zero.step_shift)
        return replace(zero, weight_bits=bits, bias_bits=bits)

    @classmethod
    def for_online(cls, model: Model, weight_bits: int | None = None, rate: float | None = None) -> Self:
        """From the model's weights.

        With no rate, given or saved, an update is the literal integer row. But if the model was trained on
        scaled rows, it is as near to `gentle_rate` as the weights' width allows.
        """
        inputs, layer, saved = model.inputs, _only_layer(model), model.training
        saved_bits, spare = saved.weight_bits if saved else None, _spare(model)
        step, widest = 0, widest_weights(inputs)
        if rate := rate or _rate(model):
            step = _exponent(rate) + layer.fraction - inputs.fraction
        elif saved and _is_scaled(model):
            whole = _needed_bits(_start(model, spare)[0]) - spare
            step = min(max(_gentle_step(model), whole - (weight_bits or widest)), 0)
        finer = max(-step, spare)  # updates finer than the weights' last bit need fraction bits below it
        start, remainder = _start(model, finer)
        needed = _needed_bits(start)
        weight_bits = weight_bits or (
            max(min(saved_bits + finer, widest), saved_bits) if saved_bits else None
        )
        if weight_bits and weight_bits < needed:
            cause = f", {finer} of them for updates as small as the rate" if finer > spare else ""
            raise InputError(
                f"the model's weights need {needed} bits{cause}, so --weight-bits {weight_bits} is too few"
            )
        peak = saved.peak_bits + finer if saved and saved.peak_bits else 0
        bits = weight_bits or _default_bits(inputs, max(needed, min(peak, widest)), step + finer)
        bias_needs = max(Span(row[0], row[0]).signed_bits for row in start)
        bias_bits = bits if bias_needs <= bits else bias_needs + 1
        return cls(
            inputs, layer.activation, start, remainder, bits, bias_bits, step + finer, layer.fraction + finer
        )

    @property
    def rate(self) -> float:
        """An update, as a multiple of the row, when both are read with their binary points."""
        return 2.0 ** (self.step_shift + self.inputs.fraction - self.fraction)

    @property
    def start_bits(self) -> int:
        """The fewest `weight_bits` that hold the start."""
        return _needed_bits(self.start)

    @property
    def update_bits(self) -> int:
        """The fewest `weight_bits` that hold one update."""
        return self.input_span.signed_bits + self.step_shift

    @property
    def neurons(self) -> int:
        return len(self.start)

    @property
    def groups(self) -> int:
        """Sets of neurons that are judged together: all classes of an argmax, else each neuron alone."""
        return 1 if self.activation == "argmax" else self.neurons

    @property
    def classes(self) -> int:
        return self.neurons if self.activation == "argmax" else 2

    @cached_property
    def input_spans(self) -> tuple[Span, ...]:
        """The range of each element of `u`, the bias input first."""
        return _input_spans(self.inputs)

    @property
    def input_span(self) -> Span:
        return Span.around(self.input_spans)

    @property
    def weight_spans(self) -> tuple[Span, ...]:
        return (Span.of_signed(self.bias_bits), *(Span.of_signed(self.weight_bits),) * self.inputs.count)

    @cached_property
    def sum_span(self) -> Span:
        products = (w * u for w, u in zip(self.weight_spans, self.input_spans, strict=True))
        return sum(products, Span(0, max(self.remainder)))

    @property
    def output_ports(self) -> tuple[Port, ...]:
        return activation_ports(self.activation, (self.sum_span,) * self.neurons)

    @property
    def target_ports(self) -> tuple[Port, ...]:
        """A label index for each group."""
        return (Port.holding(Span(0, self.classes - 1)),) * self.groups

    def layer(self, weights: Matrix) -> Layer:
        """The layer that has the same sums as `weights`, on port values."""
        rows = [
            tuple(w << shift for w, shift in zip(row[1:], self.inputs.shifts, strict=True)) for row in weights
        ]
        bias = [
            (learnt[0] << self.inputs.fraction)
            + remainder
            - sum(w * centre for w, centre in zip(row, self.inputs.centres, strict=True))
            for learnt, row, remainder in zip(weights, rows, self.remainder, strict=True)
        ]
        return Layer(
            weights=tuple(rows), bias=tuple(bias), activation=self.activation, fraction=self.fraction
        )


def widest_weights(inputs: Inputs) -> int:
    """The most bits that weights can have before a sum could pass the limit."""
    reach = sum(span.magnitude for span in _input_spans(inputs))
    return max(MAX_SUM_BITS - 1 - reach.bit_length(), 2)


def gentle_rate(model: Model) -> float:
    """A rate at which the model keeps its accuracy while it learns on."""
    exponent = _gentle_step(model) - _only_layer(model).fraction + model.inputs.fraction
    return 2.0 ** min(max(exponent, -32), 16)


def _gentle_step(model: Model) -> int:
    """The shift that makes the longest possible row about 1/128 as long as a neuron's weights."""
    start, _ = _start(model, spare := _spare(model))
    weights = sum(weight * weight for row in start for weight in row) // len(start)
    row = sum(span.magnitude**2 for span in _input_spans(model.inputs))
    return (weights.bit_length() - row.bit_length()) // 2 - spare - _GENTLE_BITS if weights else 0


def _is_scaled(model: Model) -> bool:
    inputs = model.inputs
    real = any(column.kind == "real" for column in model.columns)
    return real or any((inputs.fraction, *inputs.centres, *inputs.shifts))


def _start(model: Model, finer: int) -> tuple[Matrix, tuple[int, ...]]:
    """The model's weights on `u`, with `finer` more fraction bits; and the remainder of each bias."""
    inputs, layer, start, remainder = model.inputs, _only_layer(model), [], []
    for row, bias in zip(layer.weights, layer.bias, strict=True):
        centred = (bias + sum(w * centre for w, centre in zip(row, inputs.centres, strict=True))) << finer
        weights = (w << finer >> shift for w, shift in zip(row, inputs.shifts, strict=True))
        start.append((centred >> inputs.fraction, *weights))
        remainder.append(centred % (1 << inputs.fraction))
    return tuple(start), tuple(remainder)


def _needed_bits(start: Matrix) -> int:
    return max(Span(min(row[1:]), max(row[1:])).signed_bits for row in start)


def _default_bits(inputs: Inputs, needed: int, step_shift: int) -> int:
    """Room for twice the largest weight seen so far, and beyond that for the wandering that noise causes.

    The rule's weights stay bounded on any finite set of rows. On noisy ones, each wanders about
    0.75 sqrt(inputs) full-size updates (one standard deviation) from where it settles.
    """
    update = Span.around(_input_spans(inputs)).magnitude << step_shift
    wandering = (_SPARE_UPDATES + 4 * math.isqrt(inputs.count)) * update
    roomy = Span(0, (1 << needed) - 1 + wandering).signed_bits
    return max(min(roomy, widest_weights(inputs)), needed)


def _input_spans(inputs: Inputs) -> tuple[Span, ...]:
    columns = zip(inputs.ports, inputs.centres, inputs.shifts, strict=True)
    spans = (
        Span(p.span.low - centre << shift, p.span.high - centre << shift) for p, centre, shift in columns
    )
    return (Span(1 << inputs.fraction, 1 << inputs.fraction), *spans)


def _spare(model: Model) -> int:
    """How far the weights must move left before each is a whole multiple of its input's shift."""
    pairs = (
        pair for row in _only_layer(model).weights for pair in zip(row, model.inputs.shifts, strict=True)
    )
    return max(0, max((shift - (w & -w).bit_length() + 1 for w, shift in pairs if w), default=0))


def _only_layer(model: Model) -> Layer:
    if len(model.layers) != 1:
        raise InputError(f"the perceptron rules train one layer, but this model has {len(model.layers)}")
    return model.layers[0]


def _rate(model: Model) -> float | None:
    return model.training.rate if model.training else None


def _exponent(rate: float) -> int:
    return math.frexp(rate)[1] - 1
