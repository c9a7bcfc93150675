"""Model checking: every state that a small machine can reach, as a binary decision diagram."""

from collections import defaultdict

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from pocketron.sim.prove.budget import Unproved
from pocketron.sim.prove.machine import Machine

MAX_STATE_BITS = 1024
_MAX_DIAGRAM_NODES = 1 << 23
_CACHE_ENTRIES = 1 << 18


def first_reachable(
    machine: Machine, faults: dict[str, int], last: set[int], sources: list[int]
) -> str | None:
    """The name of a fault whose literal can be true in some clock after power-up, or `None`.

    The rest only sets the diagram's order, so its size: registers in `last` go last, and the others
    by their distance in clocks from the `sources`.
    """
    try:
        return _explore(machine, faults, last, sources)
    except DDMemoryError:
        raise MemoryError from None


def _explore(machine: Machine, faults: dict[str, int], last: set[int], sources: list[int]) -> str | None:
    graph, registers = machine.graph, machine.registers
    variables = [node for node in sorted(machine.influence([*faults.values()])) if not graph.inputs[node]]
    state = [node for node in variables if node in registers]
    if len(state) > MAX_STATE_BITS:
        raise Unproved(f"the handshake depends on {len(state)} registers, past the limit of {MAX_STATE_BITS}")
    distances = _distances(machine, state, sources)
    variables.sort(key=lambda node: (node in registers, node in last, distances.get(node, 0)))

    # Variable 2k is the value in this clock, and 2k + 1 that in the next.
    manager = BDDManager(_MAX_DIAGRAM_NODES, _CACHE_ENTRIES, 1)
    manager.add_vars(2 * len(variables))
    places = {node: 2 * index for index, node in enumerate(variables)}
    values = {node: manager.var(place) for node, place in places.items()}
    step = reached = present = true = manager.true()
    for node in reversed(variables):
        present &= values[node]
        if register := registers.get(node):
            step &= manager.var(places[node] + 1).equiv(graph.evaluate([register.next], values, true)[0])
            if register.start is not None:
                reached &= values[node] if register.start else ~values[node]
    to_present = BDDFunction.make_substitution((places[node] + 1, values[node]) for node in state)
    bad = dict(zip(faults, graph.evaluate([*faults.values()], values, true), strict=True))

    while True:
        graph.deadline.check()
        for name, fault in bad.items():
            if (reached & fault).satisfiable():
                return name
        grown = reached | reached.apply_exists(BooleanOperator.AND, step, present).substitute(to_present)
        if grown == reached:
            return None
        reached = grown
        if manager.approx_num_inner_nodes() > _MAX_DIAGRAM_NODES // 2:
            manager.gc()


def _distances(machine: Machine, state: list[int], sources: list[int]) -> dict[int, int]:
    readers = defaultdict(list)
    for node in state:
        for source in machine.graph.support([machine.registers[node].next]):
            readers[source].append(node)
    distances = dict.fromkeys(sources, 0)
    queue = list(sources)
    for node in queue:
        for reader in readers[node]:
            if reader not in distances:
                distances[reader] = distances[node] + 1
                queue.append(reader)
    return distances
