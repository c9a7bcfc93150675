import dataclasses

import numpy as np
import pytest
from folded_cases import beats_of, inputs_of, network, pulse, random_rows, simulate, stream

from pocketron.golden.inference import NO_LABEL, layer_sums
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.online import OnlineLearner
from pocketron.golden.packing import pack_row
from pocketron.hw.folded.learner import FoldedLearner
from pocketron.hw.folded.online import FoldedOnlineCore
from pocketron.hw.options import CoreOptions
from pocketron.hw.readback import Readback

# The model, lanes, weight bits and rate.
CASES = {
    "one input": (network(inputs_of("bipolar", 1), (1, "sign"), bits=0), 3, 2, None),
    "bipolar with a short last beat": (network(inputs_of("bipolar", 5), (1, "bipolar"), bits=2), 2, 3, None),
    "several outputs": (network(inputs_of("signed", 4), (3, "step")), 2, 5, None),
    "classes in one beat": (network(inputs_of("bipolar", 3), (3, "argmax"), bits=0), 8, 2, None),
    "classes on one lane": (network(inputs_of("unsigned", 3, 2), (5, "argmax"), bits=0), 1, 4, None),
    "two classes": (network(inputs_of("mixed", 7), (2, "argmax")), 3, None, None),
    "scaled": (network(inputs_of("scaled", 8), (2, "sign")), 3, None, None),
    "scaled in one beat": (network(inputs_of("scaled", 5), (4, "argmax")), 5, 8, None),
    "steps past the whole range": (network(inputs_of("signed", 3), (1, "step")), 2, 4, 8),
    "fine steps": (network(inputs_of("signed", 3), (3, "argmax")), 2, None, 0.25),
    "wider than a multiplier block": (network(inputs_of("signed", 2, 18), (2, "sign"), bits=18), 1, 19, None),
}
SATURATING = ("one input", "classes in one beat", "scaled in one beat", "steps past the whole range")


def labelled_rows(learning, count, *, dont_cares=False):
    rng = np.random.default_rng(4)
    targets = rng.integers(NO_LABEL if dont_cares else 0, learning.classes, (count, learning.groups))
    return random_rows(learning.inputs, count), targets, rng.random(count) < 0.8


def payloads(core, x, targets, learn):
    """A don't-care becomes `ignore`."""
    rows = []
    for row, labels, learns in zip(x, targets, learn, strict=True):
        fields = {"target": pack_row(core.learning.target_ports, np.maximum(labels, 0)), "learn": int(learns)}
        if ignore := sum(1 << group for group, label in enumerate(labels) if label == NO_LABEL):
            fields["ignore"] = ignore
        rows.append(beats_of(core.framing, row, **fields))
    return rows


class Shadow:
    """The weights and the pocket, as the trace's writes leave them."""

    def __init__(self, ctx, learner):
        self._ctx, self._learner = ctx, learner
        self.weights, self.pocket = np.zeros((2, *np.shape(learner.learning.start)), int)

    def watch(self):
        get, trace = self._ctx.get, self._learner.trace
        if get(trace.write):
            for element, value in enumerate(get(trace.data)):
                if place := self._learner.place(get(trace.address), element):
                    (self.pocket if place.pocket else self.weights)[place.neuron, place.weight] = value

    async def control(self, signal, value=1):
        self._ctx.set(signal, value)
        for _ in range(self._learner.control_clocks):
            self.watch()
            await self._ctx.tick()
            self._ctx.set(signal, 0)
        assert self._ctx.get(self._learner.i.ready)


def wrong_groups(learning, sums, labels):
    if learning.activation == "argmax":
        return int(labels[0] != NO_LABEL and sums[labels[0]] <= np.delete(sums, labels[0]).max())
    return sum(
        1 << n for n, label in enumerate(labels) if label != NO_LABEL and (2 * label - 1) * sums[n] <= 0
    )


