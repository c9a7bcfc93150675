# amaranth: UnusedElaboratable=no
"""What the learner needs of its arithmetic, and that arithmetic for any kind of row in one clock."""

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.hw.activation import Activation
from pocketron.hw.core import width_of
from pocketron.hw.readback import Bank
from pocketron.hw.update import WeightUpdate
from pocketron.hw.weighted_sum import WeightedSum


class LearningLayer(wiring.Component):
    """Sum, activation and update. `y`, `wrong` and `clamped` follow `take` by `clocks` of `advance`.

    A row may be taken only while `open`. While no row is in flight, `banks` give access to each neuron's
    weights; after a write, the next row must wait `settling` clocks.
    """

    x: Signal
    target: Signal
    learn: Signal
    ignore: Signal
    take: Signal
    advance: Signal
    clear: Signal
    open: Signal
    y: Signal
    wrong: Signal
    clamped: Signal

    banks: list[Bank]
    clocks = 0
    settling = 0
    guard_band = 0  # how near to a limit a weight must be for `open` to fall

    def __init__(self, learning: Learning) -> None:
        self.learning = learning
        super().__init__(
            {
                "x": In(learning.inputs.width),
                "target": In(width_of(learning.target_ports)),
                "learn": In(1),
                "ignore": In(learning.groups),
                "take": In(1),
                "advance": In(1),
                "clear": In(1),
                "open": Out(1),
                "y": Out(width_of(learning.output_ports)),
                "wrong": Out(learning.groups),
                "clamped": Out(1),
            }
        )


class DirectLayer(LearningLayer):
    """Any inputs and any activation, with the whole loop in one clock."""

    def __init__(self, learning: Learning, *, pocket: bool, writable: bool, multipliers: bool) -> None:
        super().__init__(learning)
        neurons = range(learning.neurons)
        self.adders = [WeightedSum(learning, n, multipliers=multipliers) for n in neurons]
        self.updates = [WeightUpdate(learning, n, pocket=pocket, writable=writable) for n in neurons]
        upright = Const(0, learning.inputs.count + 1)
        self.banks = [Bank(update.weights, upright, update.load, update.value) for update in self.updates]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.activation = activation = Activation(self.learning)
        for n, (adder, update) in enumerate(zip(self.adders, self.updates, strict=True)):
            m.submodules[f"sum{n}"], m.submodules[f"update{n}"] = adder, update
            m.d.comb += [port.eq(weight) for port, weight in zip(adder.weights, update.weights, strict=True)]
            m.d.comb += [
                adder.x.eq(self.x),
                activation.sums[n].eq(adder.sum),
                update.x.eq(self.x),
                update.move.eq(self.take & self.learn & activation.move[n]),
                update.gain.eq(activation.gain[n]),
                update.clear.eq(self.clear),
            ]
        m.d.comb += [
            activation.target.eq(self.target),
            activation.ignore.eq(self.ignore),
            self.open.eq(1),
            self.y.eq(activation.y),
            self.wrong.eq(activation.wrong),
            self.clamped.eq(Cat(update.clamped for update in self.updates).any()),
        ]
        return m
