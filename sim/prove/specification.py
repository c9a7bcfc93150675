"""The model as a circuit, which uses the design's own signals wherever they are proved to be the same."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

from pocketron.golden.curves import Curve
from pocketron.golden.inference import activate, layer_sums
from pocketron.golden.model import Activation, Model, activation_spans
from pocketron.golden.numbers import Ints, Port, Span
from pocketron.sim.prove import forms, samples, words
from pocketron.sim.prove.activations import activated, first_largest
from pocketron.sim.prove.algebra import Adders
from pocketron.sim.prove.forms import Form
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.sat import Solver
from pocketron.sim.prove.search import Search
from pocketron.sim.prove.shorten import Shortener
from pocketron.sim.prove.words import Word

_GUESSES = 4  # for each hidden bit
_TURNS_A_GUESS = 25


@dataclass(frozen=True)
class _Code:
    """A guess at how the design holds a hidden value: as `value - offset`, in the format of `port`."""

    offset: int
    port: Port
    guesses: list[list[int]]  # for each bit, the design's literals that agree with it on the samples


class Specification:
    def __init__(self, model: Model, graph: Graph, search: Search) -> None:
        self._model, self._graph, self._search = model, graph, search
        self._alike: dict[int, list[int]] = defaultdict(list)  # sampled values to literals, latest first
        for node in reversed(graph.cone(search.answer)):
            self._alike[search.values[node]].append(2 * node)
            self._alike[search.values[node] ^ search.true].append(2 * node + 1)
        self.leaves = set(search.variables)  # the inputs, and the hidden bits of the layers so far
        # Literals that are true for every input: about the latest layer, and about those before it.
        self.facts: list[int] = []
        self.earlier_facts: list[int] = []

    def answer(self) -> Word:
        model, bits = self._model, iter(self._search.row)
        values = [_number(port, [next(bits) for _ in range(port.bits)]) for port in model.inputs.ports]
        sampled = layer_sums(model, samples.port_values(model, self._search.rows))
        for index, layer in enumerate(model.layers):
            rows = zip(layer.weights, layer.bias, strict=True)
            values = [forms.combined(zip(values, row, strict=True), bias) for row, bias in rows]
            function = model.functions[index]
            if index < len(model.layers) - 1 and function != "linear":
                values = self._hidden(function, values, model.sum_spans[index], sampled[index])
        return self._last(values)

    def _last(self, sums: list[Form]) -> Word:
        model, graph, roots = self._model, self._graph, self._search.answer
        port = model.output_ports[0]
        if model.activation == "argmax":
            # Only differences matter, and the compiler may have moved all the sums by the same amount.
            leads = [forms.combined([(first, 1), (second, -1)]) for first, second in combinations(sums, 2)]
            leads = self._shortened(leads, list(map(forms.span, leads)), roots)
            return first_largest(
                graph, [forms.at_least(graph, lead, 0) for lead in leads], len(sums), port.bits
            )
        answer = []
        for form in self._shortened(sums, list(model.sum_spans[-1]), roots):
            value = activated(graph, model.activation, forms.signed_word(graph, form))
            answer += (
                [value[-1] ^ 1] if port.kind == "bipolar" else words.resized(value, port.bits, signed=True)
            )
        return answer

    def _hidden(
        self, function: Activation | Curve, sums: list[Form], spans: tuple[Span, ...], sampled: Ints
    ) -> list[Form]:
        """Each neuron's output, over the design's bits where they can be found."""
        graph = self._graph
        codes = list(
            map(self._likeliest_code, activate(function, sampled).T, activation_spans(function, spans))
        )
        given = list(self.facts)
        roots = [literal for code in codes for guesses in code.guesses for literal in guesses[:1]]
        outputs = []
        for form, span, code in zip(self._shortened(sums, list(spans), roots), spans, codes, strict=True):
            value = activated(graph, function, forms.signed_word(graph, form))
            width = code.port.bits
            exact = words.add(graph, words.resized(value, width, True), words.constant(-code.offset, width))
            solver = Solver(graph, self.leaves)
            solver.assume(given + self._within(form, span))
            bits = [self._same(solver, *pair) for pair in zip(exact[:width], code.guesses, strict=True)]
            outputs.append(forms.combined([(_number(code.port, bits), 1)], code.offset))
        self.earlier_facts += self.facts
        self.facts = []
        for output, span in zip(outputs, activation_spans(function, spans), strict=True):
            self.facts += self._within(output, span)
            self.leaves |= output.keys() - {0}
        return outputs

    def _likeliest_code(self, values: Ints, span: Span) -> _Code:
        codes = []
        for offset in (0, span.low):
            port = Port.holding(span + Span(-offset, -offset))
            sampled = samples.packed(samples.bits_of(values - offset, port.bits))
            codes.append(_Code(offset, port, list(map(self._guesses, sampled))))
        return min(codes, key=lambda code: code.guesses.count([]))

    def _guesses(self, values: int) -> list[int]:
        return [values & 1] if values in (0, self._search.true) else self._alike.get(values, [])[:_GUESSES]

    def _same(self, solver: Solver, literal: int, guesses: list[int]) -> int:
        """The first of `guesses` that is proved equal to `literal`, or else `literal`."""
        for guess in guesses:
            if solver.possible([self._graph.xor(literal, guess)], _TURNS_A_GUESS) is False:
                return guess
        return literal

    def _shortened(self, sums: list[Form], spans: list[Span], roots: list[int]) -> list[Form]:
        graph, search = self._graph, self._search
        adders = Adders(graph, roots, self.leaves, search.values, search.true)
        shortener = Shortener(
            list(map(adders.identity, adders.anchors)), self.leaves, adders.inner, graph.deadline
        )
        shorter = list(map(shortener.shortened, sums))
        # Logic that drops a carry relies on the sum's range, which its few last signals do not show.
        for form, span in zip(shorter, spans, strict=True):
            self.facts += self._within(form, span)
        return shorter

    def _within(self, form: Form, span: Span) -> list[int]:
        return [
            forms.at_least(self._graph, form, span.low),
            forms.at_least(self._graph, form, span.high + 1) ^ 1,
        ]


def _number(port: Port, bits: Word) -> Form:
    places, base = samples.place_values(port)
    return forms.of_literals(*zip(bits, places, strict=True), (1, base))
