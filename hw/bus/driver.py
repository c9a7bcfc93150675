"""A core's registers from Python, over any bus."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.learning import Matrix
from pocketron.golden.model import Model
from pocketron.golden.numbers import Span
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.identity import Identity
from pocketron.hw.bus.registers import WORD_BITS, Register
from pocketron.hw.bus.rows import RowFormat

_WORD_MASK = (1 << WORD_BITS) - 1
_WEIGHTS_AT_ONCE = 64
_Request = tuple[int, int | None]  # a weight's address, and any value to store there


class RefusedError(ToolError):
    """The core did not allow an access."""


class Access(NamedTuple):
    register: Register
    value: int | None = None  # None reads


class Transport(ABC):
    """Carries register accesses to a core."""

    @abstractmethod
    def exchange(self, accesses: Sequence[Access]) -> list[int | None]:
        """Make them in order. Gives the word of a read, 0 for a write, and None for one that was refused."""


class MemoryMapped(Transport):
    """Over two functions that read and write a 32-bit word at a byte offset from the core's base address."""

    def __init__(self, read: Callable[[int], int], write: Callable[[int, int], object]) -> None:
        self._read, self._write = read, write

    def exchange(self, accesses: Sequence[Access]) -> list[int | None]:
        replies: list[int | None] = []
        for register, value in accesses:
            if value is not None:
                self._write(register.offset, value)
            replies.append(self._read(register.offset) if value is None else 0)
        return replies


