from typing import Annotated

from pocketron.cli.options import (
    DataArgument,
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    PreloadOption,
    SeedOption,
    SimulatorOption,
    StepsOption,
    TargetOption,
    VcdOption,
    VerilogOption,
    option,
)
from pocketron.cli.output import finish, keep_apart, progress, tell
from pocketron.golden.errors import InputError, ToolError


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    data: DataArgument = None,
    rows: Annotated[
        int | None, option("N", "With no DATA, check N corner, boundary and random rows.")
    ] = None,
    verilog: VerilogOption = None,
    preload: PreloadOption = None,
    target: TargetOption = None,
    seed: SeedOption = None,
    steps: StepsOption = None,
    on: SimulatorOption = None,
    vcd: VcdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare a core with the golden model, clock by clock."""
    from pocketron.cli.checks import check_facts, check_lines, simulator_named
    from pocketron.cli.options import checked
    from pocketron.cli.worker import MISMATCH_VCD
    from pocketron.golden.data import load_rows
    from pocketron.golden.model_file import load_model
    from pocketron.golden.settings import Training
    from pocketron.sim.device import Device
    from pocketron.sim.verify import verify

    keep_apart([vcd or MISMATCH_VCD], (model_file, data, preload, verilog))
    checked(Training, {"seed": seed, "steps": steps})
    if preload and data not in (None, preload):
        raise InputError("a trainer with --data is checked on those rows, so DATA cannot be others")
    model, simulator, source = load_model(model_file), simulator_named(on), data or preload
    given = load_rows(model, source, target=target) if source else None
    tell(*(given.notes if given else ()))
    if verilog:
        device = Device.of_design(hardware.read_design(verilog))
    else:
        device = Device.to_hold(model, hardware.checked(), given, preloaded=bool(preload))
    core = device.datasheet.options.core
    try:
        with progress(f"Checking, {'step' if core == 'trainer' else 'row'}") as report:
            check = verify(
                model, device, given, on=simulator, rows=rows, seed=seed, steps=steps, vcd=vcd,
                mismatch_vcd=MISMATCH_VCD, progress=report,
            )  # fmt: skip
    except (InputError, ToolError) as error:
        if not verilog:
            raise
        raise type(error)(f"{verilog}: {str(error).replace('design.v:', 'line ')}") from None
    finish(as_json, check_facts(check), check_lines(core, check), check.ok)
