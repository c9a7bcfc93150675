import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from pocketron.cli.options import JsonFlag, SimulatorOption, option
from pocketron.cli.output import finish, progress, table, tell
from pocketron.golden.errors import InputError


def command(
    out: Annotated[Path, option("DIR", "Where to write. Default: pocketron-out/lab.", "-o", "--out")] = Path(
        "pocketron-out/lab"
    ),
    on: SimulatorOption = None,
    ask: Annotated[bool, Option("--ask", help="Then type your own rows for exercises c and d.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Do every lab exercise in software and simulated hardware, with plots and Verilog."""
    from pocketron.cli.checks import check_lines, simulator_named
    from pocketron.cli.exercises import ASKED, TRAINED, query_line
    from pocketron.cli.prompt import typed_rows
    from pocketron.cli.report import write_report
    from pocketron.cli.worker import answering
    from pocketron.golden.data import format_answers
    from pocketron.golden.files import staged_folder
    from pocketron.hw.options import CoreOptions

    if ask and (as_json or not sys.stdin.isatty()):
        raise InputError(
            "--ask needs a terminal, and no --json; `pocketron predict MODEL` takes rows from a pipe"
        )
    chosen = simulator_named(on)
    simulator, experiments, lines = chosen or "amaranth", {}, []
    with staged_folder(out) as stage, progress("Exercise") as report:
        for done, exercise in enumerate(TRAINED):
            report(done, len(TRAINED))
            experiments[exercise.folder], line = exercise.carry_out(stage, chosen)
            lines.append(line)
        models = {
            letter: experiments[exercise.folder].lesson.model for letter, (exercise, _) in ASKED.items()
        }
        lines += [query_line(letter, model, out, simulator) for letter, model in models.items()]
        lines.sort(key=lambda line: line.exercise)
        write_report(stage, experiments)

    rows = [(line.exercise, line.task, line.answer, line.hardware, line.command) for line in lines]
    text = table(("", "Task", "Golden model (w0, w1, ...)", "Simulated hardware", "Repeat it with"), rows)
    for folder, experiment in experiments.items():
        for kind, core in experiment.cores.items():
            if core.check.waveform:
                core.check.waveform = out / folder / core.check.waveform.name
                text += check_lines(f"{folder} {kind}", core.check)
    text += ["", f"Models, plots and Verilog are in {out}. Open {out / 'report.html'} in a browser."]
    ok = all(line.ok for line in lines)
    finish(as_json, {"ok": ok, "exercises": list(map(asdict, lines))}, text, ok)

    for letter, model in models.items() if ask else ():
        tell("", f"Exercise {letter}, answered by simulated hardware.")
        with answering(model, simulator, CoreOptions()) as hardware:
            typed_rows(model, lambda rows: print(*format_answers(model, hardware(rows.x)), sep="\n"))  # noqa: B023
