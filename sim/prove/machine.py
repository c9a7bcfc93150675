"""A clocked circuit, and its logic laid out over several clocks."""

from dataclasses import dataclass

from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.words import Word


@dataclass(frozen=True)
class Register:
    next: int  # the literal that it takes at a rising edge
    start: int | None  # its value at power-up, if the Verilog gives one


@dataclass(frozen=True)
class Machine:
    graph: Graph
    inputs: dict[str, Word]
    outputs: dict[str, Word]
    registers: dict[int, Register]  # by the node of the variable that stands for its value

    def influence(self, literals: Word) -> set[int]:
        """Every node that can affect `literals`, now or in a later clock."""
        seen: set[int] = set()
        while literals:
            fresh = [node for node in self.graph.cone(literals, seen) if node not in seen]
            seen.update(fresh)
            literals = [self.registers[node].next for node in fresh if node in self.registers]
        return seen

    def unrolled(self, literals: Word, inputs: list[dict[str, Word]], *, from_power_up: bool) -> Word:
        """`literals` in the last of the clocks that have these `inputs`, from power-up or from any state."""
        graph = self.graph
        wanted, read = [literals], []
        for _ in inputs:
            read.append([node for node in graph.support(wanted[-1]) if node in self.registers])
            wanted.append([self.registers[node].next for node in read[-1]])
        starts = [self.registers[node].start if from_power_up else None for node in read[-1]]
        state = [graph.variable() if start is None else start for start in starts]
        for given, nodes, needed in zip(inputs, reversed(read), reversed(wanted[:-1]), strict=True):
            state = graph.substitute(needed, dict(zip(nodes, state, strict=True)) | self.bound(given))
        return state

    def bound(self, given: dict[str, Word]) -> dict[int, int]:
        """What is `given` for each input port, by the node of each of its bits."""
        return {
            bit >> 1: value
            for name, values in given.items()
            for bit, value in zip(self.inputs[name], values, strict=True)
        }
