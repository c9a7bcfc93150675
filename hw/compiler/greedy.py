"""The frame of the searches for sums that serve several digits of the weights, in one neuron or many.

For a new word `t = a + b`, any multiple `v` of it may join a neuron's sum if `v` is taken off that neuron's
weights of `a` and `b`. A search counts the bits that are then left to add up, and takes the best step first.
"""

import heapq
from collections.abc import Callable
from math import inf

import numpy as np

from pocketron.golden.numbers import Ints, Span
from pocketron.hw.compiler.builder import Style
from pocketron.hw.compiler.digits import digit_counts
from pocketron.hw.compiler.network import Part, Shared

Offer = tuple[float, Callable[[], None]]  # the cells that a step saves, and how to take it
_NOISE = 0.3
_LEVELS_FOR_HEAP = 2  # a word that is ready too late holds up the whole sum


class Search:
    """A search in one block of words, whose `weights` are `[word, neuron]`."""

    def __init__(self, weights: Ints, tops: list[int], style: Style) -> None:
        digits, neurons = int(digit_counts(weights).sum()), weights.shape[1]
        self.room = len(tops) + 2 * digits
        self.weights = np.zeros((self.room, neurons), np.int64)
        self.weights[: len(tops)] = weights
        self.bias = [0] * neurons
        self.spans = [Span(0, top) for top in tops]
        self.shared: list[Shared] = []
        self.style = style
        self.levels = np.zeros(self.room)
        self.deepest = max((digits // neurons).bit_length() - _LEVELS_FOR_HEAP, 1) if style.timed else inf
        self._random = np.random.default_rng(style.seed)

    def offer(self, word: int) -> Offer | None:
        """The best step that uses `word`."""
        raise NotImplementedError

    def run(self) -> None:
        # Gains only fall as other steps are taken, so a word is looked at again only when it is on top.
        queue = [(-inf, word) for word in range(len(self.spans))]
        while queue and len(self.spans) + 2 <= self.room:
            _, word = heapq.heappop(queue)
            if (offer := self.offer(word)) is None or offer[0] <= 0:
                continue
            gain, take = offer
            if not queue or gain >= -queue[0][0]:
                known = len(self.spans)
                take()
                for new in range(known, len(self.spans)):
                    heapq.heappush(queue, (-inf, new))
            heapq.heappush(queue, (-gain, word))

    def partners(self, word: int) -> tuple[Ints, Ints]:
        """The neurons that use `word`, and the other words that any of them uses."""
        rows = np.flatnonzero(self.weights[word])
        used = np.ravel(self.weights[: len(self.spans), rows].any(axis=1))
        used[word] = False
        return rows, np.flatnonzero(used)

    def best(self, gains: np.ndarray) -> tuple[float, tuple[int, ...]]:
        """The largest gain and its index, but for the noise that makes each seed's search differ."""
        if self.style.seed:
            gains = gains * self._random.uniform(1 - _NOISE, 1, gains.shape)
        index = tuple(map(int, np.unravel_index(gains.argmax(), gains.shape)))
        return float(gains[index]), index

    def spread(self, rows: Ints, choices: Ints, saved: Ints) -> Ints:
        """Each neuron's multiple: of `choices[choice, row]`, the one that saves most, if any saves."""
        multiples = np.zeros(self.weights.shape[1], np.int64)
        multiples[rows] = choices[saved.argmax(axis=0), np.arange(len(rows))] * (saved.max(axis=0) > 0)
        return multiples

    def replace_parts(self, parts: tuple[Part, ...], multiples: Ints) -> None:
        """Takes `multiples` times the sum of `parts` out of the neurons."""
        for part in parts:
            self.weights[part.word] -= (-multiples if part.inverted else multiples) << part.shift
        if ones := sum(part.ones(self.spans) for part in parts):
            self.bias = [bias - ones * int(each) for bias, each in zip(self.bias, multiples, strict=True)]

    def append(self, shared: Shared, weights: Ints, level: float) -> None:
        self.weights[len(self.spans)], self.levels[len(self.spans)] = weights, level
        self.shared.append(shared)
        self.spans.append(shared.span)
