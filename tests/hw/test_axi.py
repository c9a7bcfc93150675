"""AXI cores, against outside bus models and through `verify`; and the register description."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from command_line import in_process
from examples import random_dataset
from needs import needs
from outside_models import run_cocotb

from pocketron.golden.model_file import save_model
from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.identity import fingerprint
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.device import Device
from pocketron.sim.verify import verify

MODEL = train(random_dataset(0, rows=12, classes=3), Training(steps=30)).model
CORES = [
    {"core": "frozen"},
    {"core": "online", "tdata_bits": 8},
    {"core": "trainer", "tdata_bits": 8, "lanes": 2},
]


@needs("icarus")
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(each, marks=[pytest.mark.slow] * (each["core"] != "online"), id=each["core"])
        for each in CORES
    ],
)
def test_against_cocotbext_axi(options, tmp_path, monkeypatch):
    assert run_cocotb("axi_models", MODEL, CoreOptions(bus="axi", **options), tmp_path, monkeypatch) == 8


@pytest.mark.parametrize("options", CORES, ids=lambda options: options["core"])
def test_verify(options):
    check = verify(MODEL, CoreOptions(bus="axi", **options), rows=12, steps=10, on="amaranth")
    assert check.ok and check.compared >= 10


@needs("icarus")
def test_verify_finds_a_lost_tlast():
    design = generate(MODEL, CoreOptions(bus="axi"))
    faulty = replace(
        design, text=design.text.replace(".s_axis_tlast(s_axis_tlast)", ".s_axis_tlast(1'b0)", 1)
    )
    assert "m_axis_tlast" in verify(MODEL, Device.of_design(faulty), rows=12, on="icarus").first.signal


def test_the_c_header_compiles_and_agrees_with_the_description(tmp_path, capsys):
    save_model(MODEL, tmp_path / "m.json")
    options = "--core trainer --bus axi --module net".split()  # noqa: SIM905
    files = "-o", tmp_path / "net.v", "--c-header", tmp_path / "net.h"
    assert in_process(capsys, "verilog", tmp_path / "m.json", *options, *files).status == 0
    facts = {
        "NET_STEPS_OFFSET": regs.STEPS.offset,
        "NET_CONTROL_START_MASK": regs.CONTROL.pack(start=1),
        "NET_FINGERPRINT_VALUE": fingerprint(MODEL, "trainer"),
        "NET_WEIGHT_ADDRESS(2, 3)": 11,
    }
    checks = "".join(f'_Static_assert({name} == {value}u, "");\n' for name, value in facts.items())
    (tmp_path / "use.c").write_text(f'#include "net.h"\n{checks}')
    subprocess.run(
        [sys.executable, "-m", "ziglang", "cc", "-c", "-Werror", "use.c"], cwd=tmp_path, check=True
    )


def test_the_docs_have_the_current_table_of_registers():
    page = (Path(__file__).parents[2] / "docs/buses.md").read_text(encoding="utf-8")
    assert regs.markdown_table() in page, "paste in the output of hw.bus.registers.markdown_table()"
