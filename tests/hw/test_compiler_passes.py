"""Each pass of the compiler alone: its result is run, and compared with the golden model."""

from dataclasses import replace

import numpy as np
import pytest
from frozen_cases import models, packed_rows_and_answers, random_model, rows_for, styles
from hypothesis import given
from hypothesis import strategies as st

from pocketron.golden.inference import predict
from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.numbers import BIPOLAR, Port
from pocketron.hw.compiler.buckets import fill_buckets
from pocketron.hw.compiler.builder import TABLES_ONLY, UNLIMITED, Builder, Style
from pocketron.hw.compiler.cleanup import absorb_inverters, prune, wired_bits
from pocketron.hw.compiler.digits import digit_counts, signed_digits
from pocketron.hw.compiler.graph import Add, Copy, Graph, Select, Table
from pocketron.hw.compiler.heap import Heap
from pocketron.hw.compiler.logic import build_plan, decomposed, look_up
from pocketron.hw.compiler.lowering import lower
from pocketron.hw.compiler.network import cut_fields, describe, run_network, shrink_weights, weight_matrix
from pocketron.hw.compiler.pipeline import pipeline
from pocketron.hw.compiler.search import build_graph, heap_bits
from pocketron.hw.compiler.sharing import share_adders


def check_network(model, change):
    network, x = tuple(map(change, describe(model))), rows_for(model, 24)
    assert [run_network(network, row) for row in x.tolist()] == predict(model, x).tolist()
    return network


def check_graph(model, graph):
    rows, answers = packed_rows_and_answers(model, rows_for(model, 60))
    assert graph.run(rows) == answers


def lowered(model, style):
    return lower(describe(model), model.inputs.ports, style)


def test_operations_compute_what_their_names_say():
    inputs, rows = tuple(range(2, 12, 2)), range(32)
    fields = [(row & 1, row >> 1 & 3, row >> 3) for row in rows]

    def run(kind, width, **more):
        op = kind(inputs=more.pop("inputs", inputs), first=6, width=width, level=1, **more)
        return Graph(5, (op,), tuple(2 * net for net in op.nets), 6 + width, op.registered).run(rows)

    assert run(Add, 3) == [c + a + b for c, a, b in fields]
    assert run(Add, 2, flips=1) == [(c + a + b) % 4 ^ 1 for c, a, b in fields]
    assert run(Select, 2) == [b if c else a for c, a, b in fields]
    assert run(Table, 1, inputs=(2, 5), truth=0b1000) == [row % 4 == 1 for row in rows]
    assert run(Copy, 5, registered=True) == list(rows)


@given(st.integers(-(2**57), 2**57))
def test_signed_digits_make_the_number_and_never_adjoin(value):
    digits = signed_digits(value)
    assert sum((-1 if negative else 1) << place for place, negative in digits) == value
    assert all(np.diff([place for place, _ in digits]) > 1)
    assert digit_counts(np.array([value])) == len(digits)


@given(models)
def test_the_description_is_the_model(model):
    check_network(model, lambda layer: layer)


@given(models)
def test_shrinking_weights_changes_no_answer(model):
    check_network(model, shrink_weights)


@pytest.mark.parametrize(
    ("weights", "activation", "left"),
    [([[21, -42, 84]], "step", 3), ([[85, 43, 0], [85, 44, 0], [86, 43, 0]], "argmax", 2)],
)
def test_common_factors_and_offsets_go(weights, activation, left):
    layer = Layer(weights=weights, bias=[-1] * len(weights), activation=activation)
    model = Model(inputs=Inputs(count=3, kind="signed", bits=4), layers=[layer])
    assert heap_bits(check_network(model, shrink_weights)) == 4 * left


@given(models, st.integers(1, 9))
def test_cutting_fields_changes_no_answer(model, bits):
    network = check_network(model, lambda layer: cut_fields(layer, bits))
    assert all(width <= bits for layer in network for width in layer.widths)


@given(models, styles)
def test_sharing_changes_no_answer(model, style):
    check_network(model, lambda layer: share_adders(layer, style))


@given(models)
def test_buckets_change_no_answer(model):
    check_network(model, lambda layer: fill_buckets(layer, weight_matrix(layer)))


@pytest.mark.parametrize("port", [BIPOLAR, Port("signed", 6)])
@pytest.mark.parametrize("buckets", [False, True])
def test_sharing_leaves_far_fewer_bits_to_add(port, buckets):
    def share(layer):
        return fill_buckets(layer, weight_matrix(layer)) if buckets else share_adders(layer, Style())

    model = random_model(1, [port] * 140, [(3, "linear")], 7)
    assert heap_bits(check_network(model, share)) < 0.7 * heap_bits(describe(model))


