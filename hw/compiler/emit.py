"""Writes a graph as Amaranth statements, one for each operation."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike

from pocketron.hw.compiler.graph import ONE, Add, Copy, Graph, Op, Select, Table, Word, constant_word

# Past this size a graph fits no part that the tuning for Yosys is for, and each operator slows the export.
_TUNED_NETS = 50_000
_NAMES = {Add: "sum", Select: "pick", Table: "lut", Copy: "hold"}


def emit(m: Module, graph: Graph, inputs: list[Value], enable: ValueLike | None = None) -> Value:
    """Adds `graph` to `m`, reading `inputs` end to end, and returns its outputs. Registers have no reset."""
    wires = _Wires(graph)
    net = 1
    for value in inputs:
        wires.drive(net, value)
        net += len(value)
    combinational: list[Any] = []
    clocked: list[Any] = []
    stages = [0] * graph.net_count
    for index, op in enumerate(graph.ops):
        stage = max(stages[bit >> 1] for bit in op.inputs)
        stages[op.first : op.first + op.width] = [stage + op.registered] * op.width
        signal = Signal(op.width, name=f"s{stage}_{_NAMES[type(op)]}{index}", reset_less=True)
        (clocked if op.registered else combinational).append(signal.eq(wires.result(op)))
        wires.drive(op.first, signal)
    m.d.comb += combinational
    if enable is None:
        m.d.sync += clocked
    elif clocked:
        with m.If(enable):
            m.d.sync += clocked
    return wires.word(graph.outputs)


class _Wires:
    """Finds the Amaranth value of any bits, in as few slices as it can."""

    def __init__(self, graph: Graph) -> None:
        self._values: dict[int, Value] = {}
        self._firsts = [0] * graph.net_count
        self._slices: dict[tuple[int, int], Value] = {}
        self._tuned = graph.net_count <= _TUNED_NETS
        self._outputs = set(graph.outputs)
        self._open_sums = {2 * op.first for op in graph.ops if isinstance(op, Add) and not op.registered}

    def drive(self, first: int, value: Value) -> None:
        self._values[first] = value
        self._firsts[first : first + len(value)] = [first] * len(value)

    def word(self, bits: Word) -> Value:
        pieces, start = [], 0
        for end in range(1, len(bits) + 1):
            if end == len(bits) or not self._adjoin(bits[end - 1], bits[end]):
                pieces.append(self._run(bits[start:end]))
                start = end
        return pieces[0] if len(pieces) == 1 else Cat(pieces)

    def _adjoin(self, low: int, high: int) -> bool:
        if low <= ONE:
            return high <= ONE
        return high == low + 2 and self._firsts[high >> 1] == self._firsts[low >> 1]

    def _run(self, bits: Word) -> Value:
        if bits[0] <= ONE:
            return Const(sum(bit << place for place, bit in enumerate(bits)), len(bits))
        key = bits[0], len(bits)
        if key not in self._slices:
            first = self._firsts[bits[0] >> 1]
            value, start = self._values[first], (bits[0] >> 1) - first
            if len(bits) < len(value) or value.shape().signed:
                value = value[start : start + len(bits)]
            self._slices[key] = ~value if bits[0] & 1 else value
        return self._slices[key]

    def result(self, op: Op) -> Value:
        match op:
            case Table():
                entries = [op.truth >> index & 1 ^ op.flips for index in range(1 << len(op.inputs))]
                return self._gates(entries, op.inputs)
            case Add():
                return self._sum(op)
            case Select():
                if_clear, if_set = map(self.word, op.words)
                value = Mux(self.word(op.inputs[:1]), if_set, if_clear)
            case _:
                value = self.word(op.inputs)
        return self._flipped(value, constant_word(op.flips, op.width))

    def _gates(self, entries: list[int], bits: Word) -> Value:
        """A table as gates. From multiplexers of constants, Yosys would infer slow synchronous resets."""
        *rest, bit = bits
        low, high = entries[: len(entries) // 2], entries[len(entries) // 2 :]
        if low == high:
            return self._gates(low, rest)
        if low > high:
            low, high, bit = high, low, bit ^ 1
        value = self.word([bit])
        if not any(low):
            return value if all(high) else value & self._gates(high, rest)
        if all(high):
            return value | self._gates(low, rest)
        pairs = set(zip(low, high, strict=True))
        if pairs == {(0, 1), (1, 0)}:
            return value ^ self._gates(low, rest)
        if (1, 0) not in pairs:
            return value & self._gates(high, rest) | self._gates(low, rest)
        return value & self._gates(high, rest) | self.word([bit ^ 1]) & self._gates(low, rest)

    def _sum(self, op: Add) -> Value:
        a, b = map(list, op.words)
        mask = constant_word(op.flips, op.width)
        if self._tuned and (a[0] in self._open_sums or b[0] in self._open_sums):
            # Yosys would merge a sum of a whole sum into a three-way adder, which is half as large again.
            a[0], b[0] = b[0], a[0]
        timed = op.registered or 2 * op.nets[-1] in self._outputs
        if self._tuned and op.width > op.columns and timed and not op.flips >> op.columns:
            # A bare carry out reaches its flip-flop through an extra cell and a slow wire. Adding some bit
            # to it and taking that off again changes nothing, but keeps the flip-flop on the chain.
            spare = next(bit for bit in (*a[::-1], *b[::-1]) if bit > ONE)
            a.append(spare)
            mask[-1] = spare
        total = self.word(a) + self.word(b)
        if op.inputs[0]:
            total += self.word(op.inputs[:1])
        return self._flipped(total, mask)

    def _flipped(self, value: Value, mask: Word) -> Value:
        if min(mask) == max(mask) == ONE:
            return ~value
        return value ^ self.word(mask) if any(mask) else value
