# amaranth: UnusedElaboratable=no
"""The `--readback` port on a network's stored weights."""

from amaranth.hdl import Array, Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import stream

from pocketron.golden.backprop.network import Network
from pocketron.hw.backprop.schedule import Schedule
from pocketron.hw.folded.memory import look_up
from pocketron.hw.readback import Readback


class NetworkReadback(Readback):
    """Neurons are numbered through all layers, and a value is a stored weight, with its guard bits."""

    def __init__(self, network: Network) -> None:
        self.index_bits = max(network.fan_ins).bit_length()
        self.address_bits = self.index_bits + (network.first_neurons[-1] - 1).bit_length()
        self.value_bits = network.stored_bits


class WeightPort(Elaboratable):
    """Serves the requests on `w` once the learner is `idle`, and replies on `r`.

    While `serving`, the weights' memory must read `address`, and write the request to its set `lanes`.
    """

    def __init__(
        self, schedule: Schedule, word: list[Value], w: stream.Interface, r: stream.Interface
    ) -> None:
        self._schedule, self._word, self._w, self._r = schedule, word, w, r
        self.idle, self.serving, self.lanes = Signal(), Signal(), Signal(schedule.lanes)
        self.address = Signal(range(schedule.first_weights[-1]), reset_less=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        schedule, w, r = self._schedule, self._w, self._r
        network, index_bits = schedule.network, NetworkReadback(schedule.network).index_bits
        index, neuron = w.payload.address[:index_bits], w.payload.address[index_bits:]
        exists = neuron < len(schedule.neurons)
        neuron = Mux(exists, neuron, 0)
        fan_in = look_up(m, [network.fan_ins[k] for k, _ in schedule.neurons], neuron, "fan_ins")
        known, place = Signal(), Signal(index_bits)
        with m.If(r.ready):
            m.d.sync += r.valid.eq(0)
        with m.FSM() as state:
            with m.State("WAIT"):
                m.d.sync += [
                    known.eq(exists & (index <= fan_in)),
                    place.eq(Mux(index == 0, fan_in, index - 1)),
                    self.address.eq(look_up(m, schedule.neuron_addresses, neuron, "addresses")),
                ]
                with m.If(w.valid & self.idle & ~r.valid):
                    m.next = "LOCATE"
            with m.State("LOCATE"):  # a word a clock, which needs no divider
                with m.If(known & (place >= schedule.lanes)):
                    m.d.sync += [place.eq(place - schedule.lanes), self.address.eq(self.address + 1)]
                with m.Else():
                    m.next = "REPLY"
            with m.State("REPLY"):
                m.d.sync += [r.payload.value.eq(Mux(known, Array(self._word)[place], 0)), r.valid.eq(1)]
                writes = Cat(w.payload.write & known & (place == lane) for lane in range(schedule.lanes))
                m.d.comb += [w.ready.eq(1), self.lanes.eq(writes)]
                m.next = "WAIT"
        m.d.comb += self.serving.eq(~state.ongoing("WAIT"))
        return m
