"""Seeded faults in a core's netlist, and a judge of which ones change its behaviour."""

import re
from contextlib import contextmanager
from functools import cache

import numpy as np

from pocketron.golden.packing import Framing
from pocketron.hw.datasheet import TRACE_MACRO, Design, VerilogPort
from pocketron.hw.generate import generate
from pocketron.hw.tools import run_yowasp
from pocketron.sim import online_workout
from pocketron.sim.backends.compiled import CompiledBackend
from pocketron.sim.backends.sources import Sources
from pocketron.sim.bit_lanes.engine import LANES, BitLanes, side_by_side
from pocketron.sim.device import Device
from pocketron.sim.harness import command_layout
from pocketron.sim.session import Table
from pocketron.sim.simulators import BACKENDS
from pocketron.sim.verify import verify

SELECT, SELECT_BITS = "mutant", 10
_JUDGED_CLOCKS, _SPELL = 3000, 250


def mutated(design, count, seed, folder):
    """One netlist in which the input `mutant` turns on fault 1 to `count`, and what each fault is."""
    top = design.datasheet.module
    (folder / "design.v").write_text(design.text)
    # The trace ports are kept, since `verify` reads them; faults in logic that only feeds them count too.
    reading = f"read_verilog -sv -D{TRACE_MACRO} design.v; hierarchy -top {top}; proc; flatten; "
    reading += "opt -full -nosdff -nodffe; "
    reading += "memory_collect; memory_map; wreduce; opt_clean -purge; rename -enumerate; "
    listing = f"mutate -list {2 * count} -seed {seed} -o faults.ys; write_rtlil plain.il"
    run_yowasp("yosys", "-q", "-p", reading + listing, cwd=folder)
    faults = [line for line in (folder / "faults.ys").read_text().splitlines() if "-port CLK" not in line][
        :count
    ]
    script = [
        re.sub("^mutate", f"mutate -ctrl {SELECT} {SELECT_BITS} {k}", line)
        for k, line in enumerate(faults, 1)
    ]
    (folder / "plant.ys").write_text(
        "\n".join(["read_rtlil plain.il", *script, "write_verilog -noattr -noparallelcase mutant.v"])
    )
    run_yowasp("yosys", "-q", "plant.ys", cwd=folder)
    ports = (*design.datasheet.ports, VerilogPort(direction="input", name=SELECT, bits=SELECT_BITS))
    return Design(
        (folder / "mutant.v").read_text(), design.datasheet.model_copy(update={"ports": ports})
    ), faults


class MutantBackend(CompiledBackend):
    """The compiled simulator, with one fault turned on."""

    fault = 0

    @contextmanager
    def start(self, device):
        layout = command_layout(device.datasheet)

        def with_fault(request):
            words = np.frombuffer(request.commands, np.uint64).reshape(-1, layout.words).copy()
            return advance(
                request._replace(
                    commands=Table(layout, words).set(**{SELECT: self.fault}).words.data.cast("B")
                )
            )

        with super().start(device) as advance:
            yield with_fault


def held_to_framing(design, framing):
    """Behind logic that keeps any inputs to the rules for rows of several beats.

    Unused bits are 0, and `i_target` and `i_learn` hold through a row.
    """
    sheet, beats = design.datasheet, framing.beats
    if beats == 1:
        return design
    full = framing.codes(np.array([[1 if port.kind == "bipolar" else -1 for port in framing.ports]]))
    masks = [sum(int(code) << at * framing.slots[0] for at, code in enumerate(beat)) for beat in full]
    mask = "".join(f"beat == {at} ? {framing.width}'d{mask} : " for at, mask in enumerate(masks)) + "0"
    given = {"i_x": f"i_x & ({mask})", "i_target": "target", "i_learn": "learn"}
    ports = [port for port in sheet.ports if not port.is_trace]
    text = f"""{design.text.replace(f"module {sheet.module}(", "module inner(")}
module {sheet.module}({", ".join(f"{port.direction} [{port.bits - 1}:0] {port.name}" for port in ports)});
  reg [15:0] beat = 0;
  reg [{sheet.widths["i_target"]}:0] held = 0;
  wire [{sheet.widths["i_target"] - 1}:0] target;
  wire learn;
  assign {{target, learn}} = beat ? held : {{i_target, i_learn}};
  always @(posedge clk) begin
    held <= {{target, learn}};
    if (rst) beat <= 0; else if (i_valid && i_ready) beat <= beat == {beats - 1} ? 0 : beat + 1;
  end
  inner core({", ".join(f".{port.name}({given.get(port.name, port.name)})" for port in ports)});
endmodule
"""
    return Design(text, sheet.model_copy(update={"ports": tuple(ports)}))


