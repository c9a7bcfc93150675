import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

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
    checked,
    option,
    refuse_given,
)
from pocketron.cli.output import finish, keep_apart, progress, staged_outputs, tell
from pocketron.cli.verilog_files import VerilogFiles
from pocketron.golden.errors import InputError, ToolError


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    files: VerilogFiles,
    data: DataArgument = None,
    rows: Annotated[
        int | None, option("N", "With no DATA, check N corner, boundary and random rows.")
    ] = None,
    netlist: Annotated[
        bool, Option("--netlist", help="Simulate the cells that synthesis for an iCE40 gives.")
    ] = False,
    answers: Annotated[
        Path | None, option("FILE", "Simulate nothing: compare the outputs logged in this CSV file.")
    ] = None,
    preload: PreloadOption = None,
    target: TargetOption = None,
    seed: SeedOption = None,
    steps: StepsOption = None,
    on: SimulatorOption = None,
    vcd: VcdOption = None,
    junit: Annotated[Path | None, option("FILE", "Also write the result as JUnit XML.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare a core with the golden model, clock by clock."""
    from pocketron.cli.checks import check_facts, check_lines
    from pocketron.cli.junit import write_junit
    from pocketron.cli.worker import MISMATCH_VCD, Worker
    from pocketron.golden.data import load_rows
    from pocketron.golden.model_file import load_model
    from pocketron.golden.settings import Training
    from pocketron.sim.device import Device
    from pocketron.sim.foreign import check_answers
    from pocketron.sim.netlist import netlist_of
    from pocketron.sim.verify import verify, verify_board

    began, inputs = time.monotonic(), (model_file, data, preload, answers, *(files.verilog or ()))
    keep_apart([vcd or MISMATCH_VCD, *filter(None, [junit])], inputs)
    checked(Training, {"seed": seed, "steps": steps})
    if preload and data not in (None, preload):
        raise InputError("a trainer with --data is checked on those rows, so DATA cannot be others")
    model, worker, source = load_model(model_file), Worker.for_check(on, vcd, hardware.baud), data or preload
    simulator = worker.simulator
    given = load_rows(model, source, target=target) if source else None
    tell(*(given.notes if given else ()))
    facts: dict[str, Any] = {}
    with staged_outputs(junit) as (report_file,), progress("Checking") as report:
        if answers:
            others = {"rows": rows, "netlist": netlist, "data": preload, "steps": steps, "on": on, "vcd": vcd}
            refuse_given(asdict(hardware) | asdict(files) | others, "has no use with --answers")
            core, check = "frozen", check_answers(model, answers, given)
        elif worker.port:
            refuse_given(asdict(files) | {"netlist": netlist}, "has no use with a board")
            with worker.board(model) as remote:
                hardware.check_board(remote)
                check = verify_board(remote, given, rows=rows, seed=seed, steps=steps, progress=report)
            core = remote.identity.kind
        else:
            if files.verilog:
                device = files.device(model, hardware, simulator)
            else:
                device = Device.to_hold(model, hardware.checked(), given, preloaded=bool(preload))
            core, facts = device.datasheet.options.core, {"latency": device.datasheet.latency}
            try:
                check = verify(
                    model, netlist_of(device) if netlist else device, given, on=simulator, rows=rows,
                    seed=seed, steps=steps, vcd=vcd, mismatch_vcd=MISMATCH_VCD, progress=report,
                )  # fmt: skip
            except (InputError, ToolError) as error:
                if not files.verilog:
                    raise
                raise type(error)(f"{files.verilog[0]}: {str(error).replace('design.v:', 'line ')}") from None
        name = f"synthesised {core}" if netlist else core
        lines = check_lines(name, check)
        if report_file:
            seconds = time.monotonic() - began
            write_junit(report_file, model_file, f"{name} core on {check.simulator}", check, lines, seconds)
    finish(as_json, check_facts(check) | facts, lines, check.ok)
