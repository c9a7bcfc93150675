"""A UART core between the line models of cocotbext-uart. The real driver runs in a thread."""

import pickle
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.uart import UartSink, UartSource

from pocketron.sim.board.remote import RemoteCore
from pocketron.sim.verify import verify_board

MODEL, SHEET = pickle.loads(Path("case.pickle").read_bytes())
CLOCK_NS = 1000 / SHEET.options.clock_mhz


class ModelledLine:
    name = "cocotbext-uart"

    def __init__(self, dut, baud):
        self._source, self._sink = UartSource(dut.rx, baud), UartSink(dut.tx, baud)

    @resume
    async def write(self, data):
        await self._source.write(data)

    @resume
    async def read(self, waiting_bytes):
        await self._sink.wait(1000 + waiting_bytes * 10_000_000 // self._sink.baud, "us")
        return bytes(self._sink.read_nowait())

    def pause(self, seconds):
        pass


@cocotb.test(timeout_time=50, timeout_unit="ms")
@cocotb.parametrize(host_speed=[0.98, 1.02])
async def it_equals_the_golden_model(dut, host_speed):
    Clock(dut.clk, CLOCK_NS, unit="ns").start()
    line = ModelledLine(dut, round(SHEET.options.baud * host_speed))
    dut.rst.value = 1
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    check = await bridge(lambda: verify_board(RemoteCore(line, MODEL), rows=6, steps=12))()
    assert check.ok and check.compared
