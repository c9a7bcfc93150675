# amaranth: UnusedElaboratable=no
"""A learning layer's weights in RAM, and every way in which they change."""

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Span
from pocketron.hw.clamp import clamped
from pocketron.hw.folded.memory import Ram, Rom, SinglePortRam, Words, words_of
from pocketron.hw.folded.timing import delayed

WRITE_DELAY = 2  # clocks from reading a word to writing it back
# What to do with the word that is being read. With no bit set, it is only read.
ACTION = data.StructLayout(dict.fromkeys(("update", "subtract", "clear", "keep", "restore"), 1))


def action_signal() -> data.View:
    return data.View(ACTION, Signal(ACTION.size, name="action"))


class Bank(Elaboratable):
    """Words of saturating weights, which start as `start` once each has been cleared.

    A clock after `address` and `action`, `weights` shows the word. In that clock, an update takes its
    `steps`, and the lanes marked in `replace` take `value`. The result is `written` a clock later, with
    `writing` high, and `clamped` too if an update passed a limit. `keeping` is a write to the pocket.
    """

    def __init__(self, start: Words, lanes: int, bits: int, step: Shape, *, pocket: bool) -> None:
        self._ram = Ram(signed(bits), lanes, len(start))
        self._pocket = SinglePortRam(signed(bits), lanes, len(start)) if pocket else None
        self._start = Rom(start, lanes) if any(map(any, start)) else None

        self.address, self.action = Signal(range(len(start))), action_signal()
        self.weights = self._ram.read_data
        self.steps = [Signal(step, name=f"step{lane}") for lane in range(lanes)]
        self.replace, self.value = Signal(lanes), Signal(signed(bits))
        self.writing, self.keeping, self.clamped = Signal(), Signal(), Signal()
        self.write_address, self.written = self._ram.write_address, self._ram.write_data

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        action = data.View(ACTION, delayed(m, self.action.as_value(), 1, "action", reset=True))
        m.d.sync += [
            self.writing.eq(action.update | action.clear | action.restore | self.replace.any()),
            self.keeping.eq(action.keep),
        ]
        m.d.comb += [
            ram.read_address.eq(self.address),
            ram.write_address.eq(delayed(m, self.address, WRITE_DELAY, "address")),
            ram.write.eq(self.writing),
        ]
        if start := self._start:
            m.submodules.start = start
            m.d.comb += start.address.eq(self.address)
        if pocket := self._pocket:
            m.submodules.pocket = pocket
            clearing = delayed(m, action.clear, 1, "clearing", reset=True)
            word = Cat(self.written)
            m.d.comb += [
                pocket.address.eq(Mux(pocket.write, ram.write_address, self.address)),
                pocket.write.eq(self.keeping | clearing),
                Cat(pocket.write_data).eq(Mux(clearing, 0, word) if start else word),
            ]

        overflows = [self._rewrite(m, lane, action) for lane in range(len(self.weights))]
        m.d.comb += self.clamped.eq(self.writing & Cat(overflows).any())
        return m

    def _rewrite(self, m: Module, lane: int, action: data.View) -> Value:
        """Compute one lane of `written`. Returns whether it had to be clamped."""
        weight, step = self.weights[lane], self.steps[lane]
        exact = Signal((weight + step).shape(), name=f"exact{lane}", reset_less=True)
        # One adder serves both ways: w - s is w + ~s + 1.
        negate = action.subtract
        addend = Signal.like(exact, name=f"addend{lane}")
        m.d.comb += addend.eq(Mux(action.update, step, 0) ^ negate.as_signed())
        m.d.sync += exact.eq((Cat(Const(1), weight).as_signed() + Cat(negate, addend).as_signed())[1:])
        with m.If(self.replace[lane]):
            m.d.sync += exact.eq(self.value)
        if self._pocket:
            with m.If(action.restore):
                m.d.sync += exact.eq(self._pocket.read_data[lane])
        with m.If(action.clear):
            m.d.sync += exact.eq(self._start.data[lane] if self._start else 0)

        stored, overflow = clamped(exact, Span.of_signed(len(weight)))
        m.d.comb += self.written[lane].eq(stored)
        return overflow


class WeightStore(Elaboratable):
    """A bank of `weights`, at `address = beat * neurons + neuron`, and a bank of `biases`.

    A neuron's bias is read with each of its words, and changes along with the `first`. `row` is the beat
    of `u` that an update adds; it comes a clock after the rest, like the weights.
    """

    def __init__(self, learning: Learning, lanes: int, element: Shape, *, pocket: bool) -> None:
        self._step_shift = shift = learning.step_shift
        self._bias_step = Const(1 << learning.inputs.fraction + shift)
        by_neuron = [words_of(row[1:], lanes) for row in learning.start]
        start = [word for beat in zip(*by_neuron, strict=True) for word in beat]
        step = Shape(element.width + shift, element.signed)
        self.words = len(start)
        self.weights = Bank(start, lanes, learning.weight_bits, step, pocket=pocket)
        biases = [row[:1] for row in learning.start]
        self.biases = Bank(biases, 1, learning.bias_bits, self._bias_step.shape(), pocket=pocket)

        self.address, self.action = self.weights.address, self.weights.action
        self.neuron, self.first = self.biases.address, Signal()
        self.row = [Signal(element, name=f"u{lane}") for lane in range(lanes)]
        self.clamped = self.weights.clamped | self.biases.clamped

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.weights, m.submodules.biases = self.weights, self.biases
        for step, u in zip(self.weights.steps, self.row, strict=True):
            m.d.comb += step.eq(u.shift_left(self._step_shift))
        m.d.comb += self.biases.steps[0].eq(self._bias_step)
        with m.If(self.first):
            m.d.comb += self.biases.action.eq(self.action)
        return m
