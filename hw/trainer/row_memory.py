"""The trainer's rows, in on-chip memory."""

from collections.abc import Sequence

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.hw.folded.memory import NO_INIT


class RowMemory(wiring.Component):
    """Holds up to `capacity` rows of `beats` words each, starting with `preloaded`.

    `store` appends the word `word`; `last_beat` says that it completes a row. With no room, the row is
    left out and `dropped` stays high. A one-clock `fetch` has row `index` come out of `o`, beat by
    beat, from the next clock. Reset forgets the rows that were not preloaded.
    """

    word: data.View
    store: Signal
    last_beat: Signal
    rows: Signal
    full: Signal
    dropped: Signal
    fetch: Signal
    index: Signal
    o: stream.Interface
    o_last: Signal

    def __init__(self, word: data.StructLayout, beats: int, capacity: int, preloaded: Sequence[int]) -> None:
        self._beats, self._capacity, self._preloaded = beats, capacity, preloaded
        super().__init__(
            {
                "word": In(word),
                "store": In(1),
                "last_beat": In(1),
                "rows": Out(range(capacity + 1), init=len(preloaded) // beats),
                "full": Out(1),
                "dropped": Out(1),
                "fetch": In(1),
                "index": In(range(capacity)),
                "o": Out(stream.Signature(word)),
                "o_last": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beats, depth = self._beats, self._capacity * self._beats
        words: memory.Memory
        m.submodules.words = words = memory.Memory(
            shape=len(self.word.as_value()),
            depth=max(depth, 2),
            init=self._preloaded,
            attrs={} if self._preloaded else NO_INIT,  # a word is read only once it is written
        )
        write, read = words.write_port(), words.read_port()

        filled = self.rows if beats == 1 else Signal(range(depth + 1), init=len(self._preloaded))
        m.d.comb += [
            self.full.eq(self.rows == self._capacity),
            write.addr.eq(filled),
            write.data.eq(self.word),
            write.en.eq(self.store & ~self.full),
        ]
        with m.If(write.en):
            m.d.sync += filled.eq(filled + 1)
            if beats > 1:
                m.d.sync += self.rows.eq(self.rows + self.last_beat)
        with m.If(self.store & self.full):
            m.d.sync += self.dropped.eq(1)

        m.d.comb += self.o.payload.eq(read.data)
        if beats == 1:
            m.d.comb += [read.addr.eq(self.index), read.en.eq(self.fetch), self.o_last.eq(1)]
            m.d.sync += self.o.valid.eq(self.fetch | (self.o.valid & ~self.o.ready))
            return m
        address = Signal.like(read.addr)
        beats_left = Signal(range(beats))
        m.d.comb += [
            self.o_last.eq(beats_left == 0),
            read.addr.eq(Mux(self.fetch, self.index * beats, address + 1)),
            read.en.eq(self.fetch | (self.o.ready & ~self.o_last)),
        ]
        with m.If(read.en):
            m.d.sync += [address.eq(read.addr), beats_left.eq(Mux(self.fetch, beats - 1, beats_left - 1))]
        m.d.sync += self.o.valid.eq(read.en | (self.o.valid & ~self.o.ready))
        return m
