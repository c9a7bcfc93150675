"""The peer for simulation speed: a bare C++ loop around Verilator, which checks nothing."""

import subprocess

from pocketron.hw.tools import built_once, cache_entry, run_tool

_MAIN = """
#include "Vcore.h"
#include <chrono>
#include <cstdio>
#include <cstdlib>
static uint64_t state = 88172645463325252ull;
static uint64_t noise() { state ^= state << 13; state ^= state >> 7; return state ^= state << 17; }
int main(int, char **arguments) {
  Vcore core;
  auto tick = [&] { core.clk = 0; core.eval(); core.clk = 1; core.eval(); };
  auto new_row = [&] { NEW_ROW core.i_target = noise() & 1; };
  core.rst = 1; tick(); core.rst = 0;
  core.i_valid = core.i_learn = core.o_ready = 1;
  BEFORE
  long clocks = atol(arguments[1]);
  auto start = std::chrono::steady_clock::now();
  for (long clock = 0; clock < clocks; clock++) { EACH_CLOCK tick(); }
  printf("%f", clocks / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return AFTER;
}
"""
_TRAINING = """
  for (int row = 0; row < CAPACITY;) { new_row(); core.clk = 0; core.eval(); row += core.i_ready; tick(); }
  core.i_valid = 0; core.seed = 1; core.budget = ~0u; core.start = 1; tick(); core.start = 0;
"""


def verilator_clocks_a_second(design, clocks):
    """Random rows at full rate for an online core, or one long run on random rows for a trainer."""
    sheet = design.datasheet
    bits, trainer = sheet.widths["i_x"], sheet.options.core == "trainer"
    if bits <= 64:
        new_row = f"core.i_x = noise() >> {64 - bits};"
    else:
        new_row = "".join(
            f"core.i_x[{at // 32}] = noise() >> {64 - min(32, bits - at)};" for at in range(0, bits, 32)
        )
    main = _MAIN.replace("NEW_ROW", new_row).replace("EACH_CLOCK", "" if trainer else "new_row();")
    main = main.replace("BEFORE", _TRAINING.replace("CAPACITY", str(sheet.options.capacity)) * trainer)
    main = main.replace("AFTER", "core.done" if trainer else "0")  # an idle trainer would flatter the peer

    def build(folder):
        (folder / "core.v").write_text(design.text)
        (folder / "main.cc").write_text(main)
        command = "verilator --cc --exe --build -O3 --x-assign fast --x-initial fast --noassert -Wno-fatal"
        options = ["--prefix", "Vcore", "-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O0"]
        run_tool("verilator", [*command.split(), *options, "core.v", "main.cc"], folder)

    folder = built_once(cache_entry("verilator-loop", design.text, main), build)
    return max(float(subprocess.check_output([folder / "obj_dir/Vcore", str(clocks)])) for _ in range(3))