@pytest.mark.parametrize("name", CASES)
def test_each_step_shows_the_golden_sums_weights_and_verdict(name):
    model, lanes, bits, rate = CASES[name]
    learning = Learning.for_online(model, bits, rate)
    learner, golden = FoldedLearner(learning, lanes, ignore=True), OnlineLearner(learning)
    x, targets, learn = labelled_rows(learning, 24, dont_cares=True)

    async def bench(ctx, reset):
        shadow, shown = Shadow(ctx, learner), {}

        def watch():
            shadow.watch()
            if ctx.get(learner.o.valid):
                shown.update(
                    sums=list(ctx.get(learner.trace.sums)),
                    weights=shadow.weights.tolist(),
                    wrong=ctx.get(learner.o.payload.wrong),
                    saturated=ctx.get(learner.saturated),
                )

        for k, row in enumerate(payloads(learner, x, targets, learn)):
            before = Model(inputs=model.inputs, layers=[learning.layer(golden.weights)])
            sums = layer_sums(before, x[k : k + 1])[0][0]
            y, _ = golden.feed(x[k : k + 1], targets[k : k + 1], learn[k])
            answers, starts, ends = await stream(ctx, learner, learning.output_ports, [row], each_clock=watch)
            assert (answers, ends[0] - starts[0]) == (y.tolist(), learner.latency)
            assert starts[0] == (0 if k else learner.startup)
            assert shown == {
                "sums": sums.tolist(),
                "weights": list(map(list, golden.weights)),
                "wrong": wrong_groups(learning, sums, targets[k]),
                "saturated": golden.saturated,
            }
        assert golden.saturated or name not in SATURATING

    simulate(learner, bench)


@pytest.mark.parametrize("name", CASES)
def test_rows_back_to_back_and_under_stalls(name):
    model, lanes, bits, rate = CASES[name]
    core = FoldedOnlineCore(model, CoreOptions(core="online", lanes=lanes, weight_bits=bits, rate=rate))
    golden = OnlineLearner(core.learning)
    x, targets, learn = labelled_rows(core.learning, 16)
    rows = payloads(core, x, targets, learn)

    async def bench(ctx, reset):
        answers, starts, ends = await stream(ctx, core, core.output_ports, rows)
        assert answers == golden.feed(x, targets, learn)[0].tolist()
        assert max(np.diff(starts)) == core.interval
        assert set(np.subtract(ends, starts)) == {core.latency}
        answers, _, _ = await stream(ctx, core, core.output_ports, rows, gaps=0.5, stalls=0.8)
        assert answers == golden.feed(x, targets, learn)[0].tolist()
        assert ctx.get(core.saturated) == golden.saturated

    simulate(core, bench)


@pytest.mark.parametrize("name", ["several outputs", "classes on one lane", "one input"])
def test_keep_restore_and_clear(name):
    model, lanes, bits, rate = CASES[name]
    learning = Learning.for_online(model, bits, rate)
    learner = FoldedLearner(learning, lanes, pocket=True)
    x, targets, learn = labelled_rows(learning, 10)
    rows, ports = payloads(learner, x, targets, learn), learning.output_ports

    async def bench(ctx, reset):
        shadow, golden = Shadow(ctx, learner), OnlineLearner(learning)
        await pulse(ctx, learner.clear)  # while the weights are still being set up
        await stream(ctx, learner, ports, rows, each_clock=shadow.watch)
        first_answers = golden.feed(x, targets, learn)[0].tolist()
        kept = np.array(golden.weights)
        if learning.groups > 1:
            kept[1] = 0
        await shadow.control(learner.keep, 0b101)
        assert shadow.pocket.tolist() == kept.tolist()

        await stream(ctx, learner, ports, rows[::-1], each_clock=shadow.watch)
        await shadow.control(learner.restore)
        assert shadow.weights.tolist() == kept.tolist()
        restored = OnlineLearner(dataclasses.replace(learning, start=tuple(map(tuple, kept.tolist()))))
        answers, starts, _ = await stream(ctx, learner, ports, payloads(learner, x, targets, [0] * len(x)))
        assert answers == restored.feed(x, targets, False)[0].tolist()
        assert set(np.diff(starts)) == {learner.interval}

        await shadow.control(learner.clear)
        assert not ctx.get(learner.saturated)
        assert (await stream(ctx, learner, ports, rows, each_clock=shadow.watch))[0] == first_answers
        await shadow.control(learner.restore)
        assert not shadow.weights.any()

    simulate(learner, bench)


def test_reset_in_any_clock_of_a_row_returns_the_weights_to_their_start():
    model = network(inputs_of("scaled", 3), (3, "argmax"))
    core = FoldedOnlineCore(model, CoreOptions(core="online", lanes=2))
    x, targets, learn = labelled_rows(core.learning, 3)
    rows = payloads(core, x, targets, learn)
    expected = OnlineLearner(core.learning).feed(x, targets, learn)[0].tolist()

    async def bench(ctx, reset):
        for clocks in range(1, core.latency + 3):
            ctx.set(core.i.payload, {"x": 5, "target": clocks % 3, "learn": 1})
            ctx.set(core.i.valid, 1)
            ctx.set(core.o.ready, 0)
            await ctx.tick().repeat(clocks)
            await pulse(ctx, reset)
            assert (await stream(ctx, core, core.output_ports, rows))[0] == expected

    simulate(core, bench)


