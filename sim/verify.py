"""Compare a core with the golden model, on any simulator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import checked_rows
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.progress import Progress
from pocketron.hw.options import CoreOptions
from pocketron.sim.axi_adapter import adapted, is_adapted
from pocketron.sim.backends.base import Backend
from pocketron.sim.check import Check, MismatchError
from pocketron.sim.device import Device
from pocketron.sim.driver import Driver, check_ports
from pocketron.sim.session import Session, Watcher
from pocketron.sim.simulators import backend_named, quickest_backend
from pocketron.sim.stimulus import block_rows, row_count, stimulus
from pocketron.sim.stream_check import Batch, FixedReference, StreamCheck
from pocketron.sim.waveform import vcd_watcher

_CLOCKS_BEFORE_MISMATCH, _CLOCKS_AFTER_MISMATCH = 48, 8


@dataclass(frozen=True)
class _Scenario:
    """A check that can be played more than once, and is the same on every simulator."""

    play: Callable[[Driver, Check, Callable[[int], None]], object]
    work: int  # rows or steps
    clocks: int  # roughly


def verify(
    model: Model,
    options: CoreOptions | Device | None = None,
    data: Rows | None = None,
    *,
    on: str | None = None,
    rows: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
    vcd: Path | None = None,
    mismatch_vcd: Path | None = None,
    watchers: Sequence[Watcher] = (),
    progress: Progress | None = None,
) -> Check:
    """Check the core for `options`, or a given `Device`, on `data`, or else on `rows` made-up rows.

    `on` names the simulator; by default it is the one that will finish first. A trainer trains with
    `seed` and `steps`, by default the model's. `vcd` gets a waveform of the whole run. Without it,
    `mismatch_vcd` gets one of the moment of a mismatch, if there is one.
    """
    backend = backend_named(on) if on else None
    if data is not None and not len(checked_rows(model, data.x)):
        raise InputError("there are no rows to check")
    if rows is not None and (rows < 1 or data is not None):
        raise InputError("--rows is a number of made-up rows from 1 up, so it cannot go with DATA")
    device = options if isinstance(options, Device) else Device.to_hold(model, options or CoreOptions(), data)
    device = adapted(model, device, data)
    check_ports(model, device.datasheet)
    seed = (model.training.seed if model.training else 1) if seed is None else seed
    if device.datasheet.options.core == "trainer":
        scenario = _training(model, device, data, rows, seed, steps)
    else:
        scenario = _streaming(model, device, data, rows, seed)
    backend = backend or quickest_backend(model, device, scenario.clocks)

    def play(watchers: Sequence[Watcher], progress: Progress | None) -> Check:
        check = Check(backend.name)
        with simulate(model, device, backend, watchers) as driver:
            try:
                scenario.play(driver, check, lambda done: progress(done, scenario.work) if progress else None)
                if is_adapted(device.datasheet):
                    from pocketron.sim.axi_check import BusCheck

                    BusCheck(driver, check).run(seed)
            except MismatchError as error:
                check.note(error.mismatch)
            check.cycles = driver.session.clock
        return check

    with vcd_watcher(vcd, device.datasheet) if vcd else nullcontext() as whole_run:
        check = play([*watchers, whole_run] if whole_run else watchers, progress)
    check.waveform = vcd
    if check.first and (clock := check.first.clock) is not None and mismatch_vcd and not vcd:
        window = max(clock - _CLOCKS_BEFORE_MISMATCH, 0), clock + _CLOCKS_AFTER_MISMATCH
        with vcd_watcher(mismatch_vcd, device.datasheet, *window) as watching:
            play([watching], None)
        check.waveform = mismatch_vcd
    return check


@contextmanager
def simulate(
    model: Model, device: Device, on: Backend | str, watchers: Sequence[Watcher] = ()
) -> Iterator[Driver]:
    """A running simulation of `device`. `ask` on the result gives the hardware's answers to rows."""
    device = adapted(model, device)
    with (backend_named(on) if isinstance(on, str) else on).start(device) as advance:
        yield Driver(Session(device.datasheet, advance, watchers), model)


def _streaming(model: Model, device: Device, data: Rows | None, rows: int | None, seed: int) -> _Scenario:
    def blocks() -> Iterator[Ints]:
        if data is None:
            return stimulus(model, rows, seed)
        return (
            data.x[first : first + block_rows(model)] for first in range(0, len(data.x), block_rows(model))
        )

    def play(driver: Driver, check: Check, progress: Callable[[int], None]) -> None:
        if sheet.options.core == "online":
            from pocketron.sim.online_check import check_online, online_batches

            check_online(driver, check, online_batches(model, blocks(), data, seed), seed, progress)
        else:
            StreamCheck(driver, check, lambda: FixedReference(model), seed).run(
                map(Batch, blocks()), progress
            )

    sheet = device.datasheet
    count = row_count(model, rows) if data is None else len(data.x)
    stressing = 12 * max(min(count, 64), 2 * sheet.latency // sheet.interval + 6)
    return _Scenario(play, count, (count + stressing) * sheet.interval)


def _training(
    model: Model, device: Device, data: Rows | None, rows: int | None, seed: int, steps: int | None
) -> _Scenario:
    from pocketron.sim.axi_check import AxiTrainerCheck
    from pocketron.sim.trainer_check import TrainerCheck
    from pocketron.sim.training_job import training_job

    core, job = training_job(model, device, data, rows, seed, steps)
    clocks = job.clocks(core)

    def play(driver: Driver, check: Check, progress: Callable[[int], None]) -> None:
        kind = AxiTrainerCheck if is_adapted(driver.sheet) else TrainerCheck
        kind(driver, check, core).run(job, clocks, progress)

    return _Scenario(
        play, job.budget, clocks + (len(job.x) + len(job.queries) + 200) * device.datasheet.interval
    )
