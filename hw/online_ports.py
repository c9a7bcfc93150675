# amaranth: UnusedElaboratable=no
"""The ports that every online core has, whichever datapath is behind them."""

import math
from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.numbers import Port
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.readback import Readback


class OnlinePorts(Core):
    """Shows `learner`'s streams and `saturated`, and none of what only the trainer uses.

    With `readback`, the learner must have that port's members too.
    """

    i: stream.Interface
    o: stream.Interface
    w: stream.Interface
    r: stream.Interface
    saturated: Signal

    def __init__(self, learner: Any, output_ports: tuple[Port, ...], readback: Readback | None) -> None:
        self.learner, self._readback = learner, readback
        self.framing, self.output_ports = learner.framing, output_ports
        self.latency, self.interval = learner.latency, learner.interval
        members = {
            "i": In(stream_of(x=self.framing.width, target=len(learner.i.payload.target), learn=1)),
            "o": Out(stream_of(y=width_of(output_ports))),
            "saturated": Out(1),
        }
        super().__init__(members | (readback.members if readback else {}))

    def port_notes(self) -> dict[str, str]:
        return self._readback.port_notes if self._readback else {}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.learner = learner = self.learner
        for source, sink in ((self.i, learner.i), (learner.o, self.o)):
            # The learner's payloads only add fields at the top: `ignore`, of no bits, and `wrong`.
            m.d.comb += [
                sink.payload.eq(source.payload.as_value()),
                sink.valid.eq(source.valid),
                source.ready.eq(sink.ready),
            ]
        m.d.comb += self.saturated.eq(learner.saturated)
        if self._readback:
            wiring.connect(m, wiring.flipped(self.w), learner.w)
            wiring.connect(m, learner.r, wiring.flipped(self.r))
        return m


def rule_note(rate: float) -> str:
    """For the Verilog header."""
    return (
        "Weights start as the model's, also after a reset. An answer precedes its row's update. "
        f"The learning rate is 2^{math.log2(rate):.0f}."
    )
