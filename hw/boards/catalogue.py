"""The boards of amaranth-boards that have a UART, by name."""

import difflib
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from amaranth.build import Platform

from pocketron.golden.errors import InputError, ToolError

# Fast enough for any serial line, and slow enough for the learning cores, whose sums take one clock.
USUAL_CLOCK_LIMIT_MHZ = 27.0
_FAMILIES = {"IceStorm": "ice40", "Trellis": "ecp5"}
_VENDOR_TOOLS = ("Vivado", "ISE", "Quartus", "Gowin")


@dataclass(frozen=True)
class Board:
    name: str
    definition: type
    toolchain: str
    part: str
    oscillator_mhz: float

    @property
    def family(self) -> str | None:
        """`ice40` or `ecp5`; None for a part that needs its vendor's tools."""
        return _FAMILIES.get(self.toolchain)

    def platform(self) -> Any:
        """A new one each time, because a platform gives each pin out once."""
        return self.definition(toolchain="Gowin") if self.toolchain == "Gowin" else self.definition()

    def halvings(self, limit_mhz: float | None) -> int:
        """How often the oscillator is halved to give a clock within the limit."""
        count = 0
        while self.oscillator_mhz / 2**count > (limit_mhz or USUAL_CLOCK_LIMIT_MHZ):
            count += 1
        return count

    def clock_mhz(self, limit_mhz: float | None = None) -> float:
        return self.oscillator_mhz / 2 ** self.halvings(limit_mhz)


def board_named(name: str) -> Board:
    """Case, dashes and underscores do not matter."""
    for board in boards().values():
        if _letters(board.name) == _letters(name):
            return board
    near = [known for known in boards() if _letters(name) and _letters(known).startswith(_letters(name))]
    near = near or difflib.get_close_matches(name.lower(), boards())
    hint = f" (nearest: {', '.join(near)})" if near else ""
    raise InputError(f"--board {name}: no board with a UART has that name{hint}; --list-boards shows all")


@cache
def boards() -> dict[str, Board]:
    found = {}
    for name, definition in _definitions():
        try:
            platform = definition()
        except ValueError:  # a part that this Amaranth does not know
            continue
        # Gowin's default is an open toolchain that is not among the YoWASP tools installed here.
        toolchain = "Gowin" if platform.toolchain == "Apicula" else platform.toolchain
        if ("uart", 0) in platform.resources and toolchain in (*_FAMILIES, *_VENDOR_TOOLS):
            part = platform.part if toolchain == "Gowin" else platform.device
            found[name] = Board(name, definition, toolchain, part, platform.default_clk_frequency / 1e6)
    return dict(sorted(found.items()))


def _definitions() -> Iterator[tuple[str, type]]:
    """A board is named after its module and, where that has variants, the rest of its class's name."""
    try:
        import amaranth_boards
    except ImportError:
        raise ToolError(
            "amaranth-boards is not installed; it comes with the fpga extra: pip install '.[fpga]'"
        ) from None
    for listed in pkgutil.iter_modules(amaranth_boards.__path__):
        if listed.ispkg:
            continue
        module = importlib.import_module(f"amaranth_boards.{listed.name}")
        variants = {
            _letters(name).removesuffix("platform"): member
            for name, member in inspect.getmembers(module, inspect.isclass)
            if issubclass(member, Platform) and member.__module__ == module.__name__ and name[0] != "_"
        }
        for letters, definition in variants.items():
            variant = letters.removeprefix(_letters(listed.name)) if len(variants) > 1 else ""
            yield "-".join(filter(None, (*listed.name.split("_"), variant))), definition


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
