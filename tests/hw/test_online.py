"""The online core against the golden model."""

import numpy as np
import pytest
from online_cases import core_of, model_of, noisy_rows, random_rows, simulate

from pocketron.hw.readback import Readback

MIXED = {"kind": ["bipolar", "signed", "unsigned", "bipolar", "unsigned"], "bits": [1, 4, 3, 1, 6]}
SCALED = MIXED | {"fraction": 3, "centre": [0, 1, 0, 1, 40], "shift": [3, 0, 1, 2, 0]}
# Model, look-ahead and weight bits. Narrow weights keep a core at its limits; wide ones keep it away.
CORES = {
    "area": (model_of([[1, -2, 3, 0, 1]]), 0, 3),
    "one input": (model_of([[0, 0]], "bipolar"), 4, 2),
    "depth 1": (model_of([[0, 7, -8, 0]], "step"), 1, 4),
    "depth 2": (model_of([[3, 0, -1, 2, 5, 0]]), 2, 6),
    "depth 3": (model_of([[0] * 7]), 3, 8),
    "at the band's edge": (model_of([[15, -16, 14, 13, -15, 15, 0, -14]]), 7, 6),
    "wide bias": (model_of([[-40, 7, 7, 7, -8, 7, -8]]), 5, 4),
    "two outputs": (model_of([[0, 1, 2, 3, -4], [31, -32, 30, 2, 1]], "step"), 6, 6),
    "sixteen inputs": (model_of([[0] * 17]), None, 8),
    "multi-bit": (model_of([[5, 1, -3, 2, 0, 4]], **MIXED), None, 6),
    "scaled": (model_of([[13, 8, -3, 2, 4, 1]], "step", **SCALED), None, 7),
    "bytes": (model_of([[0, 0, 0, 0]], kind="signed", bits=8), None, 16),
    "classes": (model_of([[0, 1, 2, 0, 0, 0]] * 3, "argmax", **MIXED), None, 7),
    "bipolar classes": (model_of([[0] * 5] * 5, "argmax"), None, 2),
}


def build(name, **options):
    model, depth, bits = CORES[name]
    return core_of(model, depth, weight_bits=bits, **options)


def any_rows(core, count, random):
    learning = core.learning
    targets = random.integers(learning.classes, size=(count, learning.groups))
    return random_rows(core.framing.ports, count, random), targets


@pytest.mark.parametrize("name", CORES)
def test_it_is_the_sequential_rule_under_any_gaps_and_stalls(name):
    async def scenario(bench):
        for gaps, stalls in ((0, 0), (0.5, 0), (0, 0.5), (0.3, 0.9)):
            x, targets = any_rows(bench.core, 12 if stalls > 0.5 else 40, bench.random)
            await bench.check(x, targets, bench.random.random(len(x)) < 0.85, gaps=gaps, stalls=stalls)

    simulate(build(name), scenario)


