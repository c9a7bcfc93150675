"""From an ONNX file to a network in real numbers."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from pocketron.golden.data.spelling import listed, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.importing.network import Dense, Network, Reals
from pocketron.golden.importing.onnx_decision import TAIL, Decision, find_decision
from pocketron.golden.importing.onnx_file import Graph, Unfit, attributes, described, operator, read_graph
from pocketron.golden.importing.onnx_layers import DENSE, LINEAR, ON_CONSTANTS, RULES, Flow, Value, follow
from pocketron.golden.limits import MAX_INPUTS, MAX_NEURONS

_KNOWN = {*RULES, *ON_CONSTANTS, *TAIL}
_LABEL_TYPES = {
    code for name, code in onnx.TensorProto.DataType.items() if "INT" in name or name in ("STRING", "BOOL")
}
_Nodes = list[onnx.NodeProto]


def read_onnx(path: Path) -> Network:
    graph = read_graph(path)
    output = _chosen_output(graph)
    nodes = graph.needed_for(output)
    if unknown := dict.fromkeys(operator(node) for node in nodes if operator(node) not in _KNOWN):
        raise InputError(
            f"{path}: cannot take the operator{'s' * (len(unknown) > 1)} {', '.join(unknown)}; "
            "a model must be dense layers (Gemm, MatMul and Add, or LinearClassifier) "
            "with Relu, Sigmoid or Tanh between them"
        )
    with graph.blaming("its weights"):
        constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.proto.initializer}
    used = {name for node in nodes for name in node.input} - constants.keys()
    inputs = [entry for entry in graph.proto.input if entry.name in used]
    last = _last_of_body(graph, nodes, inputs, output)
    body = graph.needed_for(*last.output)
    try:
        values = _follow_body(graph, body, inputs, constants, batch_axis=0)
    except InputError as fault:  # rows may also stand side by side, as for Gemm's transA
        try:
            values = _follow_body(graph, body, inputs, constants, batch_axis=-1)
        except InputError:
            raise fault from None
    tail = [node for node in nodes if node.output[0] not in values]
    decision = _decide(graph, last, tail, values, output, _float_type(constants, last))
    sums: Any = values[last.output[0]]
    *hidden, final = sums.closed()
    weights, bias = (decision.sign * part[decision.order] for part in (final.weights, final.bias))
    layers = (*hidden, Dense(weights, bias - decision.threshold))
    names = tuple(entry.name for entry in inputs) if 1 < len(inputs) == layers[0].weights.shape[1] else None
    return Network(str(path), layers, decision.labels, decision.zero_is_positive, names).simplified()


def _chosen_output(graph: Graph) -> str:
    """A label if there is one, else the only tensor."""
    kinds = {entry.name: entry.type.tensor_type.elem_type for entry in graph.proto.output}
    tensors = [name for name, kind in kinds.items() if kind] or list(kinds)
    for name in tensors:
        if kinds[name] in _LABEL_TYPES:
            return name
    last_layers = {
        next((node.output[0] for node in graph.needed_for(name)[::-1] if operator(node) in DENSE), None)
        for name in tensors
    }
    if len(last_layers) > 1:
        raise InputError(
            f"{graph.source}: its outputs {listed(tensors)} come from different layers; export one"
        )
    return tensors[0]


def _last_of_body(
    graph: Graph, nodes: _Nodes, inputs: Sequence[onnx.ValueInfoProto], output: str
) -> onnx.NodeProto:
    """The last dense operator, or the last of the linear ones that follow it in single file."""
    varying, last = {entry.name for entry in inputs}, None
    for node in nodes:
        if varying.intersection(node.input):
            varying.update(node.output)
            last = node if operator(node) in DENSE else last
    if last is None:
        raise InputError(f"{graph.source}: it has no dense layer: no {', '.join(DENSE[:-1])} or {DENSE[-1]}")
    while operator(last) != "LinearClassifier" and last.output[0] != output:
        readers = [node for node in nodes if last.output[0] in node.input]
        if len(readers) != 1 or operator(readers[0]) not in LINEAR:
            break
        last = readers[0]
    return last


def _follow_body(
    graph: Graph,
    body: _Nodes,
    inputs: Sequence[onnx.ValueInfoProto],
    constants: dict[str, np.ndarray],
    batch_axis: int,
) -> dict[str, Value]:
    shapes, batches = zip(*(_row_shape(graph, entry, batch_axis) for entry in inputs), strict=True)
    if (width := sum(map(math.prod, shapes))) > MAX_INPUTS:
        raise InputError(f"{graph.source}: {width:,} inputs, past the limit of {MAX_INPUTS:,}")
    values: dict[str, Value] = dict(constants)
    row, first = Flow.start((), (width,)), 0
    for entry, shape in zip(inputs, shapes, strict=True):
        values[entry.name] = row.taken(first + np.arange(math.prod(shape)).reshape(shape))
        first += math.prod(shape)
    for node in body:
        with graph.blaming(described(node)):
            if absent := [name for name in node.input if name and name not in values]:
                raise Unfit(f"nothing before it gives {quoted(absent[0])}")
            values[node.output[0]] = follow(
                graph, node, [values.get(name) for name in node.input], batches[0]
            )
    return values


def _row_shape(graph: Graph, entry: onnx.ValueInfoProto, batch_axis: int) -> tuple[tuple[int, ...], int]:
    """The input's shape for one row, and the number of rows that it was declared with."""
    sizes = [max(size.dim_value, 0) for size in entry.type.tensor_type.shape.dim]
    if sizes.count(0) > 1 or not entry.type.tensor_type.HasField("shape"):
        raise InputError(f"{graph.source}: the input {quoted(entry.name)} has no fixed number of columns")
    batch = 1
    if len(sizes) > 1 and all(sizes):
        batch, sizes[batch_axis] = sizes[batch_axis], 1
    return tuple(size or 1 for size in sizes), batch


