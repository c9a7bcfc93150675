# amaranth: UnusedElaboratable=no
"""A hand-written design as a `Device`, with its latency found by trying it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.hw.datasheet import Datasheet, Design
from pocketron.hw.options import MAX_LATENCY, CoreOptions
from pocketron.hw.verilog import convert
from pocketron.sim.check import MismatchError
from pocketron.sim.device import Device
from pocketron.sim.driver import Driver, port_widths, transfers
from pocketron.sim.foreign.adapter import Adapter, Wiring
from pocketron.sim.foreign.reading import read_module
from pocketron.sim.simulators import backend_named, quickest_backend
from pocketron.sim.stimulus import stimulus
from pocketron.sim.verify import simulate

_ADAPTER = "pocketron_adapter"
_TRIAL_ROWS, _TRIAL_STREAM_ROWS = 256, 16


def foreign_device(
    model: Model,
    files: Sequence[Path],
    wiring: Wiring | None = None,
    *,
    latency: int | None = None,
    weight_bits: int | None = None,
    rate: float | None = None,
    on: str | None = None,
) -> Device:
    """The design in `files`, ready for `verify`. It is an online learner if it has an `i_target`.

    With no `latency`, a short simulation on `on` finds it, and a design with `o_valid` may vary it.
    """
    wiring = wiring or Wiring()
    module = read_module(files, wiring.top)
    adapter = Adapter(module, wiring)
    text = f"{convert(adapter, _ADAPTER)}\n{module.text}"
    if not adapter.learns and (weight_bits or rate):
        raise InputError(f"{module.top} has no i_target, so --weight-bits and --rate have no use")
    options = CoreOptions(
        core="online" if adapter.learns else "frozen",
        bus="stream" if adapter.streams else "none",
        weight_bits=weight_bits,
        rate=rate,
        module=_ADAPTER,
    )
    sheet = Datasheet(
        options=options,
        ports=tuple(adapter.ports.values()),
        latency=0,
        inputs_per_beat=model.inputs.count,
        fixed_timing=latency is not None,
        generated=False,
    )
    needed = port_widths(model, sheet)
    for role, port in adapter.ports.items():
        if needed.get(port.name, port.bits) != port.bits:
            names = ", ".join(own.name for own in adapter.roles[role])
            hint = f", for its {model.activation} activation" if role == "y" else ""
            raise InputError(
                f"{module.top}: {role} ({names}) has {port.bits} bits, "
                f"but the model needs {needed[port.name]}{hint}"
            )
    timing = {"latency": 0}
    if "clk" in adapter.roles and (adapter.streams or latency is None):
        timing = _tried_timing(model, Device.of_design(Design(text, sheet)), on)
    if latency is not None:
        timing["latency"] = latency
    return Device.of_design(Design(text, sheet.model_copy(update=timing)))


def _tried_timing(model: Model, device: Device, on: str | None) -> dict[str, int]:
    x = np.concatenate(list(stimulus(model, MAX_LATENCY + _TRIAL_ROWS)))
    backend = backend_named(on) if on else quickest_backend(model, device, len(x))
    with simulate(model, device, backend) as driver:
        try:
            assert isinstance(driver, Driver)
            driver.session.run(driver.reset())
            return (
                _stream_timing(driver, x[:_TRIAL_STREAM_ROWS]) if driver.streams else _best_delay(driver, x)
            )
        except MismatchError:  # the check itself will meet the same fault, and say where
            return {}


def _best_delay(driver: Driver, x: Ints) -> dict[str, int]:
    """The latency at which most answers are right, so that it is found for a faulty design too."""
    driver.session.run(driver.rows(x[:MAX_LATENCY]))
    found, expected = driver.ask(x[MAX_LATENCY:]), predict(driver.model, x)
    wrong = [
        (found != expected[MAX_LATENCY - delay : len(x) - delay]).sum() for delay in range(MAX_LATENCY + 1)
    ]
    return {"latency": int(np.argmin(wrong))}


def _stream_timing(driver: Driver, x: Ints) -> dict[str, int]:
    first = driver.session.commands_ended
    records = driver.session.run(driver.rows(x).set(mark=1), driver.drain(len(x)))
    taken = records["clock"][(records["ended"] == 1) & (records["command"] - first < len(x))]
    answered = records["clock"][transfers(records)]
    if records["timed_out"].any() or len(answered) != len(x):
        return {}
    return {"latency": max(int((answered - taken).max()), 0), "interval": int(np.diff(taken).max())}
