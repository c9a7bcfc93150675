# amaranth: UnusedElaboratable=no
"""Models, rows and a test bench for the online core."""

from dataclasses import dataclass, field

import numpy as np
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator

from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.online import OnlineLearner
from pocketron.golden.packing import pack_row, unpack_row
from pocketron.hw.online import OnlineCore
from pocketron.hw.options import CoreOptions


def model_of(weights, activation="sign", **inputs):
    """Each row of `weights` starts with its bias. Inputs are bipolar unless told."""
    layer = Layer(
        weights=[row[1:] for row in weights], bias=[row[0] for row in weights], activation=activation
    )
    return Model(inputs=Inputs(count=len(weights[0]) - 1, **{"kind": "bipolar"} | inputs), layers=[layer])


def core_of(model, depth=None, **options):
    return OnlineCore(model, CoreOptions(core="online", **options), depth=depth)


def random_rows(ports, count, random):
    """A third of the values are at an end of their port's range."""
    low, high = np.array([(port.span.low, port.span.high) for port in ports]).T
    ends = np.where(random.random((count, len(ports))) < 0.5, low, high)
    bipolar = np.array([port.kind == "bipolar" for port in ports])
    return np.where(
        bipolar | (random.random(ends.shape) < 1 / 3), ends, random.integers(low, high + 1, ends.shape)
    )


def noisy_rows(ports, count, random, flipped=0.2):
    """Rows and the targets that a random plane gives them, with a share of those flipped."""
    x = random_rows(ports, count, random)
    return x, ((x @ random.normal(size=len(ports)) > 0) ^ (random.random(count) < flipped))[:, None].astype(
        int
    )


@dataclass
class Played:
    """For each row: the clocks in which it was taken and first answered, its answer, and `saturated` then."""

    taken: list = field(default_factory=list)
    shown: list = field(default_factory=list)
    y: list = field(default_factory=list)
    saturated: list = field(default_factory=list)


class Bench:
    """Drives a core, and keeps the golden model beside it."""

    def __init__(self, core, ctx, reset):
        self.core, self.ctx, self._reset = core, ctx, reset
        self.golden, self.random = OnlineLearner(core.learning), np.random.default_rng(0)

    async def reset(self):
        self.ctx.set(self._reset, 1)
        await self.ctx.tick()
        self.ctx.set(self._reset, 0)
        self.golden = OnlineLearner(self.core.learning)

    async def play(self, x, targets, learn=True, gaps=0.0, stalls=0.0, clocks=None):
        """Send rows until all are answered, or for `clocks`. In gaps, the payload is noise."""
        core, ctx, played = self.core, self.ctx, Played()
        learn, offered, waiting = np.broadcast_to(learn, len(x)), False, None
        for clock in range(clocks or 100 * (len(x) + core.latency)):
            if len(played.y) == len(x):
                break
            row = len(played.taken)
            offered = row < len(x) and (offered or self.random.random() >= gaps)
            row = row if offered else self.random.integers(len(x))
            payload = {
                "x": pack_row(core.framing.ports, x[row]),
                "target": pack_row(core.learning.target_ports, targets[row]),
                "learn": int(learn[row]),
            }
            ctx.set(core.i.payload, payload)
            ctx.set(core.i.valid, offered)
            ctx.set(core.o.ready, ready := bool(self.random.random() >= stalls))
            sampled = core.i.ready, core.o.valid, core.o.payload.y, core.saturated
            *_, taken, valid, y, saturated = await ctx.tick().sample(*sampled)
            if offered and taken:
                played.taken.append(clock)
                offered = False
            assert waiting is None or (valid and y == waiting), "an answer changed while it waited"
            if valid and waiting is None:
                played.shown.append(clock)
                played.saturated.append(saturated)
            waiting = y if valid and not ready else None
            if valid and ready:
                played.y.append(unpack_row(core.output_ports, y))
        ctx.set(core.i.valid, 0)
        return played

    async def check(self, x, targets, learn=True, **timing):
        """Play, and compare with the golden model. Only a stall may let `saturated` run ahead."""
        played = await self.play(x, targets, learn, **timing)
        y, saturated = self.golden.feed(x, targets, learn)
        assert played.y == y.tolist()
        assert np.all(
            played.saturated >= saturated if timing.get("stalls") else played.saturated == saturated
        )
        assert self.ctx.get(self.core.saturated) == self.golden.saturated
        assert not self.ctx.get(self.core.o.valid)
        return played

    async def request(self, address, value=None):
        """Read a weight through the readback port, and write it too if `value` is given."""
        core, ctx, bits = self.core, self.ctx, len(self.core.w.payload.value)
        ctx.set(
            core.w.payload,
            {"address": address, "write": value is not None, "value": (value or 0) % (1 << bits)},
        )
        ctx.set(core.w.valid, 1)
        ctx.set(core.r.ready, 1)
        await ctx.tick().until(core.w.ready)
        ctx.set(core.w.valid, 0)
        assert ctx.get(core.r.valid)
        return ctx.get(core.r.payload.value.as_signed())


def simulate(core, scenario):
    """Run `await scenario(bench)` from a reset."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.core = core

    async def testbench(ctx):
        bench = Bench(core, ctx, sync.rst)
        await bench.reset()
        await scenario(bench)

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()
