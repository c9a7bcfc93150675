import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_graphs import graph, linear, node, reference, saved
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC

from pocketron.golden.errors import InputError
from pocketron.golden.importing import from_onnx
from pocketron.golden.importing.onnx_reader import read_onnx
from pocketron.golden.inference import predict

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
GRID = np.array(list(itertools.product(range(-4, 4), repeat=2)))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def sums(network, x):
    for layer in network.layers:
        x = layer.outputs(x)
    return x


@pytest.mark.parametrize("bias_shape", [None, (), (3,), (1, 3), (1, 1)])
@pytest.mark.parametrize(("turn_a", "turn_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("rows", ["rows", 1, 4])
def test_gemm_with_every_attribute(rows, turn_a, turn_b, bias_shape, tmp_path):
    x, weights = normal(1 if rows == 1 else 4, 4), normal(4, 3)
    constants = {"w": weights.T if turn_b else weights} | (
        {} if bias_shape is None else {"c": normal(*bias_shape)}
    )
    gemm = node("Gemm", "x " + " ".join(constants), "y", alpha=-0.5, beta=3.0, transA=turn_a, transB=turn_b)
    model = graph([gemm], constants, [4, rows] if turn_a else [rows, 4])
    expected = reference(model, x.T if turn_a else x)
    np.testing.assert_allclose(sums(read_onnx(saved(model, tmp_path)), x), expected, atol=1e-5)


@pytest.mark.parametrize("curve", ["Relu", "Sigmoid", "Tanh", "Identity"])
@pytest.mark.parametrize("flatten", ["Flatten", "view", "fixed"])
def test_a_network_as_pytorch_exports_it(flatten, curve, tmp_path):
    head = {
        "Flatten": [node("Flatten", "x", "flat", axis=1)],
        "fixed": [node("Reshape", "x fixed", "flat")],
        "view": [
            node("Shape", "x", "shape"),
            node("Constant", "", "zero", value=onnx.numpy_helper.from_array(np.array(0))),
            node("Gather", "shape zero", "rows", axis=0),
            node("Unsqueeze", "rows axes", "listed"),
            node("Concat", "listed rest", "wanted", axis=0),
            node("Reshape", "x wanted", "flat"),
        ],
    }[flatten]
    body = [
        node("Gemm", "flat w1 b1", "s1", transB=1),
        node("BatchNormalization", "s1 scale shift mean variance", "normal", epsilon=0.01),
        node(curve, "normal", "h"),
        node("Dropout", "h", "kept mask"),
        node("Transpose", "w2", "turned", perm=[1, 0]),
        node("MatMul", "kept turned", "s2"),
        node("LogSoftmax", "s2", "y", axis=1),
    ]
    constants = dict(zip(("b1", "scale", "shift", "mean"), normal(4, 5), strict=True))
    constants |= {"w1": normal(5, 6), "variance": normal(5) ** 2, "w2": normal(3, 5)}
    constants |= {"axes": [0], "rest": [-1], "fixed": [20, 6]}
    model, x = graph(head + body, constants, [20, 1, 2, 3]), normal(20, 1, 2, 3)
    found = sums(read_onnx(saved(model, tmp_path)), x.reshape(20, 6))
    np.testing.assert_allclose(np.diff(found), np.diff(reference(model, x)), atol=1e-4)


def test_a_network_as_keras_exports_it(tmp_path):
    nodes = [
        node("Cast", "x", "cast", to=TensorProto.FLOAT),
        node("Transpose", "cast", "last", perm=[0, 2, 1]),
        node("Reshape", "last flat", "row"),
        node("Sub", "row mean", "centred"),
        node("Sqrt", "variance", "root"),
        node("Max", "root least", "spread"),
        node("Div", "centred spread", "scaled"),
        node("MatMul", "scaled w1", "p1"),
        node("Add", "p1 b1", "s1"),
        node("Relu", "s1", "h"),
        node("MatMul", "h w2", "p2"),
        node("Add", "b2 p2", "s2"),
        node("Sigmoid", "s2", "p"),
        node("Identity", "p", "y"),
    ]
    constants = {"flat": [-1, 6], "mean": normal(1, 6), "variance": normal(6) ** 2, "least": 1e-7}
    constants |= {"w1": normal(6, 4), "b1": normal(4), "w2": normal(4, 1), "b2": normal(1)}
    model, x = graph(nodes, constants, ["unk__6", 2, 3]), normal(50, 2, 3)
    found = sums(read_onnx(saved(model, tmp_path)), x.reshape(50, 6))
    np.testing.assert_allclose(1 / (1 + np.exp(-found)), reference(model, x), atol=1e-5)


def test_weights_may_stand_on_the_left(tmp_path):
    model = graph([node("MatMul", "w x", "y")], {"w": normal(3, 5)}, [5])
    network = read_onnx(saved(model, tmp_path))
    np.testing.assert_allclose(sums(network, normal(1, 5))[0], reference(model, normal(1, 5)[0]), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "steps"),
    [
        (np.float32, [Perceptron()]),
        (np.float32, [LinearSVC()]),
        (np.float32, [StandardScaler(), LogisticRegression()]),
        (np.float64, [StandardScaler(), LogisticRegression()]),
        (np.float64, [MinMaxScaler(), PCA(3), SGDClassifier(random_state=0)]),
        (np.float32, [SGDClassifier(loss="log_loss", alpha=0.1, random_state=0)]),
        (np.float32, [MLPClassifier((5, 4), activation="tanh", solver="lbfgs", max_iter=30, random_state=0)]),
        (np.float64, [MLPClassifier((5,), solver="lbfgs", max_iter=30, random_state=0)]),
    ],
)
def test_the_exports_of_scikit_learn(steps, dtype, classes, tmp_path):
    x, y = load_iris(return_X_y=True)
    labels = np.array(["no", "yes", "no"] if classes == 2 else [5, 7, 9])[y]
    estimator = (make_pipeline(*steps) if len(steps) > 1 else steps[0]).fit(x, labels)
    network = read_onnx(saved(to_onnx(estimator, x[:1].astype(dtype)), tmp_path))
    assert np.array_equal(np.array(network.labels)[network.answers(x)], estimator.predict(x).astype(str))


def test_an_export_with_an_input_for_each_column_is_matched_by_name(tmp_path):
    x, y = load_iris(return_X_y=True, as_frame=True)
    x = x.set_axis(list("abcd"), axis=1).astype(np.float32)
    estimator = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y)
    x.assign(target=y).iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    result = from_onnx(saved(to_onnx(estimator, x[:1]), tmp_path), tmp_path / "rows.csv")
    assert [column.name for column in result.model.columns] == list("abcd")
    assert result.source_correct == np.count_nonzero(estimator.predict(x) == y)


