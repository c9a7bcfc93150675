"""The body of an ONNX graph: following one row through it, as a linear function, gives its layers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import onnx
from scipy import sparse

from pocketron.golden.curves import CurveName
from pocketron.golden.importing.network import Dense, Reals
from pocketron.golden.importing.onnx_file import Graph, Unfit, attributes, operator
from pocketron.golden.limits import MAX_INPUTS

DENSE = ("Gemm", "MatMul", "LinearClassifier")
CURVES: dict[str, CurveName] = {"Relu": "relu", "Sigmoid": "logistic", "Tanh": "tanh"}
# These only move elements about. The first operand holds them, or for the joining ones all operands do.
MOVES = (
    *("Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"),
    *("ArrayFeatureExtractor", "Gather", "Slice"),
)
JOINS = ("Concat", "FeatureVectorizer")
ON_CONSTANTS = ("Constant", "DequantizeLinear", "Max", "Pow", "Reciprocal", "Sqrt")
_FLOATS = (
    onnx.TensorProto.FLOAT,
    onnx.TensorProto.DOUBLE,
    onnx.TensorProto.FLOAT16,
    onnx.TensorProto.BFLOAT16,
)


@dataclass(frozen=True)
class Flow:
    """A tensor whose elements are `weights @ v + bias`, where `v` is the row after the `layers` so far."""

    layers: tuple[Dense, ...]
    weights: Any  # sparse until the first product, so that wide rows take little memory
    bias: Reals
    shape: tuple[int, ...]

    @classmethod
    def start(cls, layers: tuple[Dense, ...], shape: tuple[int, ...]) -> Self:
        size = math.prod(shape)
        return cls(layers, sparse.eye_array(size, format="csr"), np.zeros(size), shape)

    @property
    def size(self) -> int:
        return len(self.bias)

    def then(self, matrix: Any, shape: tuple[int, ...]) -> Self:
        return replace(self, weights=matrix @ self.weights, bias=matrix @ self.bias, shape=shape)

    def taken(self, places: np.ndarray) -> Self:
        if places.size > MAX_INPUTS:
            raise Unfit(f"it gives {places.size:,} values, past the limit of {MAX_INPUTS:,}")
        rows = places.ravel().astype(np.int64)
        return replace(self, weights=self.weights[rows], bias=self.bias[rows], shape=places.shape)

    def scaled(self, scale: Any = 1, offset: Any = 0) -> Self:
        shape = np.broadcast_shapes(self.shape, np.shape(scale), np.shape(offset))
        if math.prod(shape) != self.size:
            raise Unfit(f"it spreads a row of shape {self.shape} to {shape}")
        scale, offset = (np.broadcast_to(np.asarray(part, float), shape).ravel() for part in (scale, offset))
        flow = self.then(sparse.diags_array(scale, format="csr"), shape)
        return replace(flow, bias=flow.bias + offset)

    def closed(self, curve: CurveName | None = None) -> tuple[Dense, ...]:
        weights = self.weights.toarray() if sparse.issparse(self.weights) else self.weights
        return (*self.layers, Dense(weights, self.bias, curve))


Value = Flow | np.ndarray


@dataclass(frozen=True)
class Step:
    """One operator with its operands, of which at least one is a `Flow`."""

    graph: Graph
    node: onnx.NodeProto
    operands: list[Any]
    batch: int  # the number of rows that the graph was exported for

    def setting(self, name: str, default: Any) -> Any:
        return attributes(self.node).get(name, default)

    def flow(self) -> Flow:
        """The first operand, for an operator whose others are settings."""
        if any(isinstance(operand, Flow) for operand in self.operands[1:]):
            raise Unfit("only its first operand may depend on the row")
        return self.operands[0]


def follow(graph: Graph, node: onnx.NodeProto, operands: list[Any], batch: int) -> Value:
    """The first result of an operator; for `LinearClassifier`, its sums."""
    if not any(isinstance(operand, Flow) for operand in operands):
        return graph.run(node, operands)
    if not (rule := RULES.get(operator(node))):
        raise Unfit("it is taken only on constants, or after the last layer")
    return rule(Step(graph, node, operands, batch))


def joined(flows: Sequence[Flow]) -> Flow:
    _check_same_layer(flows)
    weights = sparse.vstack([sparse.csr_array(flow.weights) for flow in flows], format="csr")
    bias = np.concatenate([flow.bias for flow in flows])
    return Flow(flows[0].layers, weights, bias, bias.shape)


def _check_same_layer(flows: Sequence[Any]) -> None:
    if any(not isinstance(flow, Flow) or flow.layers is not flows[0].layers for flow in flows):
        raise Unfit("it joins values from different layers, and only a plain chain of layers is taken")


def _places(flow: Flow, first: int = 0) -> np.ndarray:
    return np.arange(first, first + flow.size, dtype=np.float32).reshape(flow.shape)


def _move(step: Step) -> Flow:
    flow, settings = step.flow(), step.operands[1:]
    if step.node.op_type == "Reshape" and settings and step.batch > 1 and step.batch in settings[0][:1]:
        settings = [np.array([1, *settings[0][1:]])]
    return flow.taken(step.graph.run(step.node, [_places(flow), *settings]))


def _join(step: Step) -> Flow:
    whole = joined(step.operands)
    starts = np.cumsum([1, *(flow.size for flow in step.operands)])
    places = step.graph.run(step.node, list(map(_places, step.operands, starts)))
    if not places.all():
        raise Unfit("it pads the row")
    return whole.taken(places - 1)


def _product(left: Value, right: Value) -> Flow:
    if isinstance(left, Flow) == isinstance(right, Flow):
        raise Unfit("one side must be constant weights")
    flow: Any = left if isinstance(left, Flow) else right
    weights = np.asarray(right if flow is left else left, float)
    matrix = np.atleast_2d(weights.T if flow is left else weights)
    if matrix.ndim != 2 or matrix.shape[1] != flow.size:
        raise Unfit(f"weights of shape {weights.shape} do not fit a row of shape {flow.shape}")
    blank = np.zeros(flow.shape)
    return flow.then(matrix, (blank @ weights if flow is left else weights @ blank).shape)


def _gemm(step: Step) -> Flow:
    def turned(operand: Value, setting: str) -> Value:
        if not step.setting(setting, 0):
            return operand
        return operand.taken(_places(operand).T) if isinstance(operand, Flow) else operand.T

    (a, b), c = step.operands[:2], [*step.operands, None][2]
    flow = _product(turned(a, "transA"), turned(b, "transB")).scaled(step.setting("alpha", 1))
    return flow if c is None else _sum(flow, _times(c, step.setting("beta", 1)))


def _linear_classifier(step: Step) -> Flow:
    flow = step.flow()
    weights = np.reshape(step.setting("coefficients", []), (-1, flow.size))
    return flow.then(weights, (1, len(weights))).scaled(offset=step.setting("intercepts", 0))


def _sum(left: Any, right: Any) -> Flow:
    if not isinstance(left, Flow):
        left, right = right, left
    if not isinstance(right, Flow):
        return left.scaled(offset=right)
    _check_same_layer([left, right])
    if left.shape != right.shape:
        raise Unfit(f"it adds rows of the shapes {left.shape} and {right.shape}")
    return replace(left, weights=left.weights + right.weights, bias=left.bias + right.bias)


def _times(left: Any, right: Any) -> Any:
    if isinstance(left, Flow) and isinstance(right, Flow):
        raise Unfit("it multiplies two values that depend on the row")
    if isinstance(right, Flow):
        left, right = right, left
    return left.scaled(right) if isinstance(left, Flow) else np.asarray(left, float) * right


def _divide(step: Step) -> Flow:
    flow, divisor = step.flow(), step.operands[1]
    if divisor.dtype.kind in "iu":
        raise Unfit("a division of integers rounds")
    return flow.scaled(1 / divisor.astype(float))


def _scaler(step: Step) -> Flow:
    centred = step.flow().scaled(offset=np.negative(step.setting("offset", 0)))
    return centred.scaled(step.setting("scale", 1))


def _batch_normalization(step: Step) -> Flow:
    flow = step.flow()
    if step.setting("training_mode", 0):
        raise Unfit("it is in training mode; export the model for inference")
    along_channels = (-1, *[1] * (len(flow.shape) - 2))
    scale, bias, mean, variance = (part.astype(float).reshape(along_channels) for part in step.operands[1:])
    return flow.scaled(offset=-mean).scaled(scale / np.sqrt(variance + step.setting("epsilon", 1e-5)), bias)


def _dropout(step: Step) -> Flow:
    flow = step.flow()
    if any(step.operands[2:]):
        raise Unfit("it is in training mode; export the model for inference")
    return flow


def _cast(step: Step) -> Flow:
    if step.setting("to", None) not in _FLOATS:
        raise Unfit("a cast to whole numbers rounds")
    return step.flow()


def _curve(step: Step) -> Flow:
    return Flow.start(step.flow().closed(CURVES[step.node.op_type]), step.flow().shape)


def _shape(step: Step) -> np.ndarray:
    return step.graph.run(step.node, [_places(step.flow())])


LINEAR: dict[str, Callable[[Step], Any]] = {
    "Add": lambda step: _sum(*step.operands),
    "BatchNormalization": _batch_normalization,
    "Div": _divide,
    "Dropout": _dropout,
    "Mul": lambda step: _times(*step.operands),
    "Neg": lambda step: step.flow().scaled(-1),
    "Scaler": _scaler,
    "Sub": lambda step: _sum(step.operands[0], _times(step.operands[1], -1)),
} | dict.fromkeys(MOVES, _move)
RULES: dict[str, Callable[[Step], Any]] = {
    "Cast": _cast,
    "Gemm": _gemm,
    "LinearClassifier": _linear_classifier,
    "MatMul": lambda step: _product(*step.operands),
    "Shape": _shape,
    **LINEAR,
    **dict.fromkeys(JOINS, _join),
    **dict.fromkeys(CURVES, _curve),
}
