"""What every generated core has in common."""

from amaranth.lib import data, stream, wiring

from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Port
from pocketron.golden.packing import Framing


class Core(wiring.Component):
    """A component that can be exported and cross-checked.

    In Verilog, a stream member `i` becomes `i_valid`, `i_ready` and a port `i_<field>` for each field
    of its payload. A member with a struct shape becomes a port for each field. The member `trace` is
    for the cross-check, and its ports exist only under `POCKETRON_TRACE`.
    """

    framing: Framing  # how a row is laid out on `x` or `i_x`
    output_ports: tuple[Port, ...]  # the numbers on `y` or `o_y`
    latency: int  # rising edges from the clock in which a row's first beat is taken, to its answer showing
    interval: int = 1  # clocks from one row to the next at full rate (the most, where it varies)
    learning: Learning | None = None
    preloaded_rows: int = 0

    def chosen_options(self) -> dict[str, object]:
        """The options whose defaults this core has settled, for the header to record."""
        return {"weight_bits": self.learning.weight_bits} if self.learning else {}

    def notes(self) -> list[str]:
        """Paragraphs for the Verilog header that are particular to this core."""
        return []

    def port_notes(self) -> dict[str, str]:
        """For the header, the meaning of each Verilog port that is particular to this core."""
        return {}


def stream_of(**fields: int) -> stream.Signature:
    """A stream whose payload has these fields and widths."""
    return stream.Signature(data.StructLayout(fields))


def width_of(ports: tuple[Port, ...]) -> int:
    return sum(port.bits for port in ports)
