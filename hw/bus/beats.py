"""AXI4-Stream beats to words, and answers to beats."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from pocketron.hw.core import stream_of
from pocketron.hw.folded.timing import Counter


class Gather(wiring.Component):
    """Joins `beats` beats, lowest first, into each of a row's `words` words. `o` comes from registers.

    `o.payload.last` is set if the row's packet has ended. If that happens in mid-row, `cut` rises
    and zeros stand in for the missing beats, so that the next packet starts a new row.
    """

    i: stream.Interface
    o: stream.Interface
    cut: Signal

    def __init__(self, bits: int, beats: int, words: int) -> None:
        self._bits, self._beats, self._words = bits, beats, words
        beat, word = stream_of(data=bits, last=1), stream_of(data=bits * beats, last=1)
        super().__init__({"i": In(beat), "o": Out(word), "cut": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.beat = beat = Counter(self._beats)
        m.submodules.word = word = Counter(self._words)
        filling = Signal()
        room, ends_row = ~self.o.valid | self.o.ready, beat.last & word.last
        ended = filling | self.i.payload.last
        m.d.comb += [
            self.i.ready.eq(room & ~filling),
            beat.step.eq(room & (self.i.valid | filling)),
            word.step.eq(beat.step & beat.last),
            self.cut.eq(filling),
        ]
        with m.If(room):
            m.d.sync += self.o.valid.eq(word.step)
        pieces = [Signal(self._bits, name=f"piece{k}", reset_less=True) for k in range(self._beats)]
        m.d.comb += self.o.payload.data.eq(Cat(pieces))
        with m.If(beat.step):
            m.d.sync += self.o.payload.last.eq(ended)
            if self._beats * self._words > 1:
                m.d.sync += filling.eq(ended & ~ends_row)
            for number, piece in enumerate(pieces):
                with m.If(beat.value == number):
                    m.d.sync += piece.eq(Mux(filling, 0, self.i.payload.data))
        return m


class Scatter(wiring.Component):
    """Cuts each answer into `beats` beats of `bits`, lowest first. Only the final one can be `last`.

    It holds two answers, so that `i.ready` does not depend on `o.ready` within a clock.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, answer_bits: int, bits: int, beats: int) -> None:
        self._bits, self._beats = bits, beats
        super().__init__(
            {"i": In(stream_of(data=answer_bits, last=1)), "o": Out(stream_of(data=bits, last=1))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.answers = answers = SyncFIFO(width=len(self.i.payload.as_value()), depth=2)
        m.submodules.beat = beat = Counter(self._beats)
        m.d.comb += [
            answers.w_en.eq(self.i.valid),
            answers.w_data.eq(self.i.payload),
            self.i.ready.eq(answers.w_rdy),
            self.o.valid.eq(answers.r_rdy),
            self.o.payload.data.eq(answers.r_data[:-1].word_select(beat.value, self._bits)),
            self.o.payload.last.eq(answers.r_data[-1] & beat.last),
            beat.step.eq(self.o.valid & self.o.ready),
            answers.r_en.eq(beat.step & beat.last),
        ]
        return m
