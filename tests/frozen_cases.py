"""Seeded models and rows for the tests of the compiler and the frozen core."""

import numpy as np
from hypothesis import strategies as st

from pocketron.golden.inference import predict
from pocketron.golden.model import Inputs, Layer, Model
from pocketron.golden.numbers import Port
from pocketron.golden.packing import pack_row
from pocketron.hw.compiler.builder import TABLES_ONLY, UNLIMITED, Style

HIDDEN = ("sign", "step", "bipolar", "linear", "relu", "logistic", "tanh")
ACTIVATIONS = (*HIDDEN[:4], "argmax")


def random_model(seed, ports, layers, weight_bits):
    """`layers` lists (neurons, activation). First biases centre the sums, so that the answers vary."""
    random = np.random.default_rng(seed)
    middles, made = [(port.span.low + port.span.high) // 2 for port in ports], []
    for neurons, activation in layers:
        limit = 1 << weight_bits - 1
        weights = random.integers(-limit, limit, (neurons, len(middles))).tolist()
        bias = [int(random.integers(-2, 3)) - sum(map(int.__mul__, row, middles)) for row in weights]
        shape = {}
        if activation in HIDDEN[4:]:
            shape = {"fraction": int(random.integers(2 * weight_bits)), "bits": int(random.integers(3, 8))}
        if activation == "relu":
            shape["drop"] = int(random.integers(shape["fraction"] + 1))
        made.append(Layer(weights=weights, bias=bias, activation=activation, **shape))
        middles = [0] * neurons
    return Model(inputs=Inputs.of(tuple(ports)), layers=made)


def rows_for(model, count=120):
    """Random rows, then rows of extremes, then rows near the middle, where sums are near zero."""
    random, columns = np.random.default_rng(0), []
    for port in model.inputs.ports:
        low, high = port.span.low, port.span.high
        if port.kind == "bipolar":
            columns.append(random.choice([-1, 1], count))
            continue
        near = np.clip((low + high) // 2 + random.integers(-1, 2, count // 3), low, high)
        anywhere = random.integers(low, high, count - 2 * (count // 3), endpoint=True)
        columns.append(np.concatenate([anywhere, random.choice([low, high], count // 3), near]))
    return np.array(columns).T


def packed_rows_and_answers(model, x):
    rows = [pack_row(model.inputs.ports, row) for row in x]
    return rows, [pack_row(model.output_ports, row) for row in predict(model, x)]


ports = st.just(Port("bipolar", 1)) | st.builds(
    Port, st.sampled_from(["signed", "unsigned"]), st.sampled_from([1, 2, 3, 5, 8, 13])
)
models = st.builds(
    random_model,
    st.integers(0, 2**32),
    st.lists(ports, min_size=1, max_size=9),
    st.builds(
        lambda hidden, last: [*hidden, last],
        st.lists(st.tuples(st.integers(1, 4), st.sampled_from(HIDDEN)), max_size=2),
        st.tuples(st.integers(1, 6), st.sampled_from(ACTIVATIONS)),
    ),
    st.sampled_from([1, 2, 3, 5, 9]),
)
styles = st.builds(
    Style, st.booleans(), st.sampled_from([TABLES_ONLY, 4, 6, 8, UNLIMITED]), st.integers(0, 20)
)
