"""What the Verilog header says about an AXI core."""

from pocketron.hw.bus.axi_layout import START_CLOCKS, AxiLayout
from pocketron.hw.bus.control import Controlled

PORT_NOTES = {
    "aclk": "everything happens on its rising edge",
    "aresetn": "synchronous, active low",
    "s_axis_tvalid": "AXI4-Stream: rows",
    "s_axis_tlast": "on a row's last beat, it is passed on to the last beat of its answer",
    "m_axis_tvalid": "AXI4-Stream: answers, in order",
    "s_axi_awvalid": "AXI4-Lite: registers. An access that is not allowed gets SLVERR and does nothing",
    "s_axi_awprot": "ignored",
    "s_axi_wstrb": "must be all ones",
    "s_axi_arprot": "ignored",
    "irq": "STATUS.done: high from the end of training until the next start or reset",
}


def bus_notes(layout: AxiLayout, control: Controlled) -> list[str]:
    words, kind = layout.format.framing.beats, control.identity.kind
    fields = ", ".join(f"{name} at [{at.stop - 1}:{at.start}]" for name, at in layout.format.fields.items())
    row = "A row" if words == 1 else "Each of those beats is a word, which"
    notes = [
        f"{row} is {_beats(layout.word_beats)} of s_axis_tdata, "
        f"lowest bits first, with {fields}. An answer is "
        f"y in {_beats(layout.answer_beats)} of m_axis_tdata. Unused "
        "bits are 0. The latency is that of a row "
        "that does not have to wait."
    ]
    if kind == "online":
        notes.append("With learn = 1 the row is answered and then learnt; with 0 it is only answered.")
    if kind == "trainer":
        notes.append(
            "With learn = 1 the row is stored and has no answer; with 0 it is answered. Training starts "
            f"{START_CLOCKS} clocks after the write to CONTROL is offered on an idle bus."
        )
    if kind != "frozen":
        notes.append(
            "The target is 1 for the positive side, or the class index; outputs are in order from bit 0."
            + " A bit of ignore makes that output's target a don't-care." * layout.format.dont_cares
        )
    places = ", ".join(f"{register.name}={register.offset:#04x}" for register in control.registers)
    return [*notes, f"Registers, whose fields `pocketron verilog --c-header` lists: {places}."]


def _beats(count: int) -> str:
    return f"{count} beat{'s' * (count > 1)}"
