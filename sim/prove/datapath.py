"""Splitting a stream core into what it computes and how it moves rows along.

Each register that the rows reach gets a role: the function of one row that it is meant to hold. For
every setting of the control signals that steer it, it either takes its role from registers that hold
theirs, or it takes rubbish. So one mark, "holds its role for the watched row", can stand for all its
values, and registers that are steered alike share a mark.
"""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import product

from pocketron.sim.prove.budget import Unproved
from pocketron.sim.prove.machine import Machine, Register
from pocketron.sim.prove.words import Word

_MAX_STEERING = 8
_OWN = -1  # in place of a register's own mark


@dataclass(frozen=True)
class Datapath:
    answer: Word  # what `o_y` shows when `answer_mark` is high, as a function of `i_x` alone
    answer_mark: int
    marks: dict[int, Register]


def split_datapath(machine: Machine, latency: int, watched: int) -> Datapath:
    """`watched` is high in the one clock in which `i_x` carries the watched row."""
    return _Splitter(machine, latency, watched).datapath()


class _Splitter:
    def __init__(self, machine: Machine, latency: int, watched: int) -> None:
        self._machine, self._graph = machine, machine.graph
        row = [bit >> 1 for bit in machine.inputs["i_x"]]
        for name in ("i_ready", "o_valid"):
            if not machine.influence(machine.outputs[name]).isdisjoint(row):
                raise Unproved(f"{name} depends on the values in the rows")
        self._data = self._reached_by(row)
        self._pure = set(row) | self._data & machine.registers.keys()  # data that no control signal steers
        for node in sorted(self._data):
            if self._pure.issuperset(self._graph.inputs[node]):
                self._pure.add(node)
        self._flowing = self._at_full_rate(latency)
        self._roles = {node: 2 * node for node in row}
        self._marks_of = dict.fromkeys(row, frozenset([watched]))
        self._shared: dict[object, int] = {}
        self._marks: dict[int, Register] = {}

    def datapath(self) -> Datapath:
        graph, registers, shown = self._graph, self._machine.registers, self._machine.outputs["o_y"]
        held = self._data & registers.keys() & self._machine.influence(shown)
        needs = {node: held.intersection(graph.support([registers[node].next])) - {node} for node in held}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError:
            raise Unproved("values from the rows go round a loop of registers") from None
        for node in order:
            self._roles[node], mark = self._role(registers[node].next, node)
            self._marks_of[node] = frozenset([mark])
        roles = [self._role(bit, None) for bit in shown]
        return Datapath([role for role, _ in roles], graph.all(*{mark for _, mark in roles}), self._marks)

    def _reached_by(self, row: list[int]) -> set[int]:
        readers: dict[int, list[int]] = {}
        for node in self._machine.influence(self._machine.outputs["o_y"]):
            register = self._machine.registers.get(node)
            for source in [register.next >> 1] if register else self._graph.inputs[node]:
                readers.setdefault(source, []).append(node)
        reached, waiting = set(row), list(row)
        while waiting:
            fresh = set(readers.get(waiting.pop(), ())) - reached
            reached |= fresh
            waiting += fresh
        return reached

    def _at_full_rate(self, latency: int) -> dict[int, int]:
        """The control variables once the pipeline is full: they show the path meant for rows."""
        machine = self._machine
        control = {node: register for node, register in machine.registers.items() if node not in self._data}
        live = machine.influence([bit for word in machine.outputs.values() for bit in word])
        control = {node: register for node, register in control.items() if node in live}
        inputs = machine.bound({"rst": [0], "i_valid": [1], "o_ready": [1]})
        state = {node: register.start or 0 for node, register in control.items()}
        for _ in range(latency + 2):
            taken = self._graph.evaluate([register.next for register in control.values()], state | inputs, 1)
            state = dict(zip(control, taken, strict=True))
        return state | inputs

    def _role(self, literal: int, own: int | None) -> tuple[int, int]:
        """The role and the mark of the register `own` that takes `literal`, or of an output bit."""
        graph = self._graph
        steering, outcomes = self._outcomes(literal)
        usual = tuple(graph.evaluate([2 * node for node in steering], self._flowing, 1))
        loads = [result for result in (outcomes[usual], *outcomes.values()) if not self._reads(result, own)]
        role = graph.substitute(loads[:1] or [0], self._roles)[0]
        cases: list[frozenset[int] | None] = []
        for result in outcomes.values():
            if result >> 1 == own:
                cases.append(None if result & 1 else frozenset([_OWN]))
            elif result in loads and graph.substitute([result], self._roles) == [role]:
                cases.append(self._needed_marks(result >> 1))
            else:
                cases.append(None)
        key = (tuple(steering), tuple(cases), own is None)
        if key not in self._shared:
            mark = 0 if own is None else graph.variable()
            holds = graph.any(
                *(
                    graph.all(
                        *(2 * node + 1 - value for node, value in zip(steering, setting, strict=True)),
                        *(mark if needed == _OWN else needed for needed in case),
                    )
                    for setting, case in zip(outcomes, cases, strict=True)
                    if case is not None
                )
            )
            if own is not None:
                self._marks[mark >> 1] = Register(holds, 0)
            self._shared[key] = mark or holds
        return role, self._shared[key]

    def _outcomes(self, literal: int) -> tuple[list[int], dict[tuple[int, ...], int]]:
        """The control signals that steer `literal`, and the unsteered data that it is for each setting."""
        graph = self._graph
        cone = graph.cone([literal], _Unsteered(self._data, self._pure))
        steering = [node for node in cone if node not in self._data]
        if len(steering) > _MAX_STEERING:
            raise Unproved(f"more than {_MAX_STEERING} control signals steer one bit of the datapath")
        kept = {node: 2 * node for node in cone if node in self._pure}
        outcomes = {}
        for setting in product((0, 1), repeat=len(steering)):
            replaced = kept | dict(zip(steering, setting, strict=True))
            outcomes[setting] = graph.substitute([literal], replaced)[0]
        return steering, outcomes

    def _reads(self, literal: int, own: int | None) -> bool:
        return own in self._graph.cone([literal], self._roles)

    def _needed_marks(self, node: int) -> frozenset[int]:
        for gate in self._graph.cone([2 * node], self._marks_of):
            if gate not in self._marks_of:
                self._marks_of[gate] = frozenset().union(
                    *map(self._marks_of.__getitem__, self._graph.inputs[gate])
                )
        return self._marks_of.get(node, frozenset())


@dataclass(frozen=True)
class _Unsteered:
    """The nodes that are all control or all data."""

    data: set[int]
    pure: set[int]

    def __contains__(self, node: object) -> bool:
        return node in self.pure or node not in self.data