@pytest.mark.parametrize("name", ["area", "depth 1", "at the band's edge", "wide bias", "classes"])
def test_a_reset_in_mid_stream_leaves_nothing_behind(name):
    async def scenario(bench):
        for clocks in range(1, bench.core.latency + 6, 2):
            await bench.play(*any_rows(bench.core, 30, bench.random), stalls=clocks % 4 // 2, clocks=clocks)
            await bench.reset()
            await bench.check(*any_rows(bench.core, 8, bench.random))

    simulate(build(name), scenario)


@pytest.mark.parametrize("flipped", [0, 0.2, 0.5])
def test_a_row_every_clock_at_any_error_rate(flipped):
    async def scenario(bench):
        played = await bench.check(*noisy_rows(bench.core.framing.ports, 120, bench.random, flipped))
        assert played.taken == list(range(120))
        assert played.shown == [clock + bench.core.latency for clock in played.taken]

    core = build("sixteen inputs")
    assert core.depth > 0
    simulate(core, scenario)


def test_near_a_limit_only_rows_that_learn_slow_it_down():
    async def scenario(bench):
        rows = any_rows(bench.core, 10, bench.random)
        assert set(np.diff((await bench.check(*rows, learn=False)).taken)) == {1}
        assert set(np.diff((await bench.check(*rows)).taken)) == {bench.core.slowest_interval}

    simulate(build("wide bias"), scenario)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("depth", [0, 2, 10, 11])
def test_a_weight_driven_into_its_limit_at_full_speed_stays_there(depth, sign):
    # The other weights keep every row wrong, so the first climbs by 1 a row from just outside the band.
    limit = 127 if sign > 0 else 128
    distance = max(core_of(model_of([[0] * 5]), depth, weight_bits=8).learner.layer.guard_band, 4)
    core = core_of(
        model_of([[-90, sign * (limit - distance), -90, -90, -90]]), depth, weight_bits=8, readback=True
    )
    x = np.tile([sign, 1, 1, 1], (distance + 3, 1))

    async def scenario(bench):
        played = await bench.check(x, np.ones((len(x), 1), int))
        assert played.taken[1] == played.taken[0] + 1
        assert played.saturated == [0] * distance + [1] * 3
        assert (await bench.request(1), await bench.request(2)) == (sign * limit, len(x) - 90)

    simulate(core, scenario)


@pytest.mark.parametrize("name", ["area", "two outputs", "wide bias", "classes"])
def test_readback_reads_and_writes_between_rows(name):
    core = build(name, readback=True)
    port, learning = Readback(core.learning), core.learning
    places = list(np.ndindex(learning.neurons, learning.inputs.count + 1))

    async def read(bench):
        return [await bench.request(port.address(*place)) for place in places]

    async def scenario(bench):
        assert await read(bench) == list(np.ravel(learning.start))
        await bench.check(*any_rows(core, 20, bench.random))
        spans = learning.weight_spans
        written = [
            [(span.low, 1, span.high)[bench.random.integers(3)] for span in spans] for _ in learning.start
        ]
        for n, j in places:
            assert await bench.request(port.address(n, j), written[n][j]) == bench.golden.weights[n][j]
        bench.golden.weights = written
        await bench.check(*any_rows(core, 20, bench.random))
        assert await bench.request(port.address(0, len(spans)), 1) == 0
        assert await read(bench) == list(np.ravel(bench.golden.weights))
        await bench.reset()
        assert await read(bench) == list(np.ravel(learning.start))

    simulate(core, scenario)


def test_a_written_value_is_clamped_and_never_wraps():
    async def scenario(bench):
        for value, stored in ((40, 7), (-40, -8)):
            await bench.request(1, value)
            await bench.request(0, value)
            assert (await bench.request(1), await bench.request(0)) == (stored, value)

    simulate(build("wide bias", readback=True), scenario)


def test_a_request_waits_for_the_rows_before_it():
    async def scenario(bench):
        await bench.play(np.ones((5, 3), int), np.ones((5, 1), int), clocks=5)
        assert await bench.request(0) == -50 + 5

    simulate(core_of(model_of([[-50] * 4]), 6, weight_bits=8, readback=True), scenario)


@pytest.mark.parametrize(
    ("model", "options", "overlaps"),
    [
        (model_of([[0] * 17]), {}, True),
        (model_of([[31] * 65]), {"weight_bits": 8}, True),
        (model_of([[0] * 17]), {"optimize": "area"}, False),
        (model_of([[0] * 17]), {"weight_bits": 4}, False),
        (model_of([[120] * 17]), {"weight_bits": 8}, False),
        (model_of([[0] * 17], kind="signed", bits=8), {}, False),
        (model_of([[0] * 17] * 3, "argmax"), {}, False),
    ],
)
def test_look_ahead_is_chosen_only_where_it_pays(model, options, overlaps):
    assert (core_of(model, **options).depth > 0) == overlaps