@given(st.lists(st.tuples(st.integers(0, 21), st.integers(-300, 300)), max_size=30), st.integers(), styles)
def test_a_heap_adds_bits_that_repeat_are_inverted_or_are_constant(terms, constant, style):
    rows, width = range(0, 1024, 3), 9
    totals = [
        (constant + sum(weight * (2 * row >> (bit >> 1) & 1 ^ bit & 1) for bit, weight in terms)) % 2**width
        for row in rows
    ]
    for top_only in (False, True):
        heap = Heap(builder := Builder(10, style), width, constant)
        for bit, weight in terms:
            heap.add([bit], weight)
        graph = builder.finish([heap.top_bit()] if top_only else heap.total())
        assert graph.run(rows) == [total >> (width - 1) * top_only for total in totals]


def test_a_comparison_decomposes_into_tables_and_noise_does_not():
    values = np.arange(1024)
    a, b = (sum((values >> 2 * k + side & 1) << k for k in range(5)) for side in (0, 1))
    builder = Builder(10, Style())
    bit = build_plan(builder, decomposed((a > b).view(np.uint8)), builder.inputs, 0)
    assert builder.finish([bit]).run(values.tolist()) == (a > b).tolist()
    assert decomposed(np.random.default_rng(0).integers(2, size=1024, dtype=np.uint8)) is None


def test_a_look_up_gives_every_entry():
    entries, builder = np.random.default_rng(0).integers(32, size=128).tolist(), Builder(7, Style())
    assert builder.finish(look_up(builder, builder.inputs, entries, 5)).run(range(128)) == entries


@given(models, styles)
def test_lowering_changes_no_answer(model, style):
    check_graph(model, lowered(model, style))


@given(models, styles)
def test_pruning_leaves_only_operations_that_are_read(model, style):
    graph = prune(lowered(model, style))
    check_graph(model, graph)
    read = {bit >> 1 for bits in (graph.outputs, *(op.inputs for op in graph.ops)) for bit in bits}
    assert all(read.intersection(op.nets) for op in graph.ops)


@given(models, styles)
def test_inverters_remain_only_on_inputs_and_on_nets_needed_both_ways(model, style):
    graph = absorb_inverters(lowered(model, style))
    check_graph(model, graph)
    wired = wired_bits(graph)
    assert all(bit ^ 1 in wired for bit in wired if bit & 1 and bit >> 1 > graph.input_width)


@given(models, styles, st.integers(0, 30))
def test_a_pipeline_has_the_same_registers_on_every_path(model, style, latency):
    graph = pipeline(prune(lowered(model, style)), latency)
    check_graph(model, graph)
    stages = dict.fromkeys(range(1, 1 + graph.input_width), 0)
    for op in graph.ops:
        (stage,) = {stages[bit >> 1] for bit in op.inputs if bit > 1}
        stages |= dict.fromkeys(op.nets, stage + op.registered)
    assert {stages[bit >> 1] for bit in graph.outputs if bit > 1} <= {latency}


def test_a_wrong_graph_is_noticed():
    model = random_model(1, [Port("signed", 4)] * 4, [(2, "linear")], 4)
    graph = prune(lowered(model, Style()))
    for wrong in (
        replace(graph, latency=1),
        replace(graph, ops=(replace(graph.ops[0], flips=1), *graph.ops[1:])),
    ):
        with pytest.raises(AssertionError):
            check_graph(model, wrong)


@given(models, styles)
def test_shared_sums_lower_and_pipeline_exactly(model, style):
    graph = build_graph(tuple(map(shrink_weights, describe(model))), model.inputs.ports, style)
    check_graph(model, absorb_inverters(pipeline(graph, graph.depth)))


@pytest.mark.parametrize("chain", [TABLES_ONLY, 4, 8, UNLIMITED])
def test_no_carry_chain_is_longer_than_the_style_allows(chain):
    model = random_model(2, [Port("unsigned", 9)] * 8, [(3, "argmax")], 6)
    graph = build_graph(describe(model), model.inputs.ports, Style(True, chain))
    widths = [op.width for op in graph.ops if isinstance(op, Add)]
    assert (chain == TABLES_ONLY) == (not widths)
    assert max(widths, default=0) <= chain
