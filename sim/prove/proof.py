"""Proving that a frozen core's Verilog equals the model, or finding a run in which it does not."""

from dataclasses import dataclass

import numpy as np

from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.core import width_of
from pocketron.hw.datasheet import Datasheet, Design
from pocketron.hw.generate import generate
from pocketron.hw.options import MAX_LATENCY, CoreOptions
from pocketron.sim.prove.budget import Deadline, OutOfTime, Unproved
from pocketron.sim.prove.function import find_difference
from pocketron.sim.prove.handshake import SPARE_CLOCKS, stream_answer
from pocketron.sim.prove.machine import Machine
from pocketron.sim.prove.netlist import read_machine
from pocketron.sim.prove.replay import Counterexample, random_stimulus, replay, steady_stimulus
from pocketron.sim.prove.search import Search, Witness
from pocketron.sim.prove.words import Word

DEFAULT_TIMEOUT = 600.0
MAX_TIMEOUT = 1e6
_EARLIER_ROWS = 4  # how far back the search for a fault that needs some history looks


@dataclass(frozen=True)
class Proof:
    ok: bool
    statement: str  # what was proved, or why nothing was
    counterexample: Counterexample | None = None


def prove(model: Model, core: Design | CoreOptions | None = None, timeout: float | None = None) -> Proof:
    """Prove a Verilog file from `read_design`, or the one that options generate. `timeout` is in seconds."""
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    if not 0 < timeout <= MAX_TIMEOUT:
        raise InputError(f"--timeout must be above 0 and at most {MAX_TIMEOUT:.0f} seconds, not {timeout:g}")
    deadline = Deadline(timeout)
    _check_options(core.datasheet.options if isinstance(core, Design) else core or CoreOptions())
    try:
        design = core if isinstance(core, Design) else generate(model, core)
        _check_datasheet(model, design.datasheet)
        return _decide(model, read_machine(design, deadline), design.datasheet.latency)
    except Unproved as cause:
        return Proof(False, str(cause))
    except MemoryError:
        return Proof(False, "out of memory")


def _check_options(options: CoreOptions) -> None:
    if options.core != "frozen":
        raise InputError(
            f"only a frozen core can be proved; check --core {options.core} with pocketron verify"
        )
    if options.bus not in ("none", "stream"):
        raise InputError(
            f"a proof is for --bus none or stream; check --bus {options.bus} with pocketron verify"
        )
    if options.lanes:
        raise InputError(
            "a core with --lanes sums over several clocks and cannot be proved; use pocketron verify"
        )


def _check_datasheet(model: Model, datasheet: Datasheet) -> None:
    row, answer = model.inputs.width, width_of(model.output_ports)
    expected: dict[tuple[str, str], int]
    expected = {("input", "clk"): 1, ("input", "x"): row, ("output", "y"): answer}
    if datasheet.options.bus == "stream":
        expected = {("input", name): 1 for name in ("clk", "rst", "i_valid", "o_ready")}
        expected |= {
            ("output", "i_ready"): 1,
            ("output", "o_valid"): 1,
            ("input", "i_x"): row,
            ("output", "o_y"): answer,
        }
    found = {(str(port.direction), port.name): port.bits for port in datasheet.ports if not port.is_trace}
    for port in expected | found:
        if (bits := found.get(port, 0)) != (needed := expected.get(port, 0)):
            raise InputError(f"the Verilog's {' '.join(port)} has {bits} bits, but this model needs {needed}")
    if datasheet.latency > MAX_LATENCY:
        raise InputError(f"a latency of {datasheet.latency} is past the limit of {MAX_LATENCY} for a proof")


def _decide(model: Model, machine: Machine, latency: int) -> Proof:
    try:
        row, answer = _row_and_answer(machine, latency)
        if (witness := find_difference(model, machine.graph, row, answer)) is None:
            return Proof(True, _claim(machine, len(row), latency))
        found = _replayed(model, machine, latency, [row] * (latency + SPARE_CLOCKS + 1), witness)
        doubt = "the answer also depends on other rows or on older state"
    except OutOfTime:
        raise
    except Unproved as cause:
        found, doubt = None, str(cause)
    found = found or replay(machine, model, latency, random_stimulus(machine, model, latency))
    found = found or _after_history(model, machine, latency)
    return Proof(False, found.fault if found else doubt, found)


def _row_and_answer(machine: Machine, latency: int) -> tuple[Word, Word]:
    """A row's bits, and the logic of its answer with the pipeline laid flat."""
    if "i_x" in machine.inputs:
        return machine.inputs["i_x"], stream_answer(machine, latency)
    rows = [machine.graph.variables(len(machine.inputs["x"])) for _ in range(latency + 1)]
    return rows[0], machine.unrolled(machine.outputs["y"], [{"x": row} for row in rows], from_power_up=False)


def _after_history(model: Model, machine: Machine, latency: int) -> Counterexample | None:
    """Look for a rare fault among all runs of a few rows from power-up."""
    name, shown, control = "x", "y", {}
    if "i_x" in machine.inputs:
        name, shown, control = "i_x", "o_y", {"rst": [0], "i_valid": [1], "o_ready": [1]}
    rows = [machine.graph.variables(model.inputs.width) for _ in range(_EARLIER_ROWS + latency + 1)]
    inputs = [control | {name: row} for row in rows]
    answer = machine.unrolled(machine.outputs[shown], inputs, from_power_up=True)
    search = Search(model, machine.graph, rows[_EARLIER_ROWS], answer)
    witness = search.on_samples() or search.on_rare_events()
    return _replayed(model, machine, latency, rows, witness) if witness else None


def _replayed(
    model: Model, machine: Machine, latency: int, rows: list[Word], witness: Witness
) -> Counterexample | None:
    bits = np.array([[witness.get(bit >> 1, 0) for bit in row] for row in rows], np.uint8)
    return replay(machine, model, latency, steady_stimulus(machine, bits))


def _claim(machine: Machine, bits: int, latency: int) -> str:
    if "x" in machine.inputs:
        return (
            f"for all 2^{bits} inputs, y is the model's answer with latency {latency}, "
            "whatever rows come before and after and whatever the registers held"
        )
    return (
        f"for all 2^{bits} inputs, and under any gaps, stalls and resets from power-up on, each row taken "
        "gets the model's answer, once and in order; with no stalls, a row is taken in every clock and "
        f"answered with latency {latency}"
    )