def _float_type(constants: dict[str, np.ndarray], last: onnx.NodeProto) -> np.dtype:
    types = [constants[name].dtype for name in last.input if name in constants]
    types += [constant.dtype for constant in constants.values() if constant.dtype.kind == "f"]
    return next((kind for kind in types if kind.kind == "f"), np.dtype(np.float32))


def _decide(
    graph: Graph, last: onnx.NodeProto, tail: _Nodes, values: dict[str, Value], output: str, dtype: np.dtype
) -> Decision:
    sums, name = values[last.output[0]], last.output[0]
    feeds = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
    with graph.blaming(f"its last operators ({', '.join(dict.fromkeys(map(operator, [last, *tail])))})"):
        if not isinstance(sums, Flow):
            raise Unfit("its answer does not depend on the row")
        if sums.size > MAX_NEURONS:
            raise Unfit(f"{sums.size:,} classes are past the limit of {MAX_NEURONS:,}")
        if any(isinstance(values.get(key), Flow) and key != name for node in tail for key in node.input):
            raise Unfit("they use more of the row than the last layer's sums")
        if sums.size > 1 and any(operator(node) == "Clip" for node in tail):
            raise Unfit("Clip makes ties between classes")
        if operator(last) == "LinearClassifier":
            name = f"sums of {name}"
            tail = [_passing_through(last, name, sums.size), *tail]
        evaluator = graph.evaluator(tail, [output])

        def run(totals: Reals) -> np.ndarray:
            results: Any = evaluator.run(None, feeds | {name: totals.astype(dtype).reshape(sums.shape)})
            return np.asarray(results[0])

        return find_decision(run, sums.size, float(max(np.finfo(dtype).eps, np.finfo(np.float32).eps)))


def _passing_through(classifier: onnx.NodeProto, sums: str, count: int) -> onnx.NodeProto:
    """What a `LinearClassifier` does with its sums, once it has them."""
    unit = {"coefficients": np.eye(count).ravel().tolist(), "intercepts": [0.0] * count}
    settings: dict[str, Any] = attributes(classifier) | unit
    return onnx.helper.make_node(
        classifier.op_type, [sums], classifier.output, domain=classifier.domain, **settings
    )
