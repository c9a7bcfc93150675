"""Simulators that misbehave, odd folder names, and the shared cache."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from examples import typed_model
from hypothesis import given
from hypothesis import strategies as st
from needs import needs, simulators

from pocketron.golden.errors import ToolError
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train
from pocketron.hw.datasheet import Design
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.tools import built_once
from pocketron.sim import bits
from pocketron.sim.device import Device
from pocketron.sim.verify import verify

AND = typed_model([[1, 1]], [-1])


def with_code(code):
    design = generate(AND)
    return Device.of_design(
        Design(design.text.replace("endmodule", f"{code}\nendmodule", 1), design.datasheet)
    )


@needs("icarus")
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("initial #200 $finish;", "stopped before the check was done"),
        ("this is not Verilog", "syntax error"),
        ("reg a = 0; initial #200 forever a = ~a;", "hung"),
    ],
)
def test_a_simulator_that_stops_or_hangs_is_a_failure_with_its_cause(code, cause, monkeypatch):
    monkeypatch.setenv("POCKETRON_TIMEOUT", "3" if cause == "hung" else "60")
    with pytest.raises(ToolError, match=cause):
        verify(AND, with_code(code), on="icarus")


@needs("icarus")
@pytest.mark.parametrize("script", ["exit 0", "kill -SEGV $$"])
def test_a_simulator_that_crashes_or_runs_no_test_is_a_failure(script, tmp_path, monkeypatch):
    (tmp_path / "vvp").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "vvp").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(ToolError, match="stopped before the check was done"):
        verify(AND, on="icarus")


@pytest.mark.slow
def test_a_loop_that_never_settles_does_not_hang_the_compiled_backend():
    device = with_code("(* keep *) wire [1:0] a = i_valid ? a + 1 : 0;")
    with pytest.raises(ToolError, match="never settles"):
        verify(AND, device, on="compiled")


@pytest.mark.parametrize(
    "on",
    [
        *simulators("icarus", "compiled"),
        pytest.param("verilator", marks=needs("verilator")),
    ],
)
@pytest.mark.slow
def test_spaces_and_accents_in_folders_and_two_runs_on_one_new_cache(on, tmp_path):
    (folder := tmp_path / "é t é").mkdir()
    (folder / "mon modèle.json").write_text(AND.model_dump_json(exclude_defaults=True))
    env = os.environ | {"POCKETRON_CACHE": str(folder / "la cache"), "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "pocketron.cli", "verify", "mon modèle.json", "--on", on, "--vcd"]
    runs = [subprocess.Popen([*command, f"à {n}.vcd"], cwd=folder, env=env) for n in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert (folder / "à 0.vcd").read_text() == (folder / "à 1.vcd").read_text() != ""


def test_a_build_that_was_killed_leaves_no_entry(tmp_path):
    killed = (
        "import os, pathlib, sys; from pocketron.hw.tools import built_once\n"
        "built_once(pathlib.Path(sys.argv[1]), lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path / "entry"]).returncode == -9
    entry = built_once(tmp_path / "entry", lambda folder: (folder / "whole").touch())
    assert [file.name for file in entry.iterdir()] == ["whole"]


@pytest.mark.slow
def test_memory_stays_flat_however_long_the_run():
    model = train(data := lab_table("parity-8")).model
    device, peaks = Device.generated(model, CoreOptions(core="trainer")), []
    for steps in (10, 1_000_000, 3_000_000):
        tracemalloc.start()
        assert verify(model, device, data, on="compiled", steps=steps).compared == steps
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@needs("icarus")
def test_the_waveform_is_the_same_on_every_simulator(tmp_path):
    model = train(data := lab_table("and"), Training(rule="perceptron")).model
    for on in ("amaranth", "icarus"):
        verify(model, CoreOptions(core="online"), data, on=on, vcd=tmp_path / on)
    assert "i_target" in (tmp_path / "icarus").read_text() == (tmp_path / "amaranth").read_text()


@given(
    st.integers(0, 70),
    st.lists(st.tuples(st.integers(1, 64), st.integers(-(2**63), 2**63 - 1)), min_size=1, max_size=5),
)
def test_fields_go_into_words_and_come_back(offset, fields):
    widths, values = zip(*fields, strict=True)
    words = np.full((1, 7), 2**64 - 1, np.uint64)
    bits.put(words, offset, widths, np.array([values]))
    packed = sum(value % (1 << width) << sum(widths[:k]) for k, (width, value) in enumerate(fields))
    assert bits.whole(words[0], 0, 448) == 2**448 - 1 - (2 ** sum(widths) - 1 - packed << offset)
    wrapped = [(value + (1 << width - 1)) % (1 << width) - (1 << width - 1) for width, value in fields]
    assert bits.get(words, offset, widths, signed=True).tolist() == [wrapped]
