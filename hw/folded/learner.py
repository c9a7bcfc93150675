# amaranth: UnusedElaboratable=no
"""The learning datapath folded onto a few multipliers, with its weights in RAM."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.packing import Framing
from pocketron.hw.clamp import shape_of
from pocketron.hw.core import stream_of, width_of
from pocketron.hw.folded.beats import BeatDecoder
from pocketron.hw.folded.dot import DotProduct
from pocketron.hw.folded.judge import Judge
from pocketron.hw.folded.memory import Ram, look_up
from pocketron.hw.folded.readback import WeightPort
from pocketron.hw.folded.sequencer import Sequencer
from pocketron.hw.folded.store import WRITE_DELAY, WeightStore
from pocketron.hw.folded.timing import WARM_UP_CLOCKS, Counter, delayed, raised
from pocketron.hw.readback import Readback


class Place(NamedTuple):
    """A stored weight. Index 0 is the bias weight."""

    pocket: bool
    neuron: int
    weight: int


class FoldedLearner(wiring.Component):
    """`Learner` on `lanes` multipliers: the same ports and the same rule, with a row over several beats.

    Rows follow each other `interval` clocks apart, or `update_interval` after one that causes an update.
    After reset, `i.ready` is low for at most `startup` clocks while the weights return to their start.
    While an answer waits for `o.ready`, the whole learner stands still.

    `trace`, if `traced`, shows the sums of the row whose answer is on `o`, and each write to the weights
    or the pocket; `place` says where its elements go. `readback` adds the members of `Readback`.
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

    def __init__(
        self,
        learning: Learning,
        lanes: int,
        *,
        pocket: bool = False,
        ignore: bool = False,
        traced: bool = True,
        readback: bool = False,
    ) -> None:
        self.learning, self._pocket, self._traced, self._readback = learning, pocket, traced, readback
        inputs, sum_bits = learning.inputs, learning.sum_span.signed_bits
        self.lanes = lanes = min(lanes, inputs.count)
        self.framing = framing = Framing(inputs.ports, lanes)

        self._decoder = BeatDecoder(framing, inputs.centres, inputs.shifts)
        element = shape_of(self._decoder.span)
        self._buffer = Ram(element, lanes, framing.beats)
        self._store = store = WeightStore(learning, lanes, element, pocket=pocket)
        self._dot = DotProduct(lanes, signed(learning.weight_bits), element, sum_bits)
        self._judge = Judge(learning, framing.beats)
        self._sequencer = Sequencer(learning, framing.beats, self._judge)

        self._to_read = self._decoder.latency + 1  # clocks from a step to its read of the memories
        to_written = self._to_read + WRITE_DELAY + 1
        self.interval = store.words + self._to_read + 1 + self._dot.latency + self._judge.latency
        self.update_interval = self.interval + self._sequencer.update_clocks + WRITE_DELAY
        self._verdict_to_answer = self._sequencer.update_clocks + to_written
        self.latency = self.interval - 1 + self._verdict_to_answer
        self.control_clocks = 1 + store.words + to_written
        self.startup = WARM_UP_CLOCKS + 1 + store.words + WRITE_DELAY

        row = stream_of(
            x=framing.width,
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
            element_bits = max(learning.weight_bits, learning.bias_bits)
            fields = {
                "sums": data.ArrayLayout(signed(sum_bits), learning.neurons),
                "write": 1,
                "address": len(store.address) + 1,
                "data": data.ArrayLayout(signed(element_bits), lanes + 1),
            }
            members["trace"] = Out(wiring.Signature({name: Out(shape) for name, shape in fields.items()}))
        super().__init__(members | (Readback(learning).members if readback else {}))

    def place(self, address: int, element: int) -> Place | None:
        """Where a write at `trace.address` puts `trace.data[element]`, or None if that holds no weight."""
        pocket, word = divmod(address, 1 << len(self._store.address))
        beat, neuron = divmod(word, self.learning.neurons)
        if pocket and not self._pocket:
            return None
        if element == self.lanes:
            return None if beat else Place(bool(pocket), neuron, 0)
        weight = 1 + beat * self.lanes + element
        return Place(bool(pocket), neuron, weight) if weight <= self.learning.inputs.count else None

    def elaborate(self, platform: object) -> Module:
        m = Module()
        advance, answering = Signal(), Signal()
        m.d.comb += advance.eq(self.o.ready | ~self.o.valid)
        engine = Module()
        engine.submodules.sequencer = sequencer = self._sequencer
        self._take_rows(engine, advance)
        self._fetch(engine)
        self._sum(engine)
        self._answer(engine, answering)
        if self._traced:
            self._show(engine, advance)
        if self._readback:
            m.submodules.port = port = WeightPort(self.learning, self._store, self.w, self.r)
            m.d.comb += [
                sequencer.hold.eq(self.w.valid),
                port.idle.eq(sequencer.waiting & ~answering & ~self.o.valid),
            ]
            with engine.If(port.reading):
                engine.d.comb += [self._store.address.eq(port.address), self._store.neuron.eq(port.neuron)]
        m.submodules.engine = EnableInserter(advance)(engine)
        return m

    def _take_rows(self, m: Module, advance: Value) -> None:
        m.submodules.decoder = decoder = self._decoder
        m.submodules.buffer = buffer = self._buffer
        sequencer, judge, row = self._sequencer, self._judge, self.i.payload
        taken = sequencer.open & self.i.valid
        m.d.comb += [
            sequencer.offered.eq(self.i.valid),
            sequencer.clear.eq(self.clear),
            sequencer.keep.eq(self.keep),
            sequencer.restore.eq(self.restore),
            self.i.ready.eq(sequencer.open & advance),
            decoder.x.eq(row.x),
            decoder.beat.eq(sequencer.beat.value),
            buffer.write.eq(delayed(m, taken, decoder.latency, "taken", reset=True)),
            buffer.write_address.eq(delayed(m, sequencer.beat.value, decoder.latency, "arriving")),
            buffer.read_address.eq(delayed(m, buffer.write_address, 1, "beat")),
            Cat(buffer.write_data).eq(Cat(decoder.values)),
        ]
        with m.If(taken):
            m.d.sync += [
                judge.target.eq(row.target),
                judge.ignore.eq(row.ignore),
                sequencer.learn.eq(row.learn),
            ]

    def _fetch(self, m: Module) -> None:
        m.submodules.store = store = self._store
        sequencer, lag = self._sequencer, self._to_read
        address = (sequencer.offset + sequencer.neuron)[: len(store.address)]
        m.d.comb += [
            store.address.eq(delayed(m, address, lag, "address")),
            store.neuron.eq(delayed(m, sequencer.neuron, lag, "neuron")),
            store.first.eq(delayed(m, sequencer.beat.first, lag, "first")),
            store.action.eq(delayed(m, sequencer.action.as_value(), lag, "action", reset=True)),
            Cat(store.row).eq(Cat(self._buffer.read_data)),
        ]
        m.d.sync += self.saturated.eq((self.saturated | store.clamped) & ~self.clear)

    def _sum(self, m: Module) -> None:
        m.submodules.dot = dot = self._dot
        sequencer, store, learning = self._sequencer, self._store, self.learning
        neuron = delayed(m, store.neuron, 1, "summed")
        remainder = look_up(m, learning.remainder, neuron, "remainders")
        bias = store.biases.weights[0].shift_left(learning.inputs.fraction) | remainder
        m.d.sync += dot.first.eq(store.first)
        m.d.comb += [
            dot.valid.eq(delayed(m, sequencer.summing, self._to_read + 1, "summing", reset=True)),
            dot.last.eq(delayed(m, sequencer.beat.last, self._to_read + 1, "last")),
            Cat(dot.a).eq(Cat(store.weights.weights)),
            Cat(dot.b).eq(Cat(self._buffer.read_data)),
            dot.bias.eq(delayed(m, bias, dot.bias_delay, "bias")),
        ]

    def _answer(self, m: Module, answering: Signal) -> None:
        """The answer waits as long as an update would take, so that the latency never varies."""
        m.submodules.judge = judge = self._judge
        m.submodules.wait = wait = Counter(self._verdict_to_answer - 1)
        m.d.comb += [judge.valid.eq(self._dot.done), judge.sum.eq(self._dot.sum), wait.step.eq(answering)]
        with m.If(judge.done):
            m.d.sync += [self.o.payload.y.eq(judge.y), self.o.payload.wrong.eq(judge.wrong)]
        raised(m, answering, judge.done, wait.last)
        m.d.sync += self.o.valid.eq(wait.last)

    def _show(self, m: Module, advance: Value) -> None:
        trace, weights, biases, dot = self.trace, self._store.weights, self._store.biases, self._dot
        sums = Signal(trace.sums.as_value().shape())
        with m.If(dot.done):
            m.d.sync += sums.eq(Cat(sums[len(dot.sum) :], dot.sum))
        m.d.comb += [trace.sums.eq(sums), trace.write.eq((weights.writing | weights.keeping) & advance)]
        m.d.comb += trace.address.eq(Cat(weights.write_address[: len(weights.address)], weights.keeping))
        for element, (bank, value) in enumerate((b, v) for b in (weights, biases) for v in b.written):
            # What is not being written may be unknown, so it shows as zero.
            m.d.comb += trace.data[element].eq(Mux(bank.writing | bank.keeping, value, 0))
