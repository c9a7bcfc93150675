# amaranth: UnusedElaboratable=no
"""The online core: it answers a stream of rows and learns from them."""

import math

from amaranth.hdl import Const, Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.learner import Learner
from pocketron.hw.lookahead.layer import best_depth
from pocketron.hw.options import CoreOptions
from pocketron.hw.readback import Readback, RegisterPort


class OnlineCore(Core):
    """Starts from the model's weights. Each answer is from before that row's update.

    `depth` overrides the look-ahead that `options.optimize` would choose.
    """

    i: stream.Interface
    o: stream.Interface
    saturated: Signal
    w: stream.Interface
    r: stream.Interface

    def __init__(self, model: Model, options: CoreOptions, *, depth: int | None = None) -> None:
        self.learning = learning = Learning.for_online(model, options.weight_bits, options.rate)
        if depth is None:
            depth = best_depth(learning) if options.optimize == "speed" else 0
        self.learner = learner = Learner(
            learning, traced=False, depth=depth, multipliers=False, writable=bool(options.readback)
        )
        self.framing, self.output_ports = learner.framing, learning.output_ports
        self.latency, self.interval = learner.latency, learner.interval
        self.depth, self.slowest_interval = depth, depth + 1
        self._readback = Readback(learning) if options.readback else None
        members = {
            "i": In(stream_of(x=self.framing.width, target=width_of(learning.target_ports), learn=1)),
            "o": Out(stream_of(y=width_of(self.output_ports))),
            "saturated": Out(1),
        }
        super().__init__(members | (self._readback.members if self._readback else {}))

    def notes(self) -> list[str]:
        notes = ["Weights start as the model's, also after a reset. An answer precedes its row's update."]
        notes.append(f"The learning rate is 2^{math.log2(self.learner.learning.rate):.0f}.")
        if self.depth:
            notes.append(
                f"Rows overlap, with a look-ahead of {self.depth} that changes no answer. While a weight is "
                f"less than {self.learner.layer.guard_band} from a limit, the row after one that learns is "
                f"taken {self.slowest_interval} clocks later."
            )
        return notes

    def port_notes(self) -> dict[str, str]:
        return self._readback.port_notes if self._readback else {}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.learner = learner = self.learner
        rows_wait = self.w.valid if self._readback else Const(0)
        m.d.comb += [
            learner.i.valid.eq(self.i.valid & ~rows_wait),
            learner.i.payload.eq(self.i.payload.as_value()),
            self.i.ready.eq(learner.i.ready & ~rows_wait),
            self.o.valid.eq(learner.o.valid),
            self.o.payload.y.eq(learner.o.payload.y),
            learner.o.ready.eq(self.o.ready),
            self.saturated.eq(learner.saturated),
        ]
        if self._readback:
            layer = learner.layer
            m.submodules.readback = port = RegisterPort(
                layer.learning, layer.banks, layer.settling, self.w, self.r
            )
            m.d.comb += port.idle.eq(learner.idle)
        return m
