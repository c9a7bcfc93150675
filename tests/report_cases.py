"""Lessons and experiments for the report's tests."""

from pocketron.cli.experiment import Experiment
from pocketron.cli.lesson import Lesson
from pocketron.cli.options import TrainingOptions
from pocketron.cli.report import plotted, write_page
from pocketron.cli.report.chapter import Chapter
from pocketron.cli.worker import Worker
from pocketron.golden.data import TrainingData, fit_arrays
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions


def lesson_of(source, **options):
    return Lesson.learn(source and str(source), TrainingOptions(**options))


def lesson_on_arrays(x, y, **options):
    data, chosen = fit_arrays(x, y), TrainingOptions(**options)
    return Lesson(chosen, TrainingData(data, None, 0, ()), train(data, chosen.settings()))


def chapter_of(lesson, folder, title="title", command="pocketron run"):
    cores = [CoreOptions(core="trainer"), CoreOptions()]
    return Chapter(title, command, Experiment.of(lesson, cores, folder, Worker("amaranth")), lesson)


def write_report(chapter):
    write_page(chapter.experiment.folder, [plotted(chapter)])
