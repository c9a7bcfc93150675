import numpy as np
import pandas as pd
import pytest
from command_line import in_process
from onnx_graphs import graph, linear, node, reference, saved

from pocketron.golden.model_file import load_model

SOURCE = linear([[0.5, -0.013, 2.25]], [25.1], node("Sigmoid", "s", "y"))


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(SOURCE, tmp_path)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "tilt": random.normal(0, 3, 300),
            "count": random.integers(1500, 2600, 300),
            "lit": random.random(300) < 0.5,
        }
    )
    frame["state"] = np.where(reference(SOURCE, frame.to_numpy(np.float32))[:, 0] > 0.5, "on", "idle")
    frame.to_csv("rows.csv", index=False)
    return frame


@pytest.mark.parametrize("bits", [4, 12])
def test_the_count_of_changed_answers_is_what_predict_shows(rows, bits, capsys):
    options = ("--labels", "idle,on", "--input-bits", 12, "--weight-bits", bits, "--json")
    facts = in_process(capsys, "import", "model.onnx", "rows.csv", "-o", "m.json", *options).json
    answers = in_process(capsys, "predict", "m.json", "rows.csv").out.split()
    assert facts["changed"] == np.count_nonzero(rows.state != answers) == 300 - facts["correct"]
    assert (facts["rows"], facts["source_correct"]) == (300, 300)
    assert (facts["changed"] > 10) == (bits == 4)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda rows: rows.drop(columns="state").to_csv("other.csv", index=False), ()),
        (lambda rows: rows.to_csv("other.csv"), ()),
        (lambda rows: rows.to_csv("other.csv", index=False, header=False, sep=";", decimal=","), ()),
        (lambda rows: rows.iloc[:, [3, 0, 1, 2]].to_csv("other.csv", index=False), ("--target", "state")),
    ],
)
def test_sample_rows_in_other_forms_give_the_same_weights(rows, write, options, capsys):
    write(rows)
    assert in_process(capsys, "import", "model.onnx", "rows.csv", "-o", "a.json").status == 0
    assert (
        in_process(capsys, "import", "model.onnx", "--data", "other.csv", "-o", "b.json", *options).status
        == 0
    )
    assert load_model("a.json").layers == load_model("b.json").layers


def test_stated_ports_stand_in_for_sample_rows(rows, capsys):
    done = in_process(
        capsys, "import", "model.onnx", "-o", "m.json", "--input-range", -40, 40, "--rate", 0.25
    )
    model = load_model("m.json")
    assert "in 1,024 random rows" in done.out
    assert model.training.rate == 0.25
    assert all(40 * column.scale + abs(column.offset) * column.scale < 127.5 for column in model.columns)
    in_process(capsys, "import", "model.onnx", "-o", "m.json", "--input-kind", "unsigned", "--input-bits", 12)
    assert {str(port) for port in load_model("m.json").inputs.ports} == {"unsigned 12-bit"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.onnx"], "Give sample rows as DATA"),
        (["absent.onnx", "rows.csv"], "absent.onnx: No such file"),
        (["rows.csv", "rows.csv"], "rows.csv: not an ONNX file"),
        (["model.onnx", "digits"], "65 values in a row, but the model takes 3"),
        (["model.onnx", "three"], "false as 0 or -1"),
        (["model.onnx", "numbered.csv"], "choose the column of labels with --target"),
        (["model.onnx", "rows.csv", "--labels", "a,A"], "2 different names"),
        (["model.onnx", "rows.csv", "--rate", 0.3], "--rate: must be a power of two"),
        (["model.onnx", "rows.csv", "--weight-bits", 62, "--input-bits", 24], "past the limit of 64"),
        (["model.onnx", "rows.csv", "--input-kind", "bipolar"], "only one of"),
        (["model.onnx", "--input-kind", "signed"], "with --input-bits"),
        (["model.onnx", "--input-range", 1, 1], "a higher one"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(rows, arguments, message, capsys, tmp_path):
    rows.iloc[:, [1, 2, 1, 0]].to_csv("numbered.csv", index=False, header=False)
    done = in_process(capsys, "import", *arguments, "-o", "m.json")
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert not (tmp_path / "m.json").exists()


def test_the_onnx_file_is_not_overwritten(rows, capsys):
    assert "destroy" in in_process(capsys, "import", "model.onnx", "rows.csv", "-o", "model.onnx").err


@pytest.mark.parametrize("curve", ["Identity", "Relu", "Sigmoid", "Tanh"])
def test_an_imported_model_verifies_in_hardware(rows, curve, capsys, tmp_path):
    random = np.random.default_rng(1)
    nodes = [node("MatMul", "x w1", "s"), node(curve, "s", "h"), node("Gemm", "h w2 b2", "y")]
    constants = {
        "w1": random.normal(size=(2, 2)),
        "w2": random.normal(size=(2, 3)),
        "b2": random.normal(size=3),
    }
    saved(graph(nodes, constants, [None, 2]), tmp_path)
    in_process(capsys, "import", "model.onnx", "-o", "m.json", "--input-range", -2, 2, "--weight-bits", 5)
    assert in_process(capsys, "verify", "m.json", "--rows", 40, "--on", "amaranth", "--json").json["ok"]
