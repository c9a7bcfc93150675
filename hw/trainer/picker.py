"""Which row comes next: in order, at random, or at random with every class equally likely."""

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.picker import COST_BITS, FIRST_WORD, WARM_UP
from pocketron.hw.trainer.generator import Generator


class Picker(wiring.Component):
    """`restart` takes `seed`. After it, `prepare` is held for `prepare_clocks` or more.

    Then `request` is held until `valid` shows a `row` below `rows`. That takes a clock for each draw,
    and `extra_clocks` more.
    """

    seed: Signal
    restart: Signal
    prepare: Signal
    rows: Signal
    empty: Signal
    request: Signal
    valid: Signal
    row: Signal

    prepare_clocks = 1
    extra_clocks = 0

    def __init__(self, capacity: int, **more: wiring.Member) -> None:
        self._capacity = capacity
        inputs = {"seed": In(32), "restart": In(1), "prepare": In(1), "request": In(1)}
        outputs = {"empty": Out(1), "valid": Out(1), "row": Out(range(capacity))}
        super().__init__(inputs | {"rows": In(range(capacity + 1))} | outputs | more)


class SequentialPicker(Picker):
    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [self.valid.eq(self.request), self.empty.eq(self.rows == 0)]
        with m.If(self.restart):
            m.d.sync += self.row.eq(0)
        with m.Elif(self.request):
            m.d.sync += self.row.eq(Mux(self.row + 1 == self.rows, 0, self.row + 1))
        return m


class RandomPicker(Picker):
    prepare_clocks = WARM_UP

    def elaborate(self, platform: object) -> Module:
        m = Module()
        drawn, accepted = self._draw_below(m, self.rows, self.request)
        m.d.comb += [
            self.row.eq(drawn),
            self.valid.eq(self.request & accepted),
            self.empty.eq(self.rows == 0),
        ]
        return m

    def _draw_below(self, m: Module, limit: Value, drawing: Value) -> tuple[Value, Value]:
        """The generator of `golden.picker`: this clock's draw, and whether it is below `limit`."""
        m.submodules.generator = generator = Generator(FIRST_WORD)
        m.d.comb += [
            generator.seed.eq(self.seed),
            generator.restart.eq(self.restart),
            generator.step.eq(drawing),
        ]
        highest = Signal(len(limit))
        drawn = Signal(len(limit))
        mask: Value = highest
        for distance in range(len(limit).bit_length()):
            mask |= mask.shift_right(1 << distance)
        m.d.comb += [highest.eq(limit - 1), drawn.eq(generator.word & mask)]
        return drawn, drawn < limit


class BalancedPicker(RandomPicker):
    """Draws a class, and then one of its rows. `stored` says that row number `rows` has the class `label`.

    `cost` is what a wrong row of the class `cost_of` adds to the ratchet's count.
    """

    stored: Signal
    label: Signal
    cost_of: Signal
    cost: Signal

    extra_clocks = 1

    def __init__(self, capacity: int, classes: int, preloaded_labels: list[int]) -> None:
        self._classes = classes
        self._members: list[list[int]] = [[] for _ in range(classes)]
        for row, label in enumerate(preloaded_labels):
            if label >= 0:
                self._members[label].append(row)
        self.prepare_clocks = classes * (COST_BITS + 1)
        label_port = In(range(classes))
        super().__init__(
            capacity, stored=In(1), label=label_port, cost_of=label_port, cost=Out(COST_BITS + 1)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        capacity, classes = self._capacity, self._classes
        sizes = Array(
            Signal(range(capacity + 1), init=len(rows), name=f"size{label}")
            for label, rows in enumerate(self._members)
        )
        padded = [row for rows in self._members for row in rows + [0] * (capacity - len(rows))]
        members: memory.Memory
        m.submodules.members = members = memory.Memory(
            shape=max(len(self.row), 1), depth=classes * capacity, init=padded
        )
        write, read = members.write_port(), members.read_port()
        m.d.comb += [
            write.addr.eq(self.label * capacity + sizes[self.label]),
            write.data.eq(self.rows),
            write.en.eq(self.stored & (self.label < classes)),
            self.empty.eq(~Cat(sizes).any()),
        ]
        with m.If(write.en):
            m.d.sync += sizes[self.label].eq(sizes[self.label] + 1)

        has_class = Signal()
        looked_up = Signal()
        chosen = Signal(range(classes))
        limit = Signal(range(max(capacity, classes) + 1))
        drawing = self.request & ~looked_up
        drawn, accepted = self._draw_below(m, limit, drawing)
        m.d.comb += [
            limit.eq(Mux(has_class, sizes[chosen], classes)),
            read.addr.eq(chosen * capacity + drawn),
            read.en.eq(drawing & has_class & accepted),
            self.row.eq(read.data),
            self.valid.eq(self.request & looked_up),
        ]
        m.d.sync += looked_up.eq(read.en)
        with m.If(drawing & accepted):
            m.d.sync += [has_class.eq(~has_class & (sizes[drawn[: len(chosen)]] != 0)), chosen.eq(drawn)]
        with m.If(self.restart):
            m.d.sync += [has_class.eq(0), looked_up.eq(0)]
        self._divide(m, sizes)
        return m

    def _divide(self, m: Module, sizes: Array) -> None:
        """While preparing, find each class's cost by long division, a bit a clock."""
        costs = Array(Signal(COST_BITS + 1, name=f"cost{label}") for label in range(self._classes))
        label = Signal(range(self._classes + 1))
        bit = Signal(range(COST_BITS + 1))
        rest = Signal(len(self.rows) + 1, init=1)
        size = Signal.like(self.rows)
        fits = rest >= size
        m.d.comb += [size.eq(sizes[label]), self.cost.eq(costs[self.cost_of])]
        with m.If(self.restart):
            m.d.sync += [label.eq(0), bit.eq(0), rest.eq(1)]
        with m.Elif(self.prepare & (label != self._classes)):
            m.d.sync += [
                costs[label].eq(Cat(fits, costs[label])),
                rest.eq(Mux(fits, rest - size, rest).shift_left(1)),
                bit.eq(bit + 1),
            ]
            with m.If(bit == COST_BITS):
                m.d.sync += [label.eq(label + 1), bit.eq(0), rest.eq(1)]
