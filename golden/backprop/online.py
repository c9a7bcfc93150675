"""The golden model of the online core of a layered network: backpropagation on a stream of rows."""

from itertools import chain

import numpy as np

from pocketron.golden.backprop import kernels
from pocketron.golden.backprop.network import Network
from pocketron.golden.backprop.state import as_matrix, input_values, starting_state
from pocketron.golden.inference import activate
from pocketron.golden.kernels import SATURATED
from pocketron.golden.learning import Matrix
from pocketron.golden.numbers import Ints


class OnlineNetwork:
    """Starts from `network.start`, and keeps its stored weights from one call to the next."""

    def __init__(self, network: Network) -> None:
        self.network, self._state = network, starting_state(network)

    @property
    def weights(self) -> Matrix:
        return as_matrix(self._state.weights, self.network.row_lengths)

    @weights.setter
    def weights(self, weights: Matrix) -> None:
        self._state.weights[:] = list(chain(*weights))

    @property
    def saturated(self) -> bool:
        return bool(self._state.totals[SATURATED])

    def feed(self, x: Ints, targets: Ints, learn: np.ndarray | bool = True) -> tuple[Ints, Ints]:
        """As `OnlineLearner.feed`: the answers from before each row's update, and the flag from after it."""
        sums, saturated = self.feed_for_sums(x, targets, learn)
        return activate(self.network.activation, sums), saturated

    def feed_for_sums(self, x: Ints, targets: Ints, learn: np.ndarray | bool) -> tuple[Ints, Ints]:
        sums, saturated = np.empty((len(x), self.network.neurons), np.int64), np.empty(len(x), np.int8)
        kernels.feed_rows(
            self._state,
            input_values(self.network, x),
            np.array(targets, np.int16, order="C").reshape(len(x), self.network.groups),
            np.full(len(x), learn, np.int8),
            sums,
            saturated,
        )
        return sums, saturated
