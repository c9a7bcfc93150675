"""The main job: a trained model's two cores, each checked against the golden model and written out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from pocketron.cli.lesson import Lesson
from pocketron.cli.output import progress
from pocketron.cli.worker import Worker
from pocketron.golden.data import Rows
from pocketron.golden.dataset import Dataset
from pocketron.golden.files import write_text
from pocketron.golden.model import Model
from pocketron.golden.model_file import save_model
from pocketron.golden.numbers import Ints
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


@dataclass
class Experiment:
    """A model's cores, written into `folder`."""

    model: Model
    folder: Path
    cores: dict[str, CheckedCore] = field(default_factory=dict)  # by kind
    files: dict[str, str] = field(default_factory=dict)  # what each is, by its name

    def __post_init__(self) -> None:
        save_model(self.model, self.folder / MODEL_FILE)
        self.files[MODEL_FILE] = "the model"

    @classmethod
    def of(
        cls, lesson: Lesson, cores: list[CoreOptions], folder: Path, worker: Worker, vcd: Path | None = None
    ) -> Self:
        """`vcd` gets the waveform of the first core. A board stands in for the trainer only."""
        experiment, data = cls(lesson.model, folder), lesson.data
        for device in [Device.generated(lesson.model, options) for options in cores]:
            if device.datasheet.options.core == "frozen":
                rows = with_made_up_rows(lesson.model, [each.x for each in (data.train, data.test) if each])
                experiment.check(device, rows, worker.simulator, vcd)
            elif worker.port:
                experiment._add(device, worker.train(lesson)[1], {"clock": []})
            else:
                experiment.check(device, data.train, worker.simulator, vcd)
            vcd = None
        return experiment

    @property
    def ok(self) -> bool:
        return all(core.check.ok for core in self.cores.values())

    def check(
        self, device: Device, rows: Rows | Dataset, simulator: str | None, vcd: Path | None = None
    ) -> None:
        sheet, kind = device.datasheet, device.datasheet.options.core
        loading = len(rows.x) * -(-self.model.inputs.count // sheet.inputs_per_beat) + 2 * sheet.latency + 4
        watcher, timing = timing_watcher(sheet, loading if kind == "trainer" else 0, _DIAGRAM_CLOCKS)
        mismatch_vcd = self.folder / f"{kind}-mismatch.vcd"
        with progress(f"Checking the {kind} core, {'step' if kind == 'trainer' else 'row'}") as report:
            check = verify(
                self.model,
                device,
                rows,
                on=simulator,
                vcd=vcd,
                mismatch_vcd=mismatch_vcd,
                watchers=[watcher],
                progress=report,
            )
        self._add(device, check, timing)
        if mismatch_vcd.exists():
            self.files[mismatch_vcd.name] = "a waveform of the first mismatch"

    def _add(self, device: Device, check: Check, timing: dict[str, list[int]]) -> None:
        kind = device.datasheet.options.core
        write_text(self.folder / f"{kind}.v", device.design.text)
        self.files[f"{kind}.v"] = f"the {kind} core"
        self.cores[kind] = CheckedCore(device.datasheet, check, timing)


def with_made_up_rows(model: Model, sets: list[Ints]) -> Rows:
    """These rows and, unless they are every input, some corner and boundary rows."""
    if len(sets[0]) < 1 << model.inputs.width:
        narrowest = np.result_type(
            *(np.min_scalar_type(-port.span.magnitude - 1) for port in model.inputs.ports)
        )
        sets = sets + [block.astype(narrowest) for block in stimulus(model, _MADE_UP_ROWS)]
    return Rows(np.concatenate(sets), None, ())
