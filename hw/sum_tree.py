"""The compiler's adder trees, for sums of values that are known only at run time."""

from collections.abc import Sequence

from amaranth import Elaboratable, Module, Signal, Value, signed
from amaranth.hdl import ValueLike

from pocketron.golden.numbers import Port, weighted_span
from pocketron.hw.compiler.builder import UNLIMITED, Builder, Style
from pocketron.hw.compiler.cleanup import absorb_inverters, prune
from pocketron.hw.compiler.emit import emit
from pocketron.hw.compiler.heap import Heap
from pocketron.hw.compiler.lowering import input_codes
from pocketron.hw.compiler.pipeline import pipeline


class SumTree(Elaboratable):
    """`total` is exactly `sum(weight * term) + constant`, `latency` enabled clocks later.

    Terms are signed or unsigned, of any widths; weights are constants, 1 by default. With `sign_only`,
    `total` is one bit, set when the sum is negative. A `latency` of None puts a register after every
    adder. Registers have no reset. `chain` is the most cells in one carry chain, at least 4.
    """

    def __init__(
        self,
        terms: Sequence[ValueLike],
        weights: Sequence[int] | None = None,
        constant: int = 0,
        latency: int | None = 0,
        enable: ValueLike | None = None,
        sign_only: bool = False,
        chain: int | None = None,
    ) -> None:
        self._terms, self._enable = [Value.cast(term) for term in terms], enable
        weights = [1] * len(terms) if weights is None else weights
        ports = [Port("signed" if term.shape().signed else "unsigned", len(term)) for term in self._terms]
        width = weighted_span(weights, (port.span for port in ports), constant).signed_bits
        builder = Builder(sum(port.bits for port in ports), Style(latency != 0, chain or UNLIMITED))
        offset = sum(weight * port.span.low for weight, port in zip(weights, ports, strict=True))
        heap = Heap(builder, width, constant + offset)
        for code, weight in zip(input_codes(builder, ports), weights, strict=True):
            heap.add(code, weight)
        graph = prune(builder.finish([heap.top_bit()] if sign_only else heap.total()))
        self.latency = graph.depth if latency is None else latency
        self._graph = absorb_inverters(pipeline(graph, self.latency))
        self.total = Signal(1 if sign_only else signed(width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Amaranth works an expression out again for every slice of it, so each gets a wire first.
        wires: list[Value] = [
            Signal(len(term), name=f"term{index}") for index, term in enumerate(self._terms)
        ]
        m.d.comb += [wire.eq(term) for wire, term in zip(wires, self._terms, strict=True)]
        m.d.comb += self.total.eq(emit(m, self._graph, wires, self._enable))
        return m
