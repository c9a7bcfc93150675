"""Hardware that Pocketron did not write, checked against the golden model all the same."""

from pocketron.sim.foreign.adapter import Wiring
from pocketron.sim.foreign.answers import check_answers
from pocketron.sim.foreign.device import foreign_device

__all__ = ["Wiring", "check_answers", "foreign_device"]
