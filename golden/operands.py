"""Rows and weights in the form that the compiled loops take."""

import numpy as np

from pocketron.golden.kernels import TOTALS, Neurons
from pocketron.golden.learning import Learning
from pocketron.golden.numbers import Ints

_BLOCK_VALUES = 1 << 18
_SHORT_REACH = 1 << 15  # below which a closer bound on the size of a row is not worth finding


def is_narrow(learning: Learning, updates: int | None = None) -> bool:
    """Whether 16-bit rows and 32-bit weights are enough, which is faster and takes less memory."""
    update = learning.input_span.magnitude << learning.step_shift
    reach = 1 << max(learning.weight_bits, learning.bias_bits) - 1
    if updates is not None:
        reach = min(reach, max(abs(w) for row in learning.start for w in row) + updates * update)
    return learning.input_span.signed_bits <= 16 and reach + update < 2**31


def starting_neurons(learning: Learning, narrow: bool, u: Ints | None = None) -> Neurons:
    """`u` are all the rows that they will meet, if those are known."""
    reach = sum(span.magnitude for span in learning.input_spans)
    if narrow and u is not None and reach > _SHORT_REACH:
        reach = int(np.abs(u).view(np.uint16).sum(axis=1, dtype=np.uint32).max())
    small = (2**31 - 1) // reach
    weights: Ints = np.array(learning.start, np.int32 if narrow else np.int64)
    return Neurons(
        weights=weights,
        remainder=np.array(learning.remainder, np.int64),
        sums=np.zeros(learning.neurons, np.int64),
        totals=np.zeros(TOTALS, np.int64),
        argmax=learning.activation == "argmax",
        step=1 << learning.step_shift,
        bias_high=learning.weight_spans[0].high,
        weight_high=learning.weight_spans[1].high,
        small=small if -small < weights.min() <= weights.max() < small else 0,
    )


def learning_rows(learning: Learning, x: Ints, narrow: bool) -> Ints:
    """`u[row, weight]`: the bias input, then the centred and shifted port values."""
    inputs = learning.inputs
    u = np.empty((len(x), inputs.count + 1), np.int16 if narrow else np.int64)
    u[:, 0] = 1 << inputs.fraction
    # `u` fits its type, so arithmetic that wraps on the way there is still exact.
    centres, shifts = np.array(inputs.centres).astype(u.dtype), np.array(inputs.shifts, u.dtype)
    block = max(_BLOCK_VALUES // inputs.count, 1)
    for first in range(0, len(x), block):
        u[first : first + block, 1:] = (x[first : first + block].astype(u.dtype) - centres) << shifts
    return u
