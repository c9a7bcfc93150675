# amaranth: UnusedElaboratable=no
"""The `--readback` port on weights in RAM."""

from amaranth.hdl import Array, Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import stream

from pocketron.golden.learning import Learning
from pocketron.hw.folded.store import WeightStore
from pocketron.hw.folded.timing import Counter
from pocketron.hw.readback import Readback


class WeightPort(Elaboratable):
    """Serves the requests on `w` once the learner is `idle`, and replies on `r`.

    While `reading` is high, the store must be given `address` and `neuron`.
    """

    def __init__(
        self, learning: Learning, store: WeightStore, w: stream.Interface, r: stream.Interface
    ) -> None:
        self._learning, self._store, self._w, self._r = learning, store, w, r
        self._port = Readback(learning)
        self.idle, self.reading = Signal(), Signal()
        self.address = Signal.like(store.address)
        self.neuron = w.payload.address[self._port.index_bits :]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        learning, port, w, r = self._learning, self._port, self._w, self._r
        weights, biases = self._store.weights, self._store.biases
        lanes = len(weights.weights)
        index = w.payload.address[: port.index_bits]

        # Long division of the input's number by the lanes, a bit a clock: the remainder is its lane,
        # and the quotient, which is its beat, is multiplied up into the address as it appears.
        m.submodules.digit = digit = Counter(port.index_bits)
        dividend, lane = Signal(port.index_bits), Signal(range(lanes))
        partial = Cat(dividend[-1], lane)
        is_bias, is_weight = Signal(), Signal()

        with m.If(r.ready):
            m.d.sync += r.valid.eq(0)
        with m.FSM():
            with m.State("WAIT"):
                known = self.neuron < learning.neurons
                m.d.sync += [
                    dividend.eq(index - 1),
                    lane.eq(0),
                    self.address.eq(0),
                    is_bias.eq(known & (index == 0)),
                    is_weight.eq(known & (index != 0) & (index <= learning.inputs.count)),
                ]
                with m.If(w.valid & self.idle & ~r.valid):
                    m.next = "DIVIDE"

            with m.State("DIVIDE"):
                goes = partial >= lanes
                m.d.comb += digit.step.eq(1)
                m.d.sync += [
                    dividend.eq(dividend << 1),
                    lane.eq(Mux(goes, partial - lanes, partial)),
                    self.address.eq((self.address << 1) + Mux(goes, learning.neurons, 0)),
                ]
                with m.If(digit.last):
                    m.next = "LOCATE"

            with m.State("LOCATE"):
                m.d.sync += self.address.eq(self.address + self.neuron)
                m.next = "READ"

            with m.State("READ"):
                m.d.comb += self.reading.eq(1)
                writes = Cat(w.payload.write & is_weight & (lane == k) for k in range(lanes))
                m.d.sync += [weights.replace.eq(writes), biases.replace.eq(w.payload.write & is_bias)]
                m.next = "REPLY"

            with m.State("REPLY"):
                found = Mux(is_bias, biases.weights[0], Mux(is_weight, Array(weights.weights)[lane], 0))
                m.d.sync += [r.payload.value.eq(found), r.valid.eq(1)]
                m.d.sync += [weights.replace.eq(0), biases.replace.eq(0)]
                m.d.comb += w.ready.eq(1)
                m.next = "WAIT"

        m.d.sync += [
            weights.value.eq(port.clamped(w.payload.value, bias=False)),
            biases.value.eq(port.clamped(w.payload.value, bias=True)),
        ]
        return m
