# amaranth: UnusedElaboratable=no
"""Streams that make an online core's faults show.

Its weights are hidden, so only a close call gives them away.
"""

import numpy as np
from numba import njit

from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.online import OnlineNetwork
from pocketron.golden.kernels import Neurons, feed_rows
from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints
from pocketron.golden.operands import learning_rows, starting_neurons
from pocketron.hw.datasheet import Datasheet
from pocketron.hw.online import OnlineCore
from pocketron.sim.stimulus import stimulus
from pocketron.sim.stream_check import Batch

_EPISODES = (1 / 16,) * 4 + (3 / 4,)  # shares of the rows, each from reset
_MOST_CLOCKS, _MOST_PRODUCTS = 12_000, 1 << 26
_NETWORK_CLOCKS = 100_000  # a row takes many, and a fault in a weight's guard bits needs many rows to surface
_POOL, _CANDIDATES, _BATCH = 1024, 24, 128
_CONTRARY = 0.7  # the share of targets that force an update, which makes the weights grow


def workout_rows(model: Model, sheet: Datasheet) -> int:
    weights = sum(layer.neurons * len(layer.weights[0]) for layer in model.layers)
    clocks = _NETWORK_CLOCKS if len(model.layers) > 1 else _MOST_CLOCKS
    return min(clocks // sheet.interval, _MOST_PRODUCTS // (_CANDIDATES * weights))


def episodes(model: Model, sheet: Datasheet, seed: int) -> list[list[Batch]]:
    random, pool = np.random.default_rng(seed), np.concatenate(list(stimulus(model, _POOL, seed)))
    counts = [round(share * workout_rows(model, sheet)) for share in _EPISODES]
    sizes = [[min(_BATCH, count - first) for first in range(0, count, _BATCH)] for count in counts]
    if len(model.layers) > 1:
        network = Network.for_online(model, sheet.options.weight_bits, sheet.options.rate)
        choices = min(_MOST_PRODUCTS // (sum(network.row_lengths) * max(sum(counts), 1)), _POOL // 4)
        return [
            [_network_batch(golden, pool, size, choices, random) for size in episode]
            for golden, episode in ((OnlineNetwork(network), episode) for episode in sizes)
        ]
    learning = Learning.for_online(model, sheet.options.weight_bits, sheet.options.rate)
    calm = -1
    if sheet.generated and not sheet.options.lanes:
        calm = learning.weight_spans[1].high - OnlineCore(model, sheet.options).guard_band
    scouts = (_Scout(learning, pool, random, calm) for _ in sizes)
    return [[scout.batch(size) for size in episode] for scout, episode in zip(scouts, sizes, strict=True)]


def _network_batch(
    golden: OnlineNetwork, pool: Ints, size: int, choices: int, random: np.random.Generator
) -> Batch:
    """Three rows in four are the closest call of so many `choices`. Random targets keep the weights astir."""
    network, x = golden.network, pool[random.integers(len(pool), size=size)]
    targets, learn = random.integers(network.classes, size=(size, network.groups)), random.random(size) < 0.9
    for at in range(size):
        if at % 4:
            offered = pool[random.integers(len(pool), size=choices)]
            sums, _ = golden.feed_for_sums(offered, targets[at : at + 1].repeat(choices, 0), False)
            is_argmax = network.activation == "argmax"
            leads = np.diff(np.sort(sums))[:, -1] if is_argmax else np.abs(sums[:, at % network.groups])
            x[at] = offered[leads.argmin()]
        golden.feed(x[at : at + 1], targets[at : at + 1], learn[at])
    return Batch(x, targets, learn)


class _Scout:
    """Follows the golden weights, to pick rows that are close calls under them.

    While no weight is further from zero than `calm`, the core owes its full rate even as it learns.
    """

    def __init__(self, learning: Learning, pool: Ints, random: np.random.Generator, calm: int) -> None:
        self._learning, self._pool, self._random, self._calm = learning, pool, random, calm
        self._neurons, self._u = starting_neurons(learning, False), learning_rows(learning, pool, False)

    def batch(self, size: int) -> Batch:
        learning, neurons, random = self._learning, self._neurons, self._random
        rows, learn = np.empty(size, np.int64), (random.random(size) < 0.9).astype(np.int8)
        targets = random.integers(learning.classes, size=(size, learning.groups)).astype(np.int16)
        offered = random.integers(len(self._pool), size=(size, _CANDIDATES))
        peak = _pick_close_calls(
            neurons, self._u, offered, random.random(size) < _CONTRARY, learn, rows, targets
        )
        return Batch(self._pool[rows], targets, learn == 1, at_full_rate=peak < self._calm)


@njit(cache=True)
def _pick_close_calls(
    neurons: Neurons, u: Ints, offered: Ints, contrary: np.ndarray, learn: Ints, rows: Ints, targets: Ints
) -> int:
    """Fills `rows`, changes the `contrary` targets, and returns the largest size that a weight has had."""
    count, peak = len(neurons.sums), np.abs(neurons.weights).max()
    sums, flags = np.empty((offered.shape[1], count), np.int64), np.empty(offered.shape[1], np.int8)
    no_targets, only_ask = np.zeros((len(sums), targets.shape[1]), np.int16), np.zeros(len(sums), np.int8)
    for at in range(len(rows)):
        feed_rows(neurons, u[offered[at]], no_targets, only_ask, sums, flags)
        group, closest, chosen = at % targets.shape[1], np.inf, 0
        for candidate in range(len(sums) if at % 4 else 1):
            own = sums[candidate]
            lead = float(np.diff(np.sort(own))[-1] if neurons.argmax else abs(own[group]))
            if lead < closest:
                closest, chosen = lead, candidate
        rows[at] = offered[at, chosen]
        if contrary[at]:
            targets[at, group] = np.argsort(sums[chosen])[-2] if neurons.argmax else sums[chosen, group] < 0
        feed_rows(neurons, u[rows[at] : rows[at] + 1], targets[at : at + 1], learn[at : at + 1], sums, flags)
        peak = max(peak, np.abs(neurons.weights).max())
    return int(peak)
