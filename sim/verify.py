"""Compare a core with the golden model, on any simulator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import checked_rows
from pocketron.golden.model import Model
from pocketron.golden.progress import Progress, out_of
from pocketron.hw.options import CoreOptions
from pocketron.sim.axi_adapter import adapted, is_adapted
from pocketron.sim.backends.base import Backend
from pocketron.sim.board.link import NoReplyError
from pocketron.sim.check import Check, Mismatch, MismatchError
from pocketron.sim.device import Device
from pocketron.sim.driver import Driver, check_ports
from pocketron.sim.session import Session, Watcher
from pocketron.sim.simulators import backend_named, quickest_backend
from pocketron.sim.stimulus import blocks_of, row_count
from pocketron.sim.stream_check import Batch, FixedReference, StreamCheck
from pocketron.sim.waveform import vcd_watcher

if TYPE_CHECKING:
    from pocketron.sim.board.remote import RemoteCore

_WORKOUT_CLOCKS = 16_000  # roughly, of the further runs that a trainer gets when no rows are asked for
_CLOCKS_BEFORE_MISMATCH, _CLOCKS_AFTER_MISMATCH = 48, 8


@dataclass(frozen=True)
class _Scenario:
    """A check that can be played more than once, and is the same on every simulator."""

    play: Callable[[Session, Check, Progress | None], object]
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
    _check_rows(model, data, rows)
    device = options if isinstance(options, Device) else Device.to_hold(model, options or CoreOptions(), data)
    device = adapted(model, device, data)
    check_ports(model, device.datasheet)
    seed = _seed(model, seed)
    if device.datasheet.options.bus == "uart":
        scenario = _serial(model, device, data, rows, seed, steps)
    elif device.datasheet.options.core == "trainer":
        scenario = _training(model, device, data, rows, seed, steps)
    else:
        scenario = _streaming(model, device, data, rows, seed, watched=bool(vcd or watchers))
    backend = backend or quickest_backend(model, device, scenario.clocks)

    def play(watchers: Sequence[Watcher], progress: Progress | None) -> Check:
        check = Check(backend.name)
        with backend.start(device) as advance:
            session = Session(device.datasheet, advance, watchers)
            try:
                scenario.play(session, check, progress)
                if is_adapted(device.datasheet):
                    from pocketron.sim.axi_check import BusCheck

                    BusCheck(Driver(session, model), check).run(seed)
            except MismatchError as error:
                check.note(error.mismatch)
            check.cycles += session.clock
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


def verify_board(
    core: "RemoteCore",
    data: Rows | None = None,
    *,
    rows: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
    progress: Progress | None = None,
) -> Check:
    """As `verify`, for the core on a board. A trainer's rows and weights are replaced."""
    from pocketron.sim.board.check import RemoteCheck

    _check_rows(core.model, data, rows)
    check = Check(core.name, simulated=False)
    RemoteCheck(core, check, progress).run(data, rows, _seed(core.model, seed), steps)
    return check


@contextmanager
def simulate(
    model: Model, device: Device, on: Backend | str, watchers: Sequence[Watcher] = ()
) -> Iterator["Driver | RemoteCore"]:
    """A running simulation of `device`. `ask` on the result gives the hardware's answers to rows."""
    device = adapted(model, device)
    with (backend_named(on) if isinstance(on, str) else on).start(device) as advance:
        session = Session(device.datasheet, advance, watchers)
        yield _remote(model, session) if device.datasheet.options.bus == "uart" else Driver(session, model)


def _check_rows(model: Model, data: Rows | None, rows: int | None) -> None:
    if data is not None and not len(checked_rows(model, data.x)):
        raise InputError("there are no rows to check")
    if rows is not None and (rows < 1 or data is not None):
        raise InputError("--rows is a number of made-up rows from 1 up, so it cannot go with DATA")


def _seed(model: Model, given: int | None) -> int:
    return (model.training.seed if model.training else 1) if given is None else given


