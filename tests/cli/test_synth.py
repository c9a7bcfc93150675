"""`pocketron synth`, on cores small enough to place and route in seconds."""

import json

import pytest
from online_cases import model_of
from typer.testing import CliRunner

from pocketron.cli.main import application
from pocketron.golden.errors import InputError, ToolError
from pocketron.hw.synth import measure


@pytest.fixture
def synth(tmp_path):
    def run(model, options):
        (path := tmp_path / "modèle 1.json").write_text(model.model_dump_json())
        return CliRunner().invoke(
            application(), ["synth", str(path), *options.split()], catch_exceptions=False
        )

    return run


def test_it_reports_size_and_speed(synth):
    model, options = model_of([[0, 0, 0]]), "--core online --logic-only"
    facts = json.loads(synth(model, f"{options} --json").stdout)
    assert facts["fits"] and facts["cells"] > 3 * 8 and facts["ram_blocks"] == facts["multipliers"] == 0
    assert facts["rows_per_second"] == round(facts["fmax_mhz"] * 1e6) > 100e6
    summary = synth(model, options)
    assert summary.exit_code == 0
    assert f"{facts['cells']} of 7,680" in summary.stdout and f"{facts['fmax_mhz']} MHz" in summary.stdout


@pytest.mark.slow
@pytest.mark.parametrize("device", ["up5k", "ecp5-25k"])
def test_blocks_are_used_unless_forbidden(synth, device):
    model = model_of([[0, 0]], kind="signed", bits=8)
    blocks, logic = (
        json.loads(synth(model, f"--core trainer --capacity 16 --device {device} --json {more}").stdout)
        for more in ("", "--logic-only")
    )
    assert blocks["multipliers"] > logic["multipliers"] == logic["ram_blocks"] == 0
    assert blocks["cells"] < logic["cells"]


@pytest.mark.slow
def test_a_core_that_is_far_too_large_gets_an_option_that_fits(synth):
    result = synth(model_of([[0] * 301], kind="unsigned", bits=8), "--core online --logic-only --json")
    facts = json.loads(result.stdout)
    assert (
        result.exit_code == 1 and facts["estimated"] and facts["cells"] > 7680 and facts["fmax_mhz"] is None
    )
    assert facts["remedy"] == "--lanes 8, no --logic-only"


@pytest.mark.slow
def test_a_design_that_does_not_fit_still_has_figures():
    wide = "module wide(input clk, input [5399:0] x, output y); assign y = x[5399]; endmodule"
    figures = measure(wide, "wide", "up5k", logic_only=True)
    assert (figures.fits, figures.fmax_mhz, figures.overused) == (False, None, ["ICESTORM_LC"])
    assert 5400 < figures.cells < 5410


def test_faults_name_their_cause(synth):
    with pytest.raises(InputError, match="one of hx8k, up5k, ecp5-25k, not 'hx1k'"):
        synth(model_of([[0, 0]]), "--device hx1k")
    with pytest.raises(ToolError, match="syntax error"):
        measure("module broken(input clk;", "broken")
