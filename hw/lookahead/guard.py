"""Knowing early enough that a weight may be clamped."""

from collections.abc import Sequence

from amaranth.hdl import Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.numbers import Span
from pocketron.hw.lookahead.history import lead_clocks
from pocketron.hw.pipeline import BIT, Pipeline, Term, table_levels


class Guard(wiring.Component):
    """`near` says that `clocks` ago, one of `weights` was less than `band` from a limit.

    A row that is let in while `near` is low cannot be clamped, because the band covers every update that
    `near` has not seen, that row's included. It is a power of two, so that the top bits tell.
    """

    weights: list[Signal]
    near: Signal

    def __init__(self, spans: Sequence[Span], depth: int, period: float) -> None:
        weights = {f"w{j}": In(signed(span.signed_bits)) for j, span in enumerate(spans)}
        super().__init__(weights | {"near": Out(1)})
        self.weights = [getattr(self, name) for name in weights]
        self.band = 1
        while True:
            self._near = _watch(self.weights, self.band, period)
            self.clocks = self._near.clock
            if self.band >= guard_band(depth, self.clocks):
                break
            self.band *= 2

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.near.eq(Pipeline().emit(m, self._near))
        return m


def guard_band(depth: int, clocks: int) -> int:
    """Rows enter for `clocks` + 1 after a weight nears its limit, and those in flight still update."""
    return 1 << (clocks + 1 + lead_clocks(depth) + depth).bit_length()


def room(start: Sequence[int], spans: Sequence[Span]) -> int:
    """How far the weight that starts nearest to a limit is from it."""
    return min(min(weight - span.low, span.high - weight) for weight, span in zip(start, spans, strict=True))


def _watch(weights: Sequence[Signal], band: int, period: float) -> Term:
    pipe, flags = Pipeline(period), []
    for j, weight in enumerate(weights):
        top = weight[min(band.bit_length(), len(weight)) - 1 :]
        flags.append(
            pipe.logic(f"near{j}", BIT, _at_either_end, [Term.of(top)], levels=table_levels(len(top)))
        )
    near = pipe.any("any_near", flags)
    return near.at(near.clock + 1)


def _at_either_end(number: Value) -> Value:
    return Mux(number[-1], ~number[:-1].any(), number[:-1].all())
