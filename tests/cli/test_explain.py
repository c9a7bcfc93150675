import json
import re
import subprocess

import numpy as np
import pytest
from command_line import in_process
from needs import needs

AIRCRAFT = {
    "inputs": {"count": 2, "kind": "unsigned", "bits": 8, "fraction": 4},
    "layers": [{"weights": [[3, -2]], "bias": [16], "activation": "step", "fraction": 1}],
}
XOR = {
    "inputs": {"count": 2, "kind": "unsigned", "bits": 1},
    "layers": [
        {"weights": [[-2, -2], [-2, -2]], "bias": [3, 1], "activation": "step", "fraction": 1},
        {"weights": [[2, -2]], "bias": [-1], "activation": "step", "fraction": 1},
    ],
}
RELU = {
    "inputs": {"count": 1, "kind": "signed", "bits": 6, "fraction": 2},
    "layers": [
        {"weights": [[6]], "bias": [4], "activation": "relu", "fraction": 2, "drop": 1},
        {"weights": [[-3]], "bias": [8], "activation": "linear", "fraction": 1},
    ],
}
AND = {
    "inputs": {"count": 2, "kind": "bipolar"},
    "layers": [{"weights": [[1, 1]], "bias": [-1], "activation": "sign"}],
}
ROW = "21.5,2000001234,yes,dark red"


@pytest.fixture
def explain(capsys, tmp_path):
    def run(model, *arguments):
        if isinstance(model, dict):
            (tmp_path / "typed.json").write_text(json.dumps(model))
        return in_process(
            capsys, "explain", tmp_path / "typed.json" if isinstance(model, dict) else model, *arguments
        )

    return run


@pytest.fixture
def trained(capsys, tmp_path):
    """A real column, counts far from zero, a yes/no column and a category."""
    random, lines = np.random.default_rng(2), ["heat,count,wet,colour,state"]
    for _ in range(80):
        heat, count, wet, colour = random.normal(20, 3), *random.integers([3000, 2, 3])
        state = "on" if heat - 20 + (count - 1500) / 400 + wet - colour > 0 else "off"
        lines.append(
            f"{heat:.2f},{2 * 10**9 + count},{('no', 'yes')[wet]},"
            f"{('blue', 'dark red', 'tan')[colour]},{state}"
        )
    (tmp_path / "data.csv").write_text("\n".join(lines))
    assert in_process(capsys, "train", tmp_path / "data.csv", "-o", tmp_path / "model.json").status == 0
    return tmp_path / "model.json"


def test_a_typed_model_has_the_lectures_weights(explain):
    facts = explain(AIRCRAFT, "0.4", "0.5", "--json").json
    assert (facts["layers"][0]["bias"], facts["layers"][0]["weights"]) == ([0.5], [[1.5, -1.0]])
    assert {key: facts["row"][key] for key in ("values", "x", "sums", "y", "answer")} == {
        "values": [6, 8],
        "x": "16'b0000100000000110",
        "sums": [[18]],
        "y": "1'b1",
        "answer": "1",
    }
    assert re.search(r"target +18 +0\.5625\n", explain(AIRCRAFT, "--row", "0.4 0.5").out)


def test_the_printed_weights_give_the_sum_in_the_users_units(explain, trained):
    text, facts = explain(trained, ROW).out, explain(trained, ROW, "--json").json
    printed = dict(
        re.findall(r"^ +(\S.*?)  +(-?[\d.]+(?:e[-+]\d+)?)$", text.partition("Input ports")[0], re.M)
    )
    cells = {"(bias)": 1, "heat": 21.5, "count": 2000001234, "wet": 1, "colour=dark red": 1}
    assert set(printed) == {*cells, "colour=blue", "colour=tan"}
    total = sum(float(printed[name]) * cell for name, cell in cells.items())
    exact = facts["row"]["sums"][0][0] / 2 ** facts["layers"][0]["sum_fraction"]
    half_a_step = abs(float(printed["heat"])) / json.loads(trained.read_text())["columns"][0]["scale"] / 2
    assert total == pytest.approx(exact, abs=half_a_step + 1e-3)
    assert half_a_step < abs(exact) / 10
    assert "The positive side is on" in text


