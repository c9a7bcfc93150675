"""Test benches that go along with a core's Verilog, and run where Pocketron is not installed."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from pocketron.golden.dataset import Rows
from pocketron.golden.model import Model
from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE, END, Speed
from pocketron.hw.datasheet import Design
from pocketron.sim.device import Device
from pocketron.sim.driver import patience
from pocketron.sim.handoff.vectors import golden_vectors

# The benches drive AXI4-Stream as they do the plain streams.
_AXI_NAMES = {
    "clk": "aclk", "i_valid": "s_axis_tvalid", "i_ready": "s_axis_tready", "o_valid": "m_axis_tvalid",
    "o_ready": "m_axis_tready", "o_y": "m_axis_tdata", "done": "irq",
}  # fmt: skip
_TEMPLATES = {"bench.v": "{}_tb.v", "cocotb.py": "test_{}.py", "fusesoc.core": "{}.core"}


def handoff_files(model: Model, design: Design, preloaded: Rows | None = None) -> dict[str, str]:
    """The text of each file by its name. `preloaded` are the rows that a trainer holds from the start."""
    sheet, vectors = design.datasheet, golden_vectors(model, Device.of_design(design), preloaded)
    facts = {
        "version": version("pocketron"),
        "module": sheet.module,
        "sheet": sheet,
        "ports": [port for port in sheet.ports if not port.is_trace],
        "streams": sheet.options.bus != "none",
        "bus": sheet.options.bus,
        "names": _AXI_NAMES if sheet.options.bus == "axi" else {},
        "serial": Speed.of(sheet.options),
        "frame_end": END,
        "vectors": vectors,
        "patience": patience(model, sheet)
        + 64 * BITS_PER_BYTE * Speed.of(sheet.options).clocks_per_bit * (sheet.options.bus == "uart"),
    }
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    files = {f"{sheet.module}.v": design.text}
    for template, name in _TEMPLATES.items():
        files[name.format(sheet.module)] = templates.get_template(f"{template}.j2").render(facts)
    for name, words in (("beats", vectors.beats), ("answers", vectors.answers)):
        files[f"{sheet.module}_{name}.hex"] = "".join(f"{word:x}\n" for word in words)
    return files