@pytest.mark.parametrize(
    "tail",
    [
        [node("Greater", "s zero", "y")],
        [node("GreaterOrEqual", "s zero", "y")],
        [node("Less", "s three", "y")],
        [node("LessOrEqual", "s three", "y")],
        [node("Greater", "three s", "y")],
        [node("Sigmoid", "s", "p"), node("Greater", "p half", "y")],
        [node("Sigmoid", "s", "p"), node("GreaterOrEqual", "p half", "y")],
        [node("Sigmoid", "s", "p"), node("Greater", "p most", "y")],
        [node("Sigmoid", "s", "p"), node("Round", "p", "y")],
        [node("Tanh", "s", "p"), node("Binarizer", "p", "y")],
        [node("Neg", "s", "n"), node("Concat", "s n", "both", axis=1), node("ArgMax", "both", "y", axis=1)],
    ],
    ids=lambda tail: "-".join(step.op_type for step in tail),
)
def test_a_sum_on_the_threshold_gets_the_answer_of_the_source(tail, tmp_path):
    constants = {"zero": 0.0, "half": 0.5, "most": 0.9, "three": 3.0}
    model = linear([[2, -1]], [1], *tail, constants=constants, output=TensorProto.UNDEFINED)
    result = from_onnx(saved(model, tmp_path), input_kind="signed", input_bits=3)
    assert np.array_equal(predict(result.model, GRID), reference(model, GRID.astype(np.float32)))


