"""From the user's files, formulas and arrays to port values, and from a model's outputs back to labels."""

from pocketron.golden.data.arrays import encode_arrays, fit_arrays, fit_inputs
from pocketron.golden.data.describe import describe_inputs, format_answers, input_names, output_labels
from pocketron.golden.data.encoding import Rows
from pocketron.golden.data.lines import LineReader, parse_row
from pocketron.golden.data.loading import TrainingData, load_training
from pocketron.golden.data.rows import load_rows

__all__ = [
    "LineReader",
    "Rows",
    "TrainingData",
    "describe_inputs",
    "encode_arrays",
    "fit_arrays",
    "fit_inputs",
    "format_answers",
    "input_names",
    "load_rows",
    "load_training",
    "output_labels",
    "parse_row",
]
