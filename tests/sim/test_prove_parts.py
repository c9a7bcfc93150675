"""The prover's own arithmetic, against Python's and against enumeration."""

import random

import numpy as np
import pytest
from frozen_cases import random_model
from hypothesis import given
from hypothesis import strategies as st
from prove_cases import typed

from pocketron.golden.curves import Curve
from pocketron.golden.numbers import Port
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.sim.prove import forms, function, samples, search, truth
from pocketron.sim.prove.activations import activated
from pocketron.sim.prove.algebra import Adders
from pocketron.sim.prove.budget import Deadline
from pocketron.sim.prove.graph import Graph
from pocketron.sim.prove.netlist import read_machine
from pocketron.sim.prove.sat import Solver


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def on_every_input(graph, variables, word):
    """The unsigned value of `word` for each value of `variables`."""
    count = len(variables)
    values = {bit >> 1: truth.column(index, count) for index, bit in enumerate(variables)}
    bits = graph.evaluate(word, values, truth.ones(count))
    return [sum((bit >> row & 1) << place for place, bit in enumerate(bits)) for row in range(1 << count)]


@given(st.integers(0, 2**16 - 1), st.lists(st.integers(0, 7), min_size=4, max_size=4))
def test_a_gate_is_its_table_whatever_feeds_it(table, literals):
    graph = Graph(Deadline(60))
    variables = graph.variables(3)
    gate = graph.gate(table, *literals)
    solver = Solver(graph)
    for row, value in enumerate(on_every_input(graph, variables, [gate])):
        fed = [(row << 1 >> (literal >> 1) ^ literal) & 1 for literal in literals]
        assert value == table >> sum(bit << index for index, bit in enumerate(fed)) & 1
        setting = [bit ^ 1 ^ row >> index & 1 for index, bit in enumerate(variables)]
        assert [solver.possible([*setting, gate ^ 1]), solver.possible([*setting, gate])] == [
            not value,
            value,
        ]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(-(2**70), 2**70) | st.integers(-9, 9)), max_size=9))
def test_a_form_becomes_its_exact_sum(terms):
    graph = Graph(Deadline(60))
    variables = graph.variables(5)
    word = forms.signed_word(graph, forms.of_literals(*terms))
    for row, value in enumerate(on_every_input(graph, variables, word)):
        exact = sum(weight * ((row << 1 >> (literal >> 1) ^ literal) & 1) for literal, weight in terms)
        assert signed(value, len(word)) == exact


curves = st.builds(Curve.relu, st.just(9), st.integers(0, 9), st.integers(1, 9)) | st.builds(
    Curve.sigmoid, st.sampled_from(["logistic", "tanh"]), st.integers(0, 6), st.integers(3, 6)
)


@given(curves, st.integers(1, 8))
def test_curves_agree_with_the_golden_model(curve, bits):
    graph = Graph(Deadline(60))
    total = graph.variables(bits)
    word = activated(graph, curve, total)
    values = [signed(value, len(word)) for value in on_every_input(graph, total, word)]
    assert values == [curve.at(signed(row, bits)) for row in range(1 << bits)]


OPERATORS = {  # of a = x[3:0] and b = x[6:4]; s and t are the same bits as signed numbers
    "a + b": lambda a, b, s, t: a + b,
    "s + t": lambda a, b, s, t: s + t,
    "s + b": lambda a, b, s, t: a + b,
    "s - t": lambda a, b, s, t: s - t,
    "-s": lambda a, b, s, t: -s,
    "~a": lambda a, b, s, t: ~a,
    "a * b": lambda a, b, s, t: a * b,
    "s * t": lambda a, b, s, t: s * t,
    "-13 * s": lambda a, b, s, t: -13 * s,
    "s & t | s ~^ t": lambda a, b, s, t: s & t | ~(s ^ t),
    "{a < b, a <= b, a > b, a >= b, a == b, a != b}": lambda a, b, s, t: _orders(a, b),
    "{s < t, s <= t, s > t, s >= t, s === t, s !== t}": lambda a, b, s, t: _orders(s, t),
    "{&a, |a, ^a, ~^a}": lambda a, b, s, t: 8 * (a == 15) + 4 * (a > 0) + 1 + a.bit_count() % 2,
    "{!a, a && b, a || b}": lambda a, b, s, t: 4 * (not a) + 2 * bool(a and b) + bool(a or b),
    "a << b": lambda a, b, s, t: a << b,
    "s <<< b": lambda a, b, s, t: s << b,
    "s >> b": lambda a, b, s, t: s % 256 >> b,
    "s >>> b": lambda a, b, s, t: s >> b,
    "a >>> b": lambda a, b, s, t: a >> b,
    "8'hd6 >> x": lambda a, b, s, t: 0xD6 >> (a + 16 * b),
    "x[b[1:0] +: 3]": lambda a, b, s, t: (a + 16 * b) >> b % 4 & 7,
    "b ? a : 8'd77": lambda a, b, s, t: a if b else 77,
    "picked": lambda a, b, s, t: {0: a, 1: 5, 5: 5, 3: b}.get(b, 200),
    "rom[b[1:0]]": lambda a, b, s, t: [9, 200, 31, 4][b % 4],
}


