# amaranth: UnusedElaboratable=no
"""Yosys's proofs about the online core. Each has a cover, and each fails on a planted fault."""

import re
from pathlib import Path

import pytest
from amaranth.hdl import Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from online_cases import core_of, model_of

from pocketron.hw.options import CoreOptions
from pocketron.hw.tools import run_yowasp
from pocketron.hw.verilog import convert, to_verilog

PLAIN = Path(__file__).parents[1] / "plain_learner.v"


def solve(folder, verilog, *questions):
    """For each `sat` command on the module `proof`, whether its property always holds."""
    (folder / "proof.v").write_text(verilog)
    prepare = (
        "read_verilog -sv proof.v; hierarchy -top proof; proc; flatten; opt -full -keepdc; wreduce; dffunmap"
    )
    script = "; ".join([prepare, *(f"tee -o {n}.log sat {question}" for n, question in enumerate(questions))])
    run_yowasp("yosys", "-q", "-p", script, cwd=folder, timeout=600)
    logs = [(folder / f"{n}.log").read_text() for n in range(len(questions))]
    verdicts = [re.findall(r"(SUCCESS|FAIL)!", log) for log in logs]
    assert all(verdicts) and not any("time steps -> proof failed" in log for log in logs), "no verdict"
    return [found[-1] == "SUCCESS" for found in verdicts]


def planted(verilog, pattern, replacement):
    faulty, count = re.subn(pattern, replacement, verilog, count=1)
    assert count, f"{pattern} is no longer in the Verilog"
    return faulty


