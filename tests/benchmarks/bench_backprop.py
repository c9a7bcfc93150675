"""Backpropagation: the golden model beside scikit-learn, what fixed point costs, and the cores on a chip."""

import tempfile
import warnings
from itertools import pairwise

from common import POCKETRON, best_seconds, print_table, run_measured
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pocketron.golden.data import load_training
from pocketron.golden.settings import Training
from pocketron.golden.sklearn import PerceptronClassifier
from pocketron.golden.training import train
from pocketron.hw.generate import generate
from pocketron.hw.options import CoreOptions
from pocketron.hw.synth import measure

# RanYang-hub's 2-2-1 network takes 15 clocks a row at 36 MHz, in 8758 cells of an ECP5.
OPEN_XOR_ROWS_PER_CELL = 36e6 / 15 / 8758


def software_row(loader):
    x, x_test, y, y_test = train_test_split(*loader(return_X_y=True), test_size=0.2, random_state=1)
    ours = PerceptronClassifier("backprop", hidden=(16,)).fit(x, y)
    our_rate = ours.steps_ / best_seconds(lambda: ours.fit(x, y))
    perceptron = MLPClassifier((16,), "tanh", solver="sgd", batch_size=1, max_iter=20, random_state=1)
    theirs = make_pipeline(StandardScaler(), perceptron)
    their_seconds = best_seconds(lambda: theirs.fit(x, y), repeats=1)
    their_rate = perceptron.t_ / their_seconds
    speeds = f"{our_rate:,.0f}", f"{their_rate:,.0f}", f"{our_rate / their_rate:.0f}x"
    scores = (f"{estimator.score(x_test, y_test):.1%}" for estimator in (ours, theirs))
    return loader.__name__.removeprefix("load_"), *speeds, *scores


def multiplications(sizes):
    """For one row: forward and update for each weight, and backward for those above the first layer."""
    weights = [inputs * neurons for inputs, neurons in pairwise(sizes)]
    return 2 * sum(weights) + sum(weights[1:])


def chip_row(name, sizes, device, lanes, logic_only=False):
    model = train(load_training(name).train, Training(hidden=sizes[1:-1])).model
    options = CoreOptions(core="online", lanes=lanes)
    design = generate(model, options)
    figures, clocks = measure(design.text, options.module_name, device, logic_only), design.datasheet.interval
    rate = (figures.fmax_mhz or 0) * 1e6 / clocks
    busy = f"{multiplications(sizes) / (lanes * clocks):.0%}"
    against = f"{rate / figures.cells / OPEN_XOR_ROWS_PER_CELL:.1f}x" if name == "xor" else ""
    size = figures.cells, figures.ram_blocks, figures.multipliers
    return name, device, lanes, *size, figures.fmax_mhz, clocks, busy, f"{rate:,.0f}", against


def main():
    warnings.simplefilter("ignore")  # scikit-learn would like more epochs
    print_table(
        "16 hidden neurons: rows trained a second (target 10x), and test rows right",
        ["Data", "Pocketron", "MLPClassifier(batch_size=1)", "Ratio", "Fixed point", "Floating point"],
        map(software_row, (load_wine, load_breast_cancer, load_digits)),
    )
    cases = [("digits", (64, 16, 10), "up5k", 8), ("digits", (64, 16, 10), "ecp5-25k", 22)]
    cases += [("xor", (2, 2, 1), "ecp5-25k", lanes, True) for lanes in (1, 2)]
    header = ["Network", "Device", "Lanes", "Cells", "RAMs", "Multipliers", "MHz", "Clocks a row", "Busy"]
    header += ["Rows a second", "Per cell, against the open XOR"]
    print_table("The online core", header, (chip_row(*case) for case in cases))
    with tempfile.TemporaryDirectory() as work:
        command = "run digits --hidden 16 --test-split 0.2 --min-accuracy 0.95"
        seconds, megabytes = run_measured(POCKETRON, *command.split(), cwd=work)
    print_table(
        "In simulated hardware",
        ["Command", "Seconds", "Peak MB"],
        [(command, f"{seconds:.0f}", f"{megabytes:.0f}")],
    )


if __name__ == "__main__":
    main()
