"""`verify` on hand-written designs, on logged answers and on netlists, and its JUnit file."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command_line import in_process
from examples import random_dataset, typed_model
from needs import needs

from pocketron.golden.model_file import save_model
from pocketron.golden.settings import Training
from pocketron.golden.training import train

TESTS = Path(__file__).parent.parent
NEURON = "--verilog neuron.v --verilog product.v --port x=u1,u2,u3 --port y=fires,enable=1"
SERIAL = "--verilog serial.v --port x=data,y=answer,i_valid=go,o_valid=done"
LEARNER = "--verilog plain_learner.v --weight-bits 8 --rate 1"


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(TESTS / "own_designs", tmp_path / "mes modèles")
    shutil.copy(TESTS / "plain_learner.v", folder)
    monkeypatch.chdir(folder)
    save_model(typed_model([[5, -7, 2]], [-3], "step", "signed", 4), Path("m.json"))
    save_model(typed_model([[0] * 16], [0]), Path("zero.json"))
    save_model(typed_model([[1, 1]], [0]), Path("sign.json"))
    return lambda options, model="m.json": in_process(capsys, "verify", model, *options.split())


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@needs("icarus")
@pytest.mark.parametrize(
    ("design", "latency", "fault"),
    [
        (NEURON, 3, ("neuron.v", "sum >= 0", "sum > 0")),
        (SERIAL, 4, ("serial.v", "reg signed [13:0] sum;", "reg signed [6:0] sum;")),
    ],
    ids=["pipelined", "serial"],
)
def test_a_hand_written_neuron_passes_and_its_fault_is_found(verify, design, latency, fault):
    options = f"{design} --rows 300 --on icarus --json --junit result.xml"
    done = verify(options)
    assert (done.status, done.json["latency"], done.json["compared"]) == (0, latency, 300)
    assert ElementTree.parse("result.xml").find("testsuite").get("failures") == "0"
    edit(*fault)
    edit("serial.v", "sum[13]", "sum[6]")
    done = verify(options)
    assert (done.status, done.json["latency"]) == (1, latency)
    assert "in the golden model" in ElementTree.parse("result.xml").find(".//failure").get("message")


@pytest.mark.slow
@needs("icarus")
def test_a_hand_written_learner_and_a_stated_latency_and_reset(verify):
    assert verify(f"{LEARNER} --rows 300", "zero.json").status == 0
    assert verify(f"{LEARNER} --rows 300 --latency 2", "zero.json").status == 1
    assert verify(f"{SERIAL} --rows 50 --reset high --on icarus").status == 1
    assert verify(f"{NEURON} --top neuron --on compiled").status == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--verilog neuron.v --verilog product.v", "say which port is x"),
        (NEURON.removesuffix(",enable=1"), "nothing drives the input enable"),
        (NEURON.replace(",u3", " --port u3=0"), "x (u1, u2) has 8 bits, but the model needs 12"),
        ("--verilog neuron.v --port x=u1", "product"),
        ("--verilog weights.hex", "weights.hex:"),
        ("--top neuron", "needs --verilog"),
        (f"{SERIAL} --lanes 2", "--lanes is for a generated core"),
    ],
)
def test_a_design_that_cannot_be_wired_up_is_refused_with_the_cause(verify, options, cause):
    done = verify(options)
    assert done.status == 2 and cause in done.err


@pytest.mark.parametrize(
    ("log", "data", "status", "says"),
    [
        ("a,b,y\n0,0,3\n0,1,0\n1,1,1\n", "", 0, "on 3 rows"),
        ("Bench log\n\n-1;-1;-1\r\n1;-1;0\r\n", "", 0, "on 2 rows"),
        ("y,u2,u1\n3,0,0\n0,0,1\n", "", 0, "on 2 rows"),
        ("-1\n0\n0\n1\n", "and", 0, "on 4 rows"),
        ("a,b,y\n0,0,3\n0,1,1\n", "", 1, "line 3: y is 1 in hardware, but 0 in the golden model"),
        ("a,b,y\n0,0,11\n", "", 2, "line 2, column 3 (y): 11 is not a value"),
        ("a,b,y\n0,0,3\n1,1,U\n", "", 2, "line 3"),
        ("-1\n0\n0\n", "and", 2, "3 answers, but DATA has 4 rows"),
        ("0,3\n1,1\n", "", 2, "2 columns"),
    ],
)
def test_logged_answers(verify, log, data, status, says):
    Path("log.csv").write_text(log)
    done = verify(f"{data} --answers log.csv", "sign.json")
    assert done.status == status and says in done.out + done.err


@needs("icarus")
@pytest.mark.parametrize(
    "core",
    ["frozen", *(pytest.param(c, marks=pytest.mark.slow) for c in ("online", "trainer", "online --lanes 2"))],
)
def test_the_netlist_after_synthesis_equals_the_golden_model(verify, core):
    save_model(train(random_dataset(0), Training(steps=30)).model, Path("trained.json"))
    done = verify(f"--netlist --core {core} --rows 40 --steps 40 --on icarus", "trained.json")
    assert done.status == 0 and "synthesised" in done.out
