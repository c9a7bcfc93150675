"""From a network in real numbers and its sample rows to a model, with a count of what that changed."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from pocketron.golden.errors import InputError
from pocketron.golden.importing.network import Network
from pocketron.golden.importing.ports import Ports, fit_ports, source_rows
from pocketron.golden.importing.rounding import loses_nothing, rounded_layers, rounding_noise
from pocketron.golden.importing.sample import Sample
from pocketron.golden.inference import NO_LABEL, decisions, predict
from pocketron.golden.learning import gentle_rate
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Span
from pocketron.golden.schema import first_fault
from pocketron.golden.settings import Training

_LEAST_BITS, _MOST_BITS, _MOST_LAYERED_BITS = 8, 24, 16
_MOST_NOISE = 1 / 64
_ROWS_FOR_EACH_CHANGE = 1000
_TUNING_ROWS = 1 << 13


@dataclass(frozen=True)
class Imported:
    """The counts are of the sample rows."""

    model: Model
    rows: int
    changed: int  # answers that differ from the source's
    changed_by_inputs: int  # those of them that rounding the inputs changes by itself
    weight_bits: int
    notes: tuple[str, ...] = ()
    correct: int | None = None  # if the rows have targets
    source_correct: int | None = None


def quantise(
    network: Network, sample: Sample, input_bits: int | None, settings: Training, answers: Ints | None = None
) -> Imported:
    """`settings` give the weights' width and the rate. `answers` are the source's own, if it can be asked."""
    ports = fit_ports(sample, input_bits)
    if answers is None:
        answers = network.answers(source_rows(sample.cells, ports))
    on_ports = replace(
        network, layers=(network.layers[0].after(ports.step, ports.origin), *network.layers[1:])
    )
    try:
        model = _rounded(on_ports, sample, ports, settings.weight_bits)
    except ValidationError as error:
        raise InputError(
            f"{network.source}: {first_fault(error)}; use fewer --weight-bits or --input-bits"
        ) from None
    if rate := settings.rate or (gentle_rate(model) if len(model.layers) == 1 else None):
        model = model.replace(
            training=Training(rate=rate, hidden=tuple(layer.neurons for layer in model.layers[:-1]))
        )
    found = _answers(model, ports.x)
    changed = found != answers
    by_inputs = on_ports.answers(ports.x[changed].astype(float)) != answers[changed]
    weights = [row for layer in model.layers for row in layer.weights]
    bits = Span(min(map(min, weights)), max(map(max, weights))).signed_bits
    result = Imported(
        model, len(found), int(changed.sum()), int(by_inputs.sum()), bits, sample.notes + ports.notes
    )
    if (targets := sample.targets) is None:
        return result
    correct, before = (int(((given == targets) | (targets == NO_LABEL)).sum()) for given in (found, answers))
    return replace(result, correct=correct, source_correct=before)


def _rounded(network: Network, sample: Sample, ports: Ports, weight_bits: int | None) -> Model:
    """With no width given: the weights as they are if they are exact, else the narrowest that do no harm."""
    x = ports.x
    if len(x) > _TUNING_ROWS:
        x = x[np.random.default_rng(0).choice(len(x), _TUNING_ROWS, replace=False)]
    reals, first, is_layered = x.astype(float), network.layers[0], len(network.layers) > 1

    def model_with(bits: int) -> Model:
        layers = rounded_layers(network.layers, reals, ports.inputs.fraction, bits, network.zero_is_positive)
        return Model(inputs=ports.inputs, layers=layers, columns=ports.columns, outputs=(sample.output,))

    if weight_bits or (not is_layered and loses_nothing(first, _MOST_BITS)):
        return model_with(weight_bits or _MOST_BITS)
    quiet = (
        bits for bits in range(_LEAST_BITS, _MOST_BITS) if rounding_noise(first, reals, bits) <= _MOST_NOISE
    )
    least, wanted = next(quiet, _MOST_BITS), network.answers(reals)
    tried: list[tuple[int, int, Model]] = []
    for bits in range(least, max(least, _MOST_LAYERED_BITS if is_layered else _MOST_BITS) + 1):
        model = model_with(bits)
        tried.append((int(np.count_nonzero(_answers(model, x) != wanted)), bits, model))
        if tried[-1][0] <= len(x) // _ROWS_FOR_EACH_CHANGE:
            break
    return min(tried)[2]


def _answers(model: Model, x: Ints) -> Ints:
    return decisions(model.activation, predict(model, x))[:, 0]
