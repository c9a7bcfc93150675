# amaranth: UnusedElaboratable=no
"""The random words of `golden.picker`."""

from amaranth.hdl import Elaboratable, Module, Signal

from pocketron.golden.picker import ROTATE_FIRST, ROTATE_SECOND, SHIFT, WARM_UP


class Generator(Elaboratable):
    """`restart` takes `seed`. `WARM_UP` clocks later `warm` is high, and each `step` gives a new `word`."""

    def __init__(self, first_word: int) -> None:
        self._first_word = first_word
        self.seed, self.restart, self.step, self.warm = Signal(32), Signal(), Signal(), Signal()
        self.word = Signal(32, reset_less=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        first, second, mixed = self.word, Signal(32, reset_less=True), Signal(32)
        warm_up = Signal(range(WARM_UP + 1))
        m.d.comb += [mixed.eq(first ^ second), self.warm.eq(warm_up == 0)]
        with m.If(self.restart):
            m.d.sync += [first.eq(self._first_word), second.eq(self.seed), warm_up.eq(WARM_UP)]
        with m.Elif(self.step | ~self.warm):
            m.d.sync += [
                first.eq(first.rotate_left(ROTATE_FIRST) ^ mixed ^ mixed.shift_left(SHIFT)),
                second.eq(mixed.rotate_left(ROTATE_SECOND)),
                warm_up.eq(warm_up - ~self.warm),
            ]
        return m
