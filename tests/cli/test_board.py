"""`serve`, `--on PORT` and `build`, as a user runs them."""

import shlex
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from command_line import PROGRAM, in_process
from examples import LAB_ANSWERS
from sklearn.datasets import load_iris

from pocketron.golden.model_file import load_model


@pytest.fixture
def pocketron(capsys, tmp_path, monkeypatch):
    """In a new folder that holds `iris.csv`."""
    monkeypatch.chdir(tmp_path)
    np.savetxt("iris.csv", np.column_stack(load_iris(return_X_y=True)), "%g", ",")
    return lambda line: in_process(capsys, *shlex.split(line))


@contextmanager
def served(arguments):
    with subprocess.Popen(
        [*PROGRAM, "serve", *arguments.split()], stdout=subprocess.PIPE, text=True
    ) as board:
        try:
            yield board.stdout.readline().strip()
        finally:
            board.terminate()


@pytest.mark.parametrize("tables", [("and", "or"), pytest.param(("three",), marks=pytest.mark.slow)])
def test_the_lab_tables_train_on_a_pseudo_terminal(pocketron, tables):
    pocketron(f"train {tables[0]} --rule perceptron -o m.json")
    with served("m.json --core trainer") as port:
        for table in tables:
            facts = pocketron(f"train {table} --rule perceptron --on {port} -o {table}.json --json").json
            layer = load_model(f"{table}.json").layers[0]
            assert facts["ok"] and ((*layer.bias, *layer.weights[0]), facts["steps"]) == LAB_ANSWERS[table]
        on_board = pocketron(f"predict {table}.json {table} --on {port}").out
        assert on_board == pocketron(f"predict {table}.json {table}").out
        if len(tables) > 1:
            for line, cause in {
                "predict and.json and": "does not hold this model's weights",
                "train and": "--rule perceptron, but this run needs ratchet",
                "train three --rule perceptron": "another shape",
                "train and --rule perceptron --weight-bits 3": "--weight-bits",
                "verify and.json --core online": "core: trainer",
                "verify and.json --vcd w.vcd": "needs simulated hardware",
            }.items():
                done = pocketron(f"{line} --on {port}")
                assert done.status == 2 and cause in done.err


@pytest.mark.slow
def test_iris_runs_on_a_socket(pocketron):
    pocketron("train iris.csv --steps 5000 -o iris.json")
    with served("iris.json --core trainer --port 0") as port:
        facts = pocketron(f"run iris.csv --steps 5000 --on {port} --out out --json").json
        assert (facts["ok"], facts["simulator"], facts["compared"]) == (True, port, 5000)
        assert Path("out/model.json").read_text() == Path("iris.json").read_text()
        Path("more.csv").write_text(Path("iris.csv").read_text() * 2)
        assert "do not fit" in pocketron(f"verify iris.json more.csv --on {port}").err


def test_a_port_that_is_missing_silent_or_taken(pocketron, monkeypatch):
    pocketron("train and -o m.json")
    monkeypatch.setattr("pocketron.sim.board.line._PATIENCE_SECONDS", 0)
    assert "could not open port" in pocketron("predict m.json and --on ./no-such-port").err
    with socket.create_server(("127.0.0.1", 0)) as silent:
        number = silent.getsockname()[1]
        done = pocketron(f"predict m.json and --on socket://127.0.0.1:{number}")
        assert done.status == 2 and "no reply came" in done.err
        assert "in use" in pocketron(f"serve m.json --port {number}").err


def test_a_demo_bitstream_is_built_and_handed_to_the_programmer(pocketron, monkeypatch, tmp_path):
    pocketron("train and --rule perceptron -o m.json")
    monkeypatch.setenv("ICEPROG", "./no-programmer")
    done = pocketron("build m.json --board icestick --demo -o demo.bin --program")
    assert done.status == 2 and "no-programmer is not installed" in done.err
    (programmer := tmp_path / "programmer").write_text('#!/bin/sh\ncp "$1" loaded.bin\n')
    programmer.chmod(0o755)
    monkeypatch.setenv("ICEPROG", str(programmer))
    facts = pocketron("build m.json --board icestick --demo -o demo.bin --program --json").json
    assert facts["cells"] < 1280 and facts["fmax_mhz"] > facts["clock_mhz"] == 12
    assert b"\x7e\xaa\x99\x7e" in Path("demo.bin").read_bytes()[:64]  # an iCE40's preamble
    assert Path("loaded.bin").read_bytes() == Path("demo.bin").read_bytes()


@pytest.mark.parametrize(
    ("board", "script"), [("arty-a7-35", "top.tcl"), ("de10-lite", "top.qsf"), ("tang-nano-9k", "top.cst")]
)
def test_a_vendors_board_gets_a_project(pocketron, board, script):
    pocketron("train and -o m.json")
    assert pocketron(f"build m.json --board {board} -o project").status == 0
    assert (
        "module pocketron_frozen" in Path("project/core.v").read_text() and Path("project", script).exists()
    )
    assert not any(str(Path(__file__).parents[2]) in file.read_text() for file in Path("project").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("iris.csv", "--board icebreaker"),
        ("iris.csv", "--board icebreaker --core trainer"),
        ("iris.csv", "--board ulx3s-25f"),
        ("iris.csv", "--board ulx3s-25f --core trainer"),
        ("three", "--board icestick --core trainer"),
    ],
)
def test_bitstreams_meet_timing(pocketron, data, options):
    pocketron(f"train {data} -o m.json")
    facts = pocketron(f"build m.json {options} -o m.bit --json").json
    assert facts["ok"] and facts["fmax_mhz"] >= facts["clock_mhz"] and Path("m.bit").stat().st_size > 30_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--board versa-ecp5 --latency 0 --clock-mhz 100", "timing is not met"),
        ("--board icestick --core trainer --lanes 4", "does not fit"),
    ],
)
def test_a_failed_build_is_exit_1_and_writes_nothing(pocketron, options, cause):
    pocketron("train iris.csv -o m.json")
    done = pocketron(f"build m.json {options} -o m.bit")
    assert done.status == 1 and cause in done.out and not Path("m.bit").exists()