class RegisterDriver:
    """`patience` is how many seconds a weight may keep the driver waiting.

    `pipelined` sends the requests for many weights ahead of their replies. It suits a transport that is slow
    to reply, and on which a refused access is harmless; on a processor's bus it may be a fault.
    """

    def __init__(self, transport: Transport, *, patience: float = 5, pipelined: bool = False) -> None:
        self.transport, self._patience, self._pipelined = transport, patience, pipelined

    def run(self, *accesses: Access) -> list[int]:
        words = []
        for (register, value), word in zip(accesses, self.transport.exchange(accesses), strict=True):
            if word is None:
                action = "read" if value is None else "written"
                raise RefusedError(f"the core refused to let its register {register.name} be {action}")
            words.append(word)
        return words

    def read(self, register: Register) -> int:
        return self.run(Access(register))[0]

    @cached_property
    def identity(self) -> Identity:
        common = (regs.MAGIC, regs.FINGERPRINT, regs.CORE, regs.FORMAT)
        words = dict(zip(common, self.run(*map(Access, common)), strict=True))
        if Identity.from_words(words).kind == "trainer":
            words[regs.CAPACITY] = self.read(regs.CAPACITY)
        return Identity.from_words(words)

    def row_format(self, model: Model) -> RowFormat:
        """Refuses a core that was not generated for `model`."""
        identity = self.identity
        identity.check_suits(model)
        return RowFormat.of(model, identity.kind, identity.inputs_per_word, identity.dont_cares)

    def status(self) -> Mapping[str, int]:
        return regs.STATUS.unpack(self.read(regs.STATUS))

    def reset(self) -> None:
        self.run(Access(regs.CONTROL, regs.CONTROL.pack(reset=1)))

    def start(self, seed: int, budget: int) -> None:
        """Train on the stored rows. `status()` tells when that is done."""
        self._need(regs.SEED, "train by itself")
        if not (0 <= seed <= _WORD_MASK and 0 <= budget <= _WORD_MASK):
            raise InputError(f"the seed and the budget are from 0 to {_WORD_MASK}, not {seed} and {budget}")
        self.run(*starting(seed, budget))

    def read_weights(self, model: Model) -> Matrix:
        """`[neuron][weight]` as the golden model's learners hold them, with the bias weight first."""
        lengths = self._row_lengths(model)
        values = iter(self._visit([(address, None) for address in self._addresses(lengths)]))
        return tuple(tuple(next(values) for _ in range(length)) for length in lengths)

    def write_weights(self, model: Model, weights: Matrix) -> None:
        lengths, span = self._row_lengths(model), Span.of_signed(self.identity.value_bits)
        if [len(row) for row in weights] != lengths:
            raise InputError("the weights do not have the model's shape: a row for each neuron, bias first")
        values = [int(weight) for row in weights for weight in row]
        if not span.low <= min(values) <= max(values) <= span.high:
            raise InputError(f"the core's weights are from {span.low} to {span.high}, and these are not")
        self._visit(list(zip(self._addresses(lengths), values, strict=True)))

    def _need(self, register: Register, action: str) -> None:
        if self.identity.kind not in register.kinds:
            raise InputError(f"the {self.identity.kind} core cannot {action}")

    def _row_lengths(self, model: Model) -> list[int]:
        self._need(regs.WEIGHT_REQUEST, "read or write its weights")
        self.identity.check_suits(model)
        return [len(row) + 1 for layer in model.layers for row in layer.weights]

    def _addresses(self, lengths: Sequence[int]) -> list[int]:
        bits = self.identity.index_bits
        return [neuron << bits | index for neuron, length in enumerate(lengths) for index in range(length)]

    def _visit(self, requests: Sequence[_Request]) -> list[int]:
        """The weight at each address, from before any value that comes with it is stored there."""
        weights: list[int] = []
        self._wait_for_weight()
        for first in range(0, len(requests), _WEIGHTS_AT_ONCE):
            part = requests[first : first + _WEIGHTS_AT_ONCE]
            weights += (self._pipelined and self._visit_ahead(part)) or map(self._visit_one, part)
        return weights

    def _visit_one(self, request: _Request) -> int:
        self.run(*self._asking(request))
        self._wait_for_weight()
        return _signed(self.run(*map(Access, self._halves)))

    def _visit_ahead(self, requests: Sequence[_Request]) -> list[int]:
        """Empty if the core could not keep up. All must then be done again, since any may have gone amiss."""
        reads = [Access(register) for register in (regs.STATUS, *self._halves)]
        replies = self.transport.exchange(
            [a for request in requests for a in (*self._asking(request), *reads)]
        )
        words, size = [word for word in replies if word is not None], len(replies) // len(requests)
        found = [words[end - len(reads) : end] for end in range(size, len(words) + 1, size)]
        if None in replies or any(regs.STATUS.unpack(status)["weight_busy"] for status, *_ in found):
            self._wait_for_weight()
            return []
        return [_signed(halves) for _, *halves in found]

    @property
    def _halves(self) -> tuple[Register, ...]:
        return (regs.WEIGHT_LOW, regs.WEIGHT_HIGH)[: 1 + (self.identity.value_bits > WORD_BITS)]

    def _asking(self, request: _Request) -> list[Access]:
        address, value = request
        ask = Access(regs.WEIGHT_REQUEST, regs.WEIGHT_REQUEST.pack(address=address, write=value is not None))
        if value is None:
            return [ask]
        return [
            *(Access(half, value >> WORD_BITS * k & _WORD_MASK) for k, half in enumerate(self._halves)),
            ask,
        ]

    def _wait_for_weight(self) -> None:
        deadline = time.monotonic() + self._patience
        while (status := self.status())["weight_busy"]:
            if time.monotonic() > deadline:
                cause = (
                    "it is training" if status["training"] else "a row is half sent, or an answer not taken"
                )
                raise ToolError(f"the core served no weight in {self._patience:g} s: {cause}")


def starting(seed: int, budget: int) -> list[Access]:
    return [
        Access(regs.SEED, seed),
        Access(regs.BUDGET, budget),
        Access(regs.CONTROL, regs.CONTROL.pack(start=1)),
    ]


def _signed(words: Sequence[int]) -> int:
    data = b"".join(word.to_bytes(regs.WORD_BYTES, "little") for word in words)
    return int.from_bytes(data, "little", signed=True)
