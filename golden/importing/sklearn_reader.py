"""From a fitted scikit-learn classifier to a network in real numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pocketron.golden.errors import InputError
from pocketron.golden.importing.network import Dense, Network, Reals

_BLOCK_VALUES = 1 << 20
_TRIALS = 64
_TOLERANCE = 1e-4  # of a feature's size; steps that were fitted on 32-bit floats may compute in them


def read_estimator(estimator: Any, x: Reals, like_rows: Callable[[Reals], Any]) -> Network:
    """`x` holds sample rows, and `like_rows` gives an array the form in which the estimator takes rows."""
    check_is_fitted(estimator)
    *steps, classifier = _steps(estimator)
    layers = _layers(classifier)

    def transformed(rows: Reals, depth: int = len(steps)) -> Reals:
        features = like_rows(rows)
        for step in steps[:depth]:
            features = step.transform(features)
        return dense(features)

    if steps:
        low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
        low, high = np.where(low <= high, (low, high), 0)
        trials = np.random.default_rng(0).uniform(low, high, (2, _TRIALS, len(low)))
        for depth, step in enumerate(steps, 1):
            first, second, between = (transformed(rows, depth) for rows in (*trials, trials.mean(axis=0)))
            if (
                np.abs(first + second - 2 * between) > _TOLERANCE * (np.abs(between).max(axis=0) + 1e-6)
            ).any():
                raise InputError(f"cannot take {type(step).__name__}: it is not linear over the sample rows")
        layers[0] = _folded(layers[0], transformed, low, high)
    labels = tuple(map(str, np.asarray(classifier.classes_).tolist()))
    return Network(type(classifier).__name__, tuple(layers), labels).simplified()


def dense(values: Any) -> Reals:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)


def _steps(estimator: Any) -> list[Any]:
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        return [
            part for _, step in estimator.steps if step not in (None, "passthrough") for part in _steps(step)
        ]
    return [estimator]


def _layers(classifier: Any) -> list[Dense]:
    name = type(classifier).__name__
    if isinstance(classifier, MLPClassifier):
        if classifier.out_activation_ == "logistic" and classifier.n_outputs_ > 1:
            raise InputError(f"cannot take this {name}: it gives several labels for a row")
        layers = [
            Dense(dense(w).T, dense(b))
            for w, b in zip(classifier.coefs_, classifier.intercepts_, strict=True)
        ]
        if classifier.activation != "identity":
            return [*(replace(layer, curve=classifier.activation) for layer in layers[:-1]), layers[-1]]
        merged = layers[0]
        for layer in layers[1:]:
            merged = Dense(layer.weights @ merged.weights, layer.sums(merged.bias))
        return [merged]
    if not (is_classifier(classifier) and hasattr(classifier, "coef_") and hasattr(classifier, "intercept_")):
        raise InputError(
            f"cannot take {name}; it must be a linear classifier (such as Perceptron, LogisticRegression, "
            "LinearSVC or SGDClassifier) or MLPClassifier"
        )
    if hasattr(classifier, "support_vectors_") and len(classifier.classes_) > 2:
        raise InputError(f"cannot take this {name}: it lets pairs of classes vote; LinearSVC does not")
    weights = np.atleast_2d(dense(classifier.coef_))
    return [Dense(weights, np.broadcast_to(dense(classifier.intercept_), len(weights)))]


def _folded(layer: Dense, transformed: Callable[[Reals], Reals], low: Reals, high: Reals) -> Dense:
    """The layer with the linear steps before it, whose slopes are measured along each column's range."""
    reach, count = np.where(low < high, high - low, 1), len(low)
    corner = transformed(low[None])[0]
    block, slopes = max(_BLOCK_VALUES // count, 1), []
    for first in range(0, count, block):
        moves = np.eye(min(block, count - first), count, first) * reach
        slopes.append((transformed(low + moves) - corner) @ layer.weights.T)
    weights = np.vstack(slopes).T / reach
    return replace(layer, weights=weights, bias=layer.sums(corner) - weights @ low)
