import sys
from contextlib import suppress
from typing import Annotated

from pocketron.cli.options import (
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    PreloadOption,
    TargetOption,
    option,
)
from pocketron.cli.output import finish, progress, tell
from pocketron.golden.errors import InputError


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    port: Annotated[
        int | None,
        option("N", "Listen on this loopback port; 0 takes a free one. Default: a pseudo-terminal."),
    ] = None,
    preload: PreloadOption = None,
    target: TargetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Be a virtual board until Ctrl-C, and print the name to give to --on."""
    from pocketron.golden.data import load_rows
    from pocketron.golden.model_file import load_model
    from pocketron.hw.bus.uart_protocol import DEFAULT_CLOCK_MHZ, LEAST_CLOCKS_PER_BIT
    from pocketron.sim.board.virtual import serve
    from pocketron.sim.device import Device

    # Neither a socket nor a pseudo-terminal has a speed, so the line is by default as quick as it can be.
    fastest = round((hardware.clock_mhz or DEFAULT_CLOCK_MHZ) * 1e6 / LEAST_CLOCKS_PER_BIT)
    model, options = load_model(model_file), hardware.checked(bus="uart", baud=fastest)
    if options.bus != "uart":
        raise InputError(f"a virtual board has a serial line, so it needs --bus uart, not {options.bus}")
    rows = load_rows(model, preload, target=target) if preload else None

    def announce(name: str) -> None:
        tell(f"The {options.core} core is ready for --on {name}. Ctrl-C ends it.")
        finish(as_json, {"port": name, "core": options.core}, [name])
        sys.stdout.flush()

    with progress("Starting"), suppress(KeyboardInterrupt):
        serve(model, Device.generated(model, options, rows), port, announce)
