# amaranth: UnusedElaboratable=no
"""The frozen core as an Amaranth component, and the whole compiler on hard cases."""

from itertools import product

import numpy as np
import pytest
from amaranth import Module, Signal
from folded_cases import pulse, simulate
from frozen_cases import HIDDEN, models, packed_rows_and_answers, random_model, rows_for, styles
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron.golden.inference import predict
from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.numbers import BIPOLAR, Port
from pocketron.hw.compiler import search
from pocketron.hw.compiler.cleanup import absorb_inverters
from pocketron.hw.compiler.emit import emit
from pocketron.hw.compiler.estimate import estimate
from pocketron.hw.compiler.network import describe
from pocketron.hw.compiler.pipeline import pipeline
from pocketron.hw.frozen import FrozenCore
from pocketron.hw.options import CoreOptions

GOALS = ("speed", "area")
SMALL = random_model(3, [Port("signed", 3), BIPOLAR, Port("unsigned", 4)], [(3, "argmax")], 4)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(search, "_EFFORT_BITS", 600)


def clocked_answers(component, x, y, latency, rows):
    """What `y` shows `latency` rising edges after each of `rows`."""
    seen = []

    async def bench(ctx, reset):
        for row in [*rows, *[0] * latency]:
            ctx.set(x, row)
            seen.append(ctx.get(y))
            await ctx.tick()

    simulate(component, bench)
    return seen[latency:]


def check_core(model, x, **options):
    core = FrozenCore(model, CoreOptions(bus="none", **options))
    rows, answers = packed_rows_and_answers(model, x)
    assert clocked_answers(core, core.x, core.y, core.latency, rows) == answers
    return core, answers


def every_row(model):
    ranges = [(-1, 1) if p == BIPOLAR else range(p.span.low, p.span.high + 1) for p in model.inputs.ports]
    return np.array(list(product(*ranges)))


def one_layer(kind, bits, weights, bias, activation):
    inputs = Inputs(count=len(weights[0]), kind=kind, bits=bits)
    return Model(inputs=inputs, layers=[Layer(weights=weights, bias=bias, activation=activation)])


@settings(max_examples=20)
@given(models, styles, st.integers(0, 12))
def test_emitted_statements_do_what_the_graph_does(model, style, latency):
    graph = absorb_inverters(
        pipeline(search.build_graph(describe(model), model.inputs.ports, style), latency)
    )
    m, x, y = Module(), Signal(graph.input_width), Signal(len(graph.outputs))
    m.d.comb += y.eq(emit(m, graph, [x]))
    rows, answers = packed_rows_and_answers(model, rows_for(model, 18))
    assert clocked_answers(m, x, y, latency, rows) == answers


PITFALLS = {
    "most negative": (one_layer("signed", 8, [[-128] * 3], [0], "linear"), [[-128] * 3], [[49152]]),
    "far larger bias": (one_layer("unsigned", 4, [[3, -5]], [100140], "linear"), [[15, 1]], [[100180]]),
    "zero under sign": (one_layer("signed", 3, [[2, -3]], [0], "sign"), [[3, 2], [2, 2]], [[0], [-1]]),
    "zero under step": (one_layer("signed", 3, [[2, -3]], [0], "step"), [[3, 2], [1, 1]], [[1], [0]]),
    "zero under bipolar": (one_layer("bipolar", 1, [[1, 1]], [0], "bipolar"), [[1, -1]], [[1]]),
    "a tie": (one_layer("signed", 3, [[-1], [1], [1]], [0] * 3, "argmax"), [[0], [2]], [[0], [1]]),
    "out and back": (one_layer("unsigned", 4, [[127, 127, -127, -127]], [1], "sign"), [[15] * 4], [[1]]),
    "always on and off": (one_layer("signed", 3, [[1], [1]], [4, -4], "step"), [[-4], [3]], [[1, 0]] * 2),
    "zero weights": (one_layer("signed", 3, [[0, 0]] * 3, [-1, 0, 1], "sign"), [[1, 2]], [[-1, 0, 1]]),
    "one input": (one_layer("bipolar", 1, [[-1]], [0], "step"), [[1], [-1]], [[0], [1]]),
    "one class": (one_layer("signed", 2, [[1, 1]], [0], "argmax"), [[1, 1]], [[0]]),
    "2^24 + 1": (
        one_layer("unsigned", 25, [[1]], [-(2**24) - 1], "step"),
        [[2**24], [2**24 + 1]],
        [[0], [1]],
    ),
    "2^53 + 1": (one_layer("signed", 2, [[2**53 + 1, -(2**53)]], [-1], "sign"), [[1, 1]], [[0]]),
    "64-bit sums": (one_layer("unsigned", 1, [[2**62, 2**62 - 1]], [0], "linear"), [[1, 1]], [[2**63 - 1]]),
    "wide ports": (
        one_layer("signed", 58, [[3, 3], [3, -3]], [0, 1], "argmax"),
        [[2**56, 0], [-(2**57), 1]],
        [[1], [0]],
    ),
}


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("name", PITFALLS)
def test_arithmetic_pitfalls(name, goal):
    model, x, known = PITFALLS[name]
    assert predict(model, np.array(x)).tolist() == known
    check_core(model, np.vstack([x, rows_for(model, 15)]), optimize=goal)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("activation", HIDDEN)
