# amaranth: UnusedElaboratable=no
"""The online core folded onto a few multipliers."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.folded.beats import framing_note
from pocketron.hw.folded.learner import FoldedLearner
from pocketron.hw.options import CoreOptions
from pocketron.hw.readback import Readback


class FoldedOnlineCore(Core):
    """Starts from the model's weights. `interval` is that of a row that causes an update."""

    i: stream.Interface
    o: stream.Interface
    w: stream.Interface
    r: stream.Interface
    saturated: Signal

    def __init__(self, model: Model, options: CoreOptions) -> None:
        assert options.lanes
        self.learning = learning = Learning.for_online(model, options.weight_bits, options.rate)
        self._port = Readback(learning) if options.readback else None
        self._learner = learner = FoldedLearner(
            learning, options.lanes, traced=False, readback=bool(options.readback)
        )
        self.framing, self.output_ports = learner.framing, learning.output_ports
        self.latency, self.interval, self.startup = learner.latency, learner.update_interval, learner.startup
        members = {
            "i": In(stream_of(x=self.framing.width, target=width_of(learning.target_ports), learn=1)),
            "o": Out(stream_of(y=width_of(self.output_ports))),
            "saturated": Out(1),
        }
        super().__init__(members | (self._port.members if self._port else {}))

    def notes(self) -> list[str]:
        learner = self._learner
        return [
            f"Folded onto {learner.lanes} lanes, with the weights in RAM. {framing_note(self.framing)} "
            f"A row that causes no update takes only {learner.interval} clocks.",
            f"After configuration or reset, i_ready stays low for up to {self.startup} clocks while the "
            "weights return to their start.",
        ]

    def port_notes(self) -> dict[str, str]:
        return self._port.port_notes if self._port else {}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.learner = learner = self._learner
        for outer, inner in ((self.i, learner.i), (learner.o, self.o)):
            # The learner's payloads only add fields at the top: `ignore`, of no bits, and `wrong`.
            m.d.comb += [
                inner.payload.eq(outer.payload.as_value()),
                inner.valid.eq(outer.valid),
                outer.ready.eq(inner.ready),
            ]
        m.d.comb += self.saturated.eq(learner.saturated)
        if self._port:
            wiring.connect(m, wiring.flipped(self.w), learner.w)
            wiring.connect(m, learner.r, wiring.flipped(self.r))
        return m
