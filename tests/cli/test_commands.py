import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import PROGRAM, in_process, piped
from needs import needs


@pytest.fixture
def pocketron(capsys, tmp_path, monkeypatch):
    """In a new folder that holds `or.json` and a small `data.csv`."""
    monkeypatch.chdir(tmp_path)
    rows = [f"{k / 7:.2f},{1500 + 37 * k % 900},{'hot' if k > 11 else 'cold'}" for k in range(30)]
    Path("data.csv").write_text("\n".join(["level,counts,state", *rows]))
    assert in_process(capsys, "train", "or", "--rule", "perceptron", "-o", "or.json").status == 0
    return lambda line: in_process(capsys, *shlex.split(line))


def test_the_lab_gives_its_answers_and_each_command_repeats_one(pocketron):
    done = pocketron("lab --out 'my lab' --json")
    lines = done.json["exercises"]
    assert done.status == 0 and "".join(line["exercise"] for line in lines).startswith("abcddef")
    answers = [
        "(-1, 1, 1) after 5 steps",
        "(1, 1, 1) after 7 steps",
        "(-1, -1) gives -1",
        "(-4, 2, -2, 2) after 30 steps",
    ]
    assert [line["answer"] for line in lines[:4]] == answers
    assert all("3 of 4" in line["answer"] for line in lines[5:7])
    for folder in ("a-and", "b-or", "e-xor", "f-xor"):
        assert {".png", ".svg", ".v", ".json"} <= {file.suffix for file in Path("my lab", folder).iterdir()}
    assert pocketron(lines[6]["command"].removeprefix("pocketron")).status == 0
    assert Path("pocketron-out/xor/trainer.v").read_text() == Path("my lab/f-xor/trainer.v").read_text()
    shell = lines[2]["command"].replace("pocketron predict", f"{shlex.join(PROGRAM)} predict")
    assert subprocess.check_output(shell, shell=True, text=True) == "-1\n"


@needs("icarus")
def test_run_writes_cores_that_verify_and_a_model_that_predicts(pocketron):
    facts = pocketron("run data.csv --out out --steps 300 --test-split 0.2 --json").json
    assert facts["ok"] and (facts["rows"], facts["test_rows"], facts["mismatches"]) == (24, 6, 0)
    assert facts["compared"] == facts["steps"] and Path("out/report.html").exists()
    answers = pocketron("predict out/model.json data.csv").out.split()
    right = sum(
        a == line.split(",")[2]
        for a, line in zip(answers, Path("data.csv").read_text().split()[1:], strict=True)
    )
    assert right == facts["correct"] + facts["test_correct"]
    assert pocketron("predict out/model.json data.csv --on amaranth").out.split() == answers
    assert (
        pocketron("verify out/model.json --verilog out/frozen.v --rows 99 --on icarus --json").json[
            "compared"
        ]
        == 99
    )
    assert pocketron("verify out/model.json --verilog out/trainer.v --rows 20 --on icarus").status == 0


@needs("icarus")
def test_a_mismatch_is_exit_1_with_json_and_a_waveform(pocketron):
    pocketron("train and --rule perceptron -o and.json")
    assert pocketron("verilog and.json -o and.v --bus none --latency 2 --json").json["latency"] == 2
    done = pocketron("verify or.json --verilog and.v --on icarus --json")
    assert (done.status, done.json["ok"], done.json["mismatches"], done.json["compared"]) == (1, False, 2, 4)
    assert "$enddefinitions" in Path(done.json["waveform"]).read_text()


def test_training_in_hardware_saves_the_same_model_and_a_trace(pocketron):
    done = pocketron("train or --rule perceptron --on amaranth -o hard.json --trace t.csv --vcd w.vcd")
    assert Path("hard.json").read_text() == Path("or.json").read_text() and Path("w.vcd").exists()
    lines = Path("t.csv").read_text().split()
    assert lines[:3] == ["step,row,sum,w0,w1,w2", "1,0,0,-1,1,1", "2,1,-1,0,0,2"] and len(lines) == 8
    assert lines[2].split(",") in [line.split() for line in done.out.splitlines()]


def test_not_converging_is_a_result_unless_an_accuracy_is_demanded(pocketron):
    done = pocketron("train xor --json")
    assert (done.status, done.json["converged"], done.json["correct"], done.json["separable"]) == (
        0,
        False,
        3,
        False,
    )
    assert pocketron("train xor --min-accuracy 0.75").status == 0
    assert pocketron("train xor --min-accuracy 0.8 --json").status == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train missing.csv -o or.json", "missing.csv"),
        ("train and --rule ratchet --order sequential -o or.json", "sequential"),
        ("train and --rule hebb -o or.json", "--rule"),
        ("train and --rate 0.3 -o or.json", "power of two"),
        ("train and --weight-bits 1 -o or.json", "--weight-bits"),
        ("train and --steps -1 -o or.json", "--steps"),
        ("train and -o or.json --trace .", "folder"),
        ("train and -o or.json --on spice", "spice"),
        ("train and -o or.json --vcd w.vcd", "--on"),
        ("train and -o or.json/inside.json", "is a file"),
        ("train data.csv -o data.csv", "destroy"),
        ("run data.csv --capacity 3 --out .", "do not fit"),
        ("run and --on golden", "nothing to compare"),
        ("predict data.csv", "not a JSON model"),
        ("verilog or.json -o or.json", "destroy"),
        ("verilog or.json -o x.v --core online --bus none", "--bus none"),
        ("verilog or.json -o x.v --module 'a; b'", "--module"),
        ("verilog or.json -o x.v --data or", "trainer"),
        ("verify or.json --verilog data.csv", "data.csv:1: syntax error"),
        ("verify or.json three", "three"),
        ("verify or.json --rows 0", "--rows"),
        ("lab --ask", "terminal"),
    ],
)
def test_bad_input_is_exit_2_with_one_message_and_changes_nothing(pocketron, line, cause):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    done = pocketron(line)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and cause in done.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_missing_simulator_is_named_by_verify_and_by_doctor(pocketron, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = pocketron("verify or.json --on icarus")
    assert done.status == 2 and "install" in done.err
    works = {name: tool["works"] for name, tool in pocketron("doctor --json").json["tools"].items()}
    assert works["amaranth"] and works["compiled"] and not works["icarus"] and not works["verilator"]


def test_rows_from_a_pipe(pocketron):
    assert piped("-1 -1\n\n1,-1\r\n+1, 1", "predict", "or.json").out == "-1\n1\n1\n"
    done = piped("1 1\n1 7\n", "predict", "or.json")
    assert done.status == 2 and "line 2" in done.err


def test_rows_from_the_keyboard_with_a_slip(pocketron):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"-1 -1\n1 7\n1 -1\n\n")
    command = [*PROGRAM, "predict", "or.json", "--on", "amaranth"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr.count("u1 u2> ")) == (0, "-1\n1\n", 4)


def test_help_imports_nothing_heavy():
    code = "import sys, pocketron.cli.main as m; m.application(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "typer" in loaded and not loaded & {"numpy", "amaranth", "pydantic", "matplotlib"}
