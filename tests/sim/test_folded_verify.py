"""The folded cores under the project's cross-check, as exported Verilog and as synthesised netlists."""

from types import SimpleNamespace

import numpy as np
import pytest
from folded_cases import inputs_of, network, random_rows

from pocketron.hw.datasheet import Design
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.tools import run_yowasp
from pocketron.sim.device import Device
from pocketron.sim.verify import verify

LAYERED = network(inputs_of("mixed", 7), (5, "sign"), (3, "linear"), (4, "argmax"))
CLASSES = network(inputs_of("scaled", 7), (3, "argmax"))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LAYERED, CoreOptions(lanes=3)),
        (network(inputs_of("bipolar", 3), (1, "sign")), CoreOptions(lanes=4)),
        (CLASSES, CoreOptions(core="online", lanes=3, readback=True)),
        (network(inputs_of("bipolar", 3), (1, "sign"), bits=0), CoreOptions(core="online", lanes=4)),
    ],
    ids=["frozen", "frozen in one beat", "online", "online in one beat"],
)
def test_verilog_has_no_unknown_or_wrong_output_in_icarus(model, options):
    check = verify(model, options, on="icarus", rows=20)
    assert check.ok, check.first
    assert check.compared >= 20


@pytest.mark.parametrize(
    ("model", "on"), [(CLASSES, "icarus"), (network(inputs_of("signed", 3), (2, "step")), "amaranth")]
)
def test_the_trainer_runs_on_lanes(model, on):
    layer = model.layers[0]
    shape, classes = ((5, 1), layer.neurons) if layer.activation == "argmax" else ((5, layer.neurons), 2)
    rows = SimpleNamespace(
        x=random_rows(model.inputs, 5), targets=np.random.default_rng(1).integers(0, classes, shape)
    )
    check = verify(model, CoreOptions(core="trainer", lanes=2), rows, on=on, steps=25)
    assert check.ok, check.first
    assert check.compared


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (network(inputs_of("unsigned", 40, 6), (4, "sign"), (3, "linear"), bits=8), CoreOptions(lanes=2)),
        (
            network(inputs_of("signed", 40, 8), (3, "argmax")),
            CoreOptions(core="online", lanes=2, weight_bits=18),
        ),
    ],
    ids=["frozen", "online"],
)
def test_the_ice40_netlist_uses_blocks_and_still_agrees(model, options, tmp_path):
    design = generate(model, options)
    (tmp_path / "core.v").write_text(design.text)
    script = (
        f"read_verilog core.v; synth_ice40 -dsp -top {options.module_name}; tee -o cells.txt stat; "
        "setundef -zero -params; write_verilog -noattr netlist.v; "
        "write_file cells.v +/ice40/cells_sim.v"
    )
    run_yowasp("yosys", "-q", "-p", script, cwd=tmp_path)
    assert {"SB_MAC16", "SB_RAM40_4K"} <= set((tmp_path / "cells.txt").read_text().split())
    library = "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + (tmp_path / "cells.v").read_text()
    netlist = Design(library + (tmp_path / "netlist.v").read_text(), design.datasheet)
    check = verify(model, Device.of_design(netlist), on="icarus", rows=8)
    assert check.ok, check.first
