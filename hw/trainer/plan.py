"""Which parts a trainer is built from, for a model and options."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import ValidationError

from pocketron.golden.backprop.network import Network
from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import checked_rows
from pocketron.golden.learning import Learning, Matrix
from pocketron.golden.model import Layer, Model
from pocketron.golden.numbers import Port
from pocketron.golden.packing import Framing, pack_row
from pocketron.golden.schema import first_fault
from pocketron.golden.settings import Training
from pocketron.hw.learner import Learner
from pocketron.hw.options import CoreOptions
from pocketron.hw.trainer.picker import BalancedPicker, Picker, RandomPicker, SequentialPicker

if TYPE_CHECKING:
    from pocketron.hw.backprop.learner import BackpropLearner
    from pocketron.hw.folded.learner import FoldedLearner

UNTRAINED_CAPACITY = 256  # for a typed or imported model, which has no training set


@dataclass(frozen=True)
class TrainerPlan:
    learning: Learning | Network
    settings: Training
    capacity: int
    lanes: int | None

    @classmethod
    def of(cls, model: Model, options: CoreOptions, rows: Rows | None = None) -> Self:
        saved = model.training or Training(rule="backprop" if len(model.layers) > 1 else "ratchet")
        kind = Network if (options.rule or saved.rule) == "backprop" else Learning
        learning = kind.for_trainer(model, options.weight_bits, options.rate)
        changes: dict[str, object] = {"weight_bits": learning.weight_bits}
        if options.rule and options.rule != saved.rule:
            changes |= {"rule": options.rule, "order": None}
        if options.order:
            changes["order"] = options.order
        preloaded = 0
        if rows is not None:
            if rows.targets is None:
                raise InputError("a trainer's rows need their targets, and these have no target column")
            preloaded = len(checked_rows(model, rows.x))
            changes["dont_cares"] = saved.dont_cares or bool((rows.targets < 0).any())
        try:
            settings = Training.model_validate(saved.model_dump() | changes)
        except ValidationError as error:
            raise InputError(first_fault(error)) from None
        settings.check_outputs(learning.groups)
        capacity = options.capacity or max(saved.rows or 0, preloaded) or UNTRAINED_CAPACITY
        if preloaded > capacity:
            raise InputError(f"{preloaded} rows do not fit a trainer with --capacity {capacity}")
        return cls(learning, settings, capacity, options.lanes)

    def layers(self, weights: Matrix) -> tuple[Layer, ...]:
        """A model's layers, from the weights that a run ends with."""
        learning = self.learning
        return learning.layers(weights) if isinstance(learning, Network) else (learning.layer(weights),)

    def learner(self, readback: bool = False) -> "Learner | FoldedLearner | BackpropLearner":
        pocket, ignore = self.settings.keeps, self.settings.dont_cares
        if isinstance(self.learning, Network):
            from pocketron.hw.backprop.learner import BackpropLearner

            return BackpropLearner(self.learning, self.lanes, ignore=ignore, readback=readback)
        if self.lanes:
            from pocketron.hw.folded.learner import FoldedLearner

            return FoldedLearner(self.learning, self.lanes, pocket=pocket, ignore=ignore, readback=readback)
        return Learner(self.learning, pocket=pocket, ignore=ignore, readback=readback)

    def picker(self, rows: Rows | None) -> Picker:
        if self.settings.balance:
            labels = [] if rows is None or rows.targets is None else rows.targets[:, 0].tolist()
            return BalancedPicker(self.capacity, self.learning.classes, labels)
        return (SequentialPicker if self.settings.sequential else RandomPicker)(self.capacity)

    def words(self, framing: Framing, rows: Rows) -> list[int]:
        """The content of the row memory: for each beat, its inputs, the targets and the don't-care bits."""
        assert rows.targets is not None
        targets = np.repeat(rows.targets, framing.beats, axis=0)
        ports = [Port("unsigned", bits) for bits in framing.slots] + list(self.learning.target_ports)
        fields = [framing.codes(rows.x), np.maximum(targets, 0)]
        if self.settings.dont_cares:
            ports += [Port("unsigned", 1)] * self.learning.groups
            fields.append(targets < 0)
        return [pack_row(ports, values) for values in np.hstack(fields).tolist()]
