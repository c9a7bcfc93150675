"""Seeded models and rows for the folded cores, and a clock-by-clock driver for them."""

import numpy as np
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator

from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.numbers import BIPOLAR, Port
from pocketron.golden.packing import pack_row, unpack_row

MIXED = (Port("signed", 5), BIPOLAR, Port("unsigned", 3), Port("signed", 1), Port("unsigned", 7))


def inputs_of(kind, count, bits=4):
    if kind == "scaled":
        centres, shifts = (3, 0, 4, -1, 100, 1, 0), (1, 3, 0, 2, 0, 0)
        return Inputs.of(*(repeated(MIXED, count), 2, repeated(centres, count), repeated(shifts, count)))
    if kind == "mixed":
        return Inputs.of(repeated(MIXED, count))
    return Inputs.of((BIPOLAR if kind == "bipolar" else Port(kind, bits),) * count)


def repeated(values, count):
    return tuple(values[k % len(values)] for k in range(count))


def network(inputs, *layers, bits=4, seed=1):
    """Each layer is `(neurons, activation)`, then any dict of other fields. `bits` 0 makes all weights 0."""
    rng, fan_in, built = np.random.default_rng(seed), inputs.count, []
    for neurons, activation, *more in layers:
        reach = (1 << bits) // 2
        numbers = rng.integers(-reach, max(reach, 1), (neurons, fan_in + 1))
        weights, bias = numbers[:, 1:].tolist(), numbers[:, 0].tolist()
        built.append(Layer(weights=weights, bias=bias, activation=activation, **dict(*more)))
        fan_in = neurons
    return Model(inputs=inputs, layers=built)


def random_rows(inputs, count, seed=2):
    """The lowest row, the highest, then random ones."""
    rng = np.random.default_rng(seed)
    columns = [
        rng.choice([-1, 1], count)
        if port == BIPOLAR
        else rng.integers(port.span.low, port.span.high + 1, count)
        for port in inputs.ports
    ]
    x = np.stack(columns, axis=1)
    x[0], x[1] = [port.span.low for port in inputs.ports], [port.span.high for port in inputs.ports]
    return x


def beats_of(framing, row, **fields):
    """The payloads of one row."""
    slots = [Port("unsigned", bits) for bits in framing.slots]
    return [{"x": pack_row(slots, codes), **fields} for codes in framing.codes(np.array([row]))]


def simulate(component, bench):
    """Run `bench(ctx, reset)`, where `reset` is the reset signal."""
    top = Module()
    top.domains.sync = domain = ClockDomain()
    top.submodules.component = component
    simulator = Simulator(top)
    simulator.add_clock(1e-6)

    async def testbench(ctx):
        await bench(ctx, domain.rst)

    simulator.add_testbench(testbench)
    simulator.run()


async def stream(ctx, core, ports, rows, *, gaps=0.0, stalls=0.0, each_clock=None):
    """Send `rows`, each a list of beats, and take every answer.

    Returns the answers, and the clocks in which each row's first beat and its answer were taken.
    """
    rng = np.random.default_rng(3)
    beats = [(k == 0, beat) for row in reversed(rows) for k, beat in reversed(list(enumerate(row)))]
    answers, starts, ends = [], [], []
    offered, waiting = False, None
    for clock in range(core.startup + 30 * (len(rows) + 1) * core.latency):
        if not offered and beats and rng.random() >= gaps:
            offered = True
            ctx.set(core.i.payload, beats[-1][1])
        elif not offered:
            ctx.set(core.i.payload.as_value(), -1)
        ready = rng.random() >= stalls
        ctx.set(core.i.valid, offered)
        ctx.set(core.o.ready, ready)
        if each_clock:
            each_clock()
        if offered and ctx.get(core.i.ready):
            offered = False
            starts += [clock] * beats.pop()[0]
        shown = ctx.get(core.o.payload.y) if ctx.get(core.o.valid) else None
        assert waiting in (None, shown), "an answer changed while it waited"
        waiting = None if ready else shown
        if ready and shown is not None:
            answers.append(unpack_row(ports, shown))
            ends.append(clock)
        await ctx.tick()
        if len(answers) == len(rows):
            assert not beats
            ctx.set(core.i.valid, 0)
            return answers, starts, ends
    raise AssertionError("the core stopped answering")


async def pulse(ctx, signal, value=1):
    ctx.set(signal, value)
    await ctx.tick()
    ctx.set(signal, 0)
