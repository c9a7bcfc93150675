"""The options with which `verify` takes Verilog files in place of a newly generated core."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pocketron.cli.options import HardwareOptions, checked, option, refuse_given
from pocketron.cli.output import tell
from pocketron.golden.errors import InputError
from pocketron.golden.wording import counted

if TYPE_CHECKING:
    from pocketron.golden.model import Model
    from pocketron.sim.device import Device


@dataclass(frozen=True)
class VerilogFiles:
    verilog: Annotated[
        list[Path] | None,
        option("FILE", "A generated file, even if edited; or your own design, once for each of its files."),
    ] = None
    top: Annotated[str | None, option("NAME", "Your design's top module. Default: the outermost.")] = None
    port: Annotated[
        list[str] | None,
        option("A=B", "Your design's name for a port (x=data, x=u1,u2), or a constant input (enable=1)."),
    ] = None
    reset: Annotated[
        str | None, option("LEVEL", "Your design's reset: high or low. Default: low if its name ends in n.")
    ] = None

    def __post_init__(self) -> None:
        if not self.verilog:
            refuse_given(asdict(self), "describes your own design, so it needs --verilog")

    def device(self, model: "Model", hardware: HardwareOptions, on: str | None) -> "Device":
        from pocketron.hw.datasheet import has_header
        from pocketron.sim.device import Device

        files = self.verilog or []
        if len(files) == 1 and not (self.top or self.port or self.reset) and has_header(files[0]):
            return Device.of_design(hardware.read_design(files[0]))
        return self._own_design(model, hardware, on)

    def _own_design(self, model: "Model", hardware: HardwareOptions, on: str | None) -> "Device":
        from pocketron.hw.options import CoreOptions
        from pocketron.sim.foreign import Wiring, foreign_device

        given, files = asdict(hardware), self.verilog or []
        stated = {name: given.pop(name) for name in ("core", "bus")}
        timing = {"latency": given.pop("latency")}
        learning = {name: given.pop(name) for name in ("weight_bits", "rate")}
        refuse_given(given, "is for a generated core, not for your own design")
        checked(CoreOptions, timing)
        checked(CoreOptions, learning | {"core": "online"})
        wiring = Wiring.from_options(self.top, self.port or [], self.reset)
        device = foreign_device(model, files, wiring, on=on, **timing, **learning)
        sheet = device.datasheet
        for name, value in stated.items():
            if value and value.lower() != (found := getattr(sheet.options, name)):
                raise InputError(f"{files[0]}: its ports are those of --{name} {found}, not {value}")
        if hardware.latency is None:
            tell(f"Found a latency of {counted(sheet.latency, 'clock')}.")
        return device
