"""What one part of the page is about: an experiment, or one of the lecture's examples."""

from collections.abc import Callable
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from pocketron.cli.experiment import Experiment
from pocketron.cli.lesson import Lesson
from pocketron.cli.report.picture import Picture


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[object]]
    marked: list[bool] = field(default_factory=list)  # for each row, whether it stands out

    def parts(self, size: int) -> list["Table"]:
        """Shorter tables that can stand side by side."""
        cuts = [slice(first, first + size) for first in range(0, len(self.rows), size)]
        return [Table(self.header, self.rows[cut], self.marked[cut]) for cut in cuts]


@dataclass(frozen=True)
class Drawing:
    """A plot that is not of rows and lines."""

    what: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Chapter:
    title: str
    command: str  # that repeats it
    experiment: Experiment
    lesson: Lesson | None = None  # None if nothing was trained
    outcome: str = ""  # for the lab's overview
    story: str = ""
    tables: dict[str, Table] = field(default_factory=dict)  # by heading
    pictures: dict[str, Picture] = field(default_factory=dict)  # by the name of their files
    drawings: dict[str, Drawing] = field(default_factory=dict)  # likewise
