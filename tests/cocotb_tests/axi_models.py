"""An AXI core between the bus models of cocotbext-axi. The real register driver runs in a thread."""

import pickle
import random
from itertools import count
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource

from pocketron.golden.inference import predict
from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.driver import MemoryMapped, RegisterDriver
from pocketron.hw.trainer.plan import TrainerPlan
from pocketron.sim.online_check import golden_learners, noisy_targets
from pocketron.sim.stimulus import stimulus
from pocketron.sim.trainer_check import Job

MODEL, SHEET = pickle.loads(Path("case.pickle").read_bytes())
KIND = SHEET.options.core
X = next(stimulus(MODEL, 12))
TARGETS = noisy_targets(MODEL, X, np.random.default_rng(1))
ROW_BYTES, ANSWER_BYTES = (SHEET.widths[f"{side}_axis_tdata"] // 8 for side in "sm")
SEED, BUDGET = 7, 20


class Bench:
    def __init__(self, dut, idle=0.0, stall=0.0):
        Clock(dut.aclk, 10, unit="ns").start()
        clocking, self.dut = (dut.aclk, dut.aresetn, False), dut
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *clocking)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *clocking)
        self.lite = lite = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), *clocking)
        noise, write, read = random.Random(1), lite.write_if, lite.read_if
        for sender in (self.source, write.aw_channel, write.w_channel, read.ar_channel):
            sender.set_pause_generator(noise.random() < idle for _ in count())
        for taker in (self.sink, write.b_channel, read.r_channel):
            taker.set_pause_generator(noise.random() < stall for _ in count())
        self.driver = RegisterDriver(
            MemoryMapped(resume(lite.read_dword), resume(lite.write_dword)), patience=600
        )

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 3)
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 1)
        self.format = await bridge(self.driver.row_format)(MODEL)

    async def answers(self, targets=None):
        """In packets of 1, 4 and 7 rows, which must come back as packets of as many answers."""
        found = []
        for rows in (slice(0, 1), slice(1, 5), slice(5, 12)):
            await self.source.send(
                self.format.pack(X[rows], None if targets is None else targets[rows], ROW_BYTES)
            )
        for size in (1, 4, 7):
            found.append(self.format.unpack(bytes((await self.sink.recv()).tdata), ANSWER_BYTES))
            assert len(found[-1]) == size
        return np.concatenate(found).tolist()

    async def check_core(self):
        weights = bridge(self.driver.read_weights)
        if KIND == "frozen":
            assert await self.answers() == predict(MODEL, X).tolist()
        elif KIND == "online":
            golden = golden_learners(MODEL, SHEET.options)()
            assert await self.answers(TARGETS) == golden.feed(X, TARGETS)[0].tolist()
            assert await weights(MODEL) == golden.weights
        else:
            plan = TrainerPlan.of(MODEL, SHEET.options)
            (run := Job(X, TARGETS, SEED, BUDGET, X).golden_run(plan)).advance(BUDGET)
            await self.source.send(self.format.pack(X, TARGETS, ROW_BYTES))
            while await self.lite.read_dword(regs.STORED.offset) < len(X):
                pass
            await bridge(self.driver.start)(SEED, BUDGET)
            await self.dut.irq.rising_edge
            assert await self.lite.read_dword(regs.STEPS.offset) == run.totals.steps
            assert await weights(MODEL) == run.result
            assert await self.answers() == predict(MODEL.replace(layers=plan.layers(run.result)), X).tolist()
        assert await self.lite.read_dword(regs.ANSWERS.offset) == len(X)
        assert self.sink.empty()


@cocotb.test(timeout_time=1, timeout_unit="ms")
@cocotb.parametrize(idle=[0, 0.6], stall=[0, 0.7])
async def it_equals_the_golden_model(dut, idle, stall):
    await (bench := Bench(dut, idle, stall)).reset()
    await bench.check_core()


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def accesses_that_are_not_allowed_get_an_error_and_do_nothing(dut):
    await (bench := Bench(dut, 0.3, 0.3)).reset()
    await bench.source.send(bench.format.pack(X[:1], None, ROW_BYTES))
    await bench.sink.recv()
    reset = regs.CONTROL.pack(reset=1).to_bytes(4, "little")
    for unmapped in (0x40, 0x40 + regs.CONTROL.offset, 0xFFC):
        assert (await bench.lite.read(unmapped, 4)).resp == AxiResp.SLVERR
        assert (await bench.lite.write(unmapped, reset)).resp == AxiResp.SLVERR
    assert (await bench.lite.write(regs.MAGIC.offset, reset)).resp == AxiResp.SLVERR
    assert (await bench.lite.write(regs.CONTROL.offset, reset[:1])).resp == AxiResp.SLVERR
    assert await bench.lite.read_dword(regs.ROWS.offset) == 1


@cocotb.test(timeout_time=1, timeout_unit="ms")
@cocotb.parametrize(clocks=[2, 3, 11])
async def nothing_survives_a_reset_in_mid_transfer(dut, clocks):
    await (bench := Bench(dut, 0.2, 0.8)).reset()
    await bench.source.send(bench.format.pack(X[::-1], None if KIND == "frozen" else TARGETS, ROW_BYTES))
    bench.lite.init_read(regs.STATUS.offset, 4)
    bench.lite.init_write(regs.CONTROL.offset, bytes(4))
    await ClockCycles(dut.aclk, clocks)
    await bench.reset()
    await bench.check_core()
