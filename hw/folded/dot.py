"""Lanes of multiply-accumulate."""

from collections.abc import Sequence

from amaranth.hdl import Const, Elaboratable, Module, Mux, Shape, Signal, Value, signed

from pocketron.hw.folded.timing import delayed

_BLOCK_BITS = 16  # the signed operands that one iCE40 multiplier block takes; an ECP5's takes 18
_NARROW_BITS = 2  # an operand this narrow only selects, so it is not worth a block


class DotProduct(Elaboratable):
    """Sums the lanes' products `a * b` over the `valid` clocks from `first` to `last`, on top of `bias`.

    `bias` is read `bias_delay` clocks after `first`. `latency` clocks after `last`, `done` is high for a
    clock and `sum` is exact, provided that it fits `sum_bits`: partial sums may wrap.

    Each multiplier has registers directly before and after it, and is no larger than a block. nextpnr
    does not time the path through an iCE40 block, so its clock rate is true only of a design like this.
    """

    def __init__(self, lanes: int, a: Shape, b: Shape, sum_bits: int) -> None:
        self.a = [Signal(a, name=f"a{lane}") for lane in range(lanes)]
        self.b = [Signal(b, name=f"b{lane}") for lane in range(lanes)]
        self.valid, self.first, self.last = Signal(), Signal(), Signal()
        self.bias = Signal(signed(sum_bits))
        self.sum = Signal(signed(sum_bits), reset_less=True)
        self.done = Signal()

        products = lanes * len(_pieces(self.a[0])) * len(_pieces(self.b[0]))
        self._levels = max((products - 1).bit_length(), 1)  # a block never feeds the long accumulator
        self.bias_delay = 2 + self._levels
        self.latency = self.bias_delay + 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        terms: list[Value] = []
        for lane, (a, b) in enumerate(zip(self.a, self.b, strict=True)):
            for left, left_place in _pieces(delayed(m, a, 1, f"a{lane}")):
                for right, right_place in _pieces(delayed(m, b, 1, f"b{lane}")):
                    product = self._registered(m, _product(left, right), f"product{len(terms)}")
                    terms.append(product.shift_left(left_place + right_place))
        for level in range(self._levels):
            pairs = [terms[k : k + 2] for k in range(0, len(terms), 2)]
            terms = [self._registered(m, _total(pair), f"level{level}_{k}") for k, pair in enumerate(pairs)]

        valid = delayed(m, self.valid, self.bias_delay, "valid", reset=True)
        first = delayed(m, self.first, self.bias_delay, "first")
        with m.If(valid):
            m.d.sync += self.sum.eq(Mux(first, self.bias, self.sum) + terms[0])
        m.d.sync += self.done.eq(valid & delayed(m, self.last, self.bias_delay, "last"))
        return m

    def _registered(self, m: Module, value: Value, name: str) -> Value:
        return delayed(m, value[: len(self.sum)] if len(value) >= len(self.sum) else value, 1, name)


def _pieces(value: Value, place: int = 0) -> list[tuple[Value, int]]:
    """`value` as parts that each fit a block, with their places. Only the top part has a sign."""
    is_signed = value.shape().signed
    spare = len(value) + (not is_signed) - _BLOCK_BITS
    if spare <= 0:
        return [(value, place)]
    cut = min(spare, _BLOCK_BITS - 1)
    return [(value[:cut], place), *_pieces(value.shift_right(cut), place + cut)]


def _product(a: Value, b: Value) -> Value:
    narrow, wide = sorted((a, b), key=len)
    if len(narrow) > _NARROW_BITS:
        return a * b
    *low, top = (Mux(narrow[bit], wide, Const(0, wide.shape())).shift_left(bit) for bit in range(len(narrow)))
    if not narrow.shape().signed:
        return _total([*low, top])
    return low[0] - top if low else -top


def _total(terms: Sequence[Value]) -> Value:
    return sum(terms[1:], terms[0])