def test_a_target_past_the_last_class_changes_nothing():
    model = network(inputs_of("signed", 3), (3, "argmax"))
    core = FoldedOnlineCore(model, CoreOptions(core="online", lanes=2))
    x = random_rows(model.inputs, 8)

    async def bench(ctx, reset):
        rows = [beats_of(core.framing, row, target=3, learn=1) for row in x]
        answers, _, _ = await stream(ctx, core, core.output_ports, rows)
        assert answers == layer_sums(model, x)[0].argmax(axis=1, keepdims=True).tolist()

    simulate(core, bench)


async def request(ctx, core, address, value=None):
    """Read a weight, or swap it for `value`. The reply is left waiting for a while."""
    ctx.set(core.w.payload, {"address": address, "write": value is not None, "value": value or 0})
    ctx.set(core.w.valid, 1)
    for _ in range(core.startup + 50):
        if (await ctx.tick().sample(core.w.ready))[-1]:
            break
    ctx.set(core.w.valid, 0)
    await ctx.tick().repeat(1 + address % 3)
    assert ctx.get(core.r.valid)
    reply = ctx.get(core.r.payload.value.as_signed())
    await pulse(ctx, core.r.ready)
    assert not ctx.get(core.r.valid)
    return reply


@pytest.mark.parametrize("lanes", [1, 3, 4, 7])
def test_readback_reads_and_writes_every_weight(lanes):
    layer = network(inputs_of("signed", 7), (3, "argmax")).layers[0].model_copy(update={"bias": (900, -3, 0)})
    model = Model(inputs=inputs_of("signed", 7), layers=[layer])
    core = FoldedOnlineCore(model, CoreOptions(core="online", lanes=lanes, weight_bits=7, readback=True))
    learning, port = core.learning, Readback(core.learning)
    x, targets, learn = labelled_rows(learning, 6)
    rows = payloads(core, x, targets, learn)
    offered = np.random.default_rng(5).integers(-100, 100, (4, 8))
    stored = np.column_stack([offered[:3, 0], offered[:3, 1:].clip(-64, 63)])

    async def bench(ctx, reset):
        golden = OnlineLearner(learning)
        assert await request(ctx, core, port.address(0, 0)) == 900
        await stream(ctx, core, core.output_ports, rows)
        golden.feed(x, targets, learn)
        for (neuron, index), value in np.ndenumerate(offered):
            before = await request(ctx, core, port.address(neuron, index), int(value))
            assert before == (golden.weights[neuron][index] if neuron < 3 else 0)
        for (neuron, index), value in np.ndenumerate(stored):
            assert await request(ctx, core, port.address(neuron, index)) == value
        assert not ctx.get(core.saturated)
        golden = OnlineLearner(dataclasses.replace(learning, start=tuple(map(tuple, stored.tolist()))))
        answers, _, _ = await stream(ctx, core, core.output_ports, rows)
        assert answers == golden.feed(x, targets, learn)[0].tolist()

    simulate(core, bench)


def test_a_request_in_mid_row_waits_for_that_row_and_holds_back_the_next():
    model = network(inputs_of("unsigned", 6), (1, "sign"), bits=0)
    core = FoldedOnlineCore(model, CoreOptions(core="online", lanes=2, readback=True))
    row = beats_of(core.framing, [1, 2, 3, 4, 5, 6], target=1, learn=1)

    async def bench(ctx, reset):
        replies = []

        def ask_after_the_first_beat():
            if not replies and ctx.get(core.i.payload.x) == row[1]["x"]:
                ctx.set(core.w.payload, {"address": 6, "write": 1, "value": -100})
                ctx.set(core.w.valid, 1)
            if ctx.get(core.r.valid):
                ctx.set(core.w.valid, 0)
                replies.append(ctx.get(core.r.payload.value))

        ctx.set(core.r.ready, 1)
        answers, _, _ = await stream(
            ctx, core, core.output_ports, [row, row], stalls=0.8, each_clock=ask_after_the_first_beat
        )
        assert replies == [6]
        assert answers == [[0], [-1]]  # without the write, the second would be +1

    simulate(core, bench)
