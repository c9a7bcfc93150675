"""The cocotb test that runs inside Icarus or Verilator, and serves requests from the process that began it.

Run as a program, it has cocotb build the simulation or start it.
"""

import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from pocketron.sim.backends.base import WIDE_PIECE_BITS, Request, UnknownBitsError, step_through

REQUESTS, REPLIES = "requests", "replies"  # named pipes in the folder of the run


@cocotb.test()
async def serve(harness: Any) -> None:
    requests = Connection(os.open(REQUESTS, os.O_RDONLY), writable=False)
    replies = Connection(os.open(REPLIES, os.O_WRONLY), readable=False)
    command_pieces, record_pieces = requests.recv()
    commands = [getattr(harness, f"command{index}") for index in range(command_pieces)]
    records = [getattr(harness, f"record{index}") for index in range(record_pieces)]
    clk, status, half_period = harness.clk, harness.status, Timer(5, "ns")

    def apply(command: int) -> None:
        for index, piece in enumerate(commands):
            piece.value = command >> index * WIDE_PIECE_BITS & (1 << WIDE_PIECE_BITS) - 1

    async def tick() -> tuple[bool, int | None]:
        clk.value = 0
        await half_period
        flags = str(status.value)
        bits = "".join(str(piece.value) for piece in reversed(records)) if flags[0] == "1" else ""
        clk.value = 1
        await half_period
        try:
            return int(flags, 2) & 1 == 1, int(bits, 2) if bits else None
        except ValueError:
            raise UnknownBitsError(bits or flags) from None

    while True:
        request: Request = requests.recv()
        harness.watch.value = int(request.watch)
        replies.send(await step_through(request, apply, tick))


def main(action: str, simulator: str, top: str, build: str, *arguments: str) -> None:
    from cocotb_tools.runner import get_runner

    runner = get_runner(simulator)
    if action == "build":
        # Verilator's Makefile runs `python3`, and cocotb gives that the module path of this Python.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        sources = [name for name in arguments if not name.startswith("-")]
        options = [name for name in arguments if name.startswith("-")]
        runner.build(
            sources=sources, build_args=options, hdl_toplevel=top, build_dir=build, timescale=("1ns", "1ps")
        )
    else:
        runner.test(__spec__.name, top, hdl_toplevel_lang="verilog", build_dir=build, test_dir=".")


if __name__ == "__main__":
    main(*sys.argv[1:])
