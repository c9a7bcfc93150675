# amaranth: UnusedElaboratable=no
"""The parts of the learning datapath, each against plain integers."""

import numpy as np
import pytest
from amaranth.hdl import Module, Signal
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st
from online_cases import core_of, model_of, random_rows

from pocketron.golden.learning import Learning
from pocketron.golden.model import Inputs
from pocketron.golden.numbers import BIPOLAR, Port, Span
from pocketron.golden.packing import pack_row
from pocketron.hw.activation import Activation
from pocketron.hw.learner import Learner
from pocketron.hw.lookahead.margin import MarginPlan
from pocketron.hw.pipeline import Pipeline, Term
from pocketron.hw.update import WeightUpdate
from pocketron.hw.weighted_sum import WeightedSum

PORTS = st.just(BIPOLAR) | st.builds(Port, st.sampled_from(["signed", "unsigned"]), st.integers(1, 9))


@st.composite
def learnings(draw):
    columns = draw(
        st.lists(
            st.tuples(PORTS, st.sampled_from([0, 0, 1, -3, 200]), st.integers(0, 3)), min_size=1, max_size=4
        )
    )
    ports, centres, shifts = zip(*columns, strict=True)
    inputs = Inputs.of(ports, draw(st.integers(0, 4)), centres, shifts)
    bits, remainder = draw(st.integers(2, 12)), draw(st.integers(0, (1 << inputs.fraction) - 1))
    start = ((0,) * (inputs.count + 1),)
    return Learning(
        inputs, "sign", start, (remainder,), bits, bits + draw(st.integers(0, 3)), draw(st.integers(0, 3)), 0
    )


def cases(learning):
    """Weights, a packed row and its `u`; often at the ends of their ranges."""
    inputs, random = learning.inputs, np.random.default_rng(0)
    weights = random_rows([Port("signed", span.signed_bits) for span in learning.weight_spans], 30, random)
    for w, x in zip(weights.tolist(), random_rows(inputs.ports, 30, random), strict=True):
        yield (
            w,
            pack_row(inputs.ports, x),
            [1 << inputs.fraction, *(x - inputs.centres << inputs.shifts).tolist()],
        )


def run(component, testbench, clocked=False):
    simulator = Simulator(component)
    if clocked:
        simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


@given(learnings(), st.booleans())
def test_the_weighted_sum_is_exact(learning, multipliers):
    adder = WeightedSum(learning, multipliers=multipliers)

    async def testbench(ctx):
        for weights, x, u in cases(learning):
            for port, value in zip((*adder.weights, adder.x), (*weights, x), strict=True):
                ctx.set(port, value)
            assert ctx.get(adder.sum) == np.dot(weights, u) + learning.remainder[0]

    run(adder, testbench)


@settings(max_examples=25)
@given(learnings())
def test_an_update_stops_at_the_limits(learning):
    update = WeightUpdate(learning)

    async def testbench(ctx):
        for n, (weights, x, u) in enumerate(cases(learning)):
            for port, value in zip(
                (*update.weights, update.x, update.gain, update.move), (*weights, x, n % 2, 1), strict=True
            ):
                ctx.set(port, value)
            exact = np.add(weights, np.multiply(u, (-1, 1)[n % 2] << learning.step_shift))
            stored = exact.clip(*np.array([(span.low, span.high) for span in learning.weight_spans]).T)
            assert ctx.get(update.clamped) == (exact != stored).any()
            await ctx.tick()
            assert [ctx.get(weight) for weight in update.weights] == stored.tolist()

    run(update, testbench, clocked=True)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_argmax_breaks_every_tie_as_the_rule_says(classes):
    activation = Activation(Learning.for_online(model_of([[0, 0]] * classes, "argmax")))

    async def testbench(ctx):
        for sums in np.ndindex((3,) * classes):
            for port, value in zip(activation.sums, sums, strict=True):
                ctx.set(port, value - 1)
            for target in range(1 << len(activation.target)):
                ctx.set(activation.target, target)
                rival = max((n for n in range(classes) if n != target), key=sums.__getitem__)
                wrong = target < classes and sums[target] <= sums[rival]
                assert (ctx.get(activation.y), ctx.get(activation.wrong)) == (np.argmax(sums), wrong)
                assert ctx.get(activation.move) == wrong * (1 << target | 1 << rival)

    run(activation, testbench)


@settings(max_examples=25)
@given(st.integers(1, 70), st.sampled_from([11, 26, 40]), st.randoms())
def test_a_pipelined_tally_takes_a_row_every_clock(size, period, random):
    m, pipe, row = Module(), Pipeline(period), Signal(size)
    tally = pipe.tally("tally", [Term.of(bit) for bit in row])
    result = pipe.emit(m, tally.at(tally.clock + 1))
    rows = [0, (1 << size) - 1, *(random.getrandbits(size) for _ in range(6))]

    async def testbench(ctx):
        found = []
        for value in rows + [0] * tally.clock:
            ctx.set(row, value)
            await ctx.tick()
            found.append(ctx.get(result))
        assert found[tally.clock :] == [value.bit_count() - (size + 1) // 2 for value in rows]

    run(m, testbench, clocked=True)


def test_more_look_ahead_allows_a_shorter_clock():
    plans = [MarginPlan([Span.of_signed(8)] * 41, depth) for depth in range(12)]
    periods = [plan.period for plan in plans]
    assert all(plan.on_time for plan in plans)
    assert periods == sorted(periods, reverse=True) and periods[-1] < periods[3] / 2


def test_the_trainers_learner_cannot_look_ahead():
    with pytest.raises(ValueError, match="no pocket"):
        Learner(core_of(model_of([[0, 0]])).learning, pocket=True, depth=3)
