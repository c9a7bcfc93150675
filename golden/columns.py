"""The user's own columns, as a model remembers them."""

from pocketron.golden.schema import Record


class Column(Record):
    """A column of the user's data, and how its cells become values on the core's input ports."""

    name: str


class Output(Record):
    """A target column. Label 0 of two is the negative side; with more, the position is the class index."""

    name: str
    labels: tuple[str, ...]
