"""alkaid's Verilog for a model, and one measurement for it and for ours."""

import tempfile
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArray, to_pipeline, trace

from pocketron.golden.errors import ToolError
from pocketron.hw.synth import measure

TOP = "core_wrapper"
# Yosys commands before synthesis. The second keeps some of alkaid's adders from being merged.
FLOWS = ("", "opt_expr; opt_clean; wreduce; alumacc;")
_SECONDS_PER_CHARACTER = 0.01  # nextpnr's router can loop for ever
_SMALL, _MEDIUM = 300, 2000  # in alkaid's own measure of cost, which is near the number of adder cells


class Result(NamedTuple):
    latency: int
    cells: int
    mhz: float | None

    @property
    def merit(self):
        return (self.mhz or 0) / self.cells

    def __str__(self):
        return f"{self.latency}, {self.cells}, {self.mhz or 'does not route'}"


class Peer:
    """alkaid on one model, which counts at its best depth and flow."""

    def __init__(self, model):
        self.model, self._logic = model, peer_logic(model)

    def fastest(self, device):
        results = (self._result(stages, flow, device) for stages in self._depths() for flow in FLOWS)
        return max(results, key=lambda result: result.merit)

    def fewest_cells(self, device):
        return min(self._result(1, flow, device, route=False).cells for flow in FLOWS)

    def _depths(self):
        """Its best depth is from half to all of its own estimate of delay. Large designs get fewer tries."""
        delay, cost = max(self._logic.latency), self._logic.cost
        if cost < _SMALL:
            return range(max(ceil(delay / 2), 1), ceil(delay) + 3)
        return sorted({ceil(delay * share) for share in (1 / 2, 2 / 3, 1)[: 3 if cost < _MEDIUM else 1]})

    def _result(self, stages, flow, device, route=True):
        return Result(stages - 1, *measured(peer_verilog(self._logic, stages), TOP, device, flow, route))


def supports(model):
    return all(layer.activation in ("step", "bipolar", "argmax") for layer in model.layers)


def peer_logic(model):
    """The model traced by alkaid, with its tables tuned to four inputs."""
    ports = model.inputs.ports
    signs = np.array([port.kind == "signed" for port in ports], int)
    magnitudes = np.array([port.bits for port in ports]) - signs
    inputs = FVArray.from_kif(signs, magnitudes, 0 * signs, solver_options={"binary_lut_width": 4})
    values, bipolar = inputs, np.array([port.kind == "bipolar" for port in ports])
    for layer in model.layers:
        weights = np.array(layer.weights, float)
        sums = values @ (weights * (1 + bipolar)).T + (np.array(layer.bias) - weights @ bipolar)
        values = np.argmax(sums, keepdims=True) if layer.activation == "argmax" else sums >= 0
        bipolar = np.full(layer.neurons, layer.activation == "bipolar")
    return trace(inputs, values, keep_dead_inputs=True)


def peer_verilog(logic, stages):
    """With no registers at either end, since the measuring frame has them."""
    staged = to_pipeline(logic, n_stages=stages, reg_inp=False, reg_out=False, verbose=False)
    with tempfile.TemporaryDirectory() as folder:
        RTLModel(staged, folder, prj_name="core", ternary_fuse=False).write()
        return "\n".join(path.read_text() for path in sorted(Path(folder, "src").rglob("*.v")))


def measured(text, top, device, flow="", route=True):
    """Cells and MHz as by `pocketron synth --logic-only`. MHz is None for a design that does not route."""
    seconds = 300 + len(text) * _SECONDS_PER_CHARACTER
    try:
        figures = measure(text, top, device, logic_only=True, prelude=flow, route=route, timeout=seconds)
    except ToolError as error:
        if not route or "did not finish" not in str(error):
            raise
        return measured(text, top, device, flow, route=False)
    return figures.cells, figures.fmax_mhz
