"""The HTML report and its plots."""

import base64
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from pocketron.cli.checks import check_lines
from pocketron.cli.report import look, panels, player, timing
from pocketron.cli.report.chapter import Chapter
from pocketron.cli.report.network_playback import network_playback
from pocketron.cli.report.picture import MOST_OUTPUTS, Picture
from pocketron.cli.report.playback import Playback
from pocketron.cli.report.plots import decision_plot, errors_plot, plot_style, save, step_places
from pocketron.cli.report.rule_playback import rule_playback
from pocketron.golden.wording import counted

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Section:
    """One chapter, with what the page's panels are made from."""

    folder: str
    chapter: Chapter
    playback: Playback | None
    stills: dict[str, Picture]  # those that follow no slider
    drawings: dict[str, str]  # SVG in base 64, by what each is
    plots: dict[str, str]  # what each is, by its file's name with no ending
    errors_svg: str  # in base 64
    step_places: list[float]


def write_page(folder: Path, sections: list[Section]) -> None:
    cores = [core for section in sections for core in section.chapter.experiment.cores.values()]
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(look=look, panels=panels, player=player, timing=timing, zip=zip)
    templates.globals.update(counted=counted, check_lines=check_lines, MOST_OUTPUTS=MOST_OUTPUTS)
    templates.globals.update(simulated=all(core.check.simulated for core in cores))
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(sections=sections, version=version("pocketron"))
    # A file name in the command may hold bytes that are not text.
    (folder / REPORT_FILE).write_bytes(page.encode(errors="backslashreplace"))


@plot_style()
def plotted(chapter: Chapter, name: str = "") -> Section:
    """Saves the plots beside the chapter's other files, which the page will find in the folder `name`."""
    home, lesson, plots = chapter.experiment.folder, chapter.lesson, {}

    def saved(figure: Figure, stem: str, what: str) -> str:
        save(figure, home / stem)
        plots[stem] = what
        return base64.b64encode((home / f"{stem}.svg").read_bytes()).decode()

    playback = (network_playback if lesson.layered else rule_playback)(lesson) if lesson else None
    stills = chapter.pictures | (playback.pictures if playback else {})
    for stem, picture in stills.items():
        what = "the hidden space" if stem == "hidden" else "the rows and where each class wins"
        saved(decision_plot(chapter.title, picture), stem, what)
    errors_svg, places = "", []
    if lesson and playback and playback.readouts:
        errors = errors_plot(chapter.title, playback, lesson.data.train.rows)
        errors_svg, places = (
            saved(errors, "errors", "errors over the steps"),
            step_places(errors, playback.steps),
        )
        stills = chapter.pictures
    drawings = {each.what: saved(each.draw(), stem, each.what) for stem, each in chapter.drawings.items()}
    return Section(name, chapter, playback, stills, drawings, plots, errors_svg, places)
