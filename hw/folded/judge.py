# amaranth: UnusedElaboratable=no
"""The perceptron rule's verdict on sums that arrive one neuron at a time."""

from amaranth.hdl import Cat, Elaboratable, Module, Mux, Signal, signed

from pocketron.golden.learning import Learning
from pocketron.hw.core import width_of
from pocketron.hw.folded.activation import Argmax, Outputs
from pocketron.hw.folded.timing import delayed


class Judge(Elaboratable):
    """`latency` clocks after a row's last sum, `done` is high, with the answer `y` and the `wrong` groups.

    For `argmax`, `rival` is the strongest class other than the target. All three hold until the next
    row's sums arrive; `target` and `ignore` must hold until `done`.
    """

    def __init__(self, learning: Learning, spacing: int) -> None:
        sum_bits = learning.sum_span.signed_bits
        self.valid, self.sum = Signal(), Signal(signed(sum_bits))
        self.target, self.ignore = Signal(width_of(learning.target_ports)), Signal(learning.groups)
        self.y = Signal(width_of(learning.output_ports), reset_less=True)
        self.wrong = Signal(learning.groups, reset_less=True)
        self.done = Signal()

        self._neurons = neurons = learning.neurons
        self._answer: Argmax | Outputs
        if learning.activation == "argmax":
            self._answer = Argmax(neurons, sum_bits, spacing)
            self.latency = self._answer.latency + 2
        else:
            self._answer = Outputs(learning.activation, neurons, sum_bits, learning.output_ports[0].bits)
            self.latency = self._answer.latency
        self.rival = self._answer.y

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.answer = answer = self._answer
        m.d.comb += [answer.valid.eq(self.valid), answer.sum.eq(self.sum)]
        if isinstance(answer, Argmax):
            self._judge_classes(m, answer)
        else:
            self._judge_signs(m, answer)
        return m

    def _judge_signs(self, m: Module, outputs: Outputs) -> None:
        target, ignore = (bits.bit_select(outputs.neuron.value, 1) for bits in (self.target, self.ignore))
        wrong = ((self.sum == 0) | (self.sum[-1] == target)) & ~ignore
        with m.If(self.valid):
            m.d.sync += self.wrong.eq(Cat(self.wrong[1:], wrong))
        m.d.comb += [self.y.eq(outputs.y), self.done.eq(outputs.done)]

    def _judge_classes(self, m: Module, others: Argmax) -> None:
        own = Signal.like(self.sum, reset_less=True)
        m.d.comb += others.skip.eq(others.neuron.value == self.target)
        with m.If(self.valid & others.skip):
            m.d.sync += own.eq(self.sum)

        known = delayed(m, self.target < self._neurons, 1, "known")
        ahead = delayed(m, ~(own + ~others.best)[-1], 1, "ahead")
        level = delayed(m, own == others.best, 1, "level")
        earlier = delayed(m, self.target < others.y, 1, "earlier")
        m.d.sync += [
            self.y.eq(Mux(known & (ahead | level & earlier), self.target, others.y)),
            self.wrong.eq(known & ~ahead & ~self.ignore),
            self.done.eq(delayed(m, others.done, 1, "compared", reset=True)),
        ]
