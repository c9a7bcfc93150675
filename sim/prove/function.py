"""Proving that combinational logic gives the model's answer to every row."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from pocketron.golden.inference import layer_sums
from pocketron.golden.model import Activation, Model
from pocketron.golden.numbers import Ints
from pocketron.sim.prove import forms, samples, words
from pocketron.sim.prove.algebra import Adders
from pocketron.sim.prove.forms import Form
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.sat import Solver
from pocketron.sim.prove.search import Search, Witness
from pocketron.sim.prove.shorten import Shortener
from pocketron.sim.prove.words import Word

MAX_EXHAUSTIVE_BITS = 20
_LEMMA_TURNS = 10  # of the solver, for each guess at a hidden neuron
_QUICK_TURNS = 5


def find_difference(model: Model, graph: Graph, row: Word, answer: Word) -> Witness | None:
    """Values of the variables for which `answer` is not the model's answer to `row`, or `None`: a proof."""
    search = Search(model, graph, row, answer)
    if len(search.variables) <= MAX_EXHAUSTIVE_BITS:
        return search.exhaustively()
    if witness := search.on_samples():
        return witness
    solver = Solver(graph)
    wrong = words.equal(graph, answer, _Specification(model, graph, solver, search).answer()) ^ 1
    found = solver.possible([wrong], _QUICK_TURNS)
    if found is None:
        if witness := search.on_rare_events():
            return witness
        found = solver.possible([wrong])
    return dict.fromkeys(search.variables, 0) | solver.example(search.variables) if found else None


class _Specification:
    """The model as a circuit that uses the design's own signals wherever they are proved the same."""

    def __init__(self, model: Model, graph: Graph, solver: Solver, search: Search) -> None:
        self._model, self._graph, self._solver, self._search = model, graph, solver, search
        self._alike: dict[int, list[int]] = defaultdict(list)  # sampled values to literals, latest first
        for node in reversed(graph.cone(search.answer)):
            self._alike[search.values[node]].append(2 * node)
            self._alike[search.values[node] ^ search.true].append(2 * node + 1)
        self._leaves = set(search.variables)

    def answer(self) -> Word:
        model, bits, values = self._model, iter(self._search.row), []
        for port in model.inputs.ports:
            places, base = samples.place_values(port)
            values.append(forms.of_literals(*((next(bits), place) for place in places), (1, base)))
        sampled = layer_sums(model, samples.port_values(model, self._search.rows))
        for layer, seen in zip(model.layers[:-1], sampled, strict=False):
            values = _sums(layer.weights, layer.bias, values)
            if layer.activation != "linear":
                values = self._hidden(layer.activation, values, seen)
        last = model.layers[-1]
        return self._last(last.activation, _sums(last.weights, last.bias, values))

    def _last(self, activation: Activation, sums: list[Form]) -> Word:
        graph, width = self._graph, self._model.output_ports[0].bits
        if activation == "argmax":
            return self._argmax(sums, width)
        answer = []
        for form in self._shortened(sums, self._search.answer):
            word = forms.signed_word(graph, form)
            if activation == "linear":
                answer += words.resized(word, width, signed=True)
            else:
                answer += [graph.any(*word), word[-1]] if activation == "sign" else [word[-1] ^ 1]
        return answer

    def _argmax(self, sums: list[Form], width: int) -> Word:
        graph = self._graph
        pairs = list(combinations(range(len(sums)), 2))
        # Only differences matter, and the compiler may have moved all the sums by the same amount.
        leads = [forms.combined([(sums[first], 1), (sums[second], -1)]) for first, second in pairs]
        beats: list[Word] = [[] for _ in sums]
        for (first, second), lead in zip(pairs, self._shortened(leads, self._search.answer), strict=True):
            beats[first].append(forms.at_least(graph, lead, 0))
            beats[second].append(beats[first][-1] ^ 1)
        wins = [graph.all(*results) for results in beats]
        return [
            graph.any(*(win for index, win in enumerate(wins) if index >> bit & 1)) for bit in range(width)
        ]

    def _hidden(self, activation: Activation, sums: list[Form], seen: Ints) -> list[Form]:
        """Each neuron's output, over signals of the design where they can be found."""
        tests = [seen >= 0, seen > 0, seen != 0] if activation == "sign" else [seen >= 0]
        sampled = zip(*(samples.packed(test.astype(np.uint8)) for test in tests), strict=True)
        guesses = [[self._guesses(values) for values in neuron] for neuron in sampled]
        roots = [literal for neuron in guesses for literals in neuron for literal in literals[:1]]
        outputs = []
        for form, guessed in zip(self._shortened(sums, roots), guesses, strict=True):
            word = forms.signed_word(self._graph, form)
            negative, nonzero = word[-1], self._graph.any(*word)
            exact = [negative ^ 1, self._graph.all(negative ^ 1, nonzero), nonzero]
            found = [self._same(literal, literals) for literal, literals in zip(exact, guessed, strict=False)]
            outputs.append(_output(activation, exact, found))
        self._leaves |= {node for output in outputs for node in output if node}
        return outputs

    def _guesses(self, values: int) -> list[int]:
        if values in (0, self._search.true):
            return [values & 1]
        return self._alike.get(values, [])[:4]

    def _same(self, literal: int, guesses: list[int]) -> int | None:
        """The first of `guesses` that is proved equal to `literal`."""
        for guess in guesses:
            differ = self._graph.xor(literal, guess)
            if self._solver.possible([differ], _LEMMA_TURNS) is False:
                self._solver.assume([differ ^ 1])
                return guess
        return None

    def _shortened(self, sums: list[Form], roots: list[int]) -> list[Form]:
        graph, search = self._graph, self._search
        adders = Adders(graph, roots, self._leaves, search.values, search.true)
        shortener = Shortener(
            list(map(adders.identity, adders.anchors)), self._leaves, adders.inner, graph.deadline
        )
        shorter = [shortener.shortened(form) for form in sums]
        for form, short in zip(sums, shorter, strict=True):
            # Logic that drops a carry relies on the sum's range, which its few last signals do not show.
            if short is not form:
                span = forms.span(form)
                self._solver.assume(
                    [forms.at_least(graph, short, span.low), forms.at_least(graph, short, span.high + 1) ^ 1]
                )
        return shorter


def _sums(weights: tuple[tuple[int, ...], ...], biases: tuple[int, ...], values: list[Form]) -> list[Form]:
    return [
        forms.combined(zip(values, row, strict=True), bias) for row, bias in zip(weights, biases, strict=True)
    ]


def _output(activation: Activation, exact: Word, found: list[int | None]) -> Form:
    """A hidden neuron's value, from whether its sum is at least zero, above zero and not zero."""
    best = [literal if known is None else known for literal, known in zip(exact, found, strict=False)]
    if activation == "step":
        return forms.of_literals((best[0], 1))
    if activation == "bipolar":
        return forms.of_literals((best[0], 2), (1, -1))
    if found[0] is None:
        return forms.of_literals((best[1], 2), (best[2], -1))
    if found[1] is None:
        return forms.of_literals((best[2], 1), (best[0] ^ 1, -2))
    return forms.of_literals((best[0], 1), (best[1], 1), (1, -1))
