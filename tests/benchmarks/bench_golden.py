"""`PerceptronClassifier.fit` beside scikit-learn's `Perceptron.fit`, for the same number of steps."""

import statistics
import time

import numpy as np
from common import folders_from_arguments, print_table
from sklearn.linear_model import Perceptron

from pocketron.golden.data import load_training
from pocketron.golden.errors import InputError
from pocketron.golden.sklearn import PerceptronClassifier

COLUMNS = (10, 30, 100, 300, 800)
ROWS = 5000
STEPS = 300_000  # the default budget for these rows
SHORT_STEPS = 50_000


def workload(kind, columns):
    """A plane's two sides, with a tenth of the labels flipped so that neither learner stops early."""
    random = np.random.default_rng(columns)
    x = random.normal(size=(ROWS, columns)) if kind == "real" else random.integers(0, 256, (ROWS, columns))
    sums = x @ random.normal(size=columns)
    return x, ((sums > np.median(sums)) ^ (random.random(ROWS) < 0.1)).astype(int)


def seconds(x, y, steps, **parameters):
    """The least processor time of five fits each, taken in turn; scikit-learn's first."""
    epochs = max(steps // len(x), 1)
    ours = PerceptronClassifier("perceptron", steps=epochs * len(x), **parameters).fit(x, y)
    theirs = Perceptron(max_iter=-(-ours.steps_ // len(x)), tol=None, shuffle=False)
    times = np.empty((5, 2))
    for repeat, which in np.ndindex(times.shape):
        start = time.process_time()
        (theirs, ours)[which].fit(x, y)
        times[repeat, which] = time.process_time() - start
    return times.min(axis=0)


def compare(steps, target):
    rows, ratios = [], []
    for kind in ("real", "integer", "integer, raw"):
        for columns in COLUMNS:
            theirs, ours = seconds(*workload(kind, columns), steps, raw="raw" in kind)
            ratios.append(theirs / ours)
            rows.append(
                (kind, columns, f"{theirs * 1e3:.1f}", f"{ours * 1e3:.1f}", f"{ratios[-1]:.1f}x", target[0])
            )
    rows.append(("geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.1f}x", target[1]))
    header = ("Data", "Columns", "scikit-learn, ms", "Pocketron, ms", "Ratio", "Target")
    print_table(f"Whole fit: {ROWS:,} rows, {steps:,} steps in order", header, rows)


def file_rows(folders):
    for path in sorted(file for folder in folders for file in folder.glob("*.csv")):
        try:
            data = load_training(path).train
        except InputError:
            continue
        theirs, ours = seconds(data.x, data.targets[:, 0], STEPS)
        yield path.name, data.inputs.count, f"{theirs / ours:.1f}x"


def main(folders):
    compare(STEPS, ("2x", "3x"))
    compare(SHORT_STEPS, ("", ""))
    if rows := list(file_rows(folders)):
        print_table(
            f"Whole fit on the port values of files, {STEPS:,} steps", ("File", "Columns", "Ratio"), rows
        )


if __name__ == "__main__":
    main(folders_from_arguments())
