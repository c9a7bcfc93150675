"""Running a module of `tests/cocotb_tests` on an exported core, under Icarus."""

import pickle
from pathlib import Path

from cocotb_tools.runner import get_results, get_runner

from pocketron.hw.generate import generate

TESTS = Path(__file__).parent / "cocotb_tests"


def run_cocotb(module, model, options, folder, monkeypatch):
    """Returns the count of tests, which all passed."""
    design, runner = generate(model, options), get_runner("icarus")
    (folder / "core.v").write_text(design.text)
    (folder / "case.pickle").write_bytes(pickle.dumps((model, design.datasheet)))
    monkeypatch.syspath_prepend(TESTS)
    top = design.datasheet.module
    runner.build(sources=[folder / "core.v"], hdl_toplevel=top, build_dir=folder, timescale=("1ns", "1ps"))
    results = runner.test(module, top, build_dir=folder, seed=1, extra_env={"COCOTB_LOG_LEVEL": "WARNING"})
    count, failed = get_results(results)
    assert not failed
    return count
