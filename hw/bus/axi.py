"""Any stream core on AXI4-Stream, with its registers on AXI4-Lite."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from pocketron.golden.model import Model
from pocketron.hw.bus.axi_layout import OKAY, SLVERR, AxiLayout
from pocketron.hw.bus.axi_notes import PORT_NOTES, bus_notes
from pocketron.hw.bus.beats import Gather, Scatter
from pocketron.hw.bus.control import Controlled
from pocketron.hw.bus.registers import INDEX_BITS, WORD_BYTES
from pocketron.hw.core import Core
from pocketron.hw.options import CoreOptions

_BYTE_BITS = (WORD_BYTES - 1).bit_length()


class AxiCore(Core):
    """Its members are the ports of `layout`. In Verilog, the clock is `aclk` and the reset is `aresetn`.

    No output depends on an input within a clock. `latency` is to the first beat of a lone row's answer.
    """

    irq: Signal
    trace: Any

    def __init__(self, core: Core, model: Model, options: CoreOptions) -> None:
        self.core, self.control = core, Controlled(core, options.core, model)
        self.layout = layout = AxiLayout.of(self.control.format, options.tdata_bits)
        self.framing, self.output_ports = core.framing, core.output_ports
        self.learning, self.preloaded_rows = core.learning, core.preloaded_rows
        words = core.framing.beats
        self.latency = layout.row_beats + core.latency - (words - 1) + 1
        waiting = (layout.word_beats - 1) * (words - 1)  # of the core, for the later words of a row
        self.interval = max(core.interval + waiting, layout.row_beats, layout.answer_beats)
        members = {
            name: (In if direction == "input" else Out)(bits)
            for name, (direction, bits) in layout.ports(options.core).items()
        }
        if "trace" in core.signature.members:
            members["trace"] = core.signature.members["trace"]
        super().__init__(members)

    def chosen_options(self) -> dict[str, object]:
        return self.core.chosen_options()

    def notes(self) -> list[str]:
        inside = self.core.notes()
        return [*bus_notes(self.layout, self.control), *["The stream core inside:"] * bool(inside), *inside]

    def port_notes(self) -> dict[str, str]:
        return PORT_NOTES

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.control = control = self.control
        self._serve_streams(m)
        self._serve_registers(m)
        if control.identity.kind == "trainer":
            m.d.comb += self.irq.eq(control.core.done)
            wiring.connect(m, control.core.trace, wiring.flipped(self.trace))
        return m

    def _pins(self, prefix: str, *names: str) -> list[Signal]:
        return [getattr(self, prefix + name) for name in names]

    def _serve_streams(self, m: Module) -> None:
        control, layout = self.control, self.layout
        rows = Gather(layout.row_bits, layout.word_beats, self.framing.beats)
        m.submodules.rows = ResetInserter(control.clearing)(rows)
        # CONTROL does not reset this one, because a beat that has been offered cannot be withdrawn.
        answers = Scatter(layout.format.answer_bits, layout.answer_bits, layout.answer_beats)
        m.submodules.answers = answers
        room, last = self._carry_last(m, rows.o.payload.last)

        valid, ready, data, ends = self._pins("s_axis_t", "valid", "ready", "data", "last")
        m.d.comb += [
            rows.i.valid.eq(valid),
            rows.i.payload.eq(Cat(data, ends)),
            ready.eq(rows.i.ready),
            control.cut.eq(rows.cut),
            control.i.valid.eq(rows.o.valid & room),
            control.i.payload.eq(rows.o.payload.data),
            rows.o.ready.eq(control.i.ready & room),
        ]
        valid, ready, data, ends = self._pins("m_axis_t", "valid", "ready", "data", "last")
        m.d.comb += [
            answers.i.valid.eq(control.o.valid),
            answers.i.payload.eq(Cat(control.o.payload, last)),
            control.o.ready.eq(answers.i.ready),
            valid.eq(answers.o.valid),
            Cat(data, ends).eq(answers.o.payload),
            answers.o.ready.eq(ready),
        ]

    def _carry_last(self, m: Module, last: Value) -> tuple[Value | int, Value]:
        """Returns whether another row may enter the core, and the TLAST of the row whose answer is next."""
        control, core = self.control, self.core
        if not core.latency:
            return 1, last
        marks = SyncFIFO(width=1, depth=core.latency // core.interval + 3)
        m.submodules.marks = ResetInserter(control.clearing)(marks)
        m.d.comb += [
            marks.w_en.eq(control.asked),
            marks.w_data.eq(last),
            marks.r_en.eq(control.o.valid & control.o.ready),
        ]
        return marks.w_rdy, marks.r_data

    def _serve_registers(self, m: Module) -> None:
        """An access is made in the one clock of its ready. Neither kind can starve the other."""
        control = self.control
        awvalid, awready, awaddr = self._pins("s_axi_aw", "valid", "ready", "addr")
        wvalid, wready, wdata, wstrb = self._pins("s_axi_w", "valid", "ready", "data", "strb")
        bvalid, bready, bresp = self._pins("s_axi_b", "valid", "ready", "resp")
        arvalid, arready, araddr = self._pins("s_axi_ar", "valid", "ready", "addr")
        rvalid, rready, rdata, rresp = self._pins("s_axi_r", "valid", "ready", "data", "resp")

        idle, may_write = ~awready & ~arready, awvalid & wvalid & ~bvalid
        index = Mux(may_write, awaddr, araddr)[_BYTE_BITS:]
        allowed = Signal()
        m.d.sync += [
            awready.eq(idle & may_write),
            arready.eq(idle & ~may_write & arvalid & ~rvalid),
            bvalid.eq(awready | bvalid & ~bready),
            rvalid.eq(arready | rvalid & ~rready),
        ]
        with m.If(idle & (may_write | arvalid)):
            m.d.sync += [
                control.index.eq(index),
                allowed.eq(~index[INDEX_BITS:].any() & (wstrb.all() | ~may_write)),
            ]
        m.d.comb += [wready.eq(awready), control.write.eq(awready & allowed), control.write_data.eq(wdata)]
        response = Mux(allowed & ~control.refused, OKAY, SLVERR)
        with m.If(awready):
            m.d.sync += bresp.eq(response)
        with m.If(arready):
            m.d.sync += [rresp.eq(response), rdata.eq(Mux(allowed, control.read_data, 0))]
