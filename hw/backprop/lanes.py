# amaranth: UnusedElaboratable=no
"""The multipliers, which serve the forward pass, the backward pass and the update in turn."""

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value, signed

from pocketron.golden.numbers import Span
from pocketron.hw.backprop.curve import clamped
from pocketron.hw.backprop.schedule import ADDRESS, DATA, PRODUCT, TOTAL, Schedule
from pocketron.hw.backprop.sequencer import Step
from pocketron.hw.folded.memory import look_up
from pocketron.hw.folded.timing import delayed


class Lanes(Elaboratable):
    """`weights`, `values` and `delta` are what the memories give for a `step`, at the clock `DATA`.

    forward   `sum` gathers weight times value over all lanes, and is whole when `summed` is high
    backward  each of `errors` gathers weight times delta, and is whole at the clock `TOTAL`
    update    at `TOTAL`, `write` is high and `moved` holds the weights plus delta times value

    Each multiplier has registers directly before and after it, so that nextpnr's clock rate is true.
    """

    def __init__(self, schedule: Schedule, step: Step, delta: Value) -> None:
        self._schedule, self._step, self._delta = schedule, step, delta
        network, lanes = schedule.network, range(schedule.lanes)
        self.weights = [Signal(signed(network.stored_bits), name=f"weight{lane}") for lane in lanes]
        self.values = [Signal(signed(network.value_span.signed_bits), name=f"value{lane}") for lane in lanes]
        self.sum = Signal(signed(network.sum_span.signed_bits), reset_less=True)
        self.summed, self.slot = Signal(), Signal.like(step.slot)
        self._totals = [Signal(signed(network.total_bits), name=f"total{k}", reset_less=True) for k in lanes]
        self.errors = [total.shift_right(network.fraction) for total in self._totals]
        self.moved = [Signal.like(weight, name=f"moved{lane}") for lane, weight in enumerate(self.weights)]
        self.write, self.address, self.clamping = Signal(), Signal.like(step.address), Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        network, step = self._schedule.network, self._step
        forward = delayed(m, step.forward, DATA - ADDRESS, "forward", reset=True)
        update = delayed(m, step.update, DATA - ADDRESS, "update", reset=True)
        bias_lane = delayed(m, step.bias_lane, DATA - ADDRESS, "bias_lane")
        updating = delayed(m, update, PRODUCT - DATA, "updating", reset=True)
        first = delayed(m, step.first, PRODUCT - ADDRESS, "first")
        # Both sums start from half of the last bit that is kept, which rounds them.
        half = Const(1 << network.update_shift - 1, network.update_shift)
        products, outsides = [], []
        for lane, (weight, total) in enumerate(zip(self.weights, self._totals, strict=True)):
            value = self.values[lane] | bias_lane[lane].shift_left(network.value_fraction)
            value = value[: len(self.values[lane])].as_signed()
            left = delayed(m, Mux(update, value, weight.shift_right(network.guard_bits)), 1, f"left{lane}")
            right = delayed(m, Mux(forward, value, self._delta), 1, f"right{lane}")
            products.append(delayed(m, left * right, 1, f"product{lane}"))
            old = Cat(half, delayed(m, weight, PRODUCT - DATA, f"old{lane}")).as_signed()
            m.d.sync += total.eq(
                Mux(updating, old, Mux(first, 1 << network.fraction >> 1, total)) + products[-1]
            )
            exact = total.shift_right(network.update_shift)
            moved, outside = clamped(exact, Span.of_signed(network.stored_bits))
            m.d.comb += self.moved[lane].eq(moved)
            outsides.append(outside)
        m.d.sync += self.write.eq(updating)
        m.d.comb += [
            self.address.eq(delayed(m, step.address, TOTAL - ADDRESS, "address")),
            self.clamping.eq(self.write & Cat(outsides).any()),
        ]
        self._add_up(m, products, forward, first)
        return m

    def _add_up(self, m: Module, terms: list[Value], forward: Value, first: Value) -> None:
        schedule, step, levels = self._schedule, self._step, self._schedule.levels
        for level in range(levels):
            sums = [sum(terms[k + 1 : k + 2], terms[k]) for k in range(0, len(terms), 2)]
            narrowed = (term[: len(self.sum)].as_signed() for term in sums)
            terms = [delayed(m, term, 1, f"level{level}_{k}") for k, term in enumerate(narrowed)]
        due = PRODUCT + levels
        slot = delayed(m, step.slot, due - ADDRESS, "slot")
        by_slot = sorted(
            zip(schedule.neurons, schedule.network.remainder, strict=True), key=lambda n: -n[0][0]
        )
        remainder = look_up(m, [rest for _, rest in by_slot], slot, "remainders")
        ending = forward & delayed(m, step.last, DATA - ADDRESS, "last")
        m.d.sync += [
            self.sum.eq(Mux(delayed(m, first, levels, "opening"), remainder, self.sum) + terms[0]),
            self.summed.eq(delayed(m, ending, due - DATA, "ending", reset=True)),
            self.slot.eq(slot),
        ]
