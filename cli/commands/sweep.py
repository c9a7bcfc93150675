import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pocketron.cli.options import DataArgument, JsonFlag, StepsOption, TargetOption, TrainingOptions, option
from pocketron.cli.output import finish, keep_apart, progress, table
from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.wording import counted

_COLUMNS = ("rule", "seed", "input_bits", "weight_bits", "accuracy", "cells", "saturated", "best")


def command(
    data: DataArgument = None,
    out: Annotated[
        Path | None, option("DIR", "Where to write. Default: pocketron-out/sweep.", "-o", "--out")
    ] = None,
    rule: Annotated[
        str | None, option("A,B", "The rules to try. Default: perceptron,pocket,ratchet.")
    ] = None,
    seed: Annotated[str, option("N,N", "The seeds. Default: 1,2.")] = "1,2",
    input_bits: Annotated[str | None, option("N,N", "For real columns. Default: 2,3,4,6,8.")] = None,
    weight_bits: Annotated[str, option("N,N", "Default: 4,6,8,10,12,16.")] = "4,6,8,10,12,16",
    hidden: Annotated[str | None, option("N,N", "Hidden layer sizes; the rule is then backprop.")] = None,
    steps: StepsOption = None,
    target: TargetOption = None,
    test: Annotated[str | None, option("FILE", "Score on these rows.")] = None,
    test_split: Annotated[
        float | None, option("F", "Hold out this share of the rows, and score on it.")
    ] = None,
    device: Annotated[
        str | None, option("NAME", "Count cells by synthesis for this part. Default: estimate them.")
    ] = None,
    jobs: Annotated[int, option("N", "Runs at once. Default: one for each processor.")] = -1,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on the Dask cluster with this scheduler.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find how few bits will do: try rules, seeds and widths, and plot accuracy against cells."""
    from pocketron.cli.report.plots import plot_style, save, sweep_plot
    from pocketron.golden.data.loading import TrainingData
    from pocketron.golden.files import staged_folder
    from pocketron.hw.sweep import Trial, best_trade_offs, sweep
    from pocketron.hw.synth import device_named

    if jobs < 1 and jobs != -1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}")
    if device := device and device.lower():
        device_named(device)
    common = TrainingOptions(hidden=hidden, steps=steps, target=target, test=test, test_split=test_split)
    rules = _listed(rule or ("backprop" if hidden else "perceptron,pocket,ratchet"))
    grid = product(rules, _numbers("--seed", seed), _numbers("--weight-bits", weight_bits))
    settings = [
        replace(common, rule=name, seed=number, weight_bits=bits).settings() for name, number, bits in grid
    ]
    usual = common.load(data)
    has_reals = any(column.kind == "real" for column in usual.train.columns)
    widths = _numbers("--input-bits", input_bits or "2,3,4,6,8") if input_bits or has_reals else []
    # The split follows no seed of the sweep, so that every point is scored on the same rows.
    sets: dict[int | None, TrainingData] = {
        bits: replace(common, input_bits=bits).load(data) for bits in widths
    }
    sets = sets or {None: usual}
    cases = list(product(sets, settings))
    out = out or Path("pocketron-out/sweep")
    keep_apart([out / f"sweep.{ending}" for ending in ("csv", "png", "svg")], (data, test))
    with staged_folder(out) as stage, _cluster(scheduler), progress("Sweeping, point") as report:
        points = sweep(
            [Trial(sets[bits], each) for bits, each in cases], jobs=jobs, device=device, progress=report
        )
        best = best_trade_offs(points)
        rows = [
            {"rule": each.rule, "seed": each.seed, "input_bits": bits, "weight_bits": each.weight_bits}
            | asdict(point)
            | {"best": index in best}
            for index, ((bits, each), point) in enumerate(zip(cases, points, strict=True))
        ]
        with (stage / "sweep.csv").open("w", newline="") as file:
            csv.writer(file).writerows([_COLUMNS, *([row[name] for name in _COLUMNS] for row in rows)])
        scored, counted_by = "test" if usual.test else "training", f"on {device}" if device else "estimated"
        with plot_style():
            save(
                sweep_plot(Path(usual.train.name).name, rows, f"{scored} rows right", f"cells, {counted_by}"),
                stage / "sweep",
            )
    shown = [(points[index].cells, f"{points[index].accuracy:.1%}", _flags(rows[index])) for index in best]
    lines = [f"The best trade-offs of {counted(len(points), 'run')}:"]
    lines += table((f"Cells, {counted_by}", f"{scored.capitalize()} rows right", "Options"), shown)
    lines.append(f"Wrote to {out}: sweep.csv, sweep.png, sweep.svg")
    finish(as_json, {"points": rows, "best": [rows[index] for index in best]}, lines)


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").split())) or [text]


def _numbers(flag: str, text: str) -> list[int]:
    try:
        return [int(word) for word in _listed(text)]
    except ValueError:
        raise InputError(f"{flag}: should be whole numbers with commas between them, not {text!r}") from None


def _flags(row: dict[str, Any]) -> str:
    return " ".join(
        f"--{name.replace('_', '-')} {row[name]}" for name in _COLUMNS[:4] if row[name] is not None
    )


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ToolError("--scheduler needs Dask: pip install distributed") from None
    with Client(scheduler), joblib.parallel_config(backend="dask"):
        yield
