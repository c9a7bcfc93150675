"""The frozen core: a network with constant weights that answers a row every clock."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import In, Out

from pocketron.golden.model import Activation, Model
from pocketron.golden.numbers import Span
from pocketron.golden.packing import Framing
from pocketron.hw.core import Core, stream_of, width_of
from pocketron.hw.options import CoreOptions


class FrozenCore(Core):
    """`x` to `y` after `latency` rising edges, or the streams `i` and `o`, as `options.bus` says."""

    def __init__(self, model: Model, options: CoreOptions) -> None:
        self._model, self._stream = model, options.bus == "stream"
        self.framing = Framing(model.inputs.ports, model.inputs.count)
        self.output_ports = model.output_ports
        self.latency = 1 if options.latency is None else options.latency
        x, y = self.framing.width, width_of(self.output_ports)
        if self._stream:
            super().__init__({"i": In(stream_of(x=x)), "o": Out(stream_of(y=y))})
        else:
            super().__init__({"x": In(x), "y": Out(y)})

    def elaborate(self, platform):
        m = Module()
        x, y = (self.i.payload.x, self.o.payload.y) if self._stream else (self.x, self.y)
        values, at = [], 0
        for port in self._model.inputs.ports:
            code = x[at : at + port.bits]
            at += port.bits
            if port.kind == "bipolar":
                code = Cat(1, ~code)
            values.append(code if port.kind == "unsigned" else code.as_signed())
        for layer, spans in zip(self._model.layers, self._model.sum_spans, strict=True):
            sums = []
            for row, bias in zip(layer.weights, layer.bias, strict=True):
                terms = [Const(bias), *(v * w for v, w in zip(values, row, strict=True) if w)]
                while len(terms) > 1:
                    terms = [sum(terms[k + 1 : k + 2], terms[k]) for k in range(0, len(terms), 2)]
                sums.append(Signal(signed(Span.around(spans).signed_bits), name="sum"))
                m.d.comb += sums[-1].eq(terms[0])
            values = _activate(m, layer.activation, sums)
        if self._model.activation == "bipolar":
            values = [~value[1] for value in values]
        answer = Cat(v[: p.bits] for v, p in zip(values, self.output_ports, strict=True))
        advance, valid = (self.o.ready | ~self.o.valid, self.i.valid) if self._stream else (1, 1)
        for _ in range(self.latency):
            held, held_valid = Signal(len(y), reset_less=True), Signal(reset_less=not self._stream)
            with m.If(advance):
                m.d.sync += [held.eq(answer), held_valid.eq(valid)]
            answer, valid = held, held_valid
        m.d.comb += y.eq(answer)
        if self._stream:
            m.d.comb += [self.o.valid.eq(valid), self.i.ready.eq(advance if self.latency else self.o.ready)]
        return m


def _activate(m: Module, activation: Activation, sums: list[Signal]) -> list[Value]:
    match activation:
        case "linear":
            return list(sums)
        case "step":
            return [~s[-1] for s in sums]
        case "bipolar":
            return [Cat(1, s[-1]).as_signed() for s in sums]
        case "sign":
            return [Cat(s.any(), s[-1]).as_signed() for s in sums]
    entries = [(s, Const(index, 13)) for index, s in enumerate(sums)]
    while len(entries) > 1:
        (a, a_index), (b, b_index), *rest = entries
        best, index = Signal.like(a), Signal(13)
        later = (b > a) | ((b == a) & (b_index < a_index))
        m.d.comb += [best.eq(Mux(later, b, a)), index.eq(Mux(later, b_index, a_index))]
        entries = [*rest, (best, index)]
    return [entries[0][1]]
