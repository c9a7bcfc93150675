"""Small ONNX graphs, built as the exporters of PyTorch and Keras build them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator


def node(operator, inputs, outputs, **settings):
    is_ml = operator in ("LinearClassifier", "Scaler", "Binarizer", "TreeEnsembleClassifier")
    domain = settings.pop("domain", "ai.onnx.ml" if is_ml else "")
    return helper.make_node(operator, inputs.split(), outputs.split(), domain=domain, **settings)


def graph(nodes, constants, shape, output=TensorProto.FLOAT, opset=17, dtype=np.float32):
    """The input is `x` and the output `y`. Constants of floats get `dtype`."""
    arrays = {name: np.asarray(value) for name, value in constants.items()}
    tensors = [
        numpy_helper.from_array(array.astype(dtype) if array.dtype.kind == "f" else array, name)
        for name, array in arrays.items()
    ]
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    body = helper.make_graph(nodes, "test", [x], [helper.make_tensor_value_info("y", output, None)], tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(body, opset_imports=opsets)


def linear(weights, bias, *tail, constants=(), **options):
    """A PyTorch `Linear`, whose sums are `s` if there is a tail."""
    weights = np.array(weights, float)
    gemm = node("Gemm", "x w b", "s" if tail else "y", alpha=1.0, beta=1.0, transB=1)
    constants = {"w": weights, "b": np.array(bias, float), **dict(constants)}
    return graph([gemm, *tail], constants, ["rows", weights.shape[1]], **options)


def saved(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def reference(model, x):
    return ReferenceEvaluator(model).run(None, {model.graph.input[0].name: x})[0]
