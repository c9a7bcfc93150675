"""The cross-check must fail on faulty hardware, and say where."""

import re

import numpy as np
import pytest
from examples import typed_model
from needs import needs, simulators

from pocketron.golden.errors import InputError
from pocketron.golden.inference import layer_sums
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train
from pocketron.hw.datasheet import Datasheet, Design
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.bit_lanes.online import LEAST_ROWS, check_in_bit_lanes
from pocketron.sim.device import Device
from pocketron.sim.stimulus import stimulus
from pocketron.sim.verify import verify

pytestmark = needs("icarus")
XOR = lab_table("xor")
MODEL = train(XOR, Training(steps=40)).model


def from_text(text):
    return Device.of_design(Design(text, Datasheet.from_header(text)))


def with_fault(options, port, value):
    """The top module drives `port` with `value`, in which `good` is the right value and `t` counts clocks."""
    design = generate(MODEL, options)
    head, tail = design.text.split(f"\n);\n  {design.datasheet.module}_logic core (", 1)
    wiring, rest = tail.split("endmodule", 1)
    bits = design.datasheet.widths[port]
    wires = f"wire [{bits - 1}:0] good; reg [15:0] t = 0; always @(posedge clk) t <= t + 1;"
    wiring = re.sub(rf"\({port}\)", "(good)", wiring)
    instance = f"{design.datasheet.module}_logic core ({wiring}"
    return from_text(f"{head}\n);\n{wires}\n{instance}assign {port} = {value};\nendmodule{rest}")


@pytest.mark.parametrize("on", simulators("icarus", "compiled"))
def test_a_wrong_weight_is_named_with_its_step_clock_values_and_waveform(on, tmp_path):
    bits = generate(MODEL, CoreOptions(core="trainer")).datasheet.options.weight_bits
    device = with_fault(CoreOptions(core="trainer"), "trace_weights0", f"good ^ ((steps == 17) << {bits})")
    check = verify(MODEL, device, XOR, on=on, mismatch_vcd=tmp_path / "m.vcd")
    assert (check.ok, check.first.place, check.first.signal, check.compared) == (False, "step 17", "w1", 17)
    assert check.first.found == check.first.expected ^ 1
    times = [int(time) for time in re.findall(r"^#(\d+)", check.waveform.read_text(), re.M)]
    assert times[0] < 10 * check.first.clock <= times[-1] and len(times) < 120


@pytest.mark.parametrize(
    ("options", "port", "value", "signal"),
    [
        ({"core": "trainer"}, "trace_row", "good ^ (steps == 5)", "row"),
        ({"core": "trainer"}, "trace_sums", "good + (steps == 5)", "sum"),
        ({"core": "trainer"}, "trace_pocket0", "good + (steps == 5)", "pocket_w0"),
        ({"core": "trainer"}, "done", "good & (t % 16 == 0)", "the count of clocks from start to done"),
        ({"core": "trainer"}, "done", "0", "done"),
        ({"core": "trainer"}, "o_y", "done ? -good : good", "o_y"),
        ({"core": "online"}, "saturated", "t > 30", "saturated"),
        ({}, "o_y", "o_ready ? good : t", "o_y"),
        ({}, "o_valid", "good & (o_ready | t[0])", "o_valid"),
        ({}, "o_valid", "good & (t != 4)", "o_y"),
        ({}, "o_valid", "0", "the count of answers"),
        ({}, "o_y", "t == 4 ? 2'bx : good", "o_y"),
        ({}, "i_ready", "0", "o_y"),
    ],
)
def test_each_kind_of_fault_is_caught(options, port, value, signal):
    data = XOR if options.get("core") == "trainer" else None
    device = with_fault(CoreOptions(latency=None if options else 1, **options), port, value)
    check = verify(MODEL, device, data, on="icarus")
    assert not check.ok and check.first.signal == signal


def test_a_fault_inside_the_update_unit_is_caught_even_with_no_trace_ports():
    text = generate(MODEL, CoreOptions(core="trainer")).text
    text = re.sub(r"`ifdef POCKETRON_TRACE\n.*?(`else\n.*?)?`endif", "", text, flags=re.S)
    assert verify(MODEL, from_text(text), XOR, on="icarus").ok
    faulty, planted = re.subn(r"(assign exact1 = )(.*);", r"\1 1 + \2;", text)
    assert planted and not verify(MODEL, from_text(faulty), XOR, on="icarus").ok


def test_a_core_that_ignores_reset_or_misstates_its_latency_is_caught():
    text = generate(MODEL, CoreOptions(latency=2)).text
    assert (
        "after a reset"
        in verify(MODEL, from_text(text.replace(".rst(rst)", ".rst(1'b0)", 1)), on="icarus").first.place
    )
    check = verify(MODEL, from_text(text.replace("latency: 2", "latency: 3")), on="icarus")
    assert (check.first.signal, check.first.found) == ("the latency", 2)


def test_the_core_of_another_model_is_a_mismatch_or_is_refused():
    device = Device.of_design(generate(typed_model([[1, 1]], [-1]), CoreOptions(bus="none")))
    assert verify(typed_model([[1, 1]], [1]), device, on="icarus").mismatches == 2
    with pytest.raises(InputError, match="2-bit port x"):
        verify(typed_model([[1, 1, 1]], [1]), device, on="icarus")


def test_made_up_rows_reach_the_extremes_and_the_threshold():
    weights = np.random.default_rng(0).integers(-128, 128, (1, 30)).tolist()
    model = typed_model(weights, [-3000], "step", "unsigned", 8)
    sums = layer_sums(model, np.concatenate(list(stimulus(model, 500))))[0].ravel().tolist()
    span = model.sum_spans[0][0]
    assert len(sums) == 500 and {span.low, -1, 0, 1, span.high} <= set(sums)


def test_bit_lanes_pass_a_good_core_and_find_a_rare_fault():
    options, rows = CoreOptions(core="online", weight_bits=4), 2 * LEAST_ROWS
    good = verify(MODEL, options, on="compiled", rows=rows)
    assert good.ok and good.compared >= rows
    faulty = with_fault(options, "o_y", "good ^ (t == 200 && i_x == 1 && i_target)")
    assert check_in_bit_lanes(MODEL, faulty, rows, 1, lambda _: None).suspect
    assert not verify(MODEL, faulty, on="compiled", rows=rows).ok
