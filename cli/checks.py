"""What the commands say about a cross-check."""

from typing import Any

from pocketron.golden.wording import counted
from pocketron.sim.check import Check


def check_facts(check: Check) -> dict[str, Any]:
    facts = {key: getattr(check, key) for key in ("ok", "compared", "mismatches", "cycles", "simulator")}
    if check.first:
        facts["first_mismatch"] = vars(check.first)
    if check.waveform:
        facts["waveform"] = str(check.waveform)
    return facts


def check_lines(core: str, check: Check) -> list[str]:
    compared = counted(check.compared, check.unit.removesuffix("s"))
    simulation = f"{counted(check.cycles, 'clock')} simulated on {check.simulator}"
    if not check.simulated:
        simulation = "from the log" if check.simulator == "log" else f"on {check.simulator}"
    if check.ok:
        lines = [f"The {core} core equals the golden model on {compared} ({simulation})."]
    else:
        tally = f"{check.mismatches:,} in {compared}; {simulation}"
        lines = [
            f"MISMATCH: the {core} core differs from the golden model ({tally}).",
            f"  First at {check.first}.",
        ]
    return lines + ([f"  Waveform: {check.waveform}"] if check.waveform else [])
