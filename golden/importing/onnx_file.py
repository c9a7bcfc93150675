"""Reading an ONNX file, and running single operators of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx.inliner import inline_local_functions
from onnx.reference import ReferenceEvaluator

from pocketron.golden.data.spelling import one_line, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_MODEL_BYTES

MAX_OPERATORS = 10_000
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


class Unfit(Exception):
    """An operator is used in a way that has no place in a dense network."""


@dataclass(frozen=True)
class Graph:
    source: str
    proto: onnx.GraphProto
    opsets: dict[str, int]

    def needed_for(self, *names: str) -> list[onnx.NodeProto]:
        """The operators that these tensors depend on, in running order."""
        wanted, nodes = set(names), []
        for node in reversed(self.proto.node):
            if wanted.intersection(node.output):
                wanted.update(filter(None, node.input))
                nodes.append(node)
        return nodes[::-1]

    def evaluator(self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str]) -> ReferenceEvaluator:
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in outputs]
        return ReferenceEvaluator(onnx.helper.make_graph(nodes, "part", [], results), opsets=self.opsets)

    def run(self, node: onnx.NodeProto, operands: Sequence[np.ndarray | None]) -> np.ndarray:
        """The first result of one operator, by ONNX's own implementation."""
        feeds = {name: value for name, value in zip(node.input, operands, strict=True) if name}
        return np.asarray(self.evaluator([node], node.output[:1]).run(None, feeds)[0])  # type: ignore[index]

    @contextmanager
    def blaming(self, place: str) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except (Unfit, ValueError, TypeError, LookupError, RuntimeError) as fault:
            raise InputError(f"{self.source}: cannot take {place}: {_first_line(fault)}") from None


def read_graph(path: Path) -> Graph:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
        _check_bytes(path, len(content))
        model = onnx.load_model_from_string(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except DecodeError:
        raise InputError(f"{path}: not an ONNX file, or a damaged one") from None
    if not model.graph.node or not model.graph.output:
        raise InputError(f"{path}: not an ONNX file, or one with no operators")
    if any(isinstance(name, bytes) for name in _names(model)):  # which is how protobuf shows broken text
        raise InputError(f"{path}: a damaged ONNX file")
    try:
        model = inline_local_functions(model) if model.functions else model
        for tensor in _tensors(model.graph):
            if onnx.external_data_helper.uses_external_data(tensor):
                _load_beside(path, tensor)
    except (onnx.checker.ValidationError, OSError, RuntimeError, ValueError) as fault:
        raise InputError(f"{path}: {_first_line(fault).removeprefix(f'{path}: ')}") from None
    if len(model.graph.node) > MAX_OPERATORS:
        raise InputError(f"{path}: {len(model.graph.node):,} operators, past the limit of {MAX_OPERATORS:,}")
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    return Graph(str(path), model.graph, {"": opsets.get("ai.onnx", onnx.defs.onnx_opset_version())} | opsets)


def operator(node: onnx.NodeProto) -> str:
    """With its domain if that is not ONNX's own, where the same name may mean something else."""
    return node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"


def described(node: onnx.NodeProto) -> str:
    return f"the operator {operator(node)}" + (f" ({quoted(node.name)})" if node.name else "")


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}


def _names(model: onnx.ModelProto) -> Iterator[str]:
    graph = model.graph
    yield from (opset.domain for opset in model.opset_import)
    for entries in (graph.input, graph.output, graph.initializer):
        yield from (entry.name for entry in entries)
    for node in graph.node:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output)


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    yield from (entry.t for node in graph.node for entry in node.attribute if entry.HasField("t"))


def _load_beside(path: Path, tensor: onnx.TensorProto) -> None:
    """A model can name any file as its weights, so only files in its own folder are read."""
    folder, location = path.parent.resolve(), onnx.external_data_helper.ExternalDataInfo(tensor).location
    if not (weights := (folder / location).resolve()).is_relative_to(folder):
        raise ValueError(f"its weights are in {quoted(location)}, which is outside the model's folder")
    if not weights.is_file():
        raise ValueError(f"its weights are in {quoted(location)}, which is not beside it")
    _check_bytes(weights, weights.stat().st_size)
    onnx.external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    tensor.data_location = onnx.TensorProto.DEFAULT


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_MODEL_BYTES >> 20} MiB for a model file")


def _first_line(fault: Exception) -> str:
    return one_line(str(fault).partition("\n")[0])
