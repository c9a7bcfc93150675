"""The main job: a trained model's two cores, each checked against the golden model and written out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.output import progress
from pocketron.golden.data import Rows
from pocketron.golden.files import write_text
from pocketron.golden.model_file import save_model
from pocketron.hw.datasheet import Datasheet
from pocketron.hw.options import CoreOptions
from pocketron.sim.check import Check
from pocketron.sim.device import Device
from pocketron.sim.stimulus import stimulus
from pocketron.sim.verify import verify
from pocketron.sim.waveform import timing_watcher

MODEL_FILE = "model.json"
_DIAGRAM_CLOCKS = 48
_MADE_UP_ROWS = 256


@dataclass(frozen=True)
class CheckedCore:
    datasheet: Datasheet
    check: Check
    timing: dict[str, list[int]]  # `clock` and each port, over a few dozen clocks from the first work


@dataclass(frozen=True)
class Experiment:
    title: str
    command: str  # that repeats it
    lesson: Lesson
    cores: dict[str, CheckedCore]  # by kind
    files: dict[str, str]  # what each is, by its name in the experiment's folder

    @classmethod
    def carry_out(
        cls,
        title: str,
        command: str,
        lesson: Lesson,
        cores: list[CoreOptions],
        folder: Path,
        on: str | None = None,
        vcd: Path | None = None,
    ) -> Self:
        """`vcd` gets the waveform of the first core."""
        save_model(lesson.model, folder / MODEL_FILE)
        files, checked = {MODEL_FILE: "the trained model"}, {}
        devices = [Device.generated(lesson.model, options) for options in cores]
        for device in devices:
            kind = device.datasheet.options.core
            write_text(folder / f"{kind}.v", device.design.text)
            files[f"{kind}.v"] = f"the {kind} core"
            checked[kind] = _check(
                lesson, device, on, None if checked else vcd, folder / f"{kind}-mismatch.vcd"
            )
            if (folder / f"{kind}-mismatch.vcd").exists():
                files[f"{kind}-mismatch.vcd"] = "a waveform of the first mismatch"
        return cls(title, command, lesson, checked, files)

    @property
    def ok(self) -> bool:
        return all(core.check.ok for core in self.cores.values())


def _check(
    lesson: Lesson, device: Device, on: str | None, vcd: Path | None, mismatch_vcd: Path
) -> CheckedCore:
    sheet, data = device.datasheet, lesson.data.train
    is_trainer = sheet.options.core == "trainer"
    loading = data.rows * -(-data.inputs.count // sheet.inputs_per_beat) + 2 * sheet.latency + 4
    watcher, timing = timing_watcher(sheet, loading if is_trainer else 0, _DIAGRAM_CLOCKS)
    rows = data if is_trainer else _frozen_rows(lesson)
    with progress(f"Checking the {sheet.options.core} core, {'step' if is_trainer else 'row'}") as report:
        check = verify(
            lesson.model,
            device,
            rows,
            on=on,
            vcd=vcd,
            mismatch_vcd=mismatch_vcd,
            watchers=[watcher],
            progress=report,
        )
    return CheckedCore(sheet, check, timing)


def _frozen_rows(lesson: Lesson) -> Rows:
    """The training and test rows and, unless they are every input, some corner and boundary rows."""
    model, sets = lesson.model, [data.x for data in (lesson.data.train, lesson.data.test) if data]
    if len(sets[0]) < 1 << model.inputs.width:
        narrowest = np.result_type(
            *(np.min_scalar_type(-port.span.magnitude - 1) for port in model.inputs.ports)
        )
        sets += [block.astype(narrowest) for block in stimulus(model, _MADE_UP_ROWS)]
    return Rows(np.concatenate(sets), None, ())
