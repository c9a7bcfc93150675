"""The golden model of the online core: the perceptron rule on a stream of rows."""

import numpy as np

from pocketron.golden import kernels
from pocketron.golden.inference import activate
from pocketron.golden.learning import Learning, Matrix
from pocketron.golden.numbers import Ints
from pocketron.golden.operands import is_narrow, learning_rows, starting_neurons


class OnlineLearner:
    """Starts from `learning.start`, and keeps its weights from one call to the next."""

    def __init__(self, learning: Learning) -> None:
        self.learning = learning
        self._narrow = is_narrow(learning)
        self._neurons = starting_neurons(learning, self._narrow)

    @property
    def weights(self) -> Matrix:
        return tuple(map(tuple, self._neurons.weights.tolist()))

    @weights.setter
    def weights(self, weights: Matrix) -> None:
        self._neurons.weights[:] = weights

    @property
    def saturated(self) -> bool:
        return bool(self._neurons.totals[kernels.SATURATED])

    def feed(self, x: Ints, targets: Ints, learn: np.ndarray | bool = True) -> tuple[Ints, Ints]:
        """Take the port values `x[row, input]` with the label indices `targets[row, group]`.

        Returns the answers `[row, output]` from before each row's update, and the sticky flag
        `saturated[row]` from after it.
        """
        sums = np.empty((len(x), self.learning.neurons), np.int64)
        saturated = np.empty(len(x), np.int8)
        kernels.feed_rows(
            self._neurons,
            learning_rows(self.learning, x, self._narrow),
            np.array(targets, np.int16, order="C").reshape(len(x), self.learning.groups),
            np.full(len(x), learn, np.int8),
            sums,
            saturated,
        )
        return activate(self.learning.activation, sums), saturated
