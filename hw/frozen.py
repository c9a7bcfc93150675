"""The frozen core: a network with constant weights that answers a row every clock."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from pocketron.golden.model import Model
from pocketron.golden.packing import Framing
from pocketron.hw.compiler.emit import emit
from pocketron.hw.compiler.network import describe
from pocketron.hw.compiler.search import compile_network
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.options import CoreOptions


class FrozenCore(Core):
    """`x` to `y` after `latency` rising edges, or the streams `i` and `o`, as `options.bus` says."""

    i: stream.Interface
    o: stream.Interface
    x: Signal
    y: Signal

    def __init__(self, model: Model, options: CoreOptions) -> None:
        self._options = options
        latency = 0 if options.optimize == "area" and options.latency is None else options.latency
        self.graph = compile_network(
            describe(model), model.inputs.ports, options.optimize, latency, bare_end=options.bus == "none"
        )
        self.framing = Framing(model.inputs.ports, model.inputs.count)
        self.output_ports = model.output_ports
        self.latency = self.graph.latency
        x, y = self.framing.width, width_of(self.output_ports)
        if options.bus == "none":
            super().__init__({"x": In(x), "y": Out(y)})
        else:
            super().__init__({"i": In(stream_of(x=x)), "o": Out(stream_of(y=y))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._options.bus == "none":
            m.d.comb += self.y.eq(emit(m, self.graph, [self.x]))
        elif not self.latency:
            m.d.comb += self.o.payload.y.eq(emit(m, self.graph, [self.i.payload.x]))
            m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
        else:
            self._stalling_pipeline(m)
        return m

    def _stalling_pipeline(self, m: Module) -> None:
        """All stages move together, while `i.ready` is high."""
        moving, valid = Signal(init=1), Signal(self.latency)
        answer = emit(m, self.graph, [self.i.payload.x], moving)
        with m.If(moving):
            m.d.sync += valid.eq(Cat(self.i.valid, valid))
        m.d.comb += self.i.ready.eq(moving)
        if self._options.optimize == "area":
            m.d.comb += [self.o.valid.eq(valid[-1]), self.o.payload.y.eq(answer)]
            m.d.comb += moving.eq(self.o.ready | ~self.o.valid)
            return
        # The enable reaches every flip-flop, so it comes straight from a register. The stages therefore
        # stop a clock late, and the answer that was refused waits in `spare`.
        spare = Signal(len(answer), reset_less=True)
        m.d.comb += [self.o.valid.eq(valid[-1] | ~moving), self.o.payload.y.eq(Mux(moving, answer, spare))]
        m.d.sync += [moving.eq(self.o.ready | ~self.o.valid), spare.eq(self.o.payload.y)]
