"""Choosing a simulator, by name or by which will finish first."""

from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.model import Model
from pocketron.sim.backends.amaranth_sim import AmaranthBackend
from pocketron.sim.backends.base import Backend
from pocketron.sim.backends.cocotb_sim import IcarusBackend, VerilatorBackend
from pocketron.sim.backends.compiled import CompiledBackend
from pocketron.sim.device import Device

BACKENDS: dict[str, Backend] = {
    backend.name: backend
    for backend in (AmaranthBackend(), IcarusBackend(), VerilatorBackend(), CompiledBackend())
}
_SOON_ENOUGH = 0.7  # seconds; asking the others would mean exporting Verilog, which takes about as long


def backend_named(name: str) -> Backend:
    """Raises ToolError if it is not installed."""
    if name.lower() not in BACKENDS:
        raise InputError(f"--on {name}: the simulators are {', '.join(BACKENDS)}")
    BACKENDS[name.lower()].version()
    return BACKENDS[name.lower()]


def quickest_backend(model: Model, device: Device, clocks: int) -> Backend:
    size = model.inputs.width * model.layers[0].neurons
    size += sum(layer.neurons * len(layer.weights[0]) for layer in model.layers[1:])
    if BACKENDS["amaranth"].seconds(device, size, clocks) < _SOON_ENOUGH:
        return BACKENDS["amaranth"]
    for backend in sorted(BACKENDS.values(), key=lambda backend: backend.seconds(device, size, clocks)):
        try:
            return backend_named(backend.name)
        except ToolError:
            continue
    raise AssertionError("`compiled` is always installed")
