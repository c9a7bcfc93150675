"""The learning datapath that the online core and the trainer share: sum, activation, update."""

from amaranth.hdl import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.packing import Framing
from pocketron.hw.activation import Activation
from pocketron.hw.core import stream_of, width_of
from pocketron.hw.update import WeightUpdate
from pocketron.hw.weighted_sum import WeightedSum


class Learner(wiring.Component):
    """One layer that answers each row of `i` on `o` and, if `learn` is set, applies the perceptron rule.

    `o` has the answer from before that row's update, and a bit for each group that got the row wrong.
    `ignore` marks a group's target as a don't-care. `saturated` stays set once a weight was clamped.

    `clear`, `keep` and `restore` are pulsed one at a time, while no row is in flight. `clear` returns the
    weights to their start and zeroes the pocket; `keep` copies a group's weights to its pocket, and
    `restore` copies the whole pocket back.

    `trace`, if `traced`, shows the sums of the row whose answer is on `o`, and the weights after it.
    """

    i: stream.Interface
    o: stream.Interface
    saturated: Signal
    clear: Signal
    keep: Signal
    restore: Signal
    trace: data.View

    latency = 1
    interval = 1
    control_clocks = 1

    def __init__(
        self, learning: Learning, *, pocket: bool = False, ignore: bool = False, traced: bool = True
    ) -> None:
        self.learning, self._pocket, self._traced = learning, pocket, traced
        self.framing = Framing(learning.inputs.ports, learning.inputs.count)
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
        super().__init__(members | ({"trace": Out(trace_layout(learning, pocket))} if traced else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        learning, row = self.learning, self.i.payload
        taken = Signal()
        m.d.comb += [self.i.ready.eq(self.o.ready | ~self.o.valid), taken.eq(self.i.valid & self.i.ready)]

        m.submodules.activation = activation = Activation(learning)
        m.d.comb += [activation.target.eq(row.target), activation.ignore.eq(row.ignore)]
        updates = []
        for n in range(learning.neurons):
            m.submodules[f"sum{n}"] = adder = WeightedSum(learning, n)
            m.submodules[f"update{n}"] = update = WeightUpdate(learning, n, pocket=self._pocket)
            m.d.comb += [port.eq(weight) for port, weight in zip(adder.weights, update.weights, strict=True)]
            m.d.comb += [
                adder.x.eq(row.x),
                activation.sums[n].eq(adder.sum),
                update.x.eq(row.x),
                update.move.eq(taken & row.learn & activation.move[n]),
                update.gain.eq(activation.gain[n]),
                update.clear.eq(self.clear),
                update.keep.eq(self.keep[n % learning.groups]),
                update.restore.eq(self.restore),
            ]
            updates.append(update)

        with m.If(self.i.ready):
            m.d.sync += self.o.valid.eq(self.i.valid)
        with m.If(taken):
            m.d.sync += [self.o.payload.y.eq(activation.y), self.o.payload.wrong.eq(activation.wrong)]
        clamped = Cat(update.clamped for update in updates).any()
        m.d.sync += self.saturated.eq((self.saturated | clamped) & ~self.clear)

        if self._traced:
            with m.If(taken):
                m.d.sync += self.trace.sums.eq(Cat(activation.sums))
            _show(m, self.trace.weights, [weight for update in updates for weight in update.weights])
            if self._pocket:
                _show(m, self.trace.pocket, [kept for update in updates for kept in update.pocket])
        return m


def trace_layout(learning: Learning, pocket: bool) -> data.StructLayout:
    """Matrices are neuron-major, with the bias weight first."""
    sums = data.ArrayLayout(signed(learning.sum_span.signed_bits), learning.neurons)
    matrix = data.ArrayLayout(
        signed(max(learning.weight_bits, learning.bias_bits)), learning.neurons * (learning.inputs.count + 1)
    )
    return data.StructLayout({"sums": sums, "weights": matrix} | ({"pocket": matrix} if pocket else {}))


def _show(m: Module, matrix: data.View, registers: list[Signal]) -> None:
    # In chunks: Amaranth's exporter is slow on many assignments, and its simulator on one long `Cat`.
    bits = len(matrix[0])
    for first in range(0, len(registers), 256):
        chunk = Cat(Cat(r, r[-1].replicate(bits - len(r))) for r in registers[first : first + 256])
        m.d.comb += matrix.as_value()[first * bits :][: len(chunk)].eq(chunk)
