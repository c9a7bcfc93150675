# amaranth: UnusedElaboratable=no
"""Gives every weight its starting value, one weight a clock."""

from amaranth.hdl import Array, Cat, Elaboratable, Module, Mux, ResetInserter, Signal, Value, signed

from pocketron.golden.backprop.network import WEIGHTS_WORD
from pocketron.golden.picker import WARM_UP
from pocketron.hw.backprop.schedule import Schedule
from pocketron.hw.folded.memory import Rom, look_up
from pocketron.hw.folded.timing import Counter, warmed_up
from pocketron.hw.trainer.generator import Generator


class Sweep(Elaboratable):
    """After reset, writes the network's starting weights, or zeros if those are random.

    `reseed` takes `seed`, and each `draw` after it writes new random weights, in at most `clocks` clocks.
    `busy` is high until the last write: `value` goes to the `lanes` of the word `address` that are set.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, network = schedule, schedule.network
        self.seed, self.reseed, self.draw, self.busy = Signal(32), Signal(), Signal(), Signal()
        self.value, self.lanes = Signal(signed(network.stored_bits)), Signal(schedule.lanes)
        self.address = Signal(range(schedule.first_weights[-1]), reset_less=True)
        self.clocks = sum(network.row_lengths) + 2 + (0 if network.start else WARM_UP)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        network = self._schedule.network
        step, running = Signal(), Signal(init=1)
        walk, layer = self._walk(step, running)
        m.submodules.walk = ResetInserter(self.draw)(walk)
        m.d.comb += self.busy.eq(running | self.lanes.any())
        if network.start:
            weights = [(w >> network.guard_bits,) for row in network.start for w in (*row[1:], row[0])]
            m.submodules.start = start = Rom(weights)
            m.submodules.weight = weight = Counter(len(weights))
            m.d.comb += [
                step.eq(running & warmed_up(m)),
                weight.step.eq(step),
                start.address.eq(weight.value),
                self.value.eq(start.data[0].shift_left(network.guard_bits) | 1 << network.guard_bits - 1),
            ]
            return m
        m.submodules.generator = generator = Generator(WEIGHTS_WORD)
        # A sweep that is under way when a new seed comes must leave that seed's words for the next one.
        random = Signal()
        m.d.sync += random.eq((random | self.draw) & ~self.reseed)
        m.d.comb += [
            step.eq(running & warmed_up(m) & generator.warm),
            generator.seed.eq(self.seed),
            generator.restart.eq(self.reseed),
            generator.step.eq(step & random),
        ]
        drawn = Array(generator.word[-bits:].as_signed() for bits in network.random_bits)[layer]
        m.d.sync += self.value.eq(Mux(random, drawn, 0))
        return m

    def _walk(self, step: Value, running: Signal) -> tuple[Module, Value]:
        """The places of the weights in the order of the memory, and the layer of the next one."""
        m = Module()
        schedule = self._schedule
        m.submodules.neuron = neuron = Counter(len(schedule.neurons))
        m.submodules.word = word = Counter(schedule.first_weights[-1])
        layer = look_up(m, [k for k, _ in schedule.neurons], neuron.value, "layers")
        fan_ins = schedule.network.fan_ins
        index = Signal(range(max(fan_ins) + 1))
        # A weight also goes to the lanes above its own, so that no padding is left unknown.
        lanes = Signal(schedule.lanes, init=(1 << schedule.lanes) - 1)
        is_bias = index == Array(fan_ins)[layer]
        m.d.comb += [neuron.step.eq(step & is_bias), word.step.eq(step & (is_bias | ~lanes[:-1].any()))]
        m.d.sync += [self.lanes.eq(Mux(step, lanes, 0)), self.address.eq(word.value)]
        with m.If(step):
            m.d.sync += [
                index.eq(Mux(is_bias, 0, index + 1)),
                lanes.eq(Mux(word.step, lanes.init, Cat(0, lanes))),
                running.eq(~(is_bias & neuron.last)),
            ]
        return m, layer
