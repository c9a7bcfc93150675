"""The weights of one neuron with bipolar inputs, and the rule's update of them."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.numbers import Span
from pocketron.hw.pipeline import BIT, Pipeline, Term


class WeightCounters(wiring.Component):
    """Registers `w0` (the bias weight), `w1` and so on, also listed in `weights`.

    Each is stored inverted while the row in clock 0 has z = -1 there, so the sum needs no multipliers,
    and the inversion on `flip` shares the counter's cells. `update` is due in clock `max(depth - 1, 0)`.
    It counts up where that row and the one `depth` after it `agree`, and down elsewhere. A row that can
    meet a limit has none close behind it, so only counting up needs clamping.

    `clamped` reports in clock `clocks`. `clear` restores the start. If `writable`, each bit of `load`
    stores `value` in its register.
    """

    flip: Signal
    agree: Signal
    update: Signal
    clear: Signal
    load: Signal
    value: Signal
    clamped: Signal

    def __init__(
        self, spans: Sequence[Span], start: Sequence[int], depth: int, period: float, *, writable: bool
    ) -> None:
        self._spans, self._start, self._depth, self._writable = spans, start, depth, writable
        shapes = [signed(span.signed_bits) for span in spans]
        # An FPGA's registers wake up as 0, and any other initial value would cost an inverter a bit.
        weights = {f"w{j}": Out(shape) for j, shape in enumerate(shapes)}
        rows = {name: In(len(spans)) for name in ("flip", "agree", "load")}
        value = In(signed(max(shape.width for shape in shapes)))
        super().__init__(
            weights | rows | {"update": In(1), "clear": In(1), "value": value, "clamped": Out(1)}
        )
        self.weights: list[Signal] = [getattr(self, name) for name in weights]

        self._moves = [Signal(name=f"move{j}", reset_less=True) for j in range(len(spans))]
        self._pipe = pipe = Pipeline(period)
        still = pipe.any("any_still", [Term.of(~move, clock=depth, name="still") for move in self._moves])
        updating = Term.of(self.update, clock=max(depth - 1, 0), name="updating")
        self._clamped = pipe.logic("any_clamped", BIT, lambda a, b: a & b, (updating, still))
        self.clocks = self._clamped.clock

    def elaborate(self, platform: object) -> Module:
        m = Module()
        controls = m.d.sync if self._depth else m.d.comb
        for j, (port, span, move) in enumerate(zip(self.weights, self._spans, self._moves, strict=True)):
            weight = Signal(port.shape(), name=f"count{j}", reset_less=True)
            down = Signal(name=f"down{j}", reset_less=True)
            controls += move.eq(self.update & (weight != span.high))
            if self._depth:
                m.d.sync += down.eq(self.update & ~self.agree[j])
            step = Cat(move, down.replicate(len(weight) - 1))
            m.d.sync += weight.eq((weight + step) ^ self.flip[j].replicate(len(weight)))
            if self._writable:
                with m.If(self.load[j]):
                    m.d.sync += weight.eq(self.value)
            with m.If(self.clear):
                m.d.sync += weight.eq(self._start[j])
                if self._depth:
                    m.d.sync += [move.eq(0), down.eq(0)]
            m.d.comb += port.eq(weight)
        m.d.comb += self.clamped.eq(self._pipe.emit(m, self._clamped))
        return m
