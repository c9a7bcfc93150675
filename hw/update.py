"""The weights of one neuron, and the rule's update of them."""

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Span
from pocketron.hw.clamp import clamped
from pocketron.hw.row import row_elements


class WeightUpdate(wiring.Component):
    """Registers `w0` (the bias weight), `w1` and so on, also listed in `weights`.

    On `move` they add the packed row `x` if `gain` is set, and else subtract it. Each stops at its
    limit, and `clamped` says in the same clock that one would pass it. `clear` returns them to their start.
    With `pocket`, `keep` copies them to the registers listed in `pocket`, and `restore` copies them back.
    If `writable`, each bit of `load` stores `value` in its weight.
    """

    x: Signal
    move: Signal
    gain: Signal
    clear: Signal
    keep: Signal
    restore: Signal
    load: Signal
    value: Signal
    clamped: Signal

    def __init__(
        self, learning: Learning, neuron: int = 0, *, pocket: bool = False, writable: bool = False
    ) -> None:
        self._learning, self._writable = learning, writable
        shapes = [signed(span.signed_bits) for span in learning.weight_spans]
        starts = enumerate(zip(shapes, learning.start[neuron], strict=True))
        weights = {f"w{j}": Out(shape, init=start) for j, (shape, start) in starts}
        pockets = {f"pocket{j}": Out(shape) for j, shape in enumerate(shapes) if pocket}
        controls = {name: In(1) for name in ("move", "gain", "clear", "keep", "restore")}
        controls |= {"load": In(len(shapes)), "value": In(signed(max(shape.width for shape in shapes)))}
        super().__init__({"x": In(learning.inputs.width), **controls, "clamped": Out(1)} | weights | pockets)
        self.weights: list[Signal] = [getattr(self, name) for name in weights]
        self.pocket: list[Signal] = [getattr(self, name) for name in pockets]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        learning = self._learning
        overflows, updates, lose = [], [], ~self.gain
        for j, u in enumerate(row_elements(m, learning.inputs, self.x)):
            weight, span, shift = self.weights[j], learning.weight_spans[j], u.shift + learning.step_shift
            if u.bipolar:
                moved = weight + Mux(u.value == self.gain, 1 << shift, -1 << shift)
            else:  # subtracting is adding the inverse and a carry
                moved = weight + (u.value.shift_left(shift) ^ lose.as_signed()) + lose
            reach = (u.span * Span(-1 << shift, 1 << shift) + span).signed_bits
            exact, overflow = Signal(signed(reach), name=f"exact{j}"), Signal(name=f"overflow{j}")
            stored, outside = clamped(exact, span)
            m.d.comb += [exact.eq(moved), overflow.eq(outside)]
            updates.append(weight.eq(stored))
            overflows.append(overflow)
        groups = [Cat(overflows[first : first + 64]).any() for first in range(0, len(overflows), 64)]
        m.d.comb += self.clamped.eq(self.move & Cat(groups).any())

        with m.If(self.move):
            m.d.sync += updates
        if self.pocket:
            with m.If(self.keep):
                m.d.sync += [kept.eq(weight) for kept, weight in zip(self.pocket, self.weights, strict=True)]
            with m.If(self.restore):
                m.d.sync += [weight.eq(kept) for kept, weight in zip(self.pocket, self.weights, strict=True)]
        if self._writable:
            for weight, load in zip(self.weights, self.load, strict=True):
                with m.If(load):
                    m.d.sync += weight.eq(self.value)
        with m.If(self.clear):
            m.d.sync += [register.eq(register.init) for register in self.weights + self.pocket]
        return m
