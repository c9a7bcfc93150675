# amaranth: UnusedElaboratable=no
"""An AXI manager around the core under test, so that the harness can drive it as it does a stream core."""

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.wiring import In, Out

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.axi import AxiCore
from pocketron.hw.bus.axi_layout import ADDRESS_BITS, AxiLayout
from pocketron.hw.core import Core
from pocketron.hw.datasheet import Datasheet, Design
from pocketron.hw.folded.timing import Counter
from pocketron.hw.pins import members_of
from pocketron.hw.verilog import datasheet_of, to_verilog
from pocketron.sim.device import Device
from pocketron.sim.driver import row_format

_MODULE = "pocketron_axi_manager"
_Pins = dict[str, Value]


def adapted(model: Model, device: Device, data: Rows | None = None) -> Device:
    """`device` itself, unless its ports are AXI. `data` are the rows that a trainer may hold already."""
    sheet = device.datasheet
    if "aclk" not in sheet.widths:
        return device
    layout = device.core.layout if isinstance(device.core, AxiCore) else _layout_in_header(model, sheet, data)
    options = sheet.options.model_copy(
        update={"bus": "stream", "readback": None, "tdata_bits": None, "module": _MODULE}
    )
    manager = AxiManager(sheet, layout, device.core)

    def export() -> Design:
        around = to_verilog(AxiManager(sheet, layout, None), options).text
        return Design(f"{device.design.text}\n{around}", outer)

    outer = datasheet_of(manager, options).model_copy(update={"fixed_timing": False})
    return Device(outer, manager if device.core else None, export)


def is_adapted(sheet: Datasheet) -> bool:
    return "r_response" in sheet.widths


def _layout_in_header(model: Model, sheet: Datasheet, data: Rows | None) -> AxiLayout:
    options = sheet.options
    format = row_format(model, sheet, data)
    layout = AxiLayout.of(format, options.tdata_bits)
    for name, (_, bits) in layout.ports(options.core).items():
        if (found := sheet.widths.get(name)) != bits:
            has = f"a {found}-bit port {name}" if found else f"no port {name}"
            raise InputError(f"the Verilog's header lists {has}, but this model needs one of {bits} bits")
    return layout


