# amaranth: UnusedElaboratable=no
"""Delays, counters and the wait after configuration: what paces a folded core."""

from amaranth.hdl import Elaboratable, Module, Signal, Value

# iCE40 block RAM reads zero for some 40 clocks after configuration.
WARM_UP_CLOCKS = 64


def delayed(m: Module, value: Value, clocks: int, name: str, *, reset: bool = False) -> Value:
    """`value` as it was `clocks` ago. Only marks of validity need `reset`."""
    for stage in range(clocks):
        later = Signal(value.shape(), name=f"{name}_{stage + 1}", reset_less=not reset)
        m.d.sync += later.eq(value)
        value = later
    return value


def raised(m: Module, flag: Value, start: Value, stop: Value) -> None:
    """`flag` is high from the clock after `start` to the clock of `stop`: one state of a one-hot machine."""
    m.d.sync += flag.eq(start | flag & ~stop)


def warmed_up(m: Module) -> Value:
    """High from `WARM_UP_CLOCKS` after configuration. A reset does not start the wait again."""
    age = Signal(range(WARM_UP_CLOCKS + 1), reset_less=True)
    with m.If(~age[-1]):
        m.d.sync += age.eq(age + 1)
    return age[-1]


class Counter(Elaboratable):
    """On each `step`, `value` moves to the next of `count` values `stride` apart, round and round.

    `first` and `last` come straight from registers, so that counters nest without a long path.
    """

    def __init__(self, count: int, start: int = 0, stride: int = 1) -> None:
        self._values = range(start, start + count * stride, stride)
        self.step = Signal()
        self.value = Signal(range(self._values[-1] + 1), init=start)
        self.first = Signal(init=1)
        self.last = Signal(init=count == 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        values = self._values
        if len(values) > 1:
            with m.If(self.step):
                m.d.sync += [
                    self.value.eq(self.value + values.step),
                    self.first.eq(self.last),
                    self.last.eq(self.value == values[-2]),
                ]
                with m.If(self.last):
                    m.d.sync += self.value.eq(values.start)
        return m


class Walk(Elaboratable):
    """Steps through the beats of one neuron after another. `last` marks the final step of the layer."""

    def __init__(self, neurons: int, beats: int, first_beat: int = 0) -> None:
        self.neuron, self.beat = Counter(neurons), Counter(beats, first_beat)
        self.step = Signal()
        self.last = self.neuron.last & self.beat.last

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.neuron, m.submodules.beat = self.neuron, self.beat
        m.d.comb += [self.beat.step.eq(self.step), self.neuron.step.eq(self.step & self.beat.last)]
        return m
