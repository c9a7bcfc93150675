"""The stand-alone test benches pass on the core that they come with, and fail on a faulty one."""

import os
import re
import subprocess
import sys

import pytest
from command_line import in_process
from examples import random_dataset
from needs import needs

from pocketron.golden.model_file import save_model
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train

pytestmark = needs("icarus")
MODEL = train(random_dataset(0, classes=3), Training(steps=30)).model
CORES = {
    "no bus": "--bus none --latency 2",
    "frozen": "",
    "online": "--core online --readback",
    "trainer": "--core trainer",
    "folded": "--core online --lanes 2",
    "axi": "--core online --bus axi --tdata-bits 8",
    "axi trainer": "--core trainer --bus axi",
    "uart": "--core online --bus uart --baud 3000000",
    "uart trainer": "--core trainer --bus uart --baud 2400000",
}
BENCHES = {
    "verilog": "iverilog -g2005 -o bench core_tb.v core.v && vvp bench",
    "cocotb": f"'{sys.executable}' test_core.py",
    "fusesoc": f"'{sys.executable}' -m fusesoc.main --cores-root . run --target sim core",
}


def hand_off(capsys, folder, options, model=MODEL):
    save_model(model, folder / "m.json")
    arguments = ["-o", folder / "core.v", "--testbench", folder, "--module", "core", *options.split()]
    assert in_process(capsys, "verilog", folder / "m.json", *arguments).status == 0


def run_bench(folder, bench):
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    env |= {"XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder), "XDG_DATA_HOME": str(folder)}
    done = subprocess.run(BENCHES[bench], shell=True, cwd=folder, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def cases():
    for core in CORES:
        for bench in BENCHES:
            quick = bench == "verilog" or (bench, core) in (("cocotb", "trainer"), ("fusesoc", "frozen"))
            yield pytest.param(core, bench, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(("core", "bench"), list(cases()))
def test_a_bench_passes_and_then_finds_a_wrong_answer(core, bench, tmp_path, capsys):
    hand_off(capsys, tmp_path, CORES[core])
    assert not any("pocketron." in file.read_text() for file in tmp_path.glob("*.py"))
    status, printed = run_bench(tmp_path, bench)
    assert status == 0 and "PASS" in printed, printed
    answers = (tmp_path / "core_answers.hex").read_text().split()
    answers[5] = f"{int(answers[5], 16) ^ 1:x}"
    (tmp_path / "core_answers.hex").write_text("\n".join(answers))
    status, printed = run_bench(tmp_path, bench)
    assert status != 0 and "answer 5 is" in printed


def test_a_preloaded_trainer_is_started_at_once(tmp_path, capsys):
    hand_off(capsys, tmp_path, "--core trainer --data xor", train(lab_table("xor")).model)
    assert run_bench(tmp_path, "verilog") == (0, "PASS: 4 answers equal the golden model's\n")


def test_a_stuck_core_or_missing_vectors_do_not_pass(tmp_path, capsys):
    hand_off(capsys, tmp_path, "")
    text = (tmp_path / "core.v").read_text()
    (tmp_path / "core.v").write_text(re.sub(r"\(i_valid\)", "(1'b0)", text, count=1))
    status, printed = run_bench(tmp_path, "verilog")
    assert status != 0 and "stuck" in printed
    (tmp_path / "core.v").write_text(text)
    for vectors in tmp_path.glob("*.hex"):
        vectors.unlink()
    assert run_bench(tmp_path, "verilog")[0] != 0