def _orders(a, b):
    return int("".join(str(int(flag)) for flag in (a < b, a <= b, a > b, a >= b, a == b, a != b)), 2)


def test_verilog_operators_mean_what_the_standard_says():
    lines = [
        "wire [3:0] a = x[3:0]; wire [2:0] b = x[6:4]; wire signed [3:0] s = a; wire signed [2:0] t = b;",
        "reg [7:0] picked; always @* casez (b) 0: picked = a; 3'b?01: picked = 5; 3, 1: picked = b;",
        "default: picked = 200; endcase",
        "reg [7:0] rom [0:3]; initial begin rom[0] = 9; rom[1] = 200; rom[2] = 31; rom[3] = 4; end",
        *(f"assign y[{8 * index} +: 8] = {text};" for index, text in enumerate(OPERATORS)),
    ]
    machine = read_machine(typed("\n".join(lines), 7, 8 * len(OPERATORS)), Deadline(600))
    for index, (text, meaning) in enumerate(OPERATORS.items()):
        values = on_every_input(machine.graph, machine.inputs["x"], machine.outputs["y"][8 * index :][:8])
        operands = [(x % 16, x >> 4, signed(x % 16, 4), signed(x >> 4, 3)) for x in range(128)]
        assert values == [meaning(*four) % 256 for four in operands], text


PORTS = [Port("signed", 3), Port("unsigned", 3), Port("bipolar", 1), Port("unsigned", 4)]
NETWORKS = [
    [(2, "sign")],
    [(2, "linear")],
    [(3, "bipolar"), (3, "argmax")],
    [(2, "linear"), (2, "sign"), (1, "step")],
]


@pytest.fixture(scope="module", params=NETWORKS, ids=str)
def small(request):
    model = random_model(5, PORTS, request.param, 5)
    machine = read_machine(generate(model, CoreOptions(bus="none", latency=0)), Deadline(3600))
    return model, machine.graph, machine.inputs["x"], machine.outputs["y"]


def mutants(graph, answer, count):
    """The circuit itself, then copies in which one gate is wrong for one value of up to three signals
    more.
    """
    choice = random.Random(0)
    cone = graph.cone(answer)
    yield answer
    for node in choice.sample([node for node in cone if graph.inputs[node]], count):
        earlier = [2 * other + choice.randrange(2) for other in cone if other < node]
        trigger = graph.all(*choice.sample(earlier, choice.randrange(1, 9)))
        flipped = graph.gate(
            graph.tables[node] ^ 1 << choice.randrange(4), *(2 * source for source in graph.inputs[node])
        )
        yield graph.substitute(answer, {node: choice.choice([flipped, graph.xor(2 * node, trigger)])})


def test_every_identity_holds_on_every_input(small):
    _, graph, row, answer = small
    (rows,) = samples.every_row(len(row))
    true = (1 << len(rows)) - 1
    for mutant in mutants(graph, answer, 6):
        values = dict(zip((bit >> 1 for bit in row), samples.packed(rows), strict=True))
        graph.evaluate(mutant, values, true)
        # Samples only suggest; so few of them suggest much that is false.
        adders = Adders(graph, mutant, set(), {node: value & 7 for node, value in values.items()}, 7)
        assert adders.anchors
        for identity in map(adders.identity, adders.anchors):
            total = identity.pop(0, 0)
            for node, weight in identity.items():
                bits = np.frombuffer(values[node].to_bytes(len(rows) // 8), np.uint8)
                total += np.unpackbits(bits).astype(object) * weight
            assert not np.any(total)


def test_the_method_for_wide_rows_agrees_with_enumeration(small, monkeypatch):
    model, graph, row, answer = small
    monkeypatch.setattr(function, "MAX_EXHAUSTIVE_BITS", 0)
    monkeypatch.setattr(search, "_SAMPLES", 16)
    monkeypatch.setattr(search.Search, "on_rare_events", lambda self: None)
    sampling = search.Search.on_samples
    monkeypatch.setattr(
        search.Search, "on_samples", lambda self: sampling(self) and None
    )  # leave it to the proof
    verdicts = []
    for mutant in mutants(graph, answer, 12):
        witness = function.find_difference(model, graph, row, mutant)
        verdicts.append(witness is None)
        assert verdicts[-1] == (search.Search(model, graph, row, mutant).exhaustively() is None)
        if witness:
            bits = np.array([[witness[bit >> 1] for bit in row]], np.uint8)
            assert graph.evaluate(mutant, witness, 1) != samples.golden_bits(model, bits)[0].tolist()
    assert verdicts[0]
    assert not all(verdicts)
