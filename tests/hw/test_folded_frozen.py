# amaranth: UnusedElaboratable=no
import numpy as np
import pytest
from folded_cases import beats_of, inputs_of, network, pulse, random_rows, simulate, stream
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.model import Inputs, Layer, Model
from pocketron.hw.folded.frozen import FoldedFrozenCore
from pocketron.hw.options import CoreOptions


def one_layer(inputs, weights, bias, activation):
    return Model(inputs=inputs, layers=[Layer(weights=weights, bias=bias, activation=activation)])


CASES = {
    "one input": (network(inputs_of("bipolar", 1), (1, "sign")), 4),
    "one neuron": (network(inputs_of("signed", 7), (1, "linear")), 3),
    "one lane": (network(inputs_of("unsigned", 3), (3, "bipolar")), 1),
    "a sum each clock": (network(inputs_of("bipolar", 4), (5, "argmax"), bits=2), 9),
    "ties": (network(inputs_of("bipolar", 5), (6, "argmax"), bits=1), 2),
    "one class": (network(inputs_of("signed", 2), (1, "argmax")), 1),
    "zero weights": (network(inputs_of("signed", 3), (2, "step"), bits=0), 2),
    "mixed ports": (network(inputs_of("mixed", 11), (2, "linear")), 3),
    "mixed ports in one beat": (network(inputs_of("mixed", 5), (2, "linear")), 5),
    "hidden wider than the row": (network(inputs_of("bipolar", 2), (7, "step"), (2, "linear")), 4),
    "every activation": (
        network(
            inputs_of("mixed", 6), (5, "linear"), (4, "sign"), (3, "bipolar"), (5, "step"), (2, "linear")
        ),
        2,
    ),
    "every curve": (
        network(
            inputs_of("signed", 4),
            (3, "relu", {"fraction": 3, "drop": 2, "bits": 4}),
            (4, "tanh", {"fraction": 5, "bits": 5}),
            (3, "logistic", {"fraction": 2, "bits": 4}),
            (2, "linear"),
        ),
        2,
    ),
    "a curve beside a sign": (network(inputs_of("signed", 3), (4, "sign"), (4, "relu"), (2, "linear")), 4),
    "no pause between layers": (network(inputs_of("signed", 2), (12, "sign"), (1, "linear")), 1),
    "lanes of one hidden unit": (network(inputs_of("signed", 3), (1, "linear"), (3, "argmax")), 3),
    "wider than a multiplier block": (network(inputs_of("unsigned", 3, 17), (2, "linear"), bits=40), 2),
    "most negative": (one_layer(inputs_of("signed", 5, 8), [[-128] * 5], [0], "linear"), 2),
    "huge bias": (one_layer(inputs_of("signed", 3), [[1, -2, 3]] * 2, [2**53 + 1, -(2**62)], "linear"), 2),
}


@pytest.mark.parametrize("name", CASES)
def test_answers_and_timing_with_and_without_stalls(name):
    model, lanes = CASES[name]
    core = FoldedFrozenCore(model, CoreOptions(lanes=lanes))
    x = random_rows(model.inputs, 16)
    rows, expected = [beats_of(core.framing, row) for row in x], predict(model, x).tolist()

    async def bench(ctx, reset):
        answers, starts, ends = await stream(ctx, core, core.output_ports, rows)
        assert answers == expected
        assert starts[0] == core.startup > 40  # iCE40 block RAM is not readable sooner
        assert set(np.diff(starts)) == {core.interval}
        assert set(np.subtract(ends, starts)) == {core.latency}
        answers, _, _ = await stream(ctx, core, core.output_ports, rows, gaps=0.5, stalls=0.7)
        assert answers == expected

    simulate(core, bench)


def test_reset_in_any_clock_of_a_row_leaves_nothing_behind():
    model = network(inputs_of("signed", 5), (3, "sign"), (3, "argmax"))
    core = FoldedFrozenCore(model, CoreOptions(lanes=2))
    x = random_rows(model.inputs, 3)

    async def bench(ctx, reset):
        for clocks in range(1, core.latency + 3):
            ctx.set(core.i.valid, 1)
            ctx.set(core.o.ready, 0)
            await ctx.tick().repeat(clocks)
            await pulse(ctx, reset)
            answers, _, _ = await stream(ctx, core, core.output_ports, [beats_of(core.framing, r) for r in x])
            assert answers == predict(model, x).tolist()

    simulate(core, bench)


def test_a_word_too_wide_to_export_is_refused():
    model = one_layer(Inputs(count=9000, kind="signed", bits=8), [[1] * 9000], [0], "step")
    with pytest.raises(InputError, match="fewer --lanes"):
        FoldedFrozenCore(model, CoreOptions(lanes=9000))


PLAIN = ["sign", "step", "bipolar", "linear"]


def layers_of(activations):
    return st.tuples(st.integers(1, 5), st.sampled_from(activations))


@settings(max_examples=25)
@given(
    st.sampled_from(["bipolar", "signed", "unsigned", "mixed"]),
    st.integers(1, 7),
    st.lists(layers_of([*PLAIN, "relu", "logistic", "tanh"]), max_size=2),
    layers_of(PLAIN),
    st.integers(0, 6),
    st.integers(1, 8),
)
def test_any_shape_on_any_number_of_lanes(kind, count, hidden, last, bits, lanes):
    model = network(inputs_of(kind, count), *hidden, last, bits=bits)
    core = FoldedFrozenCore(model, CoreOptions(lanes=lanes))
    x = random_rows(model.inputs, 5)

    async def bench(ctx, reset):
        answers, _, _ = await stream(ctx, core, core.output_ports, [beats_of(core.framing, row) for row in x])
        assert answers == predict(model, x).tolist()

    simulate(core, bench)
