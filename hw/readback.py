"""The `--readback` port of the online cores, which reads and writes single weights."""

from amaranth.hdl import Mux, Value
from amaranth.lib.wiring import In, Member, Out

from pocketron.golden.learning import Learning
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
        span, number = self._learning.weight_spans[0 if bias else 1], value.as_signed()
        if span.signed_bits == self.value_bits:
            return number
        fits = number == number[: span.signed_bits].as_signed()
        return Mux(fits, number, Mux(number[-1], span.low, span.high))[: span.signed_bits].as_signed()
