"""Finds sums of two words that serve several digits of the weights, in one neuron or across many.

For a new word `t = a + b`, any multiple `v` of it may join a neuron's sum if `v` is taken off that neuron's
weights of `a` and `b`. The search is greedy, and counts the bits that are then left to add up.
"""

import heapq
from dataclasses import replace

import numpy as np

from pocketron.golden.numbers import Ints, Span
from pocketron.hw.compiler.builder import Style
from pocketron.hw.compiler.digits import digit_counts, digit_masks
from pocketron.hw.compiler.network import Part, Shared, Sums, rows_of, weight_matrix

CELLS_PER_BIT = 1.25  # what a bit on a heap costs, with its share of the ends of the chains
_COPY_SHARE = 0.6  # a delayed or inverted copy of a word usually finds more than one use
_BLOCK_WORDS = 128  # partners are sought within blocks, so that time grows in step with the layer
_BLOCK_WEIGHTS = 2048
_SHIFTS_BELOW_WEIGHTS = 4096
_NOISE = 0.3
_LEVELS_FOR_HEAP = 2  # a word that is ready too late holds up the whole sum


def share_adders(layer: Sums, style: Style) -> Sums:
    matrix = weight_matrix(layer)
    if matrix is None:
        return layer
    words = [word for word, width in enumerate(layer.widths) if width > 1 and matrix[word].any()]
    size = min(max(_BLOCK_WEIGHTS // len(layer.rows), 16), _BLOCK_WORDS)
    if len(words) > size:
        words.sort(key=lambda word: abs(matrix[word, 0]))  # alike weights share the most
    blocks = -(-len(words) // size)
    shared, bias, added = list(layer.shared), list(layer.bias), []
    random = np.random.default_rng(style.seed)
    for index in range(blocks):
        block = words[len(words) * index // blocks : len(words) * (index + 1) // blocks]
        tops = [layer.fields[word].top for word in block]
        search = _Search(matrix[block], tops, style, random, matrix.size < _SHIFTS_BELOW_WEIGHTS)
        search.run()
        first = len(layer.fields) + len(shared)
        names = [*block, *range(first, first + len(search.shared))]
        for made in search.shared:
            shared.append(replace(made, parts=tuple(replace(p, word=names[p.word]) for p in made.parts)))
        bias = [old + change for old, change in zip(bias, search.bias, strict=True)]
        matrix[block] = search.weights[: len(block)]
        added.append(search.weights[len(block) : len(names)])
    return replace(layer, shared=tuple(shared), rows=rows_of(np.vstack([matrix, *added])), bias=tuple(bias))


class _Search:
    """The greedy search in one block of words."""

    def __init__(
        self, weights: Ints, tops: list[int], style: Style, random: np.random.Generator, shifts: bool
    ) -> None:
        self.shared: list[Shared] = []
        self.bias = [0] * weights.shape[1]
        self._style, self._random, self._count = style, random, len(tops)
        digits = int(digit_counts(weights).sum())
        room = len(tops) + digits  # every step removes a digit
        self.weights = np.zeros((room, weights.shape[1]), np.int64)
        self.weights[: len(tops)] = weights
        self._deepest = (
            max((digits // weights.shape[1]).bit_length() - _LEVELS_FOR_HEAP, 1) if style.timed else room
        )
        self._low, self._high, self._bits, self._level, self._kept = np.zeros((5, room))
        self._polarity, self._doubled = np.zeros((2, room))  # 1 or -1 once a chain has claimed it
        for word, top in enumerate(tops):
            self._high[word], self._bits[word], self._polarity[word] = top, top.bit_length(), 1
        self._spans = [Span(0, top) for top in tops]
        reach = range(-3, 4) if shifts else [0]
        forms = [(max(shift, 0), max(-shift, 0), sign) for shift in reach for sign in (1, -1)]
        self._own_shift, self._other_shift, self._sign = np.array(forms).T[:, :, None]

    def run(self) -> None:
        # Gains only fall as other pairs are taken, so a word is looked at again only when it is on top.
        queue = [(-np.inf, word) for word in range(self._count)]
        while queue and self._count < len(self.weights):
            _, word = heapq.heappop(queue)
            gain, other, form, multiples = self._best_partner(word)
            if gain <= 0:
                continue
            if not queue or gain >= -queue[0][0]:
                heapq.heappush(queue, (-np.inf, self._count))
                self._join(word, other, form, multiples)
            heapq.heappush(queue, (-gain, word))

    def _best_partner(self, word: int) -> tuple[float, int, int, Ints]:
        """The cells saved, the partner, the form of the sum, and its multiple in each neuron."""
        rows = np.flatnonzero(self.weights[word])
        multiples = np.zeros(self.weights.shape[1], np.int64)
        theirs = self.weights[: self._count, rows]
        useful = digit_counts(theirs).any(axis=1)
        useful[word] = False
        others = np.flatnonzero(useful)
        if not len(others):
            return 0, 0, 0, multiples
        bits, cost = self._price(word, others)
        # Axes: choice of multiple, form of the sum, partner, neuron.
        own_shift, other_shift = self._own_shift[..., None], self._other_shift[..., None]
        own, theirs = self.weights[word, rows], self._sign[..., None] * theirs[others]
        choices = np.empty((3, *theirs.shape), np.int64)
        choices[0], choices[1] = own >> own_shift, theirs >> other_shift
        (own_plus, own_minus), (plus, minus) = digit_masks(own >> own_shift), digit_masks(choices[1])
        choices[2] = (own_plus & plus) - (own_minus & minus)
        widths = self._bits.astype(np.int16)
        saved = (
            (digit_counts(own) - digit_counts(own - (choices << own_shift))) * widths[word]
            + (digit_counts(theirs) - digit_counts(theirs - (choices << other_shift))) * widths[others, None]
            - digit_counts(choices) * bits.astype(np.int16)[..., None]
        )
        gains = CELLS_PER_BIT * np.maximum(saved.max(axis=0), 0).sum(axis=-1) - cost
        if self._style.seed:
            gains *= self._random.uniform(1 - _NOISE, 1, gains.shape)
        form, best = np.unravel_index(gains.argmax(), gains.shape)
        saved, choices = saved[:, form, best], choices[:, form, best]
        multiples[rows] = choices[saved.argmax(axis=0), np.arange(len(rows))] * (saved.max(axis=0) > 0)
        return float(gains[form, best]), int(others[best]), int(form), multiples

    def _price(self, word: int, others: Ints) -> tuple[np.ndarray, np.ndarray]:
        """The bits and the cells `[form, partner]` of each possible sum."""
        own_bits, other_bits = self._bits[word], self._bits[others]
        own_scale, other_scale = 1 << self._own_shift, 1 << self._other_shift
        own_high, other_high = self._high[word] * own_scale, self._high[others] * other_scale
        less_own = (2**own_bits - 1 - self._low[word]) * own_scale + other_high
        less_other = (2**other_bits - 1 - self._low[others]) * other_scale + own_high
        bits = np.frexp(np.where(self._sign > 0, own_high + other_high, np.minimum(less_own, less_other)))[1]
        chain = bits - self._own_shift - self._other_shift
        clash = self._polarity[word] * self._polarity[others] * self._sign < 0
        if self._style.timed:
            level = np.maximum(self._level[word], self._level[others])
            level = level + (clash & (self._level[word] == self._level[others]))
            copies = np.maximum(level - self._kept[word], 0) * own_bits
            copies += np.maximum(level - self._kept[others], 0) * other_bits
            cost = np.where(level < self._deepest, bits + _COPY_SHARE * copies, np.inf)
        else:
            clash &= self._doubled[word] + self._doubled[others] == 0
            cost = chain + _COPY_SHARE * clash * np.minimum(own_bits, other_bits)
        return bits, np.where(chain <= self._style.chain, cost, np.inf)

    def _join(self, word: int, other: int, form: int, multiples: Ints) -> None:
        own_shift, other_shift = int(self._own_shift[form, 0]), int(self._other_shift[form, 0])
        sign = int(self._sign[form, 0])
        self.weights[word] -= multiples << own_shift
        self.weights[other] -= sign * multiples << other_shift
        # To subtract is to add a complement. Take that of the word that leaves the narrower sum.
        pairs = [(Part(word, own_shift), Part(other, other_shift, sign < 0))]
        if sign < 0:
            pairs.append((Part(word, own_shift, True), Part(other, other_shift)))
        made = min((Shared(p, self._span(p[0]) + self._span(p[1])) for p in pairs), key=lambda s: s.span.high)
        new, self._count = self._count, self._count + 1
        self.weights[new] = -multiples if made.parts[0].inverted else multiples
        ones = sum(self._mask(part) << part.shift for part in made.parts if part.inverted)
        for row in np.flatnonzero(multiples):
            self.bias[row] -= ones * int(self.weights[new, row])
        self.shared.append(made)
        self._spans.append(made.span)
        self._low[new], self._high[new] = made.span.low, made.span.high
        self._bits[new] = made.span.high.bit_length()
        self._claim(word, other, sign, new)

    def _claim(self, word: int, other: int, sign: int, new: int) -> None:
        """Follows what the builder will do about polarities and levels."""
        polarity, pair = self._polarity, [word, other]
        clash = polarity[word] * polarity[other] * sign < 0
        if clash and not self._doubled[pair].any():
            self._doubled[min(pair, key=lambda each: self._bits[each])] = 1
        level = self._level[pair].max() + (clash and self._level[word] == self._level[other])
        for one, partner in (pair, pair[::-1]):
            if not polarity[one] and (self._level[one] == level or not self._style.timed):
                polarity[one] = polarity[partner] * sign or 1
        self._kept[pair] = np.maximum(self._kept[pair], level)
        self._level[new] = self._kept[new] = level + 1

    def _mask(self, part: Part) -> int:
        return (1 << self._spans[part.word].high.bit_length()) - 1

    def _span(self, part: Part) -> Span:
        span, mask = self._spans[part.word], self._mask(part)
        low, high = (mask - span.high, mask - span.low) if part.inverted else (span.low, span.high)
        return Span(low << part.shift, high << part.shift)
