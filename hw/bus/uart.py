"""Any stream core on a serial line."""

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from pocketron.golden.model import Model
from pocketron.hw.bus.control import Controlled
from pocketron.hw.bus.uart_frames import Deframer, Framer
from pocketron.hw.bus.uart_protocol import Speed, buffer_bytes, item_bytes
from pocketron.hw.bus.uart_requests import RequestServer
from pocketron.hw.bus.uart_serial import Receiver, Transmitter
from pocketron.hw.core import Core
from pocketron.hw.options import CoreOptions


class UartCore(Core):
    """`latency` and `interval` are those of the stream core inside."""

    rx: Signal
    tx: Signal
    busy: Signal

    def __init__(self, core: Core, model: Model, options: CoreOptions) -> None:
        self.core, self.speed = core, Speed.of(options)
        self.control = Controlled(core, options.core, model, counters=False)
        self.framing, self.output_ports = core.framing, core.output_ports
        self.learning, self.preloaded_rows = core.learning, core.preloaded_rows
        self.latency, self.interval = core.latency, core.interval
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1)})

    def chosen_options(self) -> dict[str, object]:
        return self.core.chosen_options() | vars(self.speed)

    def port_notes(self) -> dict[str, str]:
        return {
            "rx": "requests from the host; it may change at any time",
            "tx": "replies to the host",
            "busy": "it is training, or has a request to serve or a reply to send",
        }

    def notes(self) -> list[str]:
        speed, rows = self.speed, self.control.format
        items = ", ".join(f"{operation.name} {size}" for operation, size in item_bytes(rows).items())
        return [
            "That is the stream core inside. Rows, answers and registers travel in frames on a serial line "
            f"of {speed.baud} baud, 8N1: {speed.clocks_per_bit} clocks a bit at {speed.clock_mhz:g} MHz.",
            f"Bytes in an item of a request: {items}. Bytes in an answer: {rows.answer_bytes}. "
            f"Bytes in the buffer for requests: {buffer_bytes(rows)}.",
            *self.core.notes(),
        ]

    def elaborate(self, platform: object) -> Module:
        m, rows = Module(), self.control.format
        m.submodules.receiver = receiver = Receiver(self.speed.clocks_per_bit)
        m.submodules.deframer = deframer = Deframer(item_bytes(rows), buffer_bytes(rows))
        m.submodules.server = server = RequestServer(self.control)
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self.speed.clocks_per_bit)
        wiring.connect(m, deframer.o, server.i)
        wiring.connect(m, server.o, framer.i)
        wiring.connect(m, framer.o, transmitter.i)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            deframer.data.eq(receiver.data),
            deframer.valid.eq(receiver.valid),
            deframer.broken.eq(receiver.broken),
            server.fault.eq(deframer.fault),
            self.tx.eq(transmitter.tx),
        ]
        m.d.sync += self.busy.eq(deframer.holding | server.busy | transmitter.active)
        return m
