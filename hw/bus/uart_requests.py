"""What a core does with the requests that come over the serial line."""

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.control import Controlled
from pocketron.hw.bus.uart_frames import ENTRY
from pocketron.hw.bus.uart_protocol import ACCESS_BYTES, DONE, TAG_BITS, Fault, Operation, word_bytes


class RequestServer(wiring.Component):
    """Carries out the frames of `i` an item at a time, and gives a reply to each on `o`.

    A clock of `fault` asks for an error reply. Of several that come during one reply, the last is reported.
    """

    i: stream.Interface
    o: stream.Interface
    fault: Signal
    busy: Signal

    def __init__(self, control: Controlled) -> None:
        self._control, entries = control, stream.Signature(ENTRY)
        self._word_bytes = word_bytes(control.format)
        super().__init__({"i": In(entries), "o": Out(entries), "fault": In(Fault), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.control = control = self._control
        request, rows = self.i.payload, control.format
        operation = Signal(Operation, reset_less=True, init=Operation.REGISTERS)
        place = Signal(range(max(ACCESS_BYTES, rows.answer_bytes, *self._word_bytes.values())))
        fault = Signal(len(self.fault))
        writing = Signal()
        refused = Signal()
        # The same registers hold a row's word, a value to write, or a value that was read.
        count = max(regs.WORD_BYTES, *self._word_bytes.values())
        pieces = [Signal(8, name=f"piece{index}") for index in range(count)]
        value, learns = Cat(pieces[: regs.WORD_BYTES]), operation == Operation.LEARN
        m.d.comb += [control.write_data.eq(value), control.i.payload.eq(Cat(pieces))]
        if "learn" in rows.fields:
            m.d.comb += control.i.payload[rows.fields["learn"]].eq(learns)
        answered = control.last_word & ~(learns & (control.identity.kind == "trainer"))
        # Between requests, the register port shows STATUS.
        training = (control.read_data & regs.STATUS.pack(training=1)).any()
        with m.If(control.i.ready):
            m.d.sync += control.i.valid.eq(0)

        def send(byte: Value, then: str) -> None:
            m.d.comb += [self.o.valid.eq(1), self.o.payload.byte.eq(byte)]
            with m.If(self.o.ready):
                m.next = then

        def send_all(bits: Value, size: int, *, valid: Value | int = 1) -> Value:
            """Returns whether the last byte is taken."""
            is_last = place == size - 1
            m.d.comb += [self.o.valid.eq(valid), self.o.payload.byte.eq(bits.word_select(place, 8))]
            with m.If(self.o.valid & self.o.ready):
                m.d.sync += place.eq(Mux(is_last, 0, place + 1))
                with m.If(is_last):
                    m.next = "take"
            return self.o.ready & is_last

        with m.FSM(name="phase") as phase:
            with m.State("rest"):
                m.d.sync += control.index.eq(regs.STATUS.index)
                m.next = "idle"
            with m.State("idle"):
                m.d.sync += operation.eq(request.byte[TAG_BITS:])
                with m.If(fault.any()):
                    m.next = "fault"
                with m.Elif(self.i.valid & training & (request.byte[TAG_BITS:] != Operation.REGISTERS)):
                    m.next = "skip"  # to wait would hold up the request that could stop the training
                with m.Elif(self.i.valid):
                    m.next = "header"
            with m.State("header"):
                send(request.byte | DONE, "take")
                m.d.comb += self.i.ready.eq(self.o.ready)
            with m.State("take"):
                m.d.comb += self.i.ready.eq(~control.i.valid)
                with m.If(self.i.valid & self.i.ready & request.end):
                    m.next = "end"
                with m.Elif(self.i.valid & self.i.ready):
                    m.d.sync += place.eq(place + 1)
                    for index, piece in enumerate(pieces):
                        with m.If(place == index):
                            m.d.sync += piece.eq(request.byte)
                    with m.If((operation == Operation.REGISTERS) & (place == ACCESS_BYTES - 1)):
                        m.d.sync += [
                            place.eq(0),
                            control.index.eq(request.byte),
                            writing.eq(request.byte[-1]),
                        ]
                        m.d.sync += refused.eq(request.byte[regs.INDEX_BITS : -1].any())
                        m.next = "access"
                    for kind, size in self._word_bytes.items():
                        with m.If((operation == kind) & (place == size - 1)):
                            m.d.sync += [place.eq(0), control.i.valid.eq(1)]
                            with m.If(answered):
                                m.next = "answer"
            with m.State("access"):
                m.d.comb += control.write.eq(writing & ~refused)
                m.d.sync += [value.eq(control.read_data), refused.eq(refused | control.refused)]
                m.next = "result"
            with m.State("result"):
                send_all(Cat(value, refused), ACCESS_BYTES)
            with m.State("answer"):
                m.d.comb += control.o.ready.eq(
                    send_all(control.o.payload, rows.answer_bytes, valid=control.o.valid)
                )
            with m.State("skip"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid & request.end):
                    m.d.sync += fault.eq(Fault.TRAINING)
                    m.next = "fault"
            with m.State("fault"):
                send(fault, "end")
                with m.If(self.o.ready):
                    m.d.sync += fault.eq(0)
            with m.State("end"):
                m.d.comb += [self.o.valid.eq(1), self.o.payload.end.eq(1)]
                with m.If(self.o.ready):
                    m.next = "rest"
        with m.If(self.fault.any()):
            m.d.sync += fault.eq(self.fault)
        m.d.comb += self.busy.eq(~phase.ongoing("idle") | fault.any() | training)
        return m
