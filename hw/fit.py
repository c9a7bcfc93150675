"""Whether a core fits a device, and which options would make it fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from pocketron.golden.dataset import Rows
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Span
from pocketron.hw.datasheet import Design
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import DEVICES, Figures, device_named, measure

_HOPELESS = 3  # times a device's size, past which synthesis would take long only to confirm the estimate
_MOST_SAVED_BY_AREA = {"frozen": 1.6, "online": 3, "trainer": 1}
_MOST_TRIES = 5
_RAM_FILL = 0.8  # the share of block RAM left for weights, beside the row's buffer and part-filled blocks


class Size(NamedTuple):
    """Low estimates."""

    cells: int
    ram_bits: int
    weight_ram_bits: int  # those of `ram_bits` that cannot go in single-port RAM


@dataclass(frozen=True)
class Attempt:
    """One way to put a model on a device."""

    model: Model
    options: CoreOptions
    device: str = "hx8k"
    logic_only: bool = False
    rows: Rows | None = None

    def run(self) -> tuple[Design | None, Figures]:
        """A design that is hopelessly large is not generated, and its figures are an estimate."""
        device, (cells, ram_bits, _) = device_named(self.device), self.least_size()
        if cells > _HOPELESS * device.cells or ram_bits > _HOPELESS * device.ram_bits:
            used = {device.cell: cells, "RAM bits": ram_bits}
            available = {device.cell: device.cells, "RAM bits": device.ram_bits}
            return None, Figures(self.device, False, None, used, available, estimated=True)
        design = generate(self.model, self.options, self.rows)
        return design, measure(design.text, design.datasheet.module, self.device, self.logic_only)

    def remedy(self, figures: Figures, announce: Callable[[str], None]) -> tuple[str, Figures] | None:
        """A change of options with which the design was placed and routed, and its figures then."""
        hopeful = (attempt for attempt in self._alternatives(figures) if attempt._may_fit())
        for _, attempt in zip(range(_MOST_TRIES), hopeful, strict=False):
            announce(change := attempt._change_from(self))
            if (result := attempt.run()[1]).fits:
                return change, result
        return None

    def _alternatives(self, figures: Figures) -> Iterator[Self]:
        """The mildest changes first."""
        options, device = self.options, DEVICES[self.device]
        short_of_ram = any(name in (*device.rams, "RAM bits") for name in figures.overused)
        blocks = replace(self, logic_only=False)
        if self.logic_only and (self.is_folded or options.core == "trainer"):
            yield blocks
        unfolded_speed = options.optimize == "speed" and not self.is_folded and not figures.estimated
        if unfolded_speed and figures.cells < _MOST_SAVED_BY_AREA[options.core] * device.cells:
            yield self._with(optimize="area", latency=None)
        if options.core == "trainer" and not self.rows:
            most = device.ram_bits // 2 // (self.model.inputs.width + len(self.model.output_ports))
            if most and self._capacity() > most:
                blocks = blocks._with(capacity=1 << most.bit_length() - 1)
                yield blocks
        for lanes in (1,) if short_of_ram else (8, 2, 1):
            if lanes < (options.lanes or self.model.inputs.count):
                yield blocks._folded(lanes)
        yield from blocks._folded(options.lanes or 8)._narrowed()
        for name, larger in DEVICES.items():
            if larger.cells > device.cells:
                yield replace(self, device=name)
                if not self.is_folded:
                    yield replace(blocks._folded(8), device=name)

    @property
    def is_folded(self) -> bool:
        """A network that learns by backpropagation always is."""
        return bool(self.options.lanes) or (self.options.core != "frozen" and len(self.model.layers) > 1)

    def _folded(self, lanes: int) -> Self:
        bus = self.options.bus
        return self._with(lanes=lanes, bus="stream" if bus == "none" else bus, latency=None)

    def _with(self, **changes: Any) -> Self:
        return replace(self, options=self.options.model_copy(update=changes))

    def _change_from(self, before: "Attempt") -> str:
        now, then = ({**dict(attempt.options), "device": attempt.device} for attempt in (self, before))
        changed = {name: value for name, value in now.items() if value != then[name]}
        added = [f"--{name} {value}" for name, value in changed.items() if value is not None]
        dropped = [f"--{name}" for name, value in changed.items() if value is None]
        dropped += ["--logic-only"] * (before.logic_only and not self.logic_only)
        return ", ".join(filter(None, (" ".join(added), "no " + " or ".join(dropped) if dropped else "")))

    def _may_fit(self) -> bool:
        device, size = DEVICES[self.device], self.least_size()
        return (
            size.cells <= device.cells
            and size.ram_bits <= device.ram_bits
            and size.weight_ram_bits <= device.ram_bits - device.single_port_bits
        )

    def _narrowed(self) -> Iterator[Self]:
        """With the widest weights that leave room in block RAM, if those still hold the model's."""
        device, (learning, start_bits) = DEVICES[self.device], _learning_and_start(self.model, self.options)
        if learning:
            room = int((device.ram_bits - device.single_port_bits) * _RAM_FILL) - start_bits
            bits = room // (learning.neurons * learning.inputs.count)
            if max(learning.start_bits, learning.update_bits) <= bits < learning.weight_bits:
                yield self._with(weight_bits=bits)

    def _capacity(self) -> int:
        saved = self.model.training.rows if self.model.training else None
        return self.options.capacity or max(saved or 0, len(self.rows.x) if self.rows else 0)

    def least_size(self) -> Size:
        model, options = self.model, self.options
        widths = [port.bits for port in model.inputs.ports]
        learning, stored = _learning_and_start(model, options)
        if learning:
            # A weight's bit needs a register, a cell of the sum, and one for every two bits of its input.
            cells = learning.neurons * learning.weight_bits * sum(2 + width // 2 for width in widths)
            stored += learning.neurons * learning.weight_bits * len(widths)
        else:
            first, *later = model.layers
            cells = sum(bits for row in first.weights for w, bits in zip(row, widths, strict=True) if w)
            cells += sum(w != 0 for layer in later for row in layer.weights for w in row)
        cells, stored = (0, stored) if self.is_folded else (cells, 0)
        rows = self._capacity() * model.inputs.width if options.core == "trainer" else 0
        if self.logic_only:  # a table in logic holds 16 constant bits
            return Size(cells + stored // (16 if options.core == "frozen" else 1) + rows, 0, 0)
        return Size(cells, stored + rows, stored)


def _learning_and_start(model: Model, options: CoreOptions) -> tuple[Learning | None, int]:
    """The formats of a core that learns one layer; and the bits of the model's weights that it must hold."""
    rows = [row for layer in model.layers for row in layer.weights if any(row)]
    bits = sum(len(row) * Span(min(row), max(row)).signed_bits for row in rows)
    if options.core == "frozen" or len(model.layers) > 1:
        return None, bits
    if options.core == "trainer":
        return Learning.for_trainer(model, options.weight_bits, options.rate), 0
    return Learning.for_online(model, options.weight_bits, options.rate), bits
