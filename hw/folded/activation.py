# amaranth: UnusedElaboratable=no
"""Activations of sums that arrive one neuron at a time."""

from amaranth.hdl import Cat, Const, Elaboratable, Module, Signal, Value, signed

from pocketron.golden.model import Activation
from pocketron.hw.folded.timing import Counter, delayed


def activated(activation: Activation, total: Value) -> Value:
    """The number that a neuron with this sum hands on. For `argmax`, see `Argmax`."""
    negative = total[-1]
    match activation:
        case "sign":
            return Cat(total.any(), negative).as_signed()
        case "step":
            return ~negative
        case "bipolar":
            return Cat(Const(1), negative).as_signed()
    return total


class Outputs(Elaboratable):
    """Gathers the answers to `neurons` sums in `y`, `bits` wide each. `done` is high when all are in."""

    latency = 1

    def __init__(self, activation: Activation, neurons: int, sum_bits: int, bits: int) -> None:
        self._activation, self._bits = activation, bits
        self.neuron = Counter(neurons)
        self.valid, self.sum = Signal(), Signal(signed(sum_bits))
        self.y, self.done = Signal(neurons * bits, reset_less=True), Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.neuron = self.neuron
        m.d.comb += self.neuron.step.eq(self.valid)
        on_wires: Activation = "step" if self._activation == "bipolar" else self._activation
        with m.If(self.valid):
            m.d.sync += self.y.eq(Cat(self.y[self._bits :], activated(on_wires, self.sum)[: self._bits]))
        m.d.sync += self.done.eq(self.valid & self.neuron.last)
        return m


class Argmax(Elaboratable):
    """Finds the largest of `neurons` sums, the first on a tie, leaving out any that come with `skip`.

    `latency` clocks after the last, `done` is high, `y` is its index and `best` is the sum. If sums come
    `spacing` clocks apart and that is 2 or more, the comparison gets a clock to itself.
    """

    def __init__(self, neurons: int, sum_bits: int, spacing: int) -> None:
        self.latency = min(spacing, 2)
        self.neuron = Counter(neurons)
        self.valid, self.skip, self.sum = Signal(), Signal(), Signal(signed(sum_bits))
        self.y, self.done = Signal(range(max(neurons, 2)), reset_less=True), Signal()
        # Kept inverted, because a carry chain compares by adding the inverse.
        self._inverse = Signal(signed(sum_bits), reset_less=True)
        self.best = ~self._inverse

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.neuron = self.neuron
        m.d.comb += self.neuron.step.eq(self.valid)
        empty = Signal(init=1)
        with m.If(self.valid):
            m.d.sync += empty.eq(self.neuron.last | empty & self.skip)

        lag = self.latency - 1
        larger = ~(self.sum + self._inverse)[-1]  # sum - best - 1 is not negative
        entered = delayed(m, self.valid & ~self.skip, lag, "entered", reset=True)
        wins = entered & (delayed(m, empty, lag, "empty") | delayed(m, larger, lag, "larger"))
        inverse, index = delayed(m, ~self.sum, lag, "inverse"), delayed(m, self.neuron.value, lag, "index")
        with m.If(wins):
            m.d.sync += [self._inverse.eq(inverse), self.y.eq(index)]
        m.d.sync += self.done.eq(delayed(m, self.valid & self.neuron.last, lag, "last", reset=True))
        return m
