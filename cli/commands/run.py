import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from pocketron.cli.options import (
    BaudOption,
    BusOption,
    CapacityOption,
    DataArgument,
    JsonFlag,
    LanesOption,
    LatencyOption,
    OptimizeOption,
    SimulatorOption,
    TrainingOptions,
    VcdOption,
    checked,
    option,
    refuse_given,
)
from pocketron.cli.output import finish, keep_apart, staged_outputs


def command(
    training: TrainingOptions,
    data: DataArgument = None,
    out: Annotated[
        Path | None, option("DIR", "Where to write. Default: pocketron-out/NAME.", "-o", "--out")
    ] = None,
    on: SimulatorOption = None,
    bus: BusOption = None,
    optimize: OptimizeOption = None,
    latency: LatencyOption = None,
    lanes: LanesOption = None,
    capacity: CapacityOption = None,
    baud: BaudOption = None,
    vcd: VcdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train in software and in simulated hardware, compare every step, and write Verilog and a report."""
    from pocketron.cli.checks import check_facts, check_lines
    from pocketron.cli.experiment import Experiment
    from pocketron.cli.lesson import Lesson
    from pocketron.cli.report import plotted, write_page
    from pocketron.cli.report.chapter import Chapter
    from pocketron.cli.worker import Worker
    from pocketron.golden.files import staged_folder
    from pocketron.golden.trace_file import write_trace
    from pocketron.hw.options import CoreOptions

    cores = [
        checked(CoreOptions, {"core": "trainer", "lanes": lanes, "capacity": capacity}),
        checked(CoreOptions, {"bus": bus, "optimize": optimize, "latency": latency, "lanes": lanes}),
    ]
    worker, sources = Worker.for_check(on, vcd, baud), (data, training.test)
    if training.settings().rule == "genetic":
        given = {"capacity": capacity, "trace": training.trace, "on": worker.port}
        refuse_given(given, "has no use here: the genetic rule runs only in software")
        del cores[0]
    name = re.sub(r"[^\w-]+", "-", Path(data).stem) if data else "formula"
    out = out or Path("pocketron-out", name)
    with (
        staged_outputs(training.trace, vcd, inputs=sources) as (trace, waveform),
        staged_folder(out) as stage,
    ):
        lesson = Lesson.learn(data, training)
        typed = shlex.join(["pocketron", *sys.argv[1:]])
        experiment = Experiment.of(lesson, cores, stage, worker, waveform)
        title = lesson.data.train.name if training.expr else Path(lesson.data.train.name).name
        for core in experiment.cores.values():
            if shown := core.check.waveform:
                core.check.waveform = vcd if shown == waveform else out / shown.name
        if trace:
            write_trace(lesson.replay(), trace)
        write_page(stage, [plotted(Chapter(title, typed, experiment, lesson))])
        written = sorted(file.name for file in stage.iterdir())
        keep_apart([*(out / file for file in written), *filter(None, (training.trace, vcd))], sources)

    checks = {kind: core.check for kind, core in experiment.cores.items()}
    facts = lesson.facts() | check_facts(checks[cores[0].core]) | {"frozen": check_facts(checks["frozen"])}
    facts |= {"ok": experiment.ok, "mismatches": sum(check.mismatches for check in checks.values())}
    facts["files"] = [str(out / file) for file in written]
    lines = [*lesson.step_table(), *lesson.summary()]
    lines += [line for kind, check in checks.items() for line in check_lines(kind, check)]
    lines.append(f"Wrote to {out}: {', '.join(written)}")
    finish(as_json, facts, lines, experiment.ok and lesson.accurate_enough)
