# amaranth: UnusedElaboratable=no
"""What is done for one neuron at a time: its activation, its error and its delta."""

from amaranth.hdl import Array, Cat, Const, Elaboratable, Module, Mux, Signal, Value, signed, unsigned

from pocketron.golden.backprop.network import (
    DELTA_BITS,
    DELTA_FRACTION,
    OUTPUT_BITS,
    SLOPE_FRACTION,
    SMALL_ERROR,
)
from pocketron.golden.numbers import Span
from pocketron.hw.backprop.curve import CurveUnit, clamped
from pocketron.hw.backprop.schedule import ADDRESS, DELTA_CLOCKS, TOTAL, Schedule
from pocketron.hw.backprop.sequencer import Step
from pocketron.hw.core import width_of
from pocketron.hw.folded.memory import Ram, look_up
from pocketron.hw.folded.timing import Counter, delayed

_ERROR_SHIFT = DELTA_FRACTION - OUTPUT_BITS


class Neurons(Elaboratable):
    """Takes the lanes' `sum`s and `errors`, and gives the `delta` that each `step` needs, at `DATA`.

    A hidden neuron's `value` is to be written to the `lanes` of `word` that are set. An output neuron's
    error is found from `target` and `ignore`, and `large` is high for a clock if it is not small.
    """

    def __init__(self, schedule: Schedule, step: Step) -> None:
        self._schedule, self._step, network = schedule, step, schedule.network
        self.sum, self.summed = Signal(signed(network.sum_span.signed_bits)), Signal()
        self.slot = Signal.like(step.slot)
        error = signed(network.total_bits - network.fraction)
        self.errors = [Signal(error, name=f"error{lane}") for lane in range(schedule.lanes)]
        self.target, self.ignore = Signal(width_of(network.target_ports)), Signal(network.groups)
        self.value = Signal(signed(network.value_span.signed_bits), reset_less=True)
        self.word, self.lanes = Signal.like(step.word), Signal(schedule.lanes)
        self.large = Signal()

        self._units = {curve: CurveUnit(curve, len(self.sum)) for curve in dict.fromkeys(network.curves)}
        self._slope = Signal(max(len(unit.slope) for unit in self._units.values()), reset_less=True)
        self._error = Signal(signed(DELTA_BITS), reset_less=True)
        # The steepest slope is a power of two, so each bit that it lacks is one that no delta needs.
        self._deltas = Ram(signed(DELTA_BITS - SLOPE_FRACTION + len(self._slope)), 1, len(schedule.neurons))
        self.delta = self._deltas.read_data[0]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.deltas = deltas = self._deltas
        m.submodules.slopes = slopes = Ram(unsigned(len(self._slope)), 1, len(self._schedule.neurons))
        due, slot = Signal(), Signal.like(self.slot)
        self._activate(m, slopes, due, slot)
        self._drain(m, slopes, due, slot)

        # Adders, because a multiplier would take one of the blocks that the lanes need.
        terms: list[Value] = [Const(1 << SLOPE_FRACTION - 1)]
        terms += [Mux(bit, self._error, 0).shift_left(place) for place, bit in enumerate(self._slope)]
        groups = [terms[first : first + 3] for first in range(0, len(terms), 3)]
        parts = [delayed(m, sum(group[1:], group[0]), 1, f"part{k}") for k, group in enumerate(groups)]
        product = sum(parts[1:], parts[0])
        m.d.comb += [
            deltas.write_data[0].eq(delayed(m, product.shift_right(SLOPE_FRACTION), 1, "delta")),
            deltas.write.eq(delayed(m, due, DELTA_CLOCKS, "due", reset=True)),
            deltas.write_address.eq(delayed(m, slot, DELTA_CLOCKS, "slot")),
            deltas.read_address.eq(self._step.slot),
        ]
        return m

    def _activate(self, m: Module, slopes: Ram, due: Signal, due_slot: Signal) -> None:
        """A sum becomes a value and a stored slope, or in the last layer an error that is `due` its delta."""
        schedule, network = self._schedule, self._schedule.network
        curves, last = list(self._units), len(network.sizes) - 1
        for index, unit in enumerate(self._units.values()):
            m.submodules[f"curve{index}"] = unit
            m.d.comb += unit.sum.eq(self.sum)
        by_slot = sorted(schedule.neurons, key=lambda neuron: -neuron[0])
        early = delayed(m, self.slot, CurveUnit.latency - 1, "early")
        slot = delayed(m, early, 1, "activated_slot")

        def table(name: str, numbers: list[int]) -> Value:
            return delayed(m, look_up(m, numbers, early, f"{name}_table"), 1, name)

        kind = table("kind", [curves.index(network.curves[k]) for k, _ in by_slot])
        word = table(
            "word", [schedule.first_values[min(k + 1, last)] + n // schedule.lanes for k, n in by_slot]
        )
        lane = table("lane", [n % schedule.lanes for _, n in by_slot])
        is_last = delayed(m, early < network.neurons, 1, "is_last")
        valid = delayed(m, self.summed, CurveUnit.latency, "activated", reset=True)
        units = self._units.items()
        value = Array(
            unit.output.shift_left(network.value_fraction - curve.fraction) for curve, unit in units
        )[kind]
        slope = Array(unit.slope for _, unit in units)[kind]
        m.d.sync += [
            self.value.eq(value),
            self.word.eq(word),
            self.lanes.eq(Cat(valid & ~is_last & (lane == k) for k in range(schedule.lanes))),
        ]
        m.d.comb += [slopes.write.eq(valid), slopes.write_address.eq(slot), slopes.write_data[0].eq(slope)]

        if network.activation == "argmax":
            is_on, ignored = self.target == early, self.ignore | (self.target >= network.neurons)
        else:
            is_on, ignored = self.target.bit_select(early, 1), self.ignore.bit_select(early, 1)
        unit, ends = self._units[network.curves[-1]], network.curves[-1].outputs
        error = Mux(delayed(m, is_on, 1, "is_on"), ends.high, ends.low) - unit.output
        m.d.sync += [
            self._error.eq(Mux(delayed(m, ignored, 1, "ignored"), 0, error).shift_left(_ERROR_SHIFT)),
            self._slope.eq(unit.slope),
            due.eq(valid & is_last),
            due_slot.eq(slot),
        ]
        _, outside = clamped(self._error.shift_right(_ERROR_SHIFT), Span(-SMALL_ERROR, SMALL_ERROR - 1))
        m.d.comb += self.large.eq(delayed(m, valid & is_last, 1, "judged", reset=True) & outside)

    def _drain(self, m: Module, slopes: Ram, due: Signal, due_slot: Signal) -> None:
        """The errors of one backward beat queue up, and each meets its neuron's slope."""
        schedule, step, outputs = self._schedule, self._step, self._schedule.network.neurons
        ending = delayed(m, step.backward & step.last, TOTAL - ADDRESS - 1, "ending", reset=True)
        filled = delayed(m, step.error_lanes, TOTAL - ADDRESS - 1, "filled")
        waiting = Signal(schedule.lanes)
        m.d.sync += waiting.eq(Mux(ending, filled, waiting[1:]))
        m.submodules.hidden = hidden = Counter(len(schedule.neurons) - outputs, outputs)
        m.d.comb += [hidden.step.eq(waiting[0]), slopes.read_address.eq(hidden.value)]

        queue = [
            Signal.like(error, name=f"queued{k}", reset_less=True) for k, error in enumerate(self.errors)
        ]
        whole = delayed(m, ending, 1, "whole")
        for place, error, behind in zip(queue, self.errors, [*queue[1:], self.errors[-1]], strict=True):
            m.d.sync += place.eq(Mux(whole, error, behind))
        slot = delayed(m, hidden.value, 1, "drained_slot")
        with m.If(delayed(m, waiting[0], 1, "draining", reset=True)):
            m.d.sync += [
                self._error.eq(clamped(queue[0], Span.of_signed(DELTA_BITS))[0]),
                self._slope.eq(slopes.read_data[0]),
                due.eq(1),
                due_slot.eq(slot),
            ]
