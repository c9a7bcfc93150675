"""Running the circuit from power-up beside the golden model. Only such a run counts as a counterexample."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.packing import unpack_row
from pocketron.sim.prove import samples
from pocketron.sim.prove.handshake import SPARE_CLOCKS
from pocketron.sim.prove.machine import Machine
from pocketron.sim.prove.samples import Bits

Stimulus = dict[str, Bits]  # for each input port, its bits `[clock, run, bit]`
_RANDOM_RUNS = 256


@dataclass(frozen=True)
class Counterexample:
    row: list[int]  # the input values
    expected: list[int]  # the model's outputs
    got: list[int] | None  # the core's, or `None` where it gave no answer
    fault: str
    clocks: list[dict[str, int]]  # the input ports in each clock from power-up; the last shows the fault


def steady_stimulus(machine: Machine, rows: Bits) -> Stimulus:
    """One run that offers `rows[clock]`, with no gap, stall or reset."""
    if "x" in machine.inputs:
        return {"x": rows[:, None]}
    high = np.ones((len(rows), 1, 1), np.uint8)
    return {"rst": 1 - high, "i_valid": high, "i_x": rows[:, None], "o_ready": high}


def random_stimulus(machine: Machine, model: Model, latency: int) -> Stimulus:
    random = np.random.default_rng(0)
    shape = (3 * latency + 48, _RANDOM_RUNS)
    pool = samples.telling_rows(model, _RANDOM_RUNS, random)
    rows = pool[random.integers(len(pool), size=shape)]
    if "x" in machine.inputs:
        return {"x": rows}

    def high(*chances: float) -> Bits:
        return (random.random(shape) < random.choice(chances, size=_RANDOM_RUNS)).astype(np.uint8)[..., None]

    return {
        "rst": high(0, 0, 0.03),
        "i_valid": high(1, 0.7, 0.2),
        "i_x": rows,
        "o_ready": high(1, 0.8, 0.5, 0.2),
    }


def replay(machine: Machine, model: Model, latency: int, stimulus: Stimulus) -> Counterexample | None:
    """The earliest fault that the stimulus shows. Registers with no initial value start at zero."""
    rows = stimulus["x" if "x" in stimulus else "i_x"]
    clocks, runs, _ = rows.shape
    state = {node: (1 << runs) - 1 if register.start else 0 for node, register in machine.registers.items()}
    wanted = [*(register.next for register in machine.registers.values())]
    queues = [_Queue(latency) for _ in range(runs)]
    expected: list[list[int]] = []
    for clock in range(clocks):
        given = {name: samples.packed(bits[clock]) for name, bits in stimulus.items()}
        values = state | machine.bound(given)
        state = dict(zip(state, machine.graph.evaluate(wanted, values, (1 << runs) - 1), strict=True))
        ports = {
            name: machine.graph.evaluate(word, values, (1 << runs) - 1)
            for name, word in machine.outputs.items()
        }
        ports |= {name: word for name, word in given.items() if name not in ("x", "i_x")}
        expected.append(samples.packed(samples.golden_bits(model, rows[clock]).T))
        for run, queue in enumerate(queues):
            seen = {
                name: sum((bit >> run & 1) << at for at, bit in enumerate(word))
                for name, word in ports.items()
            }
            if found := queue.step(clock, seen, expected[clock][run]):
                taken, got, fault = found
                row = samples.port_values(model, rows[taken, run][None])
                history = {name: samples.packed(bits[: clock + 1, run].T) for name, bits in stimulus.items()}
                return Counterexample(
                    row[0].tolist(),
                    predict(model, row)[0].tolist(),
                    None if got is None else unpack_row(model.output_ports, got),
                    fault,
                    [{name: values[at] for name, values in history.items()} for at in range(clock + 1)],
                )
    return None


class _Queue:
    """The rows in flight in one run."""

    def __init__(self, latency: int) -> None:
        self._latency = latency
        self._rows: deque[tuple[int, int]] = deque()  # the clock in which each was taken, and its answer
        self._stalled = self._waiting = False
        self._idle = 0

    def step(self, clock: int, ports: dict[str, int], answer: int) -> tuple[int, int | None, str] | None:
        """On a fault: the clock of the row concerned, the answer shown, and what is wrong."""
        if "y" in ports:
            ports = {
                "i_valid": 1,
                "i_ready": 1,
                "o_valid": clock >= self._latency,
                "o_ready": 1,
                "o_y": ports["y"],
            }
        if ports.get("rst"):
            self._rows.clear()
            self._stalled = self._waiting = False
            self._idle = 0
            return None
        if ports["i_valid"] and ports["i_ready"]:
            self._rows.append((clock, answer))
        self._stalled |= not ports["o_ready"]
        shown = ports["o_y"] if ports["o_valid"] and (self._latency or ports["o_ready"]) else None
        if not self._rows:
            return (
                None
                if shown is None
                else (clock, shown, "the core gives an answer before it has taken a row for it")
            )
        taken, expected = self._rows[0]
        self._idle = 0 if shown is not None else self._idle + ports["o_ready"]
        if not self._stalled and (shown is not None) != (clock - taken == self._latency):
            return taken, shown, f"the answer does not come after the stated latency of {self._latency}"
        if shown is None and (self._waiting or self._idle > self._latency + SPARE_CLOCKS + 1):
            return taken, None, "the answer is lost after a stall"
        if shown is not None and shown != expected:
            return (
                taken,
                shown,
                "the answer is wrong after a stall" if self._stalled else "the answer is wrong",
            )
        self._waiting = shown is not None and not ports["o_ready"]
        if shown is not None and ports["o_ready"]:
            self._rows.popleft()
        return None
