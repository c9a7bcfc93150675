"""Who does the work of a command: the golden model, a simulator or a board."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pocketron.cli.options import HardwareOptions
from pocketron.cli.output import progress
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints

if TYPE_CHECKING:
    from pocketron.cli.lesson import Lesson
    from pocketron.sim.board.remote import RemoteCore
    from pocketron.sim.check import Check

MISMATCH_VCD = Path("pocketron-mismatch.vcd")


@dataclass(frozen=True)
class Worker:
    """With neither a simulator nor a port, it is the golden model, or the quickest simulator for a check."""

    simulator: str | None = None
    port: str | None = None
    baud: int | None = None

    @classmethod
    def named(cls, on: str | None, vcd: Path | None = None, baud: int | None = None) -> Self:
        """Refuses at once, before any long work, a simulator that is unknown or missing."""
        is_port = bool(on and re.search(r"[/\\]|^com\d+$", on, re.I))
        if on and not is_port and on.lower() != "golden":
            from pocketron.sim.simulators import backend_named

            return cls(backend_named(on).name)
        if on and vcd:
            raise InputError("--vcd needs simulated hardware: --on amaranth, icarus, verilator or compiled")
        return cls(port=on, baud=baud) if is_port else cls()

    @classmethod
    def for_check(cls, on: str | None, vcd: Path | None = None, baud: int | None = None) -> Self:
        if on and on.lower() == "golden":
            raise InputError("--on golden leaves nothing to compare the golden model with; name a simulator")
        return cls.named(on, vcd, baud)

    @contextmanager
    def board(self, model: Model) -> Iterator["RemoteCore"]:
        from pocketron.sim.board.remote import connect

        assert self.port
        with connect(self.port, model, self.baud) as core:
            yield core

    def train(self, lesson: "Lesson", vcd: Path | None = None) -> tuple[Model, "Check"]:
        """The model with the weights that a trainer core ends with. The golden run has set its widths."""
        from pocketron.hw.options import CoreOptions
        from pocketron.hw.trainer.plan import TrainerPlan
        from pocketron.sim.verify import verify, verify_board

        model, data, options = lesson.model, lesson.data.train, CoreOptions(core="trainer")
        if lesson.rule == "genetic":
            raise InputError("the genetic rule runs only in software, so it takes no --on")
        with progress("Training in hardware, step") as report:
            if self.port:
                from pocketron.sim.board.check import check_repeats_run

                with self.board(model) as core:
                    check_repeats_run(core)
                    check = verify_board(core, data, progress=report)
            else:
                check = verify(
                    model,
                    options,
                    data,
                    on=self.simulator,
                    vcd=vcd,
                    mismatch_vcd=MISMATCH_VCD,
                    progress=report,
                )
        if check.ok and check.trained and check.trained.weights:
            model = model.replace(layers=TrainerPlan.of(model, options).layers(check.trained.weights))
        return model, check

    @contextmanager
    def answering(
        self, model: Model, hardware: HardwareOptions, vcd: Path | None = None
    ) -> Iterator[Callable[[Ints], Ints]]:
        """A function from port values `[row, input]` to outputs `[row, output]`."""
        if self.port:
            from pocketron.sim.board.check import check_holds_model

            with self.board(model) as core:
                hardware.check_board(core)
                check_holds_model(core)
                yield core.ask
            return
        options = hardware.checked()
        if not self.simulator:
            yield partial(predict, model)
            return
        from pocketron.sim.device import Device
        from pocketron.sim.verify import simulate
        from pocketron.sim.waveform import vcd_watcher

        if options.core == "trainer":
            raise InputError(
                "a trainer core starts with no weights, so predict needs --core frozen or online"
            )
        device = Device.generated(model, options)
        with vcd_watcher(vcd, device.datasheet) if vcd else nullcontext() as watcher:
            with (
                progress("Simulating"),
                simulate(model, device, self.simulator, [watcher] if watcher else []) as driver,
            ):
                yield driver.ask
