"""Amaranth's own simulator: slow, but it starts at once and needs nothing built."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from amaranth.sim import Simulator

from pocketron.golden.errors import InputError
from pocketron.sim.backends.base import WIDE_PIECE_BITS, Advance, Backend, Reply, Request, step_through
from pocketron.sim.device import Device
from pocketron.sim.harness import FINISHED, RECORDED, Harness


class AmaranthBackend(Backend):
    name = "amaranth"

    def version(self) -> str:
        return f"Amaranth {version('amaranth')}"

    def seconds(self, device: Device, size: int, clocks: int) -> float:
        return 0.05 + size * 4e-4 + clocks * (2e-4 + size * 1e-6) if device.core else float("inf")

    @contextmanager
    def start(self, device: Device) -> Iterator[Advance]:
        if device.core is None:
            raise InputError(
                "Amaranth's simulator cannot run a Verilog file; use --on icarus, verilator or compiled"
            )
        harness = Harness(device.datasheet, device.core, WIDE_PIECE_BITS)
        requests: list[Request] = []
        replies: list[Reply] = []

        async def bench(context: Any) -> None:
            def apply(command: int) -> None:
                for index, piece in enumerate(harness.commands):
                    context.set(piece, command >> index * WIDE_PIECE_BITS & (1 << len(piece)) - 1)

            async def tick() -> tuple[bool, int | None]:
                status, record = context.get(harness.status), None
                if status & RECORDED:
                    record = sum(context.get(p) << i * WIDE_PIECE_BITS for i, p in enumerate(harness.records))
                context.set(harness.clk, 1)
                context.set(harness.clk, 0)
                return bool(status & FINISHED), record

            while True:
                if requests:
                    context.set(harness.watch, requests[0].watch)
                    replies.append(await step_through(requests.pop(), apply, tick))
                await context.delay(1e-9)

        simulator = Simulator(harness)
        simulator.add_testbench(bench)
        simulator.advance()  # a test bench that never began would draw a warning

        def advance(request: Request) -> Reply:
            requests.append(request)
            while not replies:
                simulator.advance()
            return replies.pop()

        yield advance