def test_every_sum_through_every_hidden_activation(activation, goal):
    shape = {"fraction": 4, "bits": 5} if activation in ("relu", "logistic", "tanh") else {}
    hidden = Layer(weights=[[1]], bias=[3], activation=activation, drop=2 * (activation == "relu"), **shape)
    shown = Layer(weights=[[1]], bias=[0], activation="linear")
    model = Model(inputs=Inputs(count=1, kind="signed", bits=10), layers=[hidden, shown])
    rows, answers = packed_rows_and_answers(model, every_row(model))
    assert FrozenCore(model, CoreOptions(optimize=goal)).graph.run(rows) == answers
    assert len(set(answers)) > (16 if shape else 1)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize(("count", "bits"), [(5, 3), (9, 4), (12, 6)])
def test_single_neurons_on_every_input(count, bits, goal):
    model = random_model(count, [BIPOLAR] * count, [(1, "step")], bits)
    rows, answers = packed_rows_and_answers(model, every_row(model))
    assert FrozenCore(model, CoreOptions(optimize=goal)).graph.run(rows) == answers


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("latency", [0, 1, 3, 40])
def test_the_latency_is_as_asked(latency, goal):
    core, answers = check_core(SMALL, rows_for(SMALL, 30), optimize=goal, latency=latency)
    assert core.latency == latency
    assert len(set(answers)) > 1


@pytest.mark.slow
def test_latency_buys_clock_rate_and_area_saves_cells():
    model = random_model(1, [Port("unsigned", 6)] * 12, [(1, "step")], 6)
    flat, half, full, area = (
        estimate(FrozenCore(model, CoreOptions(**options)).graph)
        for options in ({"latency": 0}, {"latency": 3}, {}, {"optimize": "area"})
    )
    assert flat.period_ns > 2 * half.period_ns > 2 * full.period_ns
    assert area.cells < full.cells


@pytest.mark.parametrize(("goal", "latency"), [("speed", None), ("speed", 1), ("area", 2), ("area", None)])
def test_the_stream_keeps_every_answer_through_gaps_stalls_and_reset(goal, latency):
    core = FrozenCore(SMALL, CoreOptions(optimize=goal, latency=latency))
    rows, expected = packed_rows_and_answers(SMALL, rows_for(SMALL, 30))
    random = np.random.default_rng(0)

    async def run(ctx, gaps, stalls):
        sent, answers, offered, waiting = 0, [], False, None
        for clock in range(1, 1000):
            offered = sent < len(rows) and (offered or random.random() >= gaps)
            ready = random.random() >= stalls
            ctx.set(core.i.valid, offered)
            ctx.set(core.i.payload.x, rows[sent] if offered else -1)
            ctx.set(core.o.ready, ready)
            _, _, taken, valid, y = await ctx.tick().sample(core.i.ready, core.o.valid, core.o.payload.y)
            assert waiting is None or (valid and y == waiting)
            waiting = y if valid and not ready else None
            sent, offered = sent + (offered and taken), offered and not taken
            answers += [y] * (valid and ready)
            if len(answers) == len(rows):
                return answers, clock
        raise AssertionError("the core stopped answering")

    async def bench(ctx, reset):
        assert await run(ctx, 0, 0) == (expected, len(rows) + core.latency)
        for gaps, stalls in ((0, 0.5), (0.6, 0), (0.5, 0.8)):
            ctx.set(core.i.valid, 1)
            ctx.set(core.o.ready, 0)
            await ctx.tick().repeat(core.latency + 2)
            await pulse(ctx, reset)
            assert (await run(ctx, gaps, stalls))[0] == expected

    simulate(core, bench)


def test_a_layer_too_large_to_search_is_exact():
    model = random_model(1, [Port("unsigned", 2)] * 2200, [(5, "argmax")], 5)
    rows, answers = packed_rows_and_answers(model, rows_for(model, 30))
    assert FrozenCore(model, CoreOptions()).graph.run(rows) == answers
    assert len(set(answers)) > 2
