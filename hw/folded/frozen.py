# amaranth: UnusedElaboratable=no
"""A frozen network folded onto a few multipliers, with its weights in ROM."""

from itertools import accumulate

from amaranth.hdl import Array, Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from pocketron.golden.curves import Curve
from pocketron.golden.model import Activation, Model, activation_spans
from pocketron.golden.numbers import Span
from pocketron.golden.packing import Framing
from pocketron.hw.clamp import shape_of
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.folded.activation import Argmax, Outputs, activated
from pocketron.hw.folded.beats import BeatDecoder, framing_note
from pocketron.hw.folded.curve import CurveUnit
from pocketron.hw.folded.dot import DotProduct
from pocketron.hw.folded.memory import Ram, Rom, look_up, words_of
from pocketron.hw.folded.timing import WARM_UP_CLOCKS, Counter, Walk, delayed, raised, warmed_up
from pocketron.hw.options import CoreOptions

_FETCH = 2  # clocks from a step to its operands: a beat is stored, then read back


class FoldedFrozenCore(Core):
    """Works through the neurons one at a time, `options.lanes` products a clock.

    The first neuron takes the beats as they arrive. They wait in a buffer for the other neurons, and so do
    the outputs of hidden layers. While an answer waits for `o.ready`, the whole core stands still.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, model: Model, options: CoreOptions) -> None:
        assert options.lanes
        self._layers = layers = model.layers
        self.framing = Framing(model.inputs.ports, min(options.lanes, model.inputs.count))
        self.output_ports = model.output_ports
        self._lanes = lanes = min(options.lanes, max(len(layer.weights[0]) for layer in layers))
        self._beats = [-(-len(layer.weights[0]) // lanes) for layer in layers]
        self._first_words = [0, *accumulate(self._beats)]  # where each layer's inputs are in the buffer
        sum_bits = max(Span.around(sums).signed_bits for sums in model.sum_spans)

        self._decoder = BeatDecoder(self.framing)
        self._functions = model.functions[:-1]  # of the hidden layers
        self._curve_clocks = CurveUnit.latency * any(isinstance(kind, Curve) for kind in self._functions)
        hidden = zip(self._functions, model.sum_spans, strict=False)
        spans = (span for function, sums in hidden for span in activation_spans(function, sums))
        shape = shape_of(Span.around([self._decoder.span, *spans]))
        self._keeps_row = len(layers) > 1 or layers[0].neurons > 1
        depth = self._first_words[-1] if self._keeps_row else 1
        # Unused lanes meet a weight of zero, but in simulation even zero times unknown is unknown.
        self._buffer = Ram(shape, lanes, depth, lane_writes=len(layers) > 1, zeroed=True)

        rows = [row for layer in layers for row in layer.weights]
        words = [word for row in rows for word in words_of(row, lanes)]
        self._weights, self._word = Rom(words, lanes), Counter(len(words))
        self._biases = Rom([(bias,) for layer in layers for bias in layer.bias])
        self._dot = DotProduct(lanes, self._weights.data[0].shape(), shape, sum_bits)
        self._answer = (
            Argmax(layers[-1].neurons, sum_bits, self._beats[-1])
            if model.activation == "argmax"
            else Outputs(model.activation, layers[-1].neurons, sum_bits, self.output_ports[0].bits)
        )

        # A layer needs the last output of the one before only on its first neuron's last beat.
        to_stored = _FETCH + self._dot.latency + self._curve_clocks + 1
        self._pauses = [max(to_stored - beats, 0) for beats in self._beats[1:]] + [0]
        self.interval = len(words) + sum(self._pauses)
        self.latency = self.interval - 1 + _FETCH + self._dot.latency + self._answer.latency
        self.startup = WARM_UP_CLOCKS + 1
        super().__init__(
            {"i": In(stream_of(x=self.framing.width)), "o": Out(stream_of(y=width_of(self.output_ports)))}
        )

    def notes(self) -> list[str]:
        return [
            f"Folded onto {self._lanes} lanes, with the weights in ROM. {framing_note(self.framing)}",
            f"i_ready stays low for {self.startup} clocks after configuration, until block RAM can be read.",
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        advance = Signal()
        m.d.comb += advance.eq(self.o.ready | ~self.o.valid)
        m.submodules.engine = EnableInserter(advance)(self._engine(advance))
        return m

    def _engine(self, advance: Value) -> Module:
        m = Module()
        m.submodules.decoder = decoder = self._decoder
        m.submodules.buffer = buffer = self._buffer
        m.submodules.weights = weights = self._weights
        m.submodules.word = word = self._word
        m.submodules.dot = dot = self._dot
        m.submodules.answer = answer = self._answer

        walks, loading = self._sequence(m)
        m.d.comb += [
            self.i.ready.eq(loading & advance),
            decoder.x.eq(self.i.payload.x),
            decoder.beat.eq(walks[0].beat.value),
            buffer.write.eq((loading & self.i.valid).replicate(len(buffer.write))),
            *(port.eq(value) for port, value in zip(buffer.write_data, decoder.values, strict=False)),
        ]

        address, first, last = Signal.like(buffer.read_address, reset_less=True), Signal(), Signal()
        m.d.sync += word.step.eq(Cat(walk.step for walk in walks).any())
        for walk in walks:
            with m.If(walk.step):
                m.d.sync += [address.eq(walk.beat.value), first.eq(walk.beat.first), last.eq(walk.beat.last)]
        if self._keeps_row:
            m.d.comb += [buffer.write_address.eq(walks[0].beat.value), buffer.read_address.eq(address)]
        m.d.comb += weights.address.eq(word.value)

        m.d.sync += [dot.valid.eq(word.step), dot.first.eq(first), dot.last.eq(last)]
        m.d.comb += Cat(dot.a).eq(Cat(weights.data))
        m.d.comb += Cat(dot.b).eq(Cat(buffer.read_data))

        m.submodules.biases = biases = self._biases
        m.submodules.neuron = neuron = Counter(sum(layer.neurons for layer in self._layers))
        m.d.comb += [
            neuron.step.eq(delayed(m, word.step & last, dot.bias_delay, "ending", reset=True)),
            biases.address.eq(neuron.value),
            dot.bias.eq(biases.data[0]),
            answer.sum.eq(dot.sum),
            answer.valid.eq(dot.done),
            self.o.valid.eq(answer.done),
            self.o.payload.y.eq(answer.y),
        ]
        if len(self._layers) > 1:
            m.d.comb += answer.valid.eq(dot.done & ~self._store_hidden(m, neuron.value))
        return m

    def _sequence(self, m: Module) -> tuple[list[Walk], Value]:
        """A walk for each layer, run in turn, and whether the core is open to a beat."""
        layers = self._layers
        walks = [
            Walk(layer.neurons, beats, first)
            for layer, beats, first in zip(layers, self._beats, self._first_words, strict=False)
        ]
        running = [Signal(name=f"running{k}") for k in range(len(layers))]
        loading = running[0] & walks[0].neuron.first
        starts = []
        for k, (walk, pause) in enumerate(zip(walks, self._pauses, strict=True)):
            m.submodules[f"walk{k}"] = walk
            m.d.comb += walk.step.eq(running[k] if k else Mux(loading, self.i.valid, running[0]))
            starts.append(delayed(m, walk.step & walk.last, pause, f"finished{k}", reset=True))
        warm = warmed_up(m)
        starts[-1] |= warm & ~delayed(m, warm, 1, "warm", reset=True)
        for k, walk in enumerate(walks):
            raised(m, running[k], starts[k - 1], walk.step & walk.last)
        return walks, loading

    def _store_hidden(self, m: Module, neuron: Value) -> Value:
        """Put each hidden neuron's output in the buffer. Returns whether `dot.sum` is of such a neuron."""
        dot, buffer, lag = self._dot, self._buffer, self._curve_clocks
        kinds = list(dict.fromkeys(self._functions))
        places = [
            (1, first + n // self._lanes, n % self._lanes, kinds.index(function))
            for function, layer, first in zip(
                self._functions, self._layers, self._first_words[1:], strict=False
            )
            for n in range(layer.neurons)
        ]
        places += [(0, *places[-1][1:])] * self._layers[-1].neurons
        neuron = delayed(m, neuron, 1, "summing")
        is_hidden, word, lane, kind = (
            delayed(m, look_up(m, column, neuron, f"{name}_table"), 1, name)
            for name, column in zip(
                ("hidden", "word", "lane", "kind"), zip(*places, strict=True), strict=True
            )
        )

        output = Signal(buffer.write_data[0].shape(), reset_less=True)
        outputs = Array(self._activate(m, function, f"function{k}") for k, function in enumerate(kinds))
        m.d.sync += output.eq(outputs[delayed(m, kind, lag, "kind_due")])
        word, lane = delayed(m, word, lag + 1, "word_due"), delayed(m, lane, lag + 1, "lane_due")
        with m.If(delayed(m, dot.done & is_hidden, lag + 1, "storing", reset=True)):
            m.d.comb += [
                buffer.write_address.eq(word),
                buffer.write.eq(Cat(lane == k for k in range(self._lanes))),
                *(port.eq(output) for port in buffer.write_data),
            ]
        return is_hidden

    def _activate(self, m: Module, function: Activation | Curve, name: str) -> Value:
        """What a hidden neuron hands on, as late after `dot.sum` as the slowest activation gives it."""
        if not isinstance(function, Curve):
            return delayed(m, activated(function, self._dot.sum), self._curve_clocks, name)
        m.submodules[name] = unit = CurveUnit(function, len(self._dot.sum))
        m.d.comb += unit.sum.eq(self._dot.sum)
        return unit.output