@pytest.mark.parametrize(
    "words", [ROW.split(","), ["21.5,", "2000001234,", "yes,", "dark red"], ["--row", ROW]]
)
def test_every_way_to_type_a_row_is_the_same(explain, trained, words):
    assert explain(trained, *words).out == explain(trained, ROW).out


@pytest.mark.parametrize("words", [["-1", "1"], ["-1 1"], ["-1,+1"], ["--row", "-1 1"], ["--", "-1", "1"]])
def test_a_row_may_start_with_a_negative_number(explain, words):
    row = explain(AND, "--json", *words).json["row"]
    assert (row["x"], row["sums"], row["y"], row["answer"]) == ("2'b10", [[-1]], "2'b11", "-1")


@pytest.mark.parametrize("core", ["trainer", "online"])
def test_widths_are_those_of_the_verilog(explain, trained, capsys, tmp_path, core):
    made = in_process(capsys, "verilog", trained, "--core", core, "-o", tmp_path / "core.v", "--json").json
    cores = explain(trained, "--json").json["cores"]
    bits = {(kind, width["what"]): width["bits"] for kind in cores for width in cores[kind]["widths"]}
    assert bits[core, "weights"] == made["weight_bits"]
    assert (bits["frozen", "a row"], bits["frozen", "an answer"]) == (
        made["ports"]["i_x"],
        made["ports"]["o_y"],
    )


@needs("icarus")
def test_the_literals_work_in_a_test_bench(explain, trained, capsys, tmp_path):
    rows = [explain(trained, row, "--json").json["row"] for row in (ROW, "12,2000000100,no,tan")]
    in_process(capsys, "verilog", trained, "--bus", "none", "--latency", 0, "-o", tmp_path / "core.v")
    drive = "".join(f'x = {row["x"]}; #1 $display("1\'b%b", y);' for row in rows)
    width = rows[0]["x"].partition("'")[0]
    bench = (
        f"module t; reg [{width}-1:0] x; wire y; pocketron_frozen c(.x(x), .y(y)); initial begin {drive} end"
    )
    (tmp_path / "bench.v").write_text(f"{bench} endmodule")
    subprocess.run(["iverilog", "-o", "bench", "bench.v", "core.v"], cwd=tmp_path, check=True)
    shown = subprocess.run(["vvp", "bench"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert shown.split() == [row["y"] for row in rows] == ["1'b1", "1'b0"]


def test_layers_are_explained_one_by_one(explain):
    facts = explain(XOR, "1 0", "--json").json
    assert [layer["bias"] for layer in facts["layers"]] == [[1.5, 0.5], [-0.5]]
    assert facts["layers"][1]["inputs"] == facts["layers"][0]["neurons"]
    assert (facts["row"]["sums"], facts["row"]["answer"]) == ([[1, -1], [1]], "1")
    assert "No trainer core: " in explain(XOR).out


def test_real_weights_follow_the_binary_point_through_a_relu(explain):
    facts = explain(RELU, "2", "--json").json
    assert [(layer["weights"], layer["bias"]) for layer in facts["layers"]] == [
        ([[1.5]], [0.25]),
        ([[-1.5]], [0.5]),
    ]
    assert float(facts["row"]["answer"]) == 0.5 - 1.5 * (0.25 + 1.5 * 2)
    assert re.search(r"layer 1 outputs +7 +relu", explain(RELU).out)


def test_a_clamped_cell_is_reported(explain):
    assert "Clamped 1 cell" in explain(AIRCRAFT, "99 1").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["1"], "1 value"),
        (["1", "x"], "'x'"),
        (["--row", ""], "no values"),
        (["1 1", "--row", "1 1"], "once"),
    ],
)
def test_a_bad_row_is_refused(explain, words, cause):
    done = explain(AND, *words)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
