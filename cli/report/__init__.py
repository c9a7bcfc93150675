"""The HTML report and its plots."""

import base64
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pocketron.cli.checks import check_lines
from pocketron.cli.experiment import Experiment
from pocketron.cli.output import counted
from pocketron.cli.report import look, panels, player, timing
from pocketron.cli.report.history import History
from pocketron.cli.report.plane import Plane, plane_of
from pocketron.cli.report.plots import decision_plot, errors_plot, plot_style, save, step_places

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Section:
    """One experiment, with what the page's panels are made from."""

    folder: str
    experiment: Experiment
    history: History
    planes: list[Plane]
    plots: dict[str, str]  # what each is, by its file's name with no ending
    errors_svg: str  # in base 64
    step_places: list[float]


def write_report(folder: Path, experiments: dict[str, Experiment]) -> None:
    """Write `report.html`, and each experiment's plots into the subfolder that is its key."""
    with plot_style():
        sections = [_plotted(folder, name, experiment) for name, experiment in experiments.items()]
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(look=look, panels=panels, player=player, timing=timing, zip=zip)
    templates.globals.update(counted=counted, check_lines=check_lines)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(sections=sections, version=version("pocketron"))
    # A file name in the command may hold bytes that are not text.
    (folder / REPORT_FILE).write_bytes(page.encode(errors="backslashreplace"))


def _plotted(folder: Path, name: str, experiment: Experiment) -> Section:
    history, home, plots = History.of(experiment.lesson), folder / name, {}
    groups, heading = history.learning.groups, panels.title(experiment)
    planes = [
        plane_of(experiment.lesson, history, group) for group in range(min(groups, panels.MOST_OUTPUTS))
    ]
    for plane in planes:
        stem, title = ("decision", heading) if groups == 1 else (f"decision-{plane.group + 1}", plane.name)
        save(decision_plot(title, plane, history), home / stem)
        plots[stem] = "the rows and the decision line" + (f" of {plane.name}" if groups > 1 else "")
    errors = errors_plot(heading, history)
    save(errors, home / "errors")
    plots["errors"] = "errors over the steps"
    svg = base64.b64encode((home / "errors.svg").read_bytes()).decode()
    return Section(name, experiment, history, planes, plots, svg, step_places(errors, history.steps))
