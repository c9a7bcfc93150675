import sys

from pocketron.cli.options import (
    DataArgument,
    HardwareOptions,
    JsonFlag,
    ModelArgument,
    TargetOption,
    VcdOption,
    WorkerOption,
)
from pocketron.cli.output import finish, keep_apart, tell

_ROWS_AT_ONCE = 1 << 14


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    data: DataArgument = None,
    target: TargetOption = None,
    on: WorkerOption = "golden",
    vcd: VcdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print one answer a line, for DATA or for rows from the keyboard or a pipe."""
    from pocketron.cli.prompt import piped_rows, typed_rows
    from pocketron.cli.worker import Worker
    from pocketron.golden.data import Rows, format_answers, load_rows
    from pocketron.golden.model_file import load_model

    keep_apart([vcd] if vcd else [], (model_file, data))
    model, worker = load_model(model_file), Worker.named(on, vcd, hardware.baud)
    given = load_rows(model, data, target=target) if data else None
    answers: list[str] = []
    with worker.answering(model, hardware, vcd) as ask:

        def answer(rows: Rows) -> None:
            tell(*rows.notes)
            for first in range(0, len(rows.x), _ROWS_AT_ONCE):
                lines = format_answers(model, ask(rows.x[first : first + _ROWS_AT_ONCE]))
                if as_json:
                    answers.extend(lines)
                else:
                    print("\n".join(lines), flush=True)

        if given:
            answer(given)
        elif sys.stdin.isatty():
            typed_rows(model, answer)
        else:
            for rows in piped_rows(model):
                answer(rows)
    if as_json:
        finish(as_json, {"answers": answers, "rows": len(answers)}, [])
