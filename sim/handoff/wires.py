"""Rows and answers as the words that pass a core's ports, on each kind of bus."""

from collections.abc import Iterator

from pocketron.golden.dataset import Rows
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.packing import pack_row
from pocketron.hw.bus.driver import starting
from pocketron.hw.bus.uart_protocol import DONE, TAG_BITS, Operation
from pocketron.hw.datasheet import Datasheet
from pocketron.sim.board.frames import access_item, framed, row_items
from pocketron.sim.driver import row_beats, row_format
from pocketron.sim.stream_check import Batch

_ROW_FIELDS = ("x", "i_x", "i_target", "i_ignore", "i_learn")


class Wires:
    """Gathers the `beats` to send on the ports `fields`, and the `answers` to expect."""

    def __init__(self, model: Model, sheet: Datasheet, preloaded: Rows | None) -> None:
        self._model, self._sheet, self._format = model, sheet, row_format(model, sheet, preloaded)
        self.beats: list[int] = []
        self.answers: list[int] = []

    @property
    def fields(self) -> dict[str, int]:
        return {name: self._sheet.widths[name] for name in _ROW_FIELDS if name in self._sheet.widths}

    def send(self, batch: Batch, y: Ints | None) -> None:
        """`y` is None for rows that a trainer stores."""
        commands = row_beats(self._model, self._sheet, batch.x, batch.targets, batch.learn)
        words = [0] * len(commands)
        for name, bits in reversed(self.fields.items()):
            words = [word << bits | commands.whole(beat, name) for beat, word in enumerate(words)]
        self.beats += words
        self.answers += [] if y is None else [pack_row(self._model.output_ports, row) for row in y.tolist()]

    def start(self, seed: int, budget: int) -> None:
        """The bench does it, unless it takes beats."""

    def _each(self, batch: Batch, y: Ints | None) -> Iterator[tuple[Ints, Ints | None, bytes]]:
        """Each row, its targets if it is to be learnt, and the bytes of its answer."""
        for row, learns in enumerate(batch.learn):
            targets = batch.targets[row : row + 1] if learns and batch.targets is not None else None
            answer = b""
            if y is not None:
                word = pack_row(self._model.output_ports, y[row].tolist())
                answer = word.to_bytes(self._format.answer_bytes, "little")
            yield batch.x[row : row + 1], targets, answer


class AxiWires(Wires):
    @property
    def fields(self) -> dict[str, int]:
        return {"s_axis_tdata": self._sheet.widths["s_axis_tdata"]}

    def send(self, batch: Batch, y: Ints | None) -> None:
        inward, outward = (self._sheet.widths[f"{side}_axis_tdata"] // 8 for side in "sm")
        for x, targets, answer in self._each(batch, y):
            self.beats += _words(self._format.pack(x, targets, inward), inward)
            self.answers += _words(answer, outward)


class UartWires(Wires):
    @property
    def fields(self) -> dict[str, int]:
        return {"a byte": 8}

    def send(self, batch: Batch, y: Ints | None) -> None:
        for x, targets, answer in self._each(batch, y):
            operation = Operation.ASK if targets is None else Operation.LEARN
            self._request(operation, row_items(self._format, x, targets).tobytes(), answer)

    def start(self, seed: int, budget: int) -> None:
        # A write's reply has the word from before it, which is 0 after a reset.
        items = b"".join(map(access_item, starting(seed, budget)))
        self._request(Operation.REGISTERS, items, bytes(len(items)))

    def _request(self, operation: Operation, items: bytes, reply: bytes) -> None:
        self.beats += framed(bytes([operation << TAG_BITS]) + items)
        self.answers += framed(bytes([DONE | operation << TAG_BITS]) + reply)


def _words(data: bytes, size: int) -> list[int]:
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
