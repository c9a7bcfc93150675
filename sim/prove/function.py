"""Proving that combinational logic gives the model's answer to every row."""

from pocketron.golden.model import Model
from pocketron.sim.prove import words
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.sat import Solver
from pocketron.sim.prove.search import Search, Witness
from pocketron.sim.prove.specification import Specification
from pocketron.sim.prove.words import Word

MAX_EXHAUSTIVE_BITS = 20


def find_difference(model: Model, graph: Graph, row: Word, answer: Word) -> Witness | None:
    """Values of the variables for which `answer` is not the model's answer to `row`, or `None`: a proof."""
    search = Search(model, graph, row, answer)
    if len(search.variables) <= MAX_EXHAUSTIVE_BITS:
        return search.exhaustively()
    if witness := search.on_samples() or search.on_rare_events():
        return witness
    specification = Specification(model, graph, search)
    wrong = words.equal(graph, answer, specification.answer()) ^ 1
    # Hidden signals are first taken as free. Only if that fails does the logic before them matter.
    for free, facts in ((specification.leaves, []), (set(), specification.earlier_facts)):
        solver = Solver(graph, free)
        solver.assume(facts + specification.facts)
        if not solver.possible([wrong]):
            return None
    return dict.fromkeys(search.variables, 0) | solver.example(search.variables)
