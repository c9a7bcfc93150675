# amaranth: UnusedElaboratable=no
"""The online core of a network with hidden layers."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.backprop.network import Network
from pocketron.golden.model import Model
from pocketron.hw.backprop.learner import BackpropLearner
from pocketron.hw.backprop.readback import NetworkReadback
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.options import CoreOptions


class BackpropOnlineCore(Core):
    """Starts from the model's weights, and moves them by backpropagation on each row that has `learn` set."""

    i: stream.Interface
    o: stream.Interface
    w: stream.Interface
    r: stream.Interface
    saturated: Signal

    def __init__(self, model: Model, options: CoreOptions) -> None:
        self.network = network = Network.for_online(model, options.weight_bits, options.rate)
        self._port = NetworkReadback(network) if options.readback else None
        self.learner = learner = BackpropLearner(network, options.lanes, readback=bool(options.readback))
        self.framing, self.output_ports = learner.framing, network.output_ports
        self.latency, self.interval, self.startup = learner.latency, learner.interval, learner.startup
        members = {
            "i": In(stream_of(x=self.framing.width, target=width_of(network.target_ports), learn=1)),
            "o": Out(stream_of(y=width_of(self.output_ports))),
            "saturated": Out(1),
        }
        super().__init__(members | (self._port.members if self._port else {}))

    def chosen_options(self) -> dict[str, object]:
        return self.learner.chosen_options()

    def notes(self) -> list[str]:
        return self.learner.notes()

    def port_notes(self) -> dict[str, str]:
        return self._port.port_notes if self._port else {}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.learner = learner = self.learner
        m.d.comb += [
            learner.i.payload.eq(self.i.payload.as_value()),
            learner.i.valid.eq(self.i.valid),
            self.i.ready.eq(learner.i.ready),
            self.o.payload.y.eq(learner.o.payload.y),
            self.o.valid.eq(learner.o.valid),
            learner.o.ready.eq(self.o.ready),
            self.saturated.eq(learner.saturated),
        ]
        if self._port:
            wiring.connect(m, wiring.flipped(self.w), learner.w)
            wiring.connect(m, learner.r, wiring.flipped(self.r))
        return m