class StreamRules(wiring.Component):
    """`ok` while no answer is lost, repeated, invented, changed as it waits, or held back."""

    def __init__(self, core):
        self.core = core
        row = In(core.i.payload.shape().size)
        super().__init__({"valid": In(1), "row": row, "ready": In(1), "ok": Out(1), "covered": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        inside, y = core.learner.handshake, core.o.payload.y
        m.d.comb += [core.i.valid.eq(self.valid), core.i.payload.eq(self.row), core.o.ready.eq(self.ready)]
        given = core.o.valid & core.o.ready

        # Rows taken and not yet answered; and of those, the ones whose answers exist, oldest first.
        owed, waiting = Signal(range(core.latency + 3)), Signal(2)
        oldest, next_oldest, result = Signal.like(y), Signal.like(y), inside.result[: len(y)]
        m.d.sync += owed.eq(owed + (core.i.valid & core.i.ready) - given)
        m.d.sync += waiting.eq(waiting + inside.finishing - given)
        with m.If(given | (waiting == 0)):
            m.d.sync += oldest.eq(Mux(waiting == 2, next_oldest, result))
        with m.If(inside.finishing):
            m.d.sync += next_oldest.eq(result)
        stalled, shown = Signal(), Signal.like(y)
        silence = Signal(range(core.latency + 2))
        m.d.sync += [stalled.eq(core.o.valid & ~core.o.ready), shown.eq(y)]
        m.d.sync += silence.eq(Mux((owed != 0) & ~core.o.valid, silence + 1, 0))
        rules = [
            ~stalled | (core.o.valid & (y == shown)),
            core.o.valid == (waiting != 0),
            ~core.o.valid | ((owed != 0) & (y == oldest)),
            silence < core.latency,
        ]
        # What makes the induction go through; these are proved along with the rules.
        invariants = [
            owed == sum(inside.filled) + inside.held,
            waiting == inside.filled[-1] + inside.held,
            (waiting != 2) | (inside.answer[: len(y)] == next_oldest),
            ~inside.held | ~inside.advance,
            inside.advance
            | core.o.valid & (inside.held | (owed == waiting) | (not core.depth))
            | (owed == 0),
            (silence == 0) | (inside.filled >> silence).any(),
        ]
        holds = 1
        for condition in rules + invariants:
            holds &= condition
        full = stalled & (owed >= core.latency) & ~core.i.ready & ~ResetSignal()
        m.d.comb += [self.ok.eq(holds), self.covered.eq(full)]
        return m


def prove_stream_rules(folder, core, fault=None):
    """Whether the rules hold for all time, and whether a full core with a stalled output is ever seen."""
    verilog = convert(StreamRules(core), "proof")
    verilog = planted(verilog, *fault) if fault else verilog
    steps = core.latency + 5
    always, never_covered = solve(
        folder, verilog, f"-tempinduct -maxsteps {steps} -prove ok 1", f"-seq {steps} -prove covered 0"
    )
    return always, not never_covered


STREAM_CORES = {
    "look-ahead": lambda: core_of(model_of([[0] * 3]), weight_bits=8),
    "area": lambda: core_of(model_of([[0] * 3]), optimize="area"),
    "classes": lambda: core_of(model_of([[0] * 3] * 3, "argmax", kind="signed", bits=2), weight_bits=3),
}


@pytest.mark.parametrize("name", STREAM_CORES)
def test_the_stream_rules_hold_for_all_time(name, tmp_path):
    assert prove_stream_rules(tmp_path, STREAM_CORES[name]()) == (True, True)


@pytest.mark.parametrize(
    "fault",
    [(r"spare <= [^;]+;", "spare <= answer;"), (r"advance <= [^;]+;", "advance <= 1;")],
    ids=["changed", "lost"],
)
def test_the_stream_proof_fails_on_a_planted_fault(fault, tmp_path):
    assert not prove_stream_rules(tmp_path, core_of(model_of([[0, 0]]), 1, weight_bits=2), fault)[0]


EQUALITY = """
module proof(input clk, rst, valid, target, learn, ready, input [{inputs}-1:0] x, output ok, covered);
  wire open, answered, saturated, plain_saturated, plain_valid;
  wire [1:0] y, plain_y;
  wire take = valid && open;
  reg started = 0;
  wire reset = rst || !started;
  pocketron_online core(.clk(clk), .rst(reset), .i_valid(valid), .i_ready(open), .i_x(x), .i_target(target),
    .i_learn(learn), .o_valid(answered), .o_ready(ready), .o_y(y), .saturated(saturated));
  plain_learner #({inputs}, {bits}, {start}) plain(.clk(clk), .rst(reset), .i_valid(take), .i_x(x),
    .i_target(target), .i_learn(learn), .o_valid(plain_valid), .o_ready(1'b1), .o_y(plain_y),
    .saturated(plain_saturated));

  // The reference's answers and flags queue up, newest first, until the core gives its own.
  reg [3*{places}-1:0] queue;
  reg [3:0] queued;
  wire [3*{places}+2:0] known = plain_valid ? {{queue, plain_saturated, plain_y}} : queue;
  wire [3:0] count = queued + plain_valid;
  wire [2:0] expected = {{known, 3'b0}} >> 6'd3 * count;
  // Rows in a row that the reference got wrong; `took` is the target of the row that it is answering.
  reg took, learnt;
  reg [3:0] updates;
  wire updated = plain_valid && learnt && plain_y != {{!took, 1'b1}};
  reg overlapped;
  always @(posedge clk) begin
    started <= 1;
    queue <= known;
    queued <= reset ? 0 : count - (answered && ready);
    {{took, learnt}} <= {{target, learn}};
    updates <= reset || !updated ? 0 : updates + 1;
    overlapped <= !reset && (overlapped || updates > {depth});
  end
  assign ok = !started || (saturated <= plain_saturated)
    && (!answered || count != 0 && y == expected[1:0] && saturated >= expected[2]);
  assign covered = started && answered && count == 1 && {cover};
endmodule
"""


FULL_RATE = " -set valid 1 -set learn 1 -set ready 1 -set rst 0"  # otherwise these are free in every clock


def prove_equality(folder, start, bits, depth, clocks, cover, fault=None, full_rate=False):
    """Whether the exported Verilog equals the plain learner for `clocks`, and whether `cover` is reached."""
    core = core_of(model_of([start]), depth, weight_bits=bits)
    verilog = to_verilog(core, CoreOptions(core="online")).text
    packed = sum(weight % (1 << bits) << bits * place for place, weight in enumerate(start))
    harness = EQUALITY.format(
        inputs=len(start) - 1, bits=bits, start=packed, places=core.latency + 1, depth=core.depth, cover=cover
    )
    bound = f"-tempinduct-baseonly -maxsteps {clocks}" + (FULL_RATE if full_rate else "")
    sources = (planted(verilog, *fault) if fault else verilog) + PLAIN.read_text() + harness
    equal, never_covered = solve(folder, sources, f"{bound} -prove ok 1", f"-seq {clocks} -prove covered 0")
    return equal, not never_covered


OVERLAPPING = {
    "start": [1, -2],
    "bits": 6,
    "depth": 3,
    "clocks": 14,
    "cover": "overlapped",
    "full_rate": True,
}
SATURATING = {"start": [-4, 3], "bits": 3, "depth": 2, "clocks": 12, "cover": "saturated"}
SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(OVERLAPPING, id="overlapping"),
        pytest.param(SATURATING, id="saturating"),
        pytest.param(SATURATING | {"depth": 0, "clocks": 8}, id="area", marks=SLOW),
        pytest.param(OVERLAPPING | {"start": [1, -2, 0]}, id="two inputs", marks=SLOW),
        pytest.param(OVERLAPPING | {"depth": 5, "clocks": 18}, id="deep", marks=SLOW),
        pytest.param(OVERLAPPING | {"depth": 2, "clocks": 13, "full_rate": False}, id="stalls", marks=SLOW),
    ],
)
def test_it_equals_the_one_clock_learner(case, tmp_path):
    assert prove_equality(tmp_path, **case) == (True, True)


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        (OVERLAPPING, (r"\.agree3\(\w+\)", ".agree3(agree__1)")),
        (SATURATING | {"full_rate": True, "clocks": 14}, (r"closed <= [^;]+;", "closed <= 0;")),
    ],
    ids=["wrong overlap", "no guard"],
)
def test_the_equality_proof_fails_on_a_planted_fault(case, fault, tmp_path):
    assert not prove_equality(tmp_path, **case, fault=fault)[0]
