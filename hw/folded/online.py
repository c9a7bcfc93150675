# amaranth: UnusedElaboratable=no
"""The online core folded onto a few multipliers."""

from pocketron.golden.learning import Learning
from pocketron.golden.model import Model
from pocketron.hw.folded.beats import framing_note
from pocketron.hw.folded.learner import FoldedLearner
from pocketron.hw.online_ports import OnlinePorts, rule_note
from pocketron.hw.options import CoreOptions
from pocketron.hw.readback import Readback


class FoldedOnlineCore(OnlinePorts):
    """Starts from the model's weights. `interval` is that of a row that causes an update."""

    learner: FoldedLearner

    def __init__(self, model: Model, options: CoreOptions) -> None:
        assert options.lanes
        self.learning = learning = Learning.for_online(model, options.weight_bits, options.rate)
        learner = FoldedLearner(learning, options.lanes, traced=False, readback=bool(options.readback))
        super().__init__(learner, learning.output_ports, Readback(learning) if options.readback else None)
        self.interval, self.startup = learner.update_interval, learner.startup

    def notes(self) -> list[str]:
        learner = self.learner
        return [
            rule_note(learner.learning.rate),
            f"Folded onto {learner.lanes} lanes, with the weights in RAM. {framing_note(self.framing)} "
            f"A row that causes no update takes only {learner.interval} clocks.",
            f"After configuration or reset, i_ready stays low for up to {self.startup} clocks while the "
            "weights return to their start.",
        ]