def _remote(model: Model, session: Session) -> "RemoteCore":
    from pocketron.sim.board.pins import SimulatedLine
    from pocketron.sim.board.remote import RemoteCore

    return RemoteCore(SimulatedLine(model, session), model)


def _serial(
    model: Model, device: Device, data: Rows | None, rows: int | None, seed: int, steps: int | None
) -> _Scenario:
    """The real driver, on the simulated pins."""
    from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE, Speed
    from pocketron.sim.board.check import RemoteCheck

    def play(session: Session, check: Check, progress: Progress | None) -> None:
        try:
            RemoteCheck(_remote(model, session), check, progress).run(data, rows, seed, steps)
        except NoReplyError:
            raise MismatchError(Mismatch("the serial line", session.clock, "tx", "a reply", "none")) from None

    count = row_count(model, rows) if data is None else len(data.x)
    byte_clocks = BITS_PER_BYTE * Speed.of(device.datasheet.options).clocks_per_bit
    return _Scenario(play, (count * (model.inputs.width // 8 + 1) + 400) * byte_clocks)


def _streaming(
    model: Model, device: Device, data: Rows | None, rows: int | None, seed: int, watched: bool
) -> _Scenario:
    def play(session: Session, check: Check, report: Progress | None) -> None:
        driver, progress = Driver(session, model), out_of(count, report)
        if sheet.options.core == "frozen":
            stream = StreamCheck(driver, check, lambda: FixedReference(model), seed)
            stream.run(map(Batch, blocks_of(model, data, rows, seed)), progress)
            return
        from pocketron.sim.bit_lanes.online import Bulk, check_in_bit_lanes
        from pocketron.sim.online_check import check_online, online_batches
        from pocketron.sim.online_workout import episodes

        in_bulk = rows and check.simulator == "compiled" and not watched
        bulk = check_in_bit_lanes(model, device, count, seed, progress) if in_bulk else Bulk(0, 0)
        batches = online_batches(model, blocks_of(model, data, rows and rows - bulk.rows, seed), data, seed)
        # A lane that differed is played again here, which finds the place and can give a waveform.
        further = episodes(model, sheet, seed) if thorough else []
        check_online(
            driver,
            check,
            [bulk.suspect] if bulk.suspect else batches,
            seed,
            lambda done: progress(bulk.rows + done),
            further,
        )
        check.compared, check.cycles = check.compared + bulk.rows, bulk.clocks
        if bulk.suspect and check.ok:
            check.note(
                Mismatch("a stream of random rows", None, "an answer or `saturated`", "one value", "another")
            )

    sheet = device.datasheet
    count = row_count(model, rows) if data is None else len(data.x)
    stressing = 12 * max(min(count, 64), 2 * sheet.latency // sheet.interval + 6)
    thorough = sheet.options.core == "online" and data is None and rows is None
    if thorough:
        from pocketron.sim.online_workout import workout_rows

        stressing += workout_rows(model, sheet)
    return _Scenario(play, (count + stressing) * sheet.interval)


def _training(
    model: Model, device: Device, data: Rows | None, rows: int | None, seed: int, steps: int | None
) -> _Scenario:
    from pocketron.sim.axi_check import AxiTrainerCheck
    from pocketron.sim.trainer_check import TrainerCheck
    from pocketron.sim.trainer_workout import start_early, work_out
    from pocketron.sim.training_job import training_job

    core, job = training_job(model, device, data, rows, seed, steps)
    clocks = job.clocks(core)
    thorough = data is None and rows is None and not is_adapted(device.datasheet)

    def play(session: Session, check: Check, progress: Progress | None) -> None:
        kind = AxiTrainerCheck if is_adapted(device.datasheet) else TrainerCheck
        checker = kind(Driver(session, model), check, core)
        if thorough:
            start_early(checker, job)
        checker.run(job, clocks, out_of(job.budget, progress))
        if thorough:
            work_out(checker, job)

    return _Scenario(
        play,
        clocks
        + thorough * _WORKOUT_CLOCKS
        + (len(job.x) + len(job.queries) + 200) * device.datasheet.interval,
    )
