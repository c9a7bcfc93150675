"""The serial protocol: the real driver on the simulated pins, with damage, noise and a slow host."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from examples import random_dataset, typed_model
from hypothesis import given, settings
from hypothesis import strategies as st
from needs import needs
from outside_models import run_cocotb

from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.inference import predict
from pocketron.golden.learning import Learning
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train
from pocketron.hw.bus.uart_protocol import BITS_PER_BYTE, DONE, TAG_BITS, Fault, Operation
from pocketron.hw.options import CoreOptions
from pocketron.sim.board.frames import FrameReader, framed
from pocketron.sim.board.pins import SimulatedLine
from pocketron.sim.board.remote import RemoteCore
from pocketron.sim.device import Device
from pocketron.sim.session import Session
from pocketron.sim.simulators import backend_named
from pocketron.sim.verify import verify, verify_board

DATA = random_dataset(0, classes=3)
MODEL = train(DATA, Training(steps=30)).model
QUICK = {"bus": "uart", "baud": 3_000_000}
ONLINE = Device.generated(MODEL, CoreOptions(core="online", **QUICK))
LEARNING = framed(bytes([Operation.LEARN << TAG_BITS]) + bytes([0x7E, 1, 0x35, 2]))


@contextmanager
def powered(device=ONLINE, kind=SimulatedLine, model=MODEL):
    with backend_named("compiled").start(device) as advance:
        yield kind(model, Session(device.datasheet, advance))


@pytest.fixture(scope="module")
def line():
    with powered() as line:
        yield line


def replies_to(line, data):
    line.write(data)
    while not line.idle:
        line.step()
    return FrameReader().feed(line.read(0))


def weights_on(line):
    return RemoteCore(line, MODEL).registers.read_weights(MODEL)


def test_the_crc_has_the_catalogues_check_value():
    assert framed(b"123456789") == b"\x7e123456789\x29\xb1\x7c"


@given(st.lists(st.binary(min_size=1), max_size=4), st.integers(0, 40))
def test_frames_survive_any_content_and_any_cut(contents, cut):
    data, reader = b"".join(map(framed, contents)), FrameReader()
    assert reader.feed(data[:cut]) + reader.feed(data[cut:]) == contents


@pytest.mark.parametrize(
    "options",
    [
        {"core": "online"},
        pytest.param({"core": "frozen", "lanes": 2, "baud": 2_400_000}, marks=pytest.mark.slow),
        pytest.param({"core": "trainer", "lanes": 2, "rule": "pocket"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_verify(options):
    check = verify(MODEL, CoreOptions(**QUICK | options), rows=300, steps=300, on="compiled")
    assert check.ok and check.compared == 300


@needs("icarus")
@pytest.mark.parametrize("core", ["frozen", "online", "trainer"])
@pytest.mark.slow
def test_against_cocotbext_uart_with_a_host_off_speed(core, tmp_path, monkeypatch):
    options = CoreOptions(core=core, bus="uart", baud=625_000, clock_mhz=10)
    assert run_cocotb("uart_models", MODEL, options, tmp_path, monkeypatch) == 2


def test_any_flipped_bit_or_cut_changes_nothing_and_the_next_frame_works(line):
    before = weights_on(line)
    flips = [
        LEARNING[:at] + bytes([LEARNING[at] ^ 1 << bit]) + LEARNING[at + 1 :]
        for at in range(len(LEARNING))
        for bit in range(8)
    ]
    for damaged in flips + [LEARNING[:length] for length in range(len(LEARNING))]:
        assert set(replies_to(line, damaged)) <= {bytes([Fault.DAMAGED])}
        assert weights_on(line) == before
    assert replies_to(line, LEARNING)[-1][0] == DONE | Operation.LEARN << TAG_BITS
    assert weights_on(line) != before


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"\xe0abc", Fault.UNEXPECTED),
        (b"\x60\x01", Fault.UNEXPECTED),
        (b"\x60", Fault.UNEXPECTED),
        (b"\x60" + b"\x35\x02" * 300, Fault.OVERFLOW),
    ],
    ids=["no such operation", "half a row", "no row", "too long"],
)
def test_an_unexpected_frame_gets_an_error_and_changes_nothing(line, content, fault):
    before = weights_on(line)
    assert replies_to(line, framed(content)) == [bytes([fault])]
    assert weights_on(line) == before


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([b"\x7c", b"\x7d", b"\x7e", LEARNING[:-2]]) | st.binary(max_size=9), max_size=20)
)
def test_after_noise_the_core_is_as_it_was(line, pieces):
    before = weights_on(line)
    line.write(b"".join(pieces))
    assert weights_on(line) == before


class NoisyLine(SimulatedLine):
    """Damages one write in three."""

    writes = 0

    def write(self, data):
        self.writes += bool(data)
        super().write(data[:3] + data[4:] if self.writes % 3 == 0 else data)


def test_queries_are_sent_again_but_rows_to_learn_are_not():
    x = np.tile(DATA.x, (200, 1))
    with powered(kind=NoisyLine) as line:
        core = RemoteCore(line, MODEL)
        assert core.ask(x).tolist() == predict(MODEL, x).tolist()
        with pytest.raises(ToolError, match=r"damaged.*only some of the rows"):
            core.learn(x, np.tile(DATA.targets, (200, 1)))


class BridgedLine(SimulatedLine):
    """A USB bridge whose latency timer holds every reply for 16 ms of a 115,200 baud line."""

    sent = 0

    def write(self, data):
        self.sent += len(data)
        super().write(data)

    def read(self, waiting_bytes):
        data, held = super().read(waiting_bytes), 184
        self.step(held)
        late, self.incoming = bytes(self.incoming), bytearray()
        return data + late


def test_bulk_queries_keep_the_line_busy():
    with powered(kind=BridgedLine) as line:
        core, x = RemoteCore(line, MODEL), np.tile(DATA.x, (2000, 1))
        began, line.sent = line.session.clock, 0
        assert core.ask(x).tolist() == predict(MODEL, x).tolist()
        assert len(x) * BITS_PER_BYTE * line.speed.clocks_per_bit / (line.session.clock - began) >= 0.8


def test_verify_puts_back_what_an_online_core_had_learnt(line):
    core = RemoteCore(line, MODEL)
    core.learn(DATA.x, (DATA.targets + 1) % 3)
    learnt = weights_on(line)
    assert verify_board(core, rows=50).ok
    assert weights_on(line) == learnt != Learning.for_online(MODEL).start


def test_a_core_for_another_model_is_refused(line):
    with pytest.raises(InputError, match="another model"):
        RemoteCore(line, typed_model([[1, 1]], [-1]))


@pytest.mark.slow
def test_a_trainer_takes_no_rows_while_it_trains():
    xor = train(table := lab_table("xor"), Training(rule="pocket")).model
    with powered(Device.generated(xor, CoreOptions(core="trainer", **QUICK)), model=xor) as line:
        core = RemoteCore(line, xor)
        core.load(table.x, table.targets)
        core.registers.start(1, 2**32 - 1)
        with pytest.raises(ToolError, match="is training"):
            core.ask(table.x)
        assert verify_board(core, table, steps=100).ok


@needs("icarus")
def test_a_core_that_never_replies_is_a_mismatch():
    design = ONLINE.design
    deaf = replace(design, text=design.text.replace(".rx(rx)", ".rx(1'b1)", 1))
    assert verify(MODEL, Device.of_design(deaf), rows=4, on="icarus").first.signal == "tx"
