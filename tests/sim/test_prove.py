"""Sound cores are proved, and planted faults never are."""

import numpy as np
import pytest
from frozen_cases import random_model
from prove_cases import TINY, TRIGGER, WIDE, typed, with_latency, wrapped

from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.inference import predict
from pocketron.golden.model import Layer
from pocketron.golden.numbers import Port
from pocketron.golden.packing import pack_row
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.prove import graph, prove


def counterexample(model, design):
    proof = prove(model, design)
    assert not proof.ok
    found = proof.counterexample
    assert found.expected == predict(model, np.array([found.row]))[0].tolist()
    return found


@pytest.mark.parametrize(
    "options", [{"bus": "none"}, {}, {"optimize": "area"}, {"optimize": "area", "latency": 3}], ids=str
)
def test_generated_cores_are_proved(options):
    proof = prove(WIDE, CoreOptions(**options))
    assert proof.ok
    assert "2^48 inputs" in proof.statement
    assert ("any gaps, stalls and resets" in proof.statement) == ("bus" not in options)


def test_verilog_that_the_compiler_did_not_write_is_proved():
    (layer,) = WIDE.layers
    terms = [f"{weight} * $signed({{1'b0, x[{8 * k} +: 8]}})" for k, weight in enumerate(layer.weights[0])]
    body = f"reg r; assign y = r; always @(posedge clk) r <= {' + '.join(terms)} + {layer.bias[0]} >= 0;"
    assert prove(WIDE, typed(body, 48, 1, latency=1)).ok


def test_a_bias_that_is_off_by_one_is_caught():
    (layer,) = WIDE.layers
    other = WIDE.replace(layers=[Layer(weights=layer.weights, bias=[layer.bias[0] + 1], activation="step")])
    found = counterexample(WIDE, generate(other, CoreOptions(bus="none")))
    assert np.dot(found.row, layer.weights[0]) + layer.bias[0] == -1
    assert (found.expected, found.got) == ([0], [1])


@pytest.mark.parametrize("bus", ["none", "stream"])
def test_a_fault_on_a_single_input_is_found(bus):
    x, y = ("x", "y") if bus == "none" else ("i_x", "o_y")
    design = wrapped(WIDE, f"assign {y} = core_{y} ^ ({x} == 48'd{TRIGGER});", bus=bus, latency=0)
    found = counterexample(WIDE, design)
    assert pack_row(WIDE.inputs.ports, found.row) == TRIGGER == found.clocks[-1][x]
    assert found.got != found.expected


def test_a_rare_fault_that_matters_only_at_the_boundary_is_found():
    body = "assign core_x = x ^ (x[47:24] == 24'h7a868c);"
    found = counterexample(WIDE, wrapped(WIDE, body, bus="none"))
    assert found.row[3:] == [0x8C, 0x86, 0x7A]


def test_a_fault_that_needs_a_certain_earlier_row_is_found():
    body = f"reg hit = 0; always @(posedge clk) hit <= x == 48'd{TRIGGER}; assign y = core_y ^ hit;"
    found = counterexample(WIDE, wrapped(WIDE, body, bus="none", latency=0))
    assert found.clocks[-2]["x"] == TRIGGER


@pytest.mark.parametrize(("bus", "y"), [("none", "y"), ("stream", "o_y")])
def test_a_fault_that_waits_a_long_time_is_not_proved(bus, y):
    body = f"reg [9:0] age = 0; always @(posedge clk) age <= age + 1; assign {y} = core_{y} ^ &age;"
    proof = prove(TINY, wrapped(TINY, body, bus=bus, latency=1))
    assert not proof.ok
    assert "out of time" not in proof.statement


@pytest.mark.parametrize(("bus", "stated"), [("none", 1), ("none", 3), ("stream", 1), ("stream", 3)])
def test_a_wrong_latency_is_caught(bus, stated):
    counterexample(TINY, with_latency(generate(TINY, CoreOptions(bus=bus, latency=2)), stated))


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ("assign core_o_ready = 1;", "after a stall"),
        ("assign i_ready = 1;", "after a stall"),
        ("assign core_rst = 0;", "answer"),
        ("assign o_valid = core_o_valid & o_ready;", "withdrawn|wait"),
        ("assign o_y = core_o_y ^ !o_ready;", "wrong after a stall"),
        ("assign o_valid = 0;", "latency"),
        ("assign i_ready = 0; assign core_i_valid = 0;", "refusing"),
    ],
)
def test_a_broken_handshake_is_caught(body, doubt):
    proof = prove(TINY, wrapped(TINY, body, latency=2))
    assert not proof.ok
    assert any(word in proof.statement for word in doubt.split("|"))


