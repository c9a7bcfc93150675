"""How to train, as the user asks for it and as the model file remembers it."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pocketron.golden.curves import CurveName
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_LAYERS, MAX_NEURONS, MAX_ROWS, MAX_SEED, MAX_STEPS, MAX_SUM_BITS
from pocketron.golden.schema import ANY_CASE, Record


def _power_of_two(rate: float) -> float:
    if not 2**-32 <= rate <= 2**16 or math.frexp(rate)[0] != 0.5:
        raise ValueError(f"must be a power of two from 2^-32 to 2^16, such as 1 or 0.125, not {rate:g}")
    return rate


Rule = Annotated[Literal["perceptron", "pocket", "ratchet", "backprop", "genetic"], ANY_CASE]
Order = Annotated[Literal["sequential", "random"], ANY_CASE]
Rate = Annotated[float, AfterValidator(_power_of_two)]
WeightBits = Annotated[int, Field(ge=2, le=MAX_SUM_BITS - 2)]


class Training(Record):
    """Training settings. `None` asks for the default, which may depend on the data."""

    rule: Rule = "ratchet"
    order: Order | None = None
    steps: int | None = Field(None, ge=0, le=MAX_STEPS)
    seed: int = Field(1, ge=0, le=MAX_SEED)
    rate: Rate | None = None
    weight_bits: WeightBits | None = None
    balance: bool = False
    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_NEURONS)], ...] = Field((), max_length=MAX_LAYERS - 1)
    hidden_activation: Annotated[CurveName, ANY_CASE] | None = None

    # What a finished run adds, so that a core can be sized from the model alone.
    rows: int | None = Field(None, ge=1, le=MAX_ROWS)
    peak_bits: int | None = Field(None, ge=1, le=MAX_SUM_BITS)
    dont_cares: bool = False

    @model_validator(mode="before")
    @classmethod
    def _default_rule(cls, given: Any) -> Any:
        return {"rule": "backprop"} | given if isinstance(given, dict) and given.get("hidden") else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.hidden and not self.layered:
            raise ValueError(f"the {self.rule} rule trains one layer; --hidden is for backprop or genetic")
        if self.hidden_activation and self.rule != "backprop":
            raise ValueError(f"--hidden-activation is for the backprop rule, not for {self.rule}")
        if self.order == "sequential" and self.rule != "perceptron":
            raise ValueError(f"the {self.rule} rule picks rows at random, so its order cannot be sequential")
        if self.balance and self.sequential:
            raise ValueError("balance works through the random picker, so it needs the random order")
        return self

    @property
    def layered(self) -> bool:
        return self.rule in ("backprop", "genetic")

    @property
    def keeps(self) -> bool:
        """Whether the rule has a pocket."""
        return self.rule in ("pocket", "ratchet")

    @property
    def sequential(self) -> bool:
        return self.rule == "perceptron" and self.order != "random"

    def check_outputs(self, outputs: int) -> None:
        if self.balance and outputs > 1:
            raise InputError(f"--balance needs one output, not {outputs}; choose it with --target")

    def budget(self, rows: int) -> int:
        """The most steps that a run on `rows` rows may take."""
        if self.steps is not None:
            return self.steps
        if self.rule == "backprop":
            return max(20 * rows, 50_000)
        usual = min(max(1000 * rows, 10_000), 300_000)
        # The ratchet's counts already read every row; the other rules see rows only in steps.
        return usual if self.rule == "ratchet" else max(usual, 10 * rows)
