# amaranth: UnusedElaboratable=no
"""Issues the steps of the schedule, one a clock."""

from functools import reduce
from operator import or_

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from pocketron.hw.backprop.schedule import Phase, Schedule
from pocketron.hw.folded.timing import Counter, Walk, raised

_Fields = dict[str, Value]


class Step:
    """What the lanes are to do, a clock after it is issued. At most one of the three kinds is high."""

    def __init__(self, schedule: Schedule) -> None:
        self.forward, self.backward, self.update = Signal(), Signal(), Signal()
        self.first, self.last = Signal(reset_less=True), Signal(reset_less=True)  # of those that add up
        self.address = Signal(range(max(schedule.first_weights[-1], 2)), reset_less=True)
        self.word = Signal(range(schedule.first_values[-1]), reset_less=True)
        self.slot = Signal(range(len(schedule.neurons)), reset_less=True)
        self.bias_lane = Signal(schedule.lanes, reset_less=True)  # whose value is 1
        self.error_lanes = Signal(schedule.lanes, reset_less=True)  # that stand for a neuron below


class Sequencer(Elaboratable):
    """Takes a beat when `offered` and `loading` are both high, and after the last works through the row.

    Updates are issued only if `learn` is high. `finished` marks the issue of a row's last step. The last
    layer waits until the answer before has been `taken`; `owing` is high until then.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self.offered, self.learn, self.taken = Signal(), Signal(), Signal()
        self.loading, self.finished, self.owing = Signal(), Signal(), Signal()
        self.beat, self.step = Counter(schedule.beats[0]), Step(schedule)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        schedule, phases = self._schedule, self._schedule.phases
        last_layer = len(schedule.words) - 1
        active = [Signal(init=phase.kind == "load", name=f"{phase.kind}{phase.layer}") for phase in phases]
        paused = Signal()
        steps: dict[tuple[str, int], Value] = {}
        for phase, flag in zip(phases, active, strict=True):
            steps[phase.kind, phase.layer] = flag & ~paused
        m.d.comb += self.loading.eq(steps["load", 0])
        steps["load", 0] &= self.offered
        steps["forward", last_layer] &= ~self.owing

        m.submodules.beat = self.beat
        m.d.comb += self.beat.step.eq(steps["load", 0])
        ends: dict[tuple[str, int], Value] = {("load", 0): self.beat.last}
        pauses: list[tuple[Value, int]] = []
        chosen: list[tuple[Value, _Fields]] = []

        def during(layer: int, *kinds: str) -> Value:
            return Cat(
                a for a, p in zip(active, phases, strict=True) if p[:2] in ((k, layer) for k in kinds)
            ).any()

        for k in range(last_layer + 1):
            fields, end = self._along(m, k, steps["forward", k] | steps["update", k])
            ends["forward", k] = ends["update", k] = end
            chosen.append((during(k, "forward", "update"), fields))
            if k:
                fields, ends["backward", k] = self._across(m, k, steps["backward", k])
                chosen.append((during(k, "backward"), fields))
                pauses.append((steps["backward", k] & fields["last"] & ~ends["backward", k], schedule.gap(k)))

        def ending(phase: Phase) -> Value:
            return steps[phase.kind, phase.layer] & ends[phase.kind, phase.layer]

        for index, phase in enumerate(phases):
            raised(m, active[index], ending(phases[index - 1]), ending(phase))
            pauses.append((ending(phase), phase.pause))
        _pause(m, paused, [(cause, clocks) for cause, clocks in pauses if clocks])
        raised(m, self.owing, ending(phases[last_layer + 1]), self.taken)
        m.d.comb += self.finished.eq(ending(phases[-1]))

        for kind in ("forward", "backward", "update"):
            issued = Cat(step for (own, _), step in steps.items() if own == kind).any()
            m.d.sync += getattr(self.step, kind).eq(issued & self.learn if kind == "update" else issued)
        for name in dict.fromkeys(name for _, fields in chosen for name in fields):
            options = (Mux(when, fields[name], 0) for when, fields in chosen if name in fields)
            m.d.sync += getattr(self.step, name).eq(reduce(or_, options))
        return m

    def _along(self, m: Module, layer: int, step: Value) -> tuple[_Fields, Value]:
        """Forward or update: word by word through one neuron after another. Also gives the last step."""
        schedule = self._schedule
        size, words = schedule.network.sizes[layer], schedule.words[layer]
        walk, slot = (
            Walk(size, words, schedule.first_values[layer]),
            Counter(size, schedule.first_slot(layer)),
        )
        address = Counter(size * words, schedule.first_weights[layer])
        m.submodules += [walk, slot, address]
        m.d.comb += [walk.step.eq(step), slot.step.eq(walk.neuron.step), address.step.eq(step)]
        bias_lane = 1 << schedule.network.fan_ins[layer] % schedule.lanes
        fields = {"first": walk.beat.first, "last": walk.beat.last, "word": walk.beat.value}
        more = {"address": address.value, "slot": slot.value, "bias_lane": Mux(walk.beat.last, bias_lane, 0)}
        return {**fields, **more}, address.last

    def _across(self, m: Module, layer: int, step: Value) -> tuple[_Fields, Value]:
        """Backward: the same word of every neuron, and then the next word."""
        schedule = self._schedule
        size, lanes = schedule.network.sizes[layer], schedule.lanes
        slot, beat = Counter(size, schedule.first_slot(layer)), Counter(schedule.beats[layer])
        row = Counter(size, schedule.first_weights[layer], schedule.words[layer])
        m.submodules += [slot, beat, row]
        m.d.comb += [slot.step.eq(step), row.step.eq(step), beat.step.eq(step & slot.last)]
        in_last = (schedule.network.fan_ins[layer] - 1) % lanes + 1
        fields = {
            "first": slot.first,
            "last": slot.last,
            "slot": slot.value,
            "address": row.value + beat.value,
        }
        filled = Mux(beat.last, Const((1 << in_last) - 1), Const((1 << lanes) - 1))
        return {**fields, "error_lanes": filled}, slot.last & beat.last


def _pause(m: Module, paused: Signal, pauses: list[tuple[Value, int]]) -> None:
    """After each cause, `paused` is high for its number of clocks. Causes come only while it is low."""
    left = Signal(range(max(clocks for _, clocks in pauses)), reset_less=True)
    raised(m, paused, Cat(cause for cause, _ in pauses).any(), left == 0)
    m.d.sync += left.eq(Mux(paused, left - 1, reduce(or_, (Mux(cause, n - 1, 0) for cause, n in pauses))))
