import numpy as np
import pytest
from examples import typed_model
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.numbers import Port, Span
from pocketron.golden.packing import pack_row, unpack_row


@pytest.mark.parametrize(
    ("activation", "answers"),
    [("sign", [-1, 0, 1]), ("step", [0, 1, 1]), ("bipolar", [-1, 1, 1]), ("linear", [-3, 0, 3])],
)
def test_activations_below_at_and_above_zero(activation, answers):
    model = typed_model([[3]], [0], activation, "signed", 2)
    assert predict(model, np.array([[-1], [0], [1]])).ravel().tolist() == answers


def test_argmax_takes_the_lowest_index_on_a_tie():
    assert predict(typed_model([[0], [1], [1]], [0, 0, 0], "argmax"), np.array([[1], [-1]])).tolist() == [
        [1],
        [0],
    ]


@given(
    st.lists(st.tuples(*[st.integers(-(2**30), 2**30 - 1)] * 2), min_size=1, max_size=6),
    st.integers(-(2**59), 2**59),
)
def test_sums_are_exact(pairs, bias):
    weights, x = zip(*pairs, strict=True)
    model = typed_model([weights], [bias], "linear", "signed", 31)
    assert predict(model, np.array([x])).item() == sum(w * v for w, v in pairs) + bias


def test_a_bound_just_past_a_float_gets_its_bit_and_one_past_64_bits_is_refused():
    assert typed_model([[2**53]], [0], "linear").output_ports == (Port("signed", 55),)
    assert typed_model([[2**53 - 1]], [0], "linear").output_ports == (Port("signed", 54),)
    with pytest.raises(ValidationError, match="65 bits"):
        typed_model([[2**62, 2**62]], [0])


@pytest.mark.parametrize("row", [[0], [2], [1.0]])
def test_values_that_a_port_cannot_carry_are_refused(row):
    with pytest.raises(InputError):
        predict(typed_model([[1]], [0]), np.array([row]))


@given(st.integers(-(2**70), 2**70), st.integers(0, 2**70))
def test_a_span_gets_the_narrowest_width(low, length):
    span = Span(low, low + length)
    room = Span.of_signed(span.signed_bits)
    assert room.low <= span.low and span.high <= room.high
    assert span.signed_bits == 1 or span.low < room.low // 2 or span.high > room.high // 2


def test_rows_are_packed_in_order_from_bit_0():
    ports = [Port("bipolar", 1), Port("signed", 3), Port("unsigned", 4), Port("bipolar", 1)]
    assert pack_row(ports, [1, -2, 9, -1]) == 0b0_1001_110_1
    assert unpack_row(ports, 0b0_1001_110_1) == [1, -2, 9, -1]
