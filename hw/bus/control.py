"""A stream core behind its registers, on a port that any bus can drive."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.model import Model
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.identity import Identity, fingerprint
from pocketron.hw.bus.registers import WORD_BITS, Register
from pocketron.hw.bus.rows import RowFormat
from pocketron.hw.core import Core


def identity_of(core: Any, kind: str, model: Model) -> Identity:
    facts: dict[str, Any] = {}
    if kind != "frozen":
        learning = core.plan.learning if kind == "trainer" else core.learning or core.network
        facts = {
            "rule": "backprop" if len(model.layers) > 1 else "perceptron",
            "weight_bits": learning.weight_bits,
            "rate": learning.rate,
            "index_bits": max(len(layer.weights[0]) for layer in model.layers).bit_length(),
            "value_bits": len(core.r.payload.value),
        }
    if kind == "trainer":
        facts |= {n: getattr(core.plan.settings, n) for n in ("rule", "sequential", "balance", "dont_cares")}
        facts["capacity"] = core.plan.capacity
    return Identity(kind, fingerprint(model, kind), core.framing.per_beat, **facts)


class Controlled(wiring.Component):
    """`core`, with the words and answers of `format` on `i` and `o`, and its other ports as registers.

    The register port has no handshake, so nothing can hang it. `read_data` shows the register `index` in the
    same clock, and reading has no effect. A clock of `write` stores `write_data`. `refused` says that the
    access, which then does nothing, is not allowed. Leave a clock between a write and the next access.

    `clearing` is high in the clock of a reset through CONTROL. A clock of `cut` sets that flag in STATUS.
    Without `counters`, ROWS and ANSWERS are left out. A learning core must have its readback port.
    """

    i: stream.Interface
    o: stream.Interface
    index: Signal
    write: Signal
    write_data: Signal
    read_data: Signal
    refused: Signal
    clearing: Signal
    cut: Signal
    last_word: Signal  # the word that `i` takes next ends a row
    asked: Signal  # `i` takes the last word of a row that will have an answer

    def __init__(self, core: Core, kind: str, model: Model, *, counters: bool = True) -> None:
        self.core: Any = core
        self.identity = identity = identity_of(core, kind, model)
        self.format = RowFormat.of(model, kind, identity.inputs_per_word, identity.dont_cares)
        self.registers = tuple(r for r in regs.registers_of(kind) if counters or r not in regs.COUNTERS)
        super().__init__(
            {
                "i": In(stream.Signature(8 * self.format.word_bytes)),
                "o": Out(stream.Signature(self.format.answer_bits)),
                "index": In(regs.INDEX_BITS),
                "write": In(1),
                "write_data": In(WORD_BITS),
                "read_data": Out(WORD_BITS),
                "refused": Out(1),
                "clearing": Out(1),
                "cut": In(1),
                "last_word": Out(1),
                "asked": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, cleared = Module(), Module()  # `cleared` holds all that CONTROL can reset
        cleared.submodules.core = core = self.core
        values: dict[Register, Value] = {r: Const(word) for r, word in self.identity.words().items()}
        flags = {"cut": _sticky(cleared, self.cut, "was_cut")}
        values |= self._pass_streams(cleared)
        m.d.sync += self.clearing.eq(self._commanded("reset"))
        if self.identity.kind != "frozen":
            flags |= {"saturated": core.saturated, "weight_busy": Signal(name="weight_busy")}
            values |= self._reach_weights(cleared, flags["weight_busy"])
        if self.identity.kind == "trainer":
            for register, port in ((regs.SEED, core.seed), (regs.BUDGET, core.budget)):
                with m.If(self._written(register)):
                    m.d.sync += port.eq(self.write_data)
            m.d.sync += core.start.eq(self._commanded("start"))
            values |= {regs.STEPS: core.steps, regs.STORED: core.stored_rows}
            flags |= {name: getattr(core, name) for name in ("done", "converged", "dropped")}
            flags["training"] = _sticky(cleared, core.start, "started") & ~core.done
        values[regs.STATUS] = Cat(flags.get(field.name, Const(0)) for field in regs.STATUS.fields)
        m.submodules.cleared = ResetInserter(self.clearing)(cleared)

        with m.Switch(self.index):
            for register in self.registers:
                if register.access != "w":
                    with m.Case(register.index):
                        m.d.comb += self.read_data.eq(values[register])
        writable = self.index.matches(*(r.index for r in self.registers if r.access != "r"))
        mapped = self.index.matches(*(r.index for r in self.registers))
        m.d.comb += self.refused.eq(
            Mux(self.write, ~writable | self._weights_refuse(flags.get("weight_busy")), ~mapped)
        )
        return m

    def _written(self, register: Register) -> Value:
        return self.write & (self.index == register.index)

    def _field(self, register: Register, name: str) -> Value:
        return next(self.write_data[low : low + f.bits] for low, f in register.placed if f.name == name)

    def _commanded(self, name: str) -> Value:
        """A reset wins over a start in the same word."""
        asked = self._written(regs.CONTROL) & self._field(regs.CONTROL, name)
        return asked if name == "reset" else asked & ~self._field(regs.CONTROL, "reset")

    def _pass_streams(self, m: Module) -> dict[Register, Value]:
        core, words = self.core, self.format.framing.beats
        word, taken = Signal(range(words)), self.i.valid & self.i.ready
        m.d.comb += [
            core.i.payload[name].eq(self.i.payload[bits]) for name, bits in self.format.fields.items()
        ]
        m.d.comb += [
            core.i.valid.eq(self.i.valid & ~self.clearing),
            self.i.ready.eq(core.i.ready & ~self.clearing),
            self.last_word.eq(word == words - 1),
            self.o.valid.eq(core.o.valid & ~self.clearing),
            self.o.payload.eq(core.o.payload.y),
            core.o.ready.eq(self.o.ready),
        ]
        stored = core.i.payload.learn if self.identity.kind == "trainer" else Const(0)
        m.d.comb += self.asked.eq(taken & self.last_word & ~stored)
        if words > 1:
            with m.If(taken):
                m.d.sync += word.eq(Mux(self.last_word, 0, word + 1))
        if words > 1 and self.identity.kind == "trainer":
            # A row that was half stored and half asked would leave the trainer out of step for good.
            storing = Signal()
            with m.If(word == 0):
                m.d.sync += storing.eq(stored)
            with m.Else():
                m.d.comb += stored.eq(storing)
        counts: dict[Register, Value] = {}
        for register, event in zip(
            regs.COUNTERS, (taken & self.last_word, self.o.valid & self.o.ready), strict=True
        ):
            if register in self.registers:
                counts[register] = count = Signal(WORD_BITS, name=register.name.lower())
                with m.If(event):
                    m.d.sync += count.eq(count + 1)
        return counts

    def _reach_weights(self, m: Module, busy: Value) -> dict[Register, Value]:
        w, r = self.core.w, self.core.r
        value = Signal(signed(self.identity.value_bits), name="weight")
        m.d.comb += [w.payload.value.eq(value), r.ready.eq(1)]
        with m.If(w.ready):
            m.d.sync += w.valid.eq(0)
        with m.If(r.valid):
            m.d.sync += [value.eq(r.payload.value), busy.eq(0)]
        with m.If(~busy):
            with m.If(self._written(regs.WEIGHT_LOW)):
                m.d.sync += value[:WORD_BITS].eq(self.write_data)
            with m.If(self._written(regs.WEIGHT_HIGH)):
                m.d.sync += value[WORD_BITS:].eq(self.write_data)
            with m.If(self._written(regs.WEIGHT_REQUEST) & ~self._beyond_weights()):
                m.d.sync += [w.valid.eq(1), busy.eq(1)]
                m.d.sync += [
                    w.payload[n].eq(self._field(regs.WEIGHT_REQUEST, n)) for n in ("address", "write")
                ]
        return {regs.WEIGHT_LOW: value, regs.WEIGHT_HIGH: value.shift_right(WORD_BITS)}

    def _beyond_weights(self) -> Value:
        """The address has a bit that the core does not, so it would fall on some other weight."""
        return self._field(regs.WEIGHT_REQUEST, "address")[len(self.core.w.payload.address) :].any()

    def _weights_refuse(self, busy: Value | None) -> Value:
        if busy is None:
            return Const(0)
        requesting = self.index == regs.WEIGHT_REQUEST.index
        storing = self.index.matches(regs.WEIGHT_LOW.index, regs.WEIGHT_HIGH.index)
        return busy & (requesting | storing) | requesting & self._beyond_weights()


def _sticky(m: Module, event: Value, name: str) -> Value:
    flag = Signal(name=name)
    m.d.sync += flag.eq(flag | event)
    return flag
