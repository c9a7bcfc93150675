"""A classifier from elsewhere, in real numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pocketron.golden.curves import CurveName
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_INPUTS, MAX_LAYERS, MAX_NEURONS
from pocketron.golden.numbers import Ints

Reals = NDArray[np.float64]

_CURVES = {"relu": lambda sums: np.maximum(sums, 0), "logistic": expit, "tanh": np.tanh}


@dataclass(frozen=True)
class Dense:
    weights: Reals  # [neuron, input]
    bias: Reals
    curve: CurveName | None = None  # the last layer has none

    def sums(self, x: Reals) -> Reals:
        return x @ self.weights.T + self.bias

    def outputs(self, x: Reals) -> Reals:
        return _CURVES[self.curve](self.sums(x)) if self.curve else self.sums(x)

    def after(self, scale: Reals, offset: Reals) -> Self:
        """The same layer for inputs `p`, where its own are `p * scale + offset`."""
        return replace(self, weights=self.weights * scale, bias=self.sums(offset))


@dataclass(frozen=True)
class Network:
    """With one last neuron, a sum above zero gives `labels[1]`. With more, the first largest sum wins."""

    source: str
    layers: tuple[Dense, ...]
    labels: tuple[str, ...]
    zero_is_positive: bool = False
    names: tuple[str, ...] | None = None  # of the columns, if the source knows them

    def __post_init__(self) -> None:
        for count, limit, what in (
            (self.inputs, MAX_INPUTS, "inputs"),
            (len(self.layers), MAX_LAYERS, "layers"),
            (max(len(layer.bias) for layer in self.layers), MAX_NEURONS, "neurons in a layer"),
        ):
            if count > limit:
                raise InputError(f"{self.source}: {count:,} {what}, past the limit of {limit:,}")
        if not all(np.isfinite(part).all() for layer in self.layers for part in (layer.weights, layer.bias)):
            raise InputError(f"{self.source}: some of its weights are NaN or infinite")

    @property
    def inputs(self) -> int:
        return self.layers[0].weights.shape[1]

    def simplified(self) -> Self:
        """Two classes need only one neuron: the difference of their two."""
        last = self.layers[-1]
        if len(last.bias) != 2:
            return self
        difference = Dense(np.diff(last.weights, axis=0), np.diff(last.bias))
        return replace(self, layers=(*self.layers[:-1], difference))

    def answers(self, x: Reals) -> Ints:
        """The index of each row's label."""
        for layer in self.layers:
            x = layer.outputs(x)
        if x.shape[1] > 1:
            return x.argmax(axis=1)
        return (x[:, 0] >= 0 if self.zero_is_positive else x[:, 0] > 0).astype(np.int64)