def test_a_fault_after_a_stall_too_long_to_simulate_is_not_proved():
    body = """reg [7:0] stalled = 0; always @(posedge clk) stalled <= o_ready ? 0 : stalled + 1;
              assign core_o_ready = o_ready | &stalled;"""
    proof = prove(TINY, wrapped(TINY, body, latency=2))
    assert (proof.ok, proof.counterexample) == (False, None)


def test_a_handshake_that_one_row_upsets_is_not_proved():
    body = f"assign core_i_valid = i_valid & i_x != 48'd{TRIGGER};"
    assert not prove(WIDE, wrapped(WIDE, body)).ok


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ("assign y = x == 9 ? 2'bx : core_y;", "undefined"),
        ("wire loose; assign y = core_y ^ loose ^ loose;", "undefined"),
        ("assign y = core_y + {1'bx, 2'b0};", "undefined"),
        ("assign y = core_y; assign y = 0;", "more than one driver"),
        ("wire w; assign w = 1; assign w = 0; assign y = core_y ^ w;", "more than one driver"),
        ("wire w; assign w = 0; assign w = 1; assign y = core_y ^ w;", "more than one driver"),
        ("assign core_clk = ~clk;", "rising edge"),
        ("reg [1:0] r; always @* if (x[0]) r = core_y; assign y = r;", "does not model"),
        ("wire w = w & x[0]; assign y = core_y ^ w;", "loop"),
        ("`ifndef SYNTHESIS\nassign core_x = ~x;\n`else\nassign core_x = x;\n`endif", "SYNTHESIS"),
    ],
)
def test_verilog_with_no_single_meaning_is_not_proved(body, doubt):
    proof = prove(TINY, wrapped(TINY, body, bus="none", latency=1))
    assert not proof.ok
    assert doubt in proof.statement


def test_running_out_of_time_is_not_a_proof():
    proof = prove(WIDE, timeout=0.01)
    assert (proof.ok, proof.statement, proof.counterexample) == (False, "out of time after 0.01 s", None)


def test_running_out_of_memory_is_not_a_proof(monkeypatch):
    monkeypatch.setattr(graph, "MAX_NODES", 100)
    proof = prove(WIDE)
    assert (proof.ok, proof.statement) == (False, "out of memory")


@pytest.mark.parametrize(
    ("options", "timeout", "cause"),
    [
        ({"lanes": 2}, None, "--lanes"),
        ({"core": "online"}, None, "only a frozen core"),
        ({}, 0, "--timeout"),
        ({}, float("nan"), "--timeout"),
    ],
)
def test_what_cannot_be_proved_is_refused(options, timeout, cause):
    with pytest.raises(InputError, match=cause):
        prove(TINY, CoreOptions(**options), timeout)


def test_verilog_for_another_model_or_with_a_slip_is_refused():
    with pytest.raises(InputError, match="input i_x has 6 bits, but this model needs 48"):
        prove(WIDE, generate(TINY, CoreOptions(latency=2)))
    with pytest.raises(ToolError, match="syntax error"):
        prove(TINY, typed("assign y = ;", 6, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ports", "layers", "weight_bits", "optimize"),
    [
        *(
            (*network, optimize)
            for optimize in ("speed", "area")
            for network in (
                ([Port("bipolar", 1)] * 64, [(1, "step")], 6),
                ([Port("unsigned", 8)] * 30, [(1, "step")], 8),
                ([Port("signed", 12)] * 8, [(2, "sign")], 10),
                ([Port("unsigned", 5)] * 16, [(5, "argmax")], 6),
            )
        ),
        # Under the other goal these two are past the method's reach, as docs/prove.md says.
        ([Port("signed", 24)] * 3, [(2, "linear")], 30, "speed"),
        ([Port("unsigned", 6)] * 10, [(6, "bipolar"), (4, "sign"), (3, "argmax")], 4, "area"),
    ],
    ids=lambda value: str(value[0] if isinstance(value, list) else value),
)
def test_wide_networks_are_proved(ports, layers, weight_bits, optimize):
    assert prove(random_model(7, ports, layers, weight_bits), CoreOptions(optimize=optimize)).ok
