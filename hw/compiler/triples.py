"""The search for shared full adders: three single bits become two, for each digit that they have in
common.
"""

from functools import partial

import numpy as np

from pocketron.golden.numbers import Ints, Span
from pocketron.hw.compiler.digits import common_digits, digit_counts
from pocketron.hw.compiler.greedy import Offer, Search
from pocketron.hw.compiler.network import Part, Shared

_SHORTLIST = 12
_FULL_ADDER_CELLS = 2


class TripleSearch(Search):
    def offer(self, word: int) -> Offer | None:
        rows, others = self.partners(word)
        if len(others) < 2:
            return None
        # Both other bits come from those that, added or subtracted, have most in common with this one.
        own, theirs = self.weights[word, rows], self.weights[others[:, None], rows]
        theirs, others = np.vstack([theirs, -theirs]), np.concatenate([others, others])
        likeness = (
            digit_counts(theirs) - digit_counts(theirs - own) + digit_counts(common_digits(own, theirs))
        )
        apart = abs(self.levels[others] - self.levels[word]) * self.style.timed
        listed = np.argsort(apart - likeness.clip(0).sum(axis=1), kind="stable")[:_SHORTLIST]
        inverted, theirs, others = listed >= len(others) // 2, theirs[listed], others[listed]
        # Axes: choice of multiple, second bit, third bit, neuron.
        trio = own, theirs[:, None], theirs[None]
        choices = np.stack(np.broadcast_arrays(*trio, common_digits(*trio)))
        saved = -2 * digit_counts(choices)
        for weights in trio:
            saved += digit_counts(weights) - digit_counts(weights - choices)
        bits = saved.max(axis=0).clip(0).sum(axis=-1)
        levels = self.levels[word], self.levels[others, None], self.levels[None, others]
        level = np.maximum(np.maximum(*levels[:2]), levels[2])
        cost = _FULL_ADDER_CELLS + (3 * level - sum(levels)) * self.style.timed
        allowed = (bits > 1) & (others[:, None] != others) & (level <= self.deepest)
        gain, pair = self.best(np.where(allowed, self.style.bit_cost * bits - cost, 0))
        parts = (Part(word), *(Part(int(others[each]), 0, bool(inverted[each])) for each in pair))
        multiples = self.spread(rows, choices[:, pair[0], pair[1]], saved[:, pair[0], pair[1]])
        return gain, partial(self._join, parts, multiples, level[pair] + 1)

    def _join(self, parts: tuple[Part, ...], multiples: Ints, level: float) -> None:
        self.replace_parts(parts, multiples)
        for digit in range(2):
            self.append(Shared(parts, Span(0, 1), digit), multiples << digit, level)
