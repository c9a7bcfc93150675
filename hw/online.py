"""The online core: it answers a stream of rows and learns from them."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.learner import Learner
from pocketron.hw.options import CoreOptions


class OnlineCore(Core):
    """Starts from the model's weights. Each answer is from before that row's update."""

    i: stream.Interface
    o: stream.Interface
    saturated: Signal

    def __init__(self, model: Model, options: CoreOptions) -> None:
        self.learning = learning = Learning.for_online(model, options.weight_bits, options.rate)
        self._learner = learner = Learner(learning, traced=False)
        self.framing, self.output_ports = learner.framing, learning.output_ports
        self.latency, self.interval = learner.latency, learner.interval
        super().__init__(
            {
                "i": In(stream_of(x=self.framing.width, target=width_of(learning.target_ports), learn=1)),
                "o": Out(stream_of(y=width_of(self.output_ports))),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.learner = learner = self._learner
        m.d.comb += [
            learner.i.valid.eq(self.i.valid),
            learner.i.payload.eq(self.i.payload.as_value()),
            self.i.ready.eq(learner.i.ready),
            self.o.valid.eq(learner.o.valid),
            self.o.payload.y.eq(learner.o.payload.y),
            learner.o.ready.eq(self.o.ready),
            self.saturated.eq(learner.saturated),
        ]
        return m
