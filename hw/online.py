# amaranth: UnusedElaboratable=no
"""The online core: it answers a stream of rows and learns from them."""

from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.learner import Learner
from pocketron.hw.lookahead.layer import best_depth
from pocketron.hw.online_ports import OnlinePorts, rule_note
from pocketron.hw.options import CoreOptions
from pocketron.hw.readback import Readback


class OnlineCore(OnlinePorts):
    """Starts from the model's weights. Each answer is from before that row's update.

    `depth` overrides the look-ahead that `options.optimize` would choose.
    """

    learner: Learner

    def __init__(self, model: Model, options: CoreOptions, *, depth: int | None = None) -> None:
        self.learning = learning = Learning.for_online(model, options.weight_bits, options.rate)
        if depth is None:
            depth = best_depth(learning) if options.optimize == "speed" else 0
        self.depth, self.slowest_interval = depth, depth + 1
        readback = bool(options.readback)
        learner = Learner(learning, traced=False, depth=depth, multipliers=False, readback=readback)
        self.guard_band = learner.layer.guard_band if depth else 0
        super().__init__(learner, learning.output_ports, Readback(learning) if readback else None)

    def notes(self) -> list[str]:
        notes = [rule_note(self.learner.learning.rate)]
        if self.depth:
            notes.append(
                f"Rows overlap, with a look-ahead of {self.depth} that changes no answer. While a weight is "
                f"less than {self.guard_band} from a limit, the row after one that learns is "
                f"taken {self.slowest_interval} clocks later."
            )
        return notes