class Judge:
    """Compares a mutant with the intact netlist on random inputs, which owe nothing to `verify`'s stimulus.

    Only the ports of the exported core count, and an answer only while it is valid.
    """

    def __init__(self, design, seed):
        ports = [port for port in design.datasheet.ports if port.name != "clk"]
        # The lanes read no trace macro, so here the trace ports are ordinary ones that nobody looks at.
        renamed = [
            port.model_copy(update={"name": port.name.replace("trace_", "unseen_")})
            for port in design.datasheet.ports
        ]
        design = Design(
            design.text.replace("trace_", "unseen_"), design.datasheet.model_copy(update={"ports": renamed})
        )
        self._in, self._out = (
            side_by_side(
                {port.name: [1] * port.bits for port in ports if port.direction == side and not port.is_trace}
            )[0]
            for side in ("input", "output")
        )
        self._lanes = BitLanes(design, self._in, self._out)
        self._inputs = self._stimulus(np.random.default_rng(seed))
        self._intact = self._seen(0)

    def difference(self, fault):
        """The name of an output that the fault changes, if there is one."""
        changed = np.bitwise_or.reduce(self._seen(fault) ^ self._intact, axis=(0, 1))
        return next(
            (name for name in self._out if (changed & _mask(self._out[name], len(changed))).any()), None
        )

    def _stimulus(self, random):
        """Each lane has its own chances for each input, which change now and then."""
        words = np.zeros((LANES, _JUDGED_CLOCKS + 1, self._lanes.in_words), np.uint64)
        chances = {
            "rst": (0, 0, 0, 0.002),
            "start": (0, 0.002, 0.02),
            "i_valid": (0.3, 0.9, 1),
            "o_ready": (0.1, 0.7, 1, 1),
        }
        for name, places in self._in.items():
            for bit, place in enumerate(places):
                options = (
                    (0, 0, 0, 0.5)
                    if name == "budget" and bit > 6
                    else chances.get(name, (0.1, 0.5, 0.5, 0.9))
                )
                chance = random.choice(options, (LANES, _JUDGED_CLOCKS // _SPELL + 1)).repeat(_SPELL, axis=1)
                if name == "budget" and bit > 6:
                    chance *= np.arange(LANES)[:, None] % 8 == 0
                high = random.random(words.shape[:2], np.float32) < chance[:, : words.shape[1]]
                high[:, 0] |= name == "rst"
                words[..., place // 64] |= high.astype(np.uint64) << np.uint64(place % 64)
        return words

    def _seen(self, fault):
        places, count = self._in[SELECT], self._lanes.in_words
        chosen = _mask([place for bit, place in enumerate(places) if fault >> bit & 1], count)
        shown = self._lanes.run(self._inputs & ~_mask(places, count) | chosen)[:, 1:]
        (place,) = self._out["o_valid"]
        valid = shown[..., place // 64, None] >> np.uint64(place % 64) & np.uint64(1)
        return shown & ~(_mask(self._out["o_y"], shown.shape[2]) * (np.uint64(1) - valid))


def _mask(places, words):
    return np.frombuffer(sum(1 << place for place in places).to_bytes(8 * words, "little"), np.uint64)


def outcomes(model, options, count, seed, folder, monkeypatch):
    """How many faults default `verify` catches; and each survivor that changes an output."""
    design, faults = mutated(generate(model, options), count, seed, folder)
    backend, device = MutantBackend(), Device.of_design(design)
    judge = Judge(
        held_to_framing(design, Framing(model.inputs.ports, design.datasheet.inputs_per_beat)), seed
    )
    monkeypatch.setitem(BACKENDS, "compiled", backend)
    sources = Sources.of(device, 64)
    monkeypatch.setattr(Sources, "of", lambda *_: sources)
    monkeypatch.setattr(online_workout, "episodes", cache(online_workout.episodes))
    assert verify(model, device, on="compiled").ok and len(faults) == count
    caught, survivors = 0, []
    for backend.fault, fault in enumerate(faults, 1):
        if not verify(model, device, on="compiled").ok:
            caught += 1
        elif output := judge.difference(backend.fault):
            survivors.append(f"{output}: {fault}")
    return caught, survivors
