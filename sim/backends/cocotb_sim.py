"""The exported Verilog under cocotb, on Icarus or Verilator."""

import logging
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path
from typing import ClassVar

from pocketron.golden.errors import ToolError
from pocketron.hw.datasheet import TRACE_MACRO
from pocketron.hw.tools import built_once, cache_entry, cause_in, run_tool, start_tool, stop_tool
from pocketron.sim.backends.base import WIDE_PIECE_BITS, Advance, Backend, Reply, Request
from pocketron.sim.backends.sources import FILES, Sources
from pocketron.sim.device import Device
from pocketron.sim.harness import NAME

log = logging.getLogger(__name__)
BUILD_SECONDS = 3600
_BENCH = (sys.executable, "-m", "pocketron.sim.backends.cocotb_bench")
_MOST_REQUEST_BYTES = 1 << 15  # fits a pipe, so that sending to a hung simulator cannot block


def _patience() -> float:
    """Seconds to wait for a reply. Requests are sized to take a fraction of one."""
    return float(os.environ.get("POCKETRON_TIMEOUT") or 60)


class CocotbBackend(Backend):
    product: ClassVar[str]  # the one file that a build makes
    options: ClassVar[tuple[str, ...]] = ()

    @contextmanager
    def start(self, device: Device) -> Iterator[Advance]:
        sources = Sources.of(device, WIDE_PIECE_BITS)
        entry = cache_entry(
            self.name, sources.code, *self.options, self.version(), version("cocotb"), sys.prefix
        )
        build = built_once(entry, lambda folder: self._build(sources, folder))
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pocketron-")))
            requests, replies = (
                stack.enter_context(_named_pipe(folder / name)) for name in ("requests", "replies")
            )
            output = stack.enter_context((folder / "log").open("wb"))
            # Settings meant for the user's own cocotb tests, or for pytest, must not steer this one.
            env = {
                key: value for key, value in os.environ.items() if not key.startswith(("COCOTB_", "PYTEST_"))
            }
            process = start_tool([*_BENCH, "test", self.name, NAME, build], folder, output.fileno(), env)
            stack.callback(stop_tool, process)
            requests.send((sources.command_pieces, sources.record_pieces))

            def receive() -> Reply:
                deadline = time.monotonic() + _patience()
                while not replies.poll(0.1):
                    if process.poll() is not None:
                        cause = cause_in((folder / "log").read_text(errors="replace"))
                        raise ToolError(f"{self.name} stopped before the check was done: {cause}")
                    if time.monotonic() > deadline:
                        raise ToolError(
                            f"{self.name} hung: no progress in {_patience():g} s (see POCKETRON_TIMEOUT)"
                        )
                return replies.recv()

            def advance(request: Request) -> Reply:
                count = min(request.max_clocks, max(_MOST_REQUEST_BYTES // request.command_bytes, 1))
                requests.send(
                    request._replace(commands=bytes(request.commands[: count * request.command_bytes]))
                )
                return receive()

            yield advance

    def _build(self, sources: Sources, folder: Path) -> None:
        # The Makefiles that Verilator writes cannot work in a folder with a space in its name.
        plain = None if re.fullmatch(r"[\w/.-]+", tempfile.gettempdir(), re.ASCII) else "/tmp"
        with tempfile.TemporaryDirectory(prefix="pocketron-", dir=plain) as name:
            sources.write(Path(name))
            command = [*_BENCH, "build", self.name, NAME, "build", f"-D{TRACE_MACRO}", *self.options, *FILES]
            try:
                run_tool(self.name, command, Path(name), BUILD_SECONDS)
            except ToolError as error:
                raise ToolError(str(error).replace(f"{name}/", "")) from None
            shutil.move(Path(name, "build", self.product), folder / self.product)


class IcarusBackend(CocotbBackend):
    name = "icarus"
    product = "sim.vvp"

    def version(self) -> str:
        if not (shutil.which("iverilog") and shutil.which("vvp")):
            raise ToolError(
                "Icarus Verilog is not installed: `apt install iverilog` or `brew install icarus-verilog`; "
                "--on compiled needs nothing more"
            )
        return _first_line("iverilog", "-V").partition(" (")[0]

    def seconds(self, device: Device, size: int, clocks: int) -> float:
        return 1.0 + size * 1e-4 + clocks * (1.5e-4 + size * 5e-7)


class VerilatorBackend(CocotbBackend):
    name = "verilator"
    product = NAME
    options = ("-Wno-fatal", "-Wno-lint", "--no-timing")

    def version(self) -> str:
        advice = "cocotb needs Verilator 5.036 or newer: `conda install -c conda-forge verilator`"
        if not shutil.which("verilator"):
            raise ToolError(f"Verilator is not installed; {advice}")
        found = re.search(r"Verilator (\d+)\.(\d+)", _first_line("verilator", "--version"))
        if not found or (int(found[1]), int(found[2])) < (5, 36):
            raise ToolError(f"{found[0] if found else 'this Verilator'} is too old; {advice}")
        return found[0]

    def seconds(self, device: Device, size: int, clocks: int) -> float:
        return 20 + size * 4e-3 + clocks * 1e-4

    def _build(self, sources: Sources, folder: Path) -> None:
        log.info("Building the simulation with Verilator")
        super()._build(sources, folder)


def _first_line(*command: str) -> str:
    return run_tool(command[0], command, Path(tempfile.gettempdir()), _patience()).partition("\n")[0]


def _named_pipe(path: Path) -> Connection:
    """Opened for both directions, so that opening never waits for the other side."""
    os.mkfifo(path, 0o600)
    return Connection(os.open(path, os.O_RDWR))
