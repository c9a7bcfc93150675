"""Where a network lies in memory, and in which clock each part of a row's work is begun."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple, Self

from pocketron.golden.backprop.network import Network

# Clocks from the one in which a step is issued.
ADDRESS, DATA, PRODUCT, TOTAL = 1, 2, 4, 5
ERROR = TOTAL + 2  # a backward step's first error reaches the slope's multiplier
ANSWER = TOTAL + 1  # after a row's last step, so that `saturated` has seen its whole update
# And the clocks that two units take.
CURVE_CLOCKS, DELTA_CLOCKS = 3, 2

_USUAL_LANES = 8  # the multiplier blocks of a UP5K
_FEWEST_WORDS = 32  # with fewer, more lanes would mostly wait for the pipeline


class Phase(NamedTuple):
    kind: Literal["load", "forward", "backward", "update"]
    layer: int
    pause: int  # idle clocks after it, until what the next phase reads has been written


@dataclass(frozen=True)
class Schedule:
    """A step works on one word: `lanes` weights of one neuron. The bias weight follows a neuron's others.

    Every row takes the same steps: load, forward through the layers, and then from the last layer down,
    backward and update. A layer's update fills the wait for the deltas of the layer below.
    """

    network: Network
    lanes: int

    @classmethod
    def of(cls, network: Network, lanes: int | None) -> Self:
        worthwhile = max(sum(network.row_lengths) // _FEWEST_WORDS, 1)
        lanes = lanes or min(1 << worthwhile.bit_length() - 1, _USUAL_LANES)
        return cls(network, min(lanes, max(network.fan_ins) + 1))

    @cached_property
    def words(self) -> list[int]:
        """For each layer, the words of one neuron's weights, and so of the layer's input values."""
        return [fan_in // self.lanes + 1 for fan_in in self.network.fan_ins]

    @cached_property
    def beats(self) -> list[int]:
        """The same, less any word that holds only the bias."""
        return [-(-fan_in // self.lanes) for fan_in in self.network.fan_ins]

    @cached_property
    def first_values(self) -> list[int]:
        return [0, *accumulate(self.words)]

    @cached_property
    def first_weights(self) -> list[int]:
        return [0, *accumulate(n * words for n, words in zip(self.network.sizes, self.words, strict=True))]

    @cached_property
    def neurons(self) -> list[tuple[int, int]]:
        """The layer of each neuron, and its number within it."""
        return [(k, n) for k, size in enumerate(self.network.sizes) for n in range(size)]

    @cached_property
    def neuron_addresses(self) -> list[int]:
        return [self.first_weights[k] + n * self.words[k] for k, n in self.neurons]

    def first_slot(self, layer: int) -> int:
        """Slopes and deltas lie in the order in which deltas are found: the last layer's first."""
        return sum(self.network.sizes[layer + 1 :])

    @property
    def levels(self) -> int:
        """Of the tree that adds the lanes' products."""
        return (self.lanes - 1).bit_length()

    @property
    def sum_clock(self) -> int:
        """From the issue of a neuron's last forward step."""
        return TOTAL + self.levels

    def gap(self, layer: int) -> int:
        """Idle clocks between backward beats, because their errors leave one at a time."""
        return max(self.lanes - self.network.sizes[layer], 0)

    @cached_property
    def _timeline(self) -> list[tuple[Phase, int, int]]:
        """Each phase, with the clock of its first step and the one after its last."""
        sizes, words, last = self.network.sizes, self.words, len(self.words) - 1
        spans = [(Phase("load", 0, 0), 0, self.beats[0])]

        def add(phase: Phase, earliest: int, clocks: int) -> int:
            start = max(spans[-1][2], earliest)
            spans.append((phase, start, start + clocks))
            return start

        start = earliest = 0
        for k, size in enumerate(sizes):
            start = add(Phase("forward", k, 0), earliest, size * words[k])
            # The next layer needs this one's last output only in its first neuron's last beat.
            earliest = spans[-1][2] - 1 + self.sum_clock + CURVE_CLOCKS - (size - 1) // self.lanes
        wait = self.sum_clock + CURVE_CLOCKS + DELTA_CLOCKS
        deltas = [start + (n + 1) * words[last] - 1 + wait for n in range(sizes[last])]
        for k in range(last, -1, -1):
            own = deltas
            if k:
                period, earliest = sizes[k] + self.gap(k), max(ready - n for n, ready in enumerate(own))
                start = add(Phase("backward", k, 0), earliest, period * self.beats[k] - self.gap(k))
                first = start + sizes[k] - 1 + ERROR + DELTA_CLOCKS
                deltas = [first + n // self.lanes * period + n % self.lanes for n in range(sizes[k - 1])]
            earliest = max(ready - n * words[k] for n, ready in enumerate(own))
            start = add(Phase("update", k, 0), earliest, sizes[k] * words[k])
        # The next row may overwrite neither an input that is being read, nor read a weight too soon.
        next_row = max(spans[-1][2] + (words[0] == 1), start + TOTAL - self.beats[0])
        starts = [*(start for _, start, _ in spans[1:]), next_row]
        return [
            (phase._replace(pause=after - end), start, end)
            for (phase, start, end), after in zip(spans, starts, strict=True)
        ]

    @property
    def phases(self) -> list[Phase]:
        return [phase for phase, _, _ in self._timeline]

    @property
    def interval(self) -> int:
        phase, _, end = self._timeline[-1]
        return end + phase.pause

    @property
    def latency(self) -> int:
        return self._timeline[-1][2] - 1 + ANSWER

    @property
    def busy(self) -> float:
        """The share of the lanes' clocks that go to a product of the algorithm; padding does not count."""
        layers = list(zip(self.network.sizes, self.network.fan_ins, strict=True))
        products = 2 * sum(self.network.row_lengths) + sum(size * fan_in for size, fan_in in layers[1:])
        return products / (self.lanes * self.interval)
