from pathlib import Path
from typing import Annotated

from pocketron.cli.options import (
    BaudOption,
    DataArgument,
    JsonFlag,
    TrainingOptions,
    VcdOption,
    WorkerOption,
    option,
)
from pocketron.cli.output import finish, staged_outputs


def command(
    training: TrainingOptions,
    data: DataArgument = None,
    out: Annotated[Path | None, option("MODEL.json", "Where to save the model.", "-o", "--out")] = None,
    on: WorkerOption = "golden",
    baud: BaudOption = None,
    vcd: VcdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model, in software, in simulated hardware or on a board."""
    from pocketron.cli.lesson import Lesson
    from pocketron.cli.worker import Worker
    from pocketron.golden.model_file import save_model
    from pocketron.golden.trace_file import write_trace

    worker = Worker.named(on, vcd, baud)
    with staged_outputs(out, training.trace, vcd, inputs=(data, training.test)) as (
        model_file,
        trace,
        waveform,
    ):
        lesson = Lesson.learn(data, training)
        model, facts, lines, ok = lesson.model, lesson.facts(), lesson.step_table() + lesson.summary(), True
        if worker.simulator or worker.port:
            from pocketron.cli.checks import check_facts, check_lines

            model, check = worker.train(lesson, waveform)
            check.waveform = vcd or check.waveform
            facts, lines, ok = facts | check_facts(check), lines + check_lines("trainer", check), check.ok
        if trace:
            write_trace(lesson.replay(), trace)
        if model_file and ok:
            save_model(model, model_file)
            lines.append(f"Wrote {out}")
        elif ok:
            lines.append("The model was not saved; -o MODEL.json does that.")
    finish(as_json, facts, lines, ok and lesson.accurate_enough)
