"""A clocked circuit as straight-line C."""

from collections.abc import Iterator
from itertools import count

from pocketron.sim.prove import truth
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.machine import Machine

_GATES_IN_A_FUNCTION = 300  # a compiler's time grows faster than a function's length


class _Text(str):
    """A C expression that `truth.apply` can build on."""

    def __and__(self, other: str) -> "_Text":
        return _Text(f"({self}&{other})")

    def __or__(self, other: str) -> "_Text":
        return _Text(f"({self}|{other})")

    def __xor__(self, other: str) -> "_Text":
        return _Text(f"({self}^{other})")


_TRUE = _Text("~(bits){0}")


def gates_in_c(machine: Machine, inputs: dict[int, int], outputs: dict[int, int]) -> tuple[str, int]:
    """The functions `power_up` and `tick`, and how many signals they keep.

    `inputs` and `outputs` give the literal at each place of `in` and `out`. Any other input is low.
    """
    graph = machine.graph
    registers = sorted(machine.influence(list(outputs.values())) & machine.registers.keys())
    slots = dict(zip(registers, count()))
    homes = {0: "(bits){0}"} | {literal >> 1: f"s->in[{place}]" for place, literal in inputs.items()}
    homes = {literal >> 1: homes[0] for word in machine.inputs.values() for literal in word} | homes
    homes |= {node: f"s->kept[{slot}]" for node, slot in slots.items()}
    results = [(f"s->out[{place}]", literal) for place, literal in outputs.items()]
    results += [(f"s->kept[{len(slots) + slots[node]}]", machine.registers[node].next) for node in registers]

    steps = list(_in_order(graph, results, set(homes)))
    parts = [
        steps[first : first + _GATES_IN_A_FUNCTION] for first in range(0, len(steps), _GATES_IN_A_FUNCTION)
    ]
    last_reader = {
        node: index for index, part in enumerate(parts) for step in part for node in _read(graph, step)
    }
    free, functions = count(2 * len(slots)), []
    for index, part in enumerate(parts):
        names, lines = homes.copy(), []
        for target, literal in part:
            node = literal >> 1
            if target:
                lines.append(f"{target}={'~' * (literal & 1)}{names[node]};")
                continue
            value = truth.apply(
                graph.tables[node], [_Text(names[source]) for source in graph.inputs[node]], _TRUE
            )
            lines.append(f"bits n{node}={value};")
            names[node] = f"n{node}"
            if last_reader[node] > index:
                homes[node] = f"s->kept[{next(free)}]"
                lines.append(f"{homes[node]}=n{node};")
        functions.append(
            f"__attribute__((noinline)) static void part{index}(State *s) {{\n" + "\n".join(lines) + "}"
        )
    ones = "".join(f"s->kept[{slots[node]}]={_TRUE};" for node in registers if machine.registers[node].start)
    calls = "".join(f"part{index}(s);" for index in range(len(parts)))
    edge = f"for (int r = 0; r < {len(slots)}; r++) s->kept[r] = s->kept[{len(slots)} + r];"
    functions += [
        f"static void power_up(State *s) {{{ones}}}",
        f"static void tick(State *s) {{{calls}{edge}}}",
    ]
    return "\n".join(functions), next(free) + 1


def _in_order(graph: Graph, results: list[tuple[str, int]], known: set[int]) -> Iterator[tuple[str, int]]:
    """Each result after the gates that it needs, so that few values live long. A gate has no target."""
    for result in results:
        needed = [node for node in graph.cone([result[1]], known) if node not in known]
        known.update(needed)
        yield from (("", 2 * node) for node in needed)
        yield result


def _read(graph: Graph, step: tuple[str, int]) -> tuple[int, ...]:
    target, literal = step
    return (literal >> 1,) if target else graph.inputs[literal >> 1]
