"""Who does the work in `train` and `predict`: the golden model, or simulated hardware."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pocketron.cli.output import progress
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.hw.options import CoreOptions

if TYPE_CHECKING:
    from pocketron.cli.lesson import Lesson
    from pocketron.sim.check import Check

MISMATCH_VCD = Path("pocketron-mismatch.vcd")


def simulator_for(on: str, vcd: Path | None) -> str | None:
    """None for the golden model, which is spared the import of Amaranth."""
    if on.lower() != "golden":
        from pocketron.sim.simulators import backend_named

        return backend_named(on).name
    if vcd:
        raise InputError("--vcd needs simulated hardware; add --on amaranth, icarus, verilator or compiled")
    return None


def train_in_hardware(lesson: "Lesson", simulator: str, vcd: Path | None) -> tuple[Model, "Check"]:
    """The model with the weights that the trainer core ends with. The golden run has set its widths."""
    from pocketron.sim.verify import verify

    model, options = lesson.model, CoreOptions(core="trainer")
    with progress("Training in hardware, step") as report:
        check = verify(
            model,
            options,
            lesson.data.train,
            on=simulator,
            vcd=vcd,
            mismatch_vcd=MISMATCH_VCD,
            progress=report,
        )
    if check.trained and check.trained.weights:
        model = model.replace(layers=(Learning.for_trainer(model).layer(check.trained.weights),))
    return model, check


@contextmanager
def answering(
    model: Model, simulator: str | None, options: CoreOptions, vcd: Path | None = None
) -> Iterator[Callable[[Ints], Ints]]:
    """A function from port values `[row, input]` to outputs `[row, output]`."""
    if not simulator:
        yield partial(predict, model)
        return
    from pocketron.sim.device import Device
    from pocketron.sim.verify import simulate
    from pocketron.sim.waveform import vcd_watcher

    if options.core == "trainer":
        raise InputError("a trainer core starts with no weights, so predict needs --core frozen or online")
    device = Device.generated(model, options)
    with vcd_watcher(vcd, device.datasheet) if vcd else nullcontext() as watcher:
        with (
            progress("Simulating"),
            simulate(model, device, simulator, [watcher] if watcher else []) as driver,
        ):
            yield driver.ask
