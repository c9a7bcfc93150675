"""The golden model as a scikit-learn classifier, and scikit-learn's classifiers as models."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pocketron.golden.data import Rows, encode_arrays, fit_arrays
from pocketron.golden.errors import InputError
from pocketron.golden.importing.network import Reals
from pocketron.golden.importing.ports import port_units
from pocketron.golden.importing.quantising import Imported, quantise
from pocketron.golden.importing.sample import array_sample
from pocketron.golden.importing.sklearn_reader import dense, read_estimator
from pocketron.golden.inference import decisions, layer_sums, predict
from pocketron.golden.schema import first_fault
from pocketron.golden.settings import Training
from pocketron.golden.training import train


class PerceptronClassifier(ClassifierMixin, BaseEstimator):
    """Trains the integer model that `pocketron train` does; the parameters are that command's options.

    After `fit`, `model_` is the `Model` to save or to turn into hardware, and `predict` gives exactly
    the hardware's answers. `coef_` and `intercept_` are its weights for the original columns. `steps_`,
    `updates_`, `converged_` and `saturated_` say how the run went. NaN is a missing value.
    """

    def __init__(
        self,
        rule: str | None = None,
        *,
        order: str | None = None,
        steps: int | None = None,
        seed: int = 1,
        raw: bool = False,
        rate: float | None = None,
        weight_bits: int | None = None,
        input_bits: int | None = None,
        balance: bool = False,
        hidden: tuple[int, ...] = (),
        hidden_activation: str | None = None,
    ) -> None:
        self.rule = rule
        self.order = order
        self.steps = steps
        self.seed = seed
        self.raw = raw
        self.rate = rate
        self.weight_bits = weight_bits
        self.input_bits = input_bits
        self.balance = balance
        self.hidden = hidden
        self.hidden_activation = hidden_activation

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        settings = _settings(
            **{name: value for name, value in self.get_params().items() if name in Training.model_fields}
        )
        x, labels = validate_data(self, X, y, ensure_all_finite=False)  # the encoder refuses infinity
        if labels.dtype.kind not in "bi":  # these always are classes, and the check is slow
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        names = getattr(self, "feature_names_in_", None)
        data = fit_arrays(x, labels, names=names, raw=bool(self.raw), input_bits=_width(self.input_bits))
        trained = train(data, settings, "step" if len(self.classes_) == 2 else "argmax")
        self.model_, self.steps_, self.updates_ = trained.model, trained.steps, trained.updates
        self.converged_, self.saturated_ = trained.converged, trained.saturated
        return self

    def port_values(self, X: ArrayLike) -> Rows:
        """What the core's inputs get for these rows (`.x`), and whether any was clamped (`.notes`)."""
        check_is_fitted(self, "model_")
        return encode_arrays(self.model_, validate_data(self, X, reset=False, ensure_all_finite=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        x = self.port_values(X).x
        return self.classes_[decisions(self.model_.activation, predict(self.model_, x))[:, 0]]

    def decision_function(self, X: ArrayLike) -> Reals:
        """The last layer's sums. Of two classes, zero gives the second, so it shows as just above zero."""
        x = self.port_values(X).x
        sums = np.ldexp(layer_sums(self.model_, x)[-1].astype(float), -self.model_.sum_fractions[-1])
        return sums if sums.shape[1] > 1 else np.where(sums[:, 0] == 0, np.finfo(float).tiny, sums[:, 0])

    @property
    def coef_(self) -> Reals:
        return self._real_layer()[0]

    @property
    def intercept_(self) -> Reals:
        return self._real_layer()[1]

    def _real_layer(self) -> tuple[Reals, Reals]:
        check_is_fitted(self, "model_")
        if len(self.model_.layers) > 1:
            raise AttributeError("a network with hidden layers has no single set of coefficients")
        (layer,), unit = self.model_.layers, 2.0 ** -self.model_.sum_fractions[0]
        step, origin = port_units(self.model_.columns)
        weights = np.array(layer.weights, float) * unit / step
        return weights, np.array(layer.bias, float) * unit - weights @ origin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def from_sklearn(
    estimator: Any,
    rows: Any,
    *,
    weight_bits: int | None = None,
    input_bits: int | None = None,
    rate: float | None = None,
) -> Imported:
    """Quantise a fitted linear classifier or `MLPClassifier`, alone or behind linear steps in a pipeline.

    `rows` are a sample of what `estimator.predict` takes. They set the range of each input.
    The result has the `.model`, and how many of the `.rows` had their answer `.changed`.
    """
    settings, names = _settings(weight_bits=weight_bits, rate=rate), getattr(rows, "columns", None)
    x = dense(check_array(rows, accept_sparse=True, ensure_all_finite="allow-nan", input_name="rows"))

    def like_rows(values: Reals) -> Any:
        return values if names is None else type(rows)(dict(zip(names, values.T, strict=True)))

    network = read_estimator(estimator, x, like_rows)
    if (known := getattr(estimator, "feature_names_in_", None)) is not None:
        network = replace(network, names=tuple(known))
    sample, given = array_sample(network, x), np.asarray(estimator.predict(rows))
    if given.shape != (len(x),):
        raise InputError(f"cannot take this {network.source}: it gives several labels for a row")
    answers = np.searchsorted(estimator.classes_, given)
    return quantise(network, sample, _width(input_bits), settings, answers)


def _settings(**given: Any) -> Training:
    try:
        return Training(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InputError(first_fault(error)) from None


def _width(input_bits: Any) -> int | None:
    """Grids of parameters are often numpy integers, whose shifts would overflow."""
    if input_bits is not None and not isinstance(input_bits, Integral):
        raise InputError(f"input_bits: should be a whole number, not {input_bits!r}")
    return None if input_bits is None else int(input_bits)
