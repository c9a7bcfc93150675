"""The `--readback` port of the online cores, which reads and writes single weights."""

from dataclasses import dataclass

from amaranth.hdl import Array, Cat, Const, Elaboratable, Module, Mux, Signal, Value, signed
from amaranth.lib import stream
from amaranth.lib.wiring import In, Member, Out

from pocketron.golden.learning import Learning
from pocketron.hw.clamp import clamped
from pocketron.hw.core import stream_of


class Readback:
    """Requests arrive on the stream `w`, and each gets one reply, in order, on the stream `r`.

    A request waits until the rows taken before it have made their updates, and holds back later rows.
    """

    def __init__(self, learning: Learning) -> None:
        self._learning = learning
        self.index_bits = learning.inputs.count.bit_length()
        self.address_bits = self.index_bits + (learning.neurons - 1).bit_length()
        self.value_bits = max(learning.weight_bits, learning.bias_bits)

    @property
    def members(self) -> dict[str, Member]:
        return {
            "w": In(stream_of(address=self.address_bits, write=1, value=self.value_bits)),
            "r": Out(stream_of(value=self.value_bits)),
        }

    @property
    def port_notes(self) -> dict[str, str]:
        return {
            "w_valid": "a weight request is offered; no new row starts while it waits",
            "w_ready": "the request is taken: every row before it has made its update",
            "w_address": f"neuron * {1 << self.index_bits} + index, where index 0 is the bias weight; "
            "any other address reads 0 and ignores writes",
            "w_write": "1 stores w_value, clamped to the weight's range; 0 only reads",
            "w_value": "the weight to store, two's complement",
            "r_valid": "a reply is offered: one for each request, in order",
            "r_ready": "the reply is taken",
            "r_value": "the weight from before that request, two's complement",
        }

    def address(self, neuron: int, index: int) -> int:
        return neuron << self.index_bits | index

    def clamped(self, value: Value, *, bias: bool) -> Value:
        """What a write of `value` stores in a bias weight, or in any other."""
        return clamped(value.as_signed(), self._learning.weight_spans[0 if bias else 1])[0]


@dataclass(frozen=True)
class Bank:
    """One neuron's weight registers. A bit of `inverted` marks one that holds `~w`."""

    weights: list[Signal]
    inverted: Value
    load: Signal  # a bit for each register that is to take `value`
    value: Signal


class RegisterPort(Elaboratable):
    """Serves the requests on `w` from weights in registers, once the learner is `idle`, and replies on `r`.

    A request is taken only `settling` clocks after its write, and rows wait for as long as it is offered.
    """

    def __init__(
        self, learning: Learning, banks: list[Bank], settling: int, w: stream.Interface, r: stream.Interface
    ) -> None:
        self._port, self._banks, self._settling, self._w, self._r = Readback(learning), banks, settling, w, r
        self.idle = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port, w, r = self._port, self._w, self._r
        index, neuron = w.payload.address[: port.index_bits], w.payload.address[port.index_bits :]
        starting = Signal()
        storing = Signal()
        inverted = Signal()
        stored = Signal(signed(port.value_bits))
        written = Signal(signed(port.value_bits))

        # One step a clock: let a reset finish, read, undo the inversion, write, let the write settle, reply.
        steps = Signal(3 + self._settling)
        m.d.comb += [starting.eq(w.valid & self.idle & ~r.valid & ~steps.any()), w.ready.eq(steps[-1])]
        m.d.sync += [steps.eq(Cat(starting, steps)), storing.eq(steps[1] & w.payload.write)]
        with m.If(r.ready | steps[-1]):
            m.d.sync += r.valid.eq(steps[-1])

        def pick(values: list[list[Value]]) -> Value:
            known = (index < len(values[0])) & (neuron < len(values))
            rows = [Value.cast(Array(row)[index]) for row in values]
            return Mux(known, Array(rows)[neuron] if len(rows) > 1 else rows[0], 0)

        value = w.payload.value
        m.d.sync += [
            stored.eq(pick([list(bank.weights) for bank in self._banks])),
            inverted.eq(pick([list(bank.inverted) for bank in self._banks])),
        ]
        with m.If(steps[1]):
            limited = Mux(index == 0, port.clamped(value, bias=True), port.clamped(value, bias=False))
            m.d.sync += [
                r.payload.value.eq(stored ^ inverted.as_signed()),
                written.eq(limited ^ inverted.as_signed()),
            ]
        for n, bank in enumerate(self._banks):
            with m.If(storing & (neuron == n)):
                m.d.comb += bank.load.eq(Const(1) << index)
            m.d.comb += bank.value.eq(written)
        return m
