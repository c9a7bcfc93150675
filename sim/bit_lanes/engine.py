"""Building and running the bit lanes of a Verilog design."""

import ctypes
import logging
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import numpy as np
from llvmlite import binding

from pocketron.golden.numbers import Ints
from pocketron.hw.datasheet import Design
from pocketron.hw.tools import built_once, cache_entry, run_tool
from pocketron.sim.backends.compiled import BUILD_SECONDS, ZIG
from pocketron.sim.bit_lanes.gates import gates_in_c
from pocketron.sim.prove.budget import Deadline
from pocketron.sim.prove.netlist import read_machine

log = logging.getLogger(__name__)
LANES = 512
Places = dict[str, list[int]]  # for each port, where each of its bits is among a lane's words
_LOOP = files(__package__).joinpath("clock_loop.c").read_text()
_FLAGS = "-O1 -g0 -w -fPIC -shared -nostdlib -fno-builtin -fno-sanitize=all -fno-stack-protector -mcpu=native"
_LIBRARY = "lanes.so"


class BitLanes:
    """Raises Unproved for Verilog that is not plain clocked logic."""

    def __init__(self, design: Design, inputs: Places, outputs: Places) -> None:
        self.in_words, self.out_words = (max(map(max, side.values())) // 64 + 1 for side in (inputs, outputs))

        def build(folder: Path) -> None:
            log.info("Compiling the bit lanes")
            machine = read_machine(design, Deadline(BUILD_SECONDS), two_valued=True)
            sides = [
                {
                    place: bit
                    for name, places in side.items()
                    for place, bit in zip(places, ports[name], strict=True)
                }
                for side, ports in ((inputs, machine.inputs), (outputs, machine.outputs))
            ]
            code, kept = gates_in_c(machine, *sides)
            (folder / "gates.c").write_text(code)
            (folder / "loop.c").write_text(_LOOP)
            sizes = f"-DIN_WORDS={self.in_words} -DOUT_WORDS={self.out_words} -DKEPT={kept}"
            run_tool(
                "zig", [*ZIG, "cc", *f"{_FLAGS} {sizes} loop.c -o {_LIBRARY}".split()], folder, BUILD_SECONDS
            )
            (folder / "gates.c").unlink()

        processor = binding.get_host_cpu_features().flatten()
        entry = cache_entry(
            "lanes", design.text, repr((inputs, outputs)), _LOOP, _FLAGS, processor, version("pocketron")
        )
        self._library = ctypes.CDLL(str(built_once(entry, build) / _LIBRARY))
        self._library.state_bytes.restype = ctypes.c_uint64

    def run(self, inputs: Ints) -> Ints:
        """From power-up: the outputs `[lane, clock, word]` before each edge, for such inputs.

        It frees the GIL.
        """
        assert (
            inputs.shape[::2] == (LANES, self.in_words)
            and inputs.dtype == np.uint64
            and inputs.flags.c_contiguous
        )
        clocks = inputs.shape[1]
        state = np.zeros(self._library.state_bytes() + 64, np.uint8)
        outputs = np.empty((LANES, clocks, self.out_words), np.uint64)
        self._library.run(state.ctypes, inputs.ctypes, outputs.ctypes, ctypes.c_uint64(clocks))
        return outputs


def side_by_side(widths: dict[str, list[int]]) -> tuple[Places, Ints]:
    """Places for the fields of these ports, none across two words; and where each field starts."""
    places: Places = {}
    starts, at = [], 0
    for name, fields in widths.items():
        places[name] = []
        for bits in fields:
            at += -at % 64 * (at % 64 + bits > 64)
            starts.append(at)
            places[name] += range(at, at := at + bits)
    return places, np.array(starts)
