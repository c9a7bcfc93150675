"""Formal proof that a frozen core's Verilog equals its model. See docs/prove.md for the method."""

from pocketron.sim.prove.proof import Proof, prove
from pocketron.sim.prove.replay import Counterexample

__all__ = ["Counterexample", "Proof", "prove"]
