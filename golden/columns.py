"""The user's own columns, as a model remembers them."""

from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, StrictInt, model_validator

from pocketron.golden.schema import ANY_CASE, Record

ColumnKind = Literal["port", "integer", "real", "yes/no", "category", "unused"]


class Column(Record):
    """A column of the user's data, and how its cells become values on the core's input ports.

    port      the cell is the port value
    integer   the same, but a cell with a fraction is rounded
    real      `(cell - offset) * scale`, rounded to the nearest integer with ties to even
    yes/no    +1 for yes, true or 1, and -1 for no, false or 0
    category  one input for each of `values`: 1 for the cell's value and 0 for the others
    unused    no input; the column only keeps its place in a row

    An empty cell becomes `missing`, by default 0.
    """

    name: str
    kind: Annotated[ColumnKind, ANY_CASE] = "port"
    offset: StrictInt | FiniteFloat = 0
    scale: FiniteFloat = 1.0
    values: tuple[str, ...] = ()
    missing: StrictInt = Field(0, ge=-(2**63), lt=2**63)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind != "real" and (self.offset, self.scale) != (0, 1):
            raise ValueError('only a column of kind "real" has an offset and a scale')
        if abs(self.offset) > 1e308:
            raise ValueError("the offset is too large")
        if (self.kind == "category") != bool(self.values):
            raise ValueError('a column of kind "category" lists its values, and no other kind does')
        return self

    @property
    def inputs(self) -> int:
        """How many input ports the column feeds."""
        return 0 if self.kind == "unused" else len(self.values) or 1


class Output(Record):
    """A target column. Label 0 of two is the negative side; with more, the position is the class index."""

    name: str
    labels: tuple[str, ...]
    column: StrictInt | None = Field(None, ge=1)  # its place in the training file, from 1
