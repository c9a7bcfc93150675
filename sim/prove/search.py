"""Looking for a wrong answer by simulating many rows at once, one in each bit of an integer."""

import numpy as np

from pocketron.golden.model import Model
from pocketron.sim.prove import samples
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.samples import Bits
from pocketron.sim.prove.sat import Solver
from pocketron.sim.prove.words import Word

Witness = dict[int, int]  # a value for the node of each variable
_SAMPLES = 4096
_MAX_SAMPLE_BITS = 1 << 24
_RARE_EVENTS = 48
_ROWS_AN_EVENT = 256


class Search:
    """Compares `answer` with the golden answer to `row`. Any other variable that it reads is free too."""

    def __init__(self, model: Model, graph: Graph, row: Word, answer: Word) -> None:
        self._model, self._graph = model, graph
        self.row, self.answer = row, answer
        self.variables = list(dict.fromkeys([*(bit >> 1 for bit in row), *graph.support(answer)]))
        self._random = np.random.default_rng(0)
        # The samples: their rows, each node's values on them, and a 1 for each row.
        self.rows: Bits = np.zeros((0, len(row)), np.uint8)
        self.values: dict[int, int] = {}
        self.true = 0

    def exhaustively(self) -> Witness | None:
        failures = (self._failure(bits, {}) for bits in samples.every_row(len(self.variables)))
        return next(filter(None, failures), None)

    def on_samples(self) -> Witness | None:
        """Afterwards, `rows` and `values` hold the samples."""
        bits = self._drawn(min(_SAMPLES, _MAX_SAMPLE_BITS // len(self.variables) + 1), {})
        self.rows, self.true = bits[:, : len(self.row)], (1 << len(bits)) - 1
        return self._failure(bits, self.values)

    def on_rare_events(self) -> Witness | None:
        """Have a solver flip signals that no sample has flipped, and try rows around what it finds."""
        graph = self._graph
        cone = graph.cone(self.answer)
        quiet = {node for node in cone if self.values[node] in (0, self.true)}
        # A trigger is a quiet signal that steers busy logic.
        steering = {source for node in cone if node not in quiet for source in graph.inputs[node]} & quiet
        batches = []
        for node in sorted(steering | quiet & {bit >> 1 for bit in self.answer})[-_RARE_EVENTS:]:
            solver = Solver(graph)
            if solver.possible([2 * node + (self.values[node] & 1)], turns=1):
                batches.append(self._drawn(_ROWS_AN_EVENT, solver.example(self.variables)))
        return self._failure(np.vstack(batches), {}) if batches else None

    def _drawn(self, count: int, fixed: Witness) -> Bits:
        places = {place: fixed[node] for place, node in enumerate(self.variables) if node in fixed}
        width = len(self.row)
        in_row = {place: value for place, value in places.items() if place < width}
        others = self._random.integers(2, size=(count, len(self.variables) - width), dtype=np.uint8)
        bits = np.hstack([samples.telling_rows(self._model, count, self._random, in_row), others])
        bits[:, list(places)] = list(places.values())
        return bits

    def _failure(self, bits: Bits, values: dict[int, int]) -> Witness | None:
        values.update(zip(self.variables, samples.packed(bits), strict=True))
        shown = self._graph.evaluate(self.answer, values, (1 << len(bits)) - 1)
        for got, expected in zip(
            shown, samples.packed(samples.golden_bits(self._model, bits[:, : len(self.row)])), strict=True
        ):
            if wrong := got ^ expected:
                return dict(
                    zip(self.variables, bits[(wrong & -wrong).bit_length() - 1].tolist(), strict=True)
                )
        return None
