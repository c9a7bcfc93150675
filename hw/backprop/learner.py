# amaranth: UnusedElaboratable=no
"""The datapath of backpropagation, for the online core and the trainer."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.backprop.network import Network
from pocketron.golden.packing import Framing
from pocketron.hw.backprop.lanes import Lanes
from pocketron.hw.backprop.neurons import Neurons
from pocketron.hw.backprop.readback import NetworkReadback, WeightPort
from pocketron.hw.backprop.schedule import ANSWER, Schedule
from pocketron.hw.backprop.sequencer import Sequencer
from pocketron.hw.backprop.sweep import Sweep
from pocketron.hw.core import stream_of, width_of
from pocketron.hw.folded.activation import Argmax, Outputs
from pocketron.hw.folded.beats import BeatDecoder, framing_note
from pocketron.hw.folded.memory import Ram
from pocketron.hw.folded.timing import WARM_UP_CLOCKS, delayed, raised


class BackpropLearner(wiring.Component):
    """Answers each row from `i` on `o`, and if `learn` is set moves every weight by backpropagation.

    All rows take `interval` clocks. An answer is from before its row's update, and shows after it;
    `wrong` says that an error was not small. After reset, `i.ready` is low for up to `startup` clocks.

    If the weights start at random, `reseed` takes `seed`. Then, while no row is in flight, `redraw` draws
    new weights within `control_clocks`; `clear` does so too, and lowers `saturated`. `trace` shows the last
    layer's sums, and each write to the weights: the `lanes` that are set of the word at `address`.
    """

    i: stream.Interface
    o: stream.Interface
    w: stream.Interface
    r: stream.Interface
    saturated: Signal
    seed: Signal
    reseed: Signal
    redraw: Signal
    clear: Signal
    trace: Any

    def __init__(
        self, network: Network, lanes: int | None, *, ignore: bool = False, readback: bool = False
    ) -> None:
        self.network, self._readback = network, readback
        self.schedule = schedule = Schedule.of(network, lanes)
        self.lanes, self.latency, self.interval = schedule.lanes, schedule.latency, schedule.interval
        self.framing = Framing(network.inputs.ports, min(self.lanes, network.inputs.count))
        self._weights = Ram(
            signed(network.stored_bits), self.lanes, schedule.first_weights[-1], lane_writes=True
        )
        self._sweep = Sweep(schedule)
        self.control_clocks, self.startup = self._sweep.clocks, self._sweep.clocks + WARM_UP_CLOCKS
        row = {"x": self.framing.width, "target": width_of(network.target_ports), "learn": 1}
        members = {
            "i": In(stream_of(**row, ignore=network.groups if ignore else 0)),
            "o": Out(stream_of(y=width_of(network.output_ports), wrong=1)),
            "saturated": Out(1),
        }
        if not network.start:
            trace = {
                "sums": data.ArrayLayout(signed(network.sum_span.signed_bits), network.neurons),
                "write": 1,
                "lanes": self.lanes,
                "address": len(self._weights.write_address),
                "data": data.ArrayLayout(signed(network.stored_bits), self.lanes),
            }
            members |= {"seed": In(32), "reseed": In(1), "redraw": In(1), "clear": In(1)}
            members["trace"] = Out(wiring.Signature({name: Out(shape) for name, shape in trace.items()}))
        super().__init__(members | (NetworkReadback(network).members if readback else {}))

    def chosen_options(self) -> dict[str, object]:
        return {"lanes": self.lanes, "weight_bits": self.network.weight_bits, "rate": self.network.rate}

    def notes(self) -> list[str]:
        """For the Verilog header."""
        network = self.network
        shape = "-".join(map(str, (network.inputs.count, *network.sizes)))
        return [
            f"Backpropagation through a {shape} network on {self.lanes} lanes, which are busy in "
            f"{self.schedule.busy:.0%} of the clocks. {framing_note(self.framing)} Every row takes the same "
            "time, whether or not it is learnt.",
            f"Weights are signed {network.weight_bits}-bit numbers "
            f"with {network.fraction} fraction bits, and "
            f"saturate. Each is stored with {network.guard_bits} more "
            "bits below, which gather small updates. "
            "Neurons are numbered through all layers. Sums are exact.",
            f"After configuration or reset, no row is answered for up to {self.startup} clocks while the "
            "weights return to their start.",
        ]

    def place(self, address: int, lane: int) -> int | None:
        """Where this lane of a word is among all weights in the golden model's order; None for padding."""
        schedule, before = self.schedule, 0
        for k, (size, fan_in) in enumerate(zip(self.network.sizes, self.network.fan_ins, strict=True)):
            neuron, word = divmod(address - schedule.first_weights[k], schedule.words[k])
            if neuron < size:
                index = word * self.lanes + lane
                return (
                    before + neuron * (fan_in + 1) + (index + 1) % (fan_in + 1) if index <= fan_in else None
                )
            before += size * (fan_in + 1)
        return None

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(self.schedule)
        m.submodules.neurons = neurons = Neurons(self.schedule, sequencer.step)
        m.submodules.lanes = lanes = Lanes(self.schedule, sequencer.step, neurons.delta)
        m.d.comb += [
            neurons.sum.eq(lanes.sum),
            neurons.summed.eq(lanes.summed),
            neurons.slot.eq(lanes.slot),
            Cat(neurons.errors).eq(Cat(lanes.errors)),
        ]
        is_open = self._keep_weights(m, sequencer, lanes)
        m.d.comb += [
            sequencer.offered.eq(self.i.valid & is_open),
            self.i.ready.eq(sequencer.loading & is_open),
        ]
        self._keep_values(m, sequencer, lanes, neurons)
        self._answer(m, sequencer, lanes, neurons)
        return m

    def _keep_weights(self, m: Module, sequencer: Sequencer, lanes: Lanes) -> Value:
        """The memory of weights, and its three writers. Returns whether a beat may come."""
        m.submodules.weights = weights = self._weights
        m.submodules.sweep = sweep = self._sweep
        is_open, other = ~sweep.busy, Signal.like(sweep.value)
        m.d.comb += [
            weights.read_address.eq(sequencer.step.address),
            Cat(lanes.weights).eq(Cat(weights.read_data)),
            other.eq(sweep.value),
            weights.write_address.eq(sweep.address),
            weights.write.eq(sweep.lanes),
        ]
        if self._readback:
            m.submodules.port = port = WeightPort(self.schedule, weights.read_data, self.w, self.r)
            between_rows = sequencer.loading & sequencer.beat.first
            m.d.comb += port.idle.eq(is_open & between_rows & ~sequencer.owing)
            is_open &= ~(between_rows & self.w.valid)
            with m.If(port.serving):
                m.d.comb += [weights.read_address.eq(port.address), weights.write_address.eq(port.address)]
                m.d.comb += [other.eq(self.w.payload.value), weights.write.eq(port.lanes)]
        with m.If(lanes.write):
            m.d.comb += [weights.write_address.eq(lanes.address), weights.write.eq(-1)]
        for written, moved in zip(weights.write_data, lanes.moved, strict=True):
            m.d.comb += written.eq(Mux(lanes.write, moved, other))
        with m.If(lanes.clamping):
            m.d.sync += self.saturated.eq(1)
        if not self.network.start:
            m.d.comb += [sweep.seed.eq(self.seed), sweep.reseed.eq(self.reseed)]
            m.d.comb += sweep.draw.eq(self.redraw | self.clear)
            with m.If(self.clear):
                m.d.sync += self.saturated.eq(0)
            with m.If(weights.write.any()):
                m.d.comb += [self.trace.write.eq(1), self.trace.lanes.eq(weights.write)]
                m.d.comb += [
                    self.trace.address.eq(weights.write_address),
                    self.trace.data.eq(Cat(weights.write_data)),
                ]
        return is_open

    def _keep_values(self, m: Module, sequencer: Sequencer, lanes: Lanes, neurons: Neurons) -> None:
        """The memory of the row and of the hidden outputs. Its padding stays zero, and so moves no weight."""
        network, row, beat = self.network, self.i.payload, sequencer.beat
        m.submodules.decoder = decoder = BeatDecoder(
            self.framing, network.inputs.centres, network.input_shifts
        )
        depth = self.schedule.first_values[-1]
        m.submodules.values = values = Ram(
            lanes.values[0].shape(), self.lanes, depth, lane_writes=True, zeroed=True
        )
        storing = delayed(m, beat.step, decoder.latency, "storing", reset=True)
        m.d.comb += [
            decoder.x.eq(row.x),
            decoder.beat.eq(beat.value),
            values.read_address.eq(sequencer.step.word),
            Cat(lanes.values).eq(Cat(values.read_data)),
            values.write_address.eq(
                Mux(storing, delayed(m, beat.value, decoder.latency, "beat"), neurons.word)
            ),
            values.write.eq(neurons.lanes | storing.replicate(len(decoder.values))),
            *(written.eq(neurons.value) for written in values.write_data),
        ]
        with m.If(storing):
            m.d.comb += [
                port.eq(value) for port, value in zip(values.write_data, decoder.values, strict=False)
            ]
        with m.If(beat.step):
            m.d.sync += [
                sequencer.learn.eq(row.learn),
                neurons.target.eq(row.target),
                neurons.ignore.eq(row.ignore),
            ]

    def _answer(self, m: Module, sequencer: Sequencer, lanes: Lanes, neurons: Neurons) -> None:
        network, sum_bits = self.network, len(lanes.sum)
        m.submodules.answer = answer = (
            Argmax(network.neurons, sum_bits, self.schedule.words[-1])
            if network.activation == "argmax"
            else Outputs(network.activation, network.neurons, sum_bits, network.output_ports[0].bits)
        )
        m.d.comb += [
            answer.sum.eq(lanes.sum),
            answer.valid.eq(lanes.summed & (lanes.slot < network.neurons)),
            self.o.payload.y.eq(answer.y),
            sequencer.taken.eq(self.o.valid & self.o.ready),
        ]
        raised(
            m, self.o.valid, delayed(m, sequencer.finished, ANSWER - 1, "finished", reset=True), self.o.ready
        )
        wrong = Signal()
        raised(m, wrong, neurons.large, sequencer.taken)
        m.d.comb += self.o.payload.wrong.eq(wrong)
        if not network.start:
            with m.If(answer.valid):
                m.d.sync += self.trace.sums.eq(Cat(self.trace.sums.as_value()[sum_bits:], lanes.sum))