class AxiManager(Core):
    """Around `core`, or with None around the Verilog module that `sheet` names.

    `i` and `o` carry whole words and answers, and `o_last` has a bit for each beat. Each request on `w` is an
    AXI4-Lite transaction, with its response on `r`. `start` writes that bit of CONTROL, and `done` is `irq`.
    Every AXI pin is also an output, for waveforms.
    """

    def __init__(self, sheet: Datasheet, layout: AxiLayout, core: Core | None) -> None:
        self._sheet, self._layout, self._core = sheet, layout, core
        self.framing, self.output_ports = layout.format.framing, layout.format.outputs
        self.latency, self.interval = sheet.latency, sheet.interval
        self.preloaded_rows = sheet.preloaded_rows
        inputs = {f"i_{name}": bits.stop - bits.start for name, bits in layout.format.fields.items()}
        inputs |= dict.fromkeys(("i_valid", "i_last", "o_ready", "w_valid", "w_write", "r_ready"), 1)
        inputs |= {"w_address": ADDRESS_BITS, "w_value": regs.WORD_BITS}
        outputs = dict.fromkeys(("i_ready", "o_valid", "o_unused", "w_ready", "r_valid"), 1)
        outputs |= {"o_y": layout.format.answer_bits, "o_last": layout.answer_beats}
        outputs |= {"r_value": regs.WORD_BITS, "r_response": 2}
        if sheet.options.core == "trainer":
            inputs["start"], outputs["done"] = 1, 1
        self._shown = {port.name: port for port in sheet.ports if port.name not in ("aclk", "aresetn")}
        outputs |= {name: port.bits for name, port in self._shown.items()}
        members = {name: In(bits) for name, bits in inputs.items()}
        super().__init__(members | {name: Out(bits) for name, bits in outputs.items()})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins = {name: getattr(self, name) for name in self.signature.members}
        if self._core is None:
            wires = [(port.direction[0], name, pins[name]) for name, port in self._shown.items()]
            wires += [("i", "aclk", ClockSignal()), ("i", "aresetn", ~ResetSignal())]
            m.submodules.core = Instance(self._sheet.module, *wires)
        else:
            m.submodules.core = self._core
            for port, value in (field for member in members_of(self._core) for field in member.fields):
                pin = pins[port.name]
                m.d.comb += value.eq(pin) if port.direction == "input" else pin.eq(value)
        self._send_rows(m, pins)
        self._take_answers(m, pins)
        self._access_registers(m, pins)
        return m

    def _send_rows(self, m: Module, p: _Pins) -> None:
        layout = self._layout
        m.submodules.row_beat = beat = Counter(layout.word_beats)
        word = Signal(layout.word_beats * layout.row_bits)
        m.d.comb += [word[bits].eq(p[f"i_{name}"]) for name, bits in layout.format.fields.items()]
        m.d.comb += [
            p["s_axis_tvalid"].eq(p["i_valid"]),
            p["s_axis_tdata"].eq(word.word_select(beat.value, layout.row_bits)),
            p["s_axis_tlast"].eq(p["i_last"] & beat.last),
            beat.step.eq(p["s_axis_tvalid"] & p["s_axis_tready"]),
            p["i_ready"].eq(p["s_axis_tready"] & beat.last),
        ]

    def _take_answers(self, m: Module, p: _Pins) -> None:
        layout = self._layout
        m.submodules.answer_beat = beat = Counter(layout.answer_beats)

        def gathered(name: str) -> Value:
            earlier = Signal((layout.answer_beats - 1) * len(p[name]), name=f"earlier_{name}")
            whole = Cat(earlier, p[name])
            with m.If(beat.step):
                m.d.sync += earlier.eq(whole[len(p[name]) :])
            return whole

        answer = gathered("m_axis_tdata")
        m.d.comb += [
            p["m_axis_tready"].eq(p["o_ready"]),
            beat.step.eq(p["m_axis_tvalid"] & p["m_axis_tready"]),
            p["o_valid"].eq(p["m_axis_tvalid"] & beat.last),
            p["o_y"].eq(answer),
            p["o_unused"].eq(answer[len(p["o_y"]) :].any()),
            p["o_last"].eq(gathered("m_axis_tlast")),
        ]

    def _access_registers(self, m: Module, p: _Pins) -> None:
        """One transaction at a time. The response to a `start` is not passed on."""
        starting, awaiting = Signal(), Signal()
        start = p.get("start", Const(0)) | starting
        offered, write = (p["w_valid"] | start) & ~awaiting, p["w_write"] | start
        address = Mux(start, regs.CONTROL.offset, p["w_address"])
        unsent = []
        for channel, used in (("aw", write), ("w", write), ("ar", ~write)):
            valid, ready = p[f"s_axi_{channel}valid"], p[f"s_axi_{channel}ready"]
            sent = Signal(name=f"{channel}_sent")
            m.d.comb += valid.eq(offered & used & ~sent)
            m.d.sync += sent.eq((sent | valid & ready) & ~awaiting)
            unsent.append(valid & ~ready)
        written, read = p["s_axi_bvalid"], p["s_axi_rvalid"]
        taking = p["r_ready"] | starting
        finished = (written | read) & taking
        m.d.comb += [
            p["s_axi_awaddr"].eq(address),
            p["s_axi_araddr"].eq(address),
            p["s_axi_wdata"].eq(Mux(start, regs.CONTROL.pack(start=1), p["w_value"])),
            p["s_axi_wstrb"].eq(-1),
            p["s_axi_awprot"].eq(0),
            p["s_axi_arprot"].eq(0),
            p["s_axi_bready"].eq(taking),
            p["s_axi_rready"].eq(taking),
            p["w_ready"].eq(offered & ~Cat(unsent).any()),
            p["r_valid"].eq((written | read) & ~starting),
            p["r_value"].eq(Mux(read, p["s_axi_rdata"], 0)),
            p["r_response"].eq(Mux(read, p["s_axi_rresp"], p["s_axi_bresp"])),
        ]
        m.d.sync += [awaiting.eq((awaiting | p["w_ready"]) & ~finished), starting.eq(start & ~finished)]
        if "irq" in p:
            m.d.comb += p["done"].eq(p["irq"])
