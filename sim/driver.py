"""Rows into a core's ports and answers out of them, on any simulator."""

import numpy as np

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port, Span
from pocketron.golden.packing import Framing
from pocketron.hw.bus.rows import RowFormat
from pocketron.hw.datasheet import Datasheet
from pocketron.sim.check import Mismatch, MismatchError
from pocketron.sim.harness import Until, command_layout
from pocketron.sim.session import Session, Table

_START_UP_CLOCKS = 1024


def port_widths(model: Model, datasheet: Datasheet) -> dict[str, int]:
    """The ports without which a core for this model cannot be driven."""
    options = datasheet.options
    if options.bus == "uart":
        return dict.fromkeys(("rx", "tx", "busy"), 1)
    prefixes = ("", "") if options.bus == "none" else ("i_", "o_")
    per_beat = datasheet.inputs_per_beat if options.lanes else model.inputs.count
    needed = {
        f"{prefixes[0]}x": Framing(model.inputs.ports, per_beat).width,
        f"{prefixes[1]}y": sum(port.bits for port in model.output_ports),
    }
    if options.bus != "none":
        needed |= dict.fromkeys(("i_valid", "i_ready", "o_valid"), 1)
    if options.core != "frozen":
        needed |= {"i_target": sum(target_widths(model)), "i_learn": 1}
    return needed


def check_ports(model: Model, datasheet: Datasheet) -> None:
    """Refuse a Verilog file whose ports cannot be those of this model."""
    for name, bits in port_widths(model, datasheet).items():
        if (found := datasheet.widths.get(name)) != bits:
            has = f"a {found}-bit port {name}" if found else f"no port {name}"
            raise InputError(f"the Verilog's header lists {has}, but this model needs one of {bits} bits")


def row_format(model: Model, sheet: Datasheet, data: Rows | None) -> RowFormat:
    """On a bus of bytes. `data` are the rows that a trainer may hold already."""
    options = sheet.options
    preloaded = data.targets if data is not None and sheet.preloaded_rows else None
    dont_cares = bool(model.training and model.training.dont_cares) or (
        preloaded is not None and bool((preloaded < 0).any())
    )
    per_word = sheet.inputs_per_beat if options.lanes else model.inputs.count
    return RowFormat.of(model, options.core, per_word, dont_cares and options.core == "trainer")


def patience(model: Model, datasheet: Datasheet) -> int:
    """The clocks to wait for a core. One with weights in RAM may first have to restore each of them."""
    weights = sum(layer.neurons * (len(layer.weights[0]) + 1) for layer in model.layers)
    return _START_UP_CLOCKS + 4 * weights + 256 * (datasheet.latency + datasheet.interval)


def row_beats(
    model: Model, datasheet: Datasheet, x: Ints, targets: Ints | None, learn: np.ndarray | int
) -> Table:
    """A command for each beat of these rows, with only the data ports set."""
    framing, widths = Framing(model.inputs.ports, datasheet.inputs_per_beat), datasheet.widths
    beats = Table.blank(command_layout(datasheet), len(x) * framing.beats)
    beats.set_fields("i_x" if "i_x" in widths else "x", framing.slots, framing.codes(x))
    if targets is not None:
        targets = np.repeat(targets, framing.beats, axis=0)
        beats.set_fields("i_target", target_widths(model), np.maximum(targets, 0))
        if "i_ignore" in widths:
            beats.set_fields("i_ignore", [1] * targets.shape[1], (targets < 0).astype(np.int8))
    return beats.set(i_learn=np.repeat(learn, framing.beats) if isinstance(learn, np.ndarray) else learn)


class Driver:
    def __init__(self, session: Session, model: Model) -> None:
        self.session, self.model, self.sheet = session, model, session.datasheet
        self.framing = Framing(model.inputs.ports, self.sheet.inputs_per_beat)
        self.streams = self.sheet.options.bus != "none"
        self.patience = patience(model, self.sheet)

    def reset(self) -> Table:
        self.session.answers = 0
        return self.session.commands(1, rst=1, mark=self.streams)

    def idle(self, clocks: int) -> Table:
        return self.session.commands(1, limit=clocks - 1, mark=1)

    def rows(self, x: Ints, targets: Ints | None = None, learn: np.ndarray | int = 0) -> Table:
        """A command for each beat, which offers it until it is taken."""
        beats = row_beats(self.model, self.sheet, x, targets, learn)
        return beats.set(i_valid=1, until=Until.TAKEN, limit=self.patience) if self.streams else beats

    def drain(self, more_answers: int, stall: int = 0) -> Table:
        """Wait for the answers, and a little longer in case there are too many."""
        self.session.answers += more_answers
        wait = self.session.commands(
            1, until=Until.ANSWERED, answers=self.session.answers % 2**32, limit=self.patience
        )
        return Table.joined([wait.set(stall=stall), self.idle(self.sheet.latency + 2)])

    def outputs(self, records: Table) -> Ints:
        """The numbers `[record, output]` on the answer port."""
        ports = self.model.output_ports
        codes = records.fields(
            "o_y" if self.streams else "y", [p.bits for p in ports], ports[0].kind == "signed"
        )
        return 2 * codes - 1 if ports[0].kind == "bipolar" else codes

    def ask(self, x: Ints) -> Ints:
        """The hardware's answers `[row, output]`."""
        if not self.streams:
            commands = Table.joined([self.rows(x), self.session.commands(self.sheet.latency)])
            due = np.arange(len(commands)) >= self.sheet.latency  # before that, `y` may be unknown
            return self.outputs(self.session.run(commands.set(mark=due)))
        records = self.session.run(self.rows(x), self.drain(len(x)))
        answers = self.outputs(records.pick(transfers(records)))
        if len(answers) != len(x):
            raise MismatchError(
                Mismatch("the stream", self.session.clock, "the count of answers", len(x), len(answers))
            )
        return answers


def transfers(records: Table, stream: str = "o") -> np.ndarray:
    """Which records are of a clock in which an answer was taken."""
    return (records[f"{stream}_valid"] & records["o_ready"]) == 1


def target_widths(model: Model) -> list[int]:
    neurons = model.layers[-1].neurons
    return [Port.holding(Span(0, neurons - 1)).bits] if model.activation == "argmax" else [1] * neurons
