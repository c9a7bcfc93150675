import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from pocketron.cli.options import HardwareOptions, JsonFlag, SimulatorOption, option
from pocketron.cli.output import finish, progress, table, tell
from pocketron.golden.errors import InputError


def command(
    out: Annotated[Path, option("DIR", "Where to write. Default: pocketron-out/lab.", "-o", "--out")] = Path(
        "pocketron-out/lab"
    ),
    on: SimulatorOption = None,
    ask: Annotated[bool, Option("--ask", help="Then type your own rows for exercises c and d.")] = False,
    full: Annotated[
        bool, Option("--full", help="Train the digits to the end, which takes a minute.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Do the lab's exercises and the lecture's examples in software and simulated hardware."""
    from concurrent.futures import ProcessPoolExecutor

    from pocketron.cli.checks import check_lines
    from pocketron.cli.lab.exercises import ASKED, TRAINED, Bench, Line, query_line
    from pocketron.cli.lab.lecture import examples
    from pocketron.cli.prompt import typed_rows
    from pocketron.cli.report import Section, write_page
    from pocketron.cli.worker import Worker
    from pocketron.golden.data import format_answers
    from pocketron.golden.files import staged_folder

    if ask and (as_json or not sys.stdin.isatty()):
        raise InputError(
            "--ask needs a terminal, and no --json; `pocketron predict MODEL` takes rows from a pipe"
        )
    worker = Worker.for_check(on)
    if worker.port:
        raise InputError("the lab needs many cores, so --on must name a simulator")
    with staged_folder(out) as stage, ProcessPoolExecutor(1) as beside, progress("Exercise") as report:
        bench, tasks = Bench(stage, out, worker), [*(exercise.task for exercise in TRAINED), *examples(full)]
        # The two networks that learn take as long as all the rest.
        networks = [beside.submit(task.carry_out, bench) for task in tasks[-2:]]
        results: list[tuple[Section, Line]] = []
        for task in tasks[:-2]:
            report(len(results), len(tasks))
            results.append(task.carry_out(bench))
        results += [network.result() for network in networks]
        chapters = {section.folder: section.chapter for section, _ in results}
        models = {
            letter: chapters[exercise.folder].experiment.model for letter, (exercise, _) in ASKED.items()
        }
        lines = [line for _, line in results] + [
            query_line(letter, model, bench) for letter, model in models.items()
        ]
        lines.sort(key=lambda line: line.exercise)
        write_page(stage, [section for section, _ in results])

    rows = [(line.exercise, line.task, line.answer, line.hardware, line.command) for line in lines]
    text = table(("", "Task", "Golden model (w0, w1, ...)", "Simulated hardware", "Repeat it with"), rows)
    for folder, chapter in chapters.items():
        for kind, core in chapter.experiment.cores.items():
            if core.check.waveform:
                core.check.waveform = out / folder / core.check.waveform.name
                text += check_lines(f"{folder} {kind}", core.check)
    text += ["", f"Models, plots and Verilog are in {out}. Open {out / 'report.html'} in a browser."]
    ok = all(line.ok for line in lines)
    finish(as_json, {"ok": ok, "exercises": list(map(asdict, lines))}, text, ok)

    for letter, model in models.items() if ask else ():
        tell("", f"Exercise {letter}, answered by simulated hardware.")
        with Worker(worker.simulator or "amaranth").answering(model, HardwareOptions()) as hardware:
            typed_rows(model, lambda rows: print(*format_answers(model, hardware(rows.x)), sep="\n"))  # noqa: B023
