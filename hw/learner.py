# amaranth: UnusedElaboratable=no
"""The learning datapath that the online core and the trainer share: sum, activation, update."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.packing import Framing
from pocketron.hw.core import stream_of, width_of
from pocketron.hw.handshake import Handshake
from pocketron.hw.layer import DirectLayer, LearningLayer
from pocketron.hw.lookahead.layer import LookaheadLayer, weights_are_counters
from pocketron.hw.readback import Readback, RegisterPort


class Learner(wiring.Component):
    """One layer that answers each row of `i` on `o` and, if `learn` is set, applies the perceptron rule.

    `o` has the answer from before that row's update, and a bit for each group that got the row wrong.
    `ignore` marks a group's target as a don't-care. `saturated` stays set once a weight was clamped.

    `clear`, `keep` and `restore` are pulsed one at a time, while no row is in flight. `clear` returns the
    weights to their start and zeroes the pocket; `keep` copies a group's weights to its pocket, and
    `restore` copies the whole pocket back.

    `trace`, if `traced`, shows the sums of the row whose answer is on `o`, and the weights after it.
    `readback` adds the members of `Readback`.

    `depth` is the number of rows that may overlap. Above 0 it needs bipolar rows that are added as they
    are, and no pocket, don't-cares or trace. Without `multipliers`, products are built from adders.
    """

    i: stream.Interface
    o: stream.Interface
    w: stream.Interface
    r: stream.Interface
    saturated: Signal
    clear: Signal
    keep: Signal
    restore: Signal
    trace: Any

    interval = 1
    control_clocks = 1

    def __init__(
        self,
        learning: Learning,
        *,
        pocket: bool = False,
        ignore: bool = False,
        traced: bool = True,
        depth: int = 0,
        multipliers: bool = True,
        readback: bool = False,
    ) -> None:
        self.learning, self._pocket, self._traced, self._readback = learning, pocket, traced, readback
        self.layer: LearningLayer
        if weights_are_counters(learning) and not (pocket or ignore or traced):
            self.layer = LookaheadLayer(learning, depth, writable=readback)
        elif depth:
            raise ValueError("look-ahead needs plain bipolar rows, and no pocket, don't-cares or trace")
        else:
            self.layer = DirectLayer(learning, pocket=pocket, writable=readback, multipliers=multipliers)
        self.framing = Framing(learning.inputs.ports, learning.inputs.count)
        self.latency = self.layer.clocks + 1
        row = stream_of(
            x=learning.inputs.width,
            target=width_of(learning.target_ports),
            learn=1,
            ignore=learning.groups if ignore else 0,
        )
        members = {
            "i": In(row),
            "o": Out(stream_of(y=width_of(learning.output_ports), wrong=learning.groups)),
            "saturated": Out(1),
            "clear": In(1),
            "keep": In(learning.groups),
            "restore": In(1),
        }
        if traced:
            members["trace"] = Out(trace_signature(learning, pocket))
        super().__init__(members | (Readback(learning).members if readback else {}))
        self.handshake = Handshake(self.o.payload.shape().size, self.layer.clocks, skid=depth > 0)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.layer = layer = self.layer
        m.submodules.handshake = handshake = self.handshake
        m.d.comb += [getattr(layer, name).eq(self.i.payload[name]) for name, _ in self.i.payload.shape()]
        requested = self.w.valid if self._readback else Const(0)
        m.d.comb += [
            self.i.ready.eq(handshake.advance & layer.open & ~requested),
            layer.take.eq(self.i.valid & self.i.ready),
            layer.advance.eq(handshake.advance),
            layer.clear.eq(self.clear),
            handshake.take.eq(layer.take),
            handshake.result.eq(Cat(layer.y, layer.wrong)),
            handshake.o.ready.eq(self.o.ready),
            self.o.valid.eq(handshake.o.valid),
            self.o.payload.eq(handshake.o.payload),
        ]
        m.d.sync += self.saturated.eq((self.saturated | handshake.finishing & layer.clamped) & ~self.clear)
        if self._readback:
            port = RegisterPort(self.learning, layer.banks, layer.settling, self.w, self.r)
            m.submodules.readback = port
            m.d.comb += port.idle.eq(handshake.empty if layer.clocks else 1)
        if isinstance(layer, DirectLayer):
            self._serve_trainer(m, layer)
        return m

    def _serve_trainer(self, m: Module, layer: DirectLayer) -> None:
        for n, update in enumerate(layer.updates):
            m.d.comb += [update.keep.eq(self.keep[n % len(self.keep)]), update.restore.eq(self.restore)]
        if self._traced:
            with m.If(layer.take):
                m.d.sync += self.trace.sums.eq(Cat(adder.sum for adder in layer.adders))
            for name in ("weights", "pocket") if self._pocket else ("weights",):
                registers = (register for update in layer.updates for register in getattr(update, name))
                m.d.comb += [a.eq(b) for a, b in zip(getattr(self.trace, name), registers, strict=True)]


def trace_signature(learning: Learning, pocket: bool) -> wiring.Signature:
    """Matrices are lists, neuron by neuron, with the bias weight first."""
    sums = Out(data.ArrayLayout(signed(learning.sum_span.signed_bits), learning.neurons))
    weight = Out(signed(max(learning.weight_bits, learning.bias_bits)))
    matrix = weight.array(learning.neurons * (learning.inputs.count + 1))
    return wiring.Signature({"sums": sums, "weights": matrix} | ({"pocket": matrix} if pocket else {}))