@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_tie_goes_to_the_same_class(classes, operator, last, tmp_path):
    tail = node(operator, "s", "y", axis=1, select_last_index=last)
    model = linear([[1, 0], [0, 1], [-1, 1]][:classes], [0, 1, 0][:classes], tail, output=TensorProto.INT64)
    imported = from_onnx(saved(model, tmp_path), input_kind="signed", input_bits=3).model
    labels = np.array(imported.outputs[0].labels, int)
    assert np.array_equal(labels[predict(imported, GRID)], reference(model, GRID.astype(np.float32)))


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
@pytest.mark.parametrize("weights", [[1.0, -2.0], [1.0, -2.0, -1.0, 1.0], [1.0, 0.0, 0.0, 1.0, -1.0, 1.0]])
def test_linear_classifier_behind_a_scaler(weights, transform, tmp_path):
    settings = {
        "intercepts": [1.0] * (len(weights) // 2),
        "classlabels_ints": [4, 6, 8][: max(len(weights) // 2, 2)],
    }
    nodes = [
        node("Scaler", "x", "z", offset=[1.0, -1.0], scale=[0.5, 0.25]),
        node("LinearClassifier", "z", "y scores", coefficients=weights, post_transform=transform, **settings),
    ]
    model = graph(nodes, {}, [None, 2], TensorProto.INT64)
    imported = from_onnx(saved(model, tmp_path), input_kind="signed", input_bits=3).model
    labels = np.array(imported.outputs[0].labels, int)
    assert np.array_equal(labels[predict(imported, GRID)[:, 0]], reference(model, GRID.astype(np.float32)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_bare_probability_is_positive_above_a_half(dtype, tmp_path):
    model = linear([[2, -1]], [1], node("Sigmoid", "s", "y"), dtype=dtype)
    imported = from_onnx(saved(model, tmp_path), input_kind="signed", input_bits=3).model
    assert np.array_equal(predict(imported, GRID), reference(model, GRID.astype(dtype)) > 0.5)


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ([node("LeakyRelu", "s", "h"), node("Conv", "h w", "y")], "operators LeakyRelu, Conv;"),
        ([node("Relu", "s", "y", domain="com.example")], "operator com.example.Relu;"),
        ([node("Softmax", "s", "h", name="inner"), node("MatMul", "h w", "y")], "Softmax .*inner"),
        ([node("Relu", "s", "h"), node("Add", "h x", "r"), node("MatMul", "r w", "y")], "Add: it joins"),
        ([node("Mul", "s s", "y")], "Mul: it multiplies two"),
        ([node("MatMul", "s wide", "y")], r"MatMul: weights of shape \(5, 5\) do not fit"),
        ([node("MatMul", "s absent", "y")], "nothing before it gives .absent"),
        ([node("Cast", "s", "i", to=TensorProto.INT32), node("MatMul", "i w", "y")], "Cast: .* rounds"),
        ([node("Relu", "s", "y")], r"Relu\): its answer is not the largest"),
        ([node("Softmax", "s", "y", axis=0)], "not the largest"),
        ([node("Softmax", "s", "p"), node("Mul", "p priors", "y")], "not the largest"),
        ([node("Greater", "s b", "y")], "3 answers for a row"),
        ([node("Div", "s b", "y")], "NaN or infinite"),
    ],
)
def test_what_cannot_be_taken_is_named(tail, message, tmp_path):
    constants = {"wide": normal(5, 5), "priors": [1.0, 1.1, 1.0]}
    with pytest.raises(InputError, match=message):
        read_onnx(saved(linear(normal(3, 3), [0, 1, 2], *tail, constants=constants), tmp_path))


def test_limits_are_stated(tmp_path):
    with pytest.raises(InputError, match="1,000,000,000 inputs, past the limit"):
        read_onnx(saved(graph([node("MatMul", "x w", "y")], {"w": [1.0]}, [None, 10**9]), tmp_path))


def test_weights_are_read_from_the_models_folder_and_nowhere_else(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = folder / "model.onnx"
    onnx.save(linear([[2, -1]], [1]), path, save_as_external_data=True, location="w.data", size_threshold=0)
    assert read_onnx(path).layers[0].weights.tolist() == [[2, -1]]
    outside = (folder / "w.data").rename(tmp_path / "w.data")
    (folder / "link.data").symlink_to(outside)
    cases = {
        "w.data": "not beside it",
        "../w.data": "outside",
        str(outside): "outside",
        "link.data": "outside",
    }
    for location, message in cases.items():
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            next(entry for entry in tensor.external_data if entry.key == "location").value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match=message):
            read_onnx(path)


def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path):
    tail = [node("Relu", "s", "h"), node("MatMul", "h w", "z"), node("Softmax", "z", "y", axis=1)]
    whole, random, refused = (
        linear([[2, -1], [1, 1]], [1, 0], *tail).SerializeToString(),
        np.random.default_rng(0),
        0,
    )
    for trial in range(300):
        content = bytearray(whole[: len(whole) if trial % 10 else random.integers(1, len(whole))])
        content[random.integers(len(content))] = random.integers(256)
        (tmp_path / "damaged.onnx").write_bytes(content)
        try:
            from_onnx(tmp_path / "damaged.onnx", input_kind="bipolar")
        except InputError as fault:
            refused += "damaged.onnx" in str(fault)
    assert refused > 100
