"""The search for shared sums of two words."""

from functools import partial

import numpy as np

from pocketron.golden.numbers import Ints
from pocketron.hw.compiler.builder import Style
from pocketron.hw.compiler.digits import common_digits, digit_counts
from pocketron.hw.compiler.greedy import Offer, Search
from pocketron.hw.compiler.network import Part, Shared

_COPY_SHARE = 0.6  # a delayed or inverted copy of a word usually finds more than one use
_MOST_SHIFT = 3
_NEURONS_FOR_SHIFTS = 16  # with more, unshifted sums are always the better ones


class PairSearch(Search):
    def __init__(self, weights: Ints, tops: list[int], style: Style) -> None:
        super().__init__(weights, tops, style)
        self._low, self._high, self._kept, self._doubled = np.zeros((4, self.room))
        self._bits = np.zeros(self.room, np.int16)
        self._polarity = np.zeros(self.room)  # 1 or -1 once a chain has claimed it
        for word, top in enumerate(tops):
            self._high[word], self._bits[word], self._polarity[word] = top, top.bit_length(), 1
        reach = _MOST_SHIFT * (weights.shape[1] <= _NEURONS_FOR_SHIFTS)
        forms = [(max(by, 0), max(-by, 0), sign) for by in range(-reach, reach + 1) for sign in (1, -1)]
        self._own_shift, self._other_shift, self._sign = np.array(forms).T[:, :, None]

    def offer(self, word: int) -> Offer | None:
        rows, others = self.partners(word)
        if not len(others):
            return None
        bits, cost = self._price(word, others)
        # Axes: choice of multiple, form of the sum, partner, neuron.
        own_shift, other_shift = self._own_shift[..., None], self._other_shift[..., None]
        own, theirs = self.weights[word, rows], self._sign[..., None] * self.weights[others[:, None], rows]
        choices = np.empty((3, *theirs.shape), np.int64)
        choices[0], choices[1] = own >> own_shift, theirs >> other_shift
        choices[2] = common_digits(own >> own_shift, choices[1])
        own_digits = digit_counts(own) - digit_counts(own - (choices << own_shift))
        other_digits = digit_counts(theirs) - digit_counts(theirs - (choices << other_shift))
        saved = own_digits * self._bits[word] + other_digits * self._bits[others, None]
        saved -= digit_counts(choices) * bits[..., None]
        gain, (form, best) = self.best(self.style.bit_cost * saved.max(axis=0).clip(0).sum(axis=-1) - cost)
        multiples = self.spread(rows, choices[:, form, best], saved[:, form, best])
        return gain, partial(self._join, word, int(others[best]), form, multiples)

    def _price(self, word: int, others: Ints) -> tuple[Ints, np.ndarray]:
        """The bits and the cells `[form, partner]` of each possible sum."""
        own_bits, other_bits = self._bits[word], self._bits[others]
        own_scale, other_scale = 1 << self._own_shift, 1 << self._other_shift
        own_high, other_high = self._high[word] * own_scale, self._high[others] * other_scale
        less_own = (2.0 ** int(own_bits) - 1 - self._low[word]) * own_scale + other_high
        less_other = (np.ldexp(1.0, other_bits) - 1 - self._low[others]) * other_scale + own_high
        high = np.where(self._sign > 0, own_high + other_high, np.minimum(less_own, less_other))
        bits = np.frexp(high)[1].astype(np.int16)
        chain = bits - self._own_shift - self._other_shift
        clash = self._polarity[word] * self._polarity[others] * self._sign < 0
        if self.style.timed:
            level = np.maximum(self.levels[word], self.levels[others])
            level = level + (clash & (self.levels[word] == self.levels[others]))
            copies = np.maximum(level - self._kept[word], 0) * own_bits
            copies += np.maximum(level - self._kept[others], 0) * other_bits
            cost = np.where(level < self.deepest, bits + _COPY_SHARE * copies, np.inf)
        else:
            clash &= self._doubled[word] + self._doubled[others] == 0
            cost = chain + _COPY_SHARE * clash * np.minimum(own_bits, other_bits)
        return bits, np.where(chain <= self.style.chain, cost, np.inf)

    def _join(self, word: int, other: int, form: int, multiples: Ints) -> None:
        own_shift, other_shift = int(self._own_shift[form, 0]), int(self._other_shift[form, 0])
        sign = int(self._sign[form, 0])
        # To subtract is to add a complement. Take that of the word that leaves the narrower sum.
        pairs = [(Part(word, own_shift), Part(other, other_shift, sign < 0))]
        if sign < 0:
            pairs.append((Part(word, own_shift, True), Part(other, other_shift)))
        made = min((Shared.of(parts, self.spans) for parts in pairs), key=lambda shared: shared.span.high)
        multiples = -multiples if made.parts[0].inverted else multiples
        new, level = len(self.spans), self._claim(word, other, sign) + 1
        self.replace_parts(made.parts, multiples)
        self.append(made, multiples, level)
        self._low[new], self._high[new] = made.span.low, made.span.high
        self._bits[new], self._kept[new] = made.span.high.bit_length(), level

    def _claim(self, word: int, other: int, sign: int) -> float:
        """Follows what the builder will do about polarities, and returns the level at which both are read."""
        polarity, pair = self._polarity, [word, other]
        clash = polarity[word] * polarity[other] * sign < 0
        if clash and not self._doubled[pair].any():
            self._doubled[min(pair, key=lambda each: self._bits[each])] = 1
        level = self.levels[pair].max() + (clash and self.levels[word] == self.levels[other])
        for one, partner in (pair, pair[::-1]):
            if not polarity[one] and (self.levels[one] == level or not self.style.timed):
                polarity[one] = polarity[partner] * sign or 1
        self._kept[pair] = np.maximum(self._kept[pair], level)
        return float(level)
