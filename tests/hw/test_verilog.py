"""The exported file: legal, repeatable, and exact at the corners of arithmetic."""

import os
import subprocess
import sys

import pytest
from examples import random_dataset, typed_model
from needs import needs

from pocketron.golden.columns import Column, Output
from pocketron.golden.errors import InputError
from pocketron.golden.model_file import save_model
from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.datasheet import read_design
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.verify import verify

DATA = random_dataset(0, classes=3)
MODEL = train(DATA, Training(balance=True, steps=30)).model
CORES = {
    "combinational": {"bus": "none", "latency": 0},
    "frozen": {},
    "online": {"core": "online", "readback": True},
    "trainer": {"core": "trainer"},
    "folded trainer": {"core": "trainer", "lanes": 2},
}
CORNERS = {
    "most negative": typed_model([[-128] * 3], [-128], "linear", "signed", 8),
    "huge bias": typed_model([[-3, 2]], [2**40 + 1], "linear", "unsigned", 3),
    "past a float": typed_model([[2**53 + 1, -(2**53)]], [-1], "sign"),
    "always on": typed_model([[1, 1]], [9], "step"),
    "all zero": typed_model([[0, 0]], [0], "sign"),
    "one input, zero sum": typed_model([[1]], [-1], "bipolar"),
}


def lint(text, folder):
    (folder / "core.v").write_text(text)
    for command in (
        "iverilog -g2005 -o core.vvp",
        "verilator --lint-only",
        "verilator --lint-only -DPOCKETRON_TRACE",
    ):
        done = subprocess.run([*command.split(), "core.v"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0 and not done.stderr, done.stderr


@needs("verilator")
@pytest.mark.parametrize("core", CORES)
def test_it_passes_icarus_and_verilator_and_its_header_reads_back(core, tmp_path):
    design = generate(MODEL, CoreOptions(module="my_core", **CORES[core]))
    lint(design.text, tmp_path)
    (tmp_path / "core.v").write_bytes(design.text.replace("\n", "\r\n").encode("utf-8-sig"))
    read = read_design(tmp_path / "core.v").datasheet
    assert (read.settings(), read.ports) == (design.datasheet.settings(), design.datasheet.ports)
    assert "\\" not in design.text and ".py" not in design.text


@needs("icarus")
@pytest.mark.parametrize("corner", CORNERS)
def test_corners_of_arithmetic(corner):
    model = CORNERS[corner]
    rows = 200 if model.inputs.width > 8 else None
    assert verify(model, CoreOptions(bus="none"), on="icarus", rows=rows).ok
    if model.activation != "linear":
        assert verify(model, CoreOptions(core="online"), on="amaranth", rows=50).ok


@needs("icarus")
def test_outputs_are_defined_at_time_zero(tmp_path):
    (tmp_path / "core.v").write_text(generate(MODEL, CoreOptions(core="trainer")).text)
    (tmp_path / "bench.v").write_text(
        "module bench; wire ready, valid; initial #1 $display(ready, valid);\n"
        "pocketron_trainer core(.clk(1'b0), .rst(1'b0), .i_valid(1'b0), .i_learn(1'b1), .o_ready(1'b0),\n"
        ".start(1'b0), .i_ready(ready), .o_valid(valid)); endmodule"
    )
    subprocess.run(["iverilog", "-g2012", "bench.v", "core.v"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True) == "10\n"


def test_the_bytes_are_the_same_from_run_to_run(tmp_path):
    save_model(MODEL, tmp_path / "m.json")
    env = os.environ | {"POCKETRON_CACHE": str(tmp_path), "PYTHONHASHSEED": "77"}
    for core in ("frozen", "trainer"):
        command = [sys.executable, "-m", "pocketron.cli", "verilog", "m.json", "--core", core, "-o", "out.v"]
        subprocess.run(command, cwd=tmp_path, env=env, check=True)
        assert (tmp_path / "out.v").read_text() == generate(MODEL, CoreOptions(core=core)).text


@needs("verilator")
def test_users_text_stays_text(tmp_path):
    names = ["*/ module /*", "a\nendmodule\r`define x\\", "synthesis translate_off é\u2028"]
    outputs = (Output(name="verilator lint_off", labels=("*/", "\\", "\n//   latency: 9")),)
    model = MODEL.replace(columns=tuple(Column(name=name) for name in names), outputs=outputs)
    text, plain = generate(model).text, generate(MODEL).text
    lint(text, tmp_path)
    assert text.isascii() and "translate_off" not in text
    assert [line for line in text.splitlines() if line[:2] != "//"] == [
        line for line in plain.splitlines() if line[:2] != "//"
    ]


def test_rows_are_in_the_verilog_only_when_asked_for():
    options = CoreOptions(core="trainer")
    other_rows = MODEL.replace(layers=train(random_dataset(1, classes=3), Training(steps=30)).model.layers)
    assert (
        generate(MODEL, options).text
        == generate(other_rows, options).text
        != generate(MODEL, options, DATA).text
    )


def test_a_reserved_word_is_no_module_name():
    with pytest.raises(InputError, match="reserved"):
        generate(MODEL, CoreOptions(module="logic"))
