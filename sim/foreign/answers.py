"""Compare the golden model with outputs that were logged elsewhere: by a VHDL test bench, or from a chip."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pocketron.golden.data.describe import input_names
from pocketron.golden.data.matching import find_names
from pocketron.golden.data.sheet import Field
from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.model import Model
from pocketron.golden.numbers import Ints, Port
from pocketron.sim.check import Check, Mismatch


def check_answers(model: Model, log: Path, data: Rows | None = None) -> Check:
    """`log` has a line a row: the values on the input ports, then those on the outputs, in decimal.

    With `data`, the rows are those, and only the last columns of `log` are read.
    """
    from pocketron.golden.data.csv_file import read_csv
    from pocketron.golden.data.text import read_text

    inputs, outputs = model.inputs.ports, model.output_ports
    sheet = read_csv(read_text(log)).trimmed()
    columns, split = len(sheet.fields), len(sheet.fields) - len(outputs)
    if split < 0 or (data is None and split != len(inputs)):
        raise InputError(
            f"{log}: {columns} columns, but a log has one for each of the model's {len(inputs)} inputs "
            f"and {len(outputs)} outputs, or with DATA only for the outputs"
        )
    if data is not None and len(data.x) != sheet.rows:
        raise InputError(f"{log}: {sheet.rows} answers, but DATA has {len(data.x)} rows")
    if not sheet.rows:
        raise InputError(f"{log}: there are no answers to check")
    fields, named = list(sheet.fields), find_names(sheet.names, input_names(model))
    if sheet.has_header and len(places := [at for at in named if at is not None]) == len(named):
        fields = [fields[at] for at in dict.fromkeys([*places, *range(columns)])]
    x = _port_values(fields[:split], inputs) if data is None else data.x
    found, expected = _port_values(fields[split:], outputs), predict(model, x)
    check = Check("log", compared=sheet.rows, simulated=False)
    if len(wrong := np.flatnonzero((found != expected).any(axis=1))):
        row = int(wrong[0])
        output = int((found[row] != expected[row]).argmax())
        signal = f"y (output {output})" if len(outputs) > 1 else "y"
        values = int(expected[row, output]), int(found[row, output])
        check.note(Mismatch(f"{log}, line {sheet.line(row)}", None, signal, *values), len(wrong))
    return check


def _port_values(fields: Sequence[Field], ports: Sequence[Port]) -> Ints:
    """A logger may print a port as signed or as unsigned, and a bipolar -1 as 0."""
    columns = []
    for field, port in zip(fields, ports, strict=True):
        cells = field.cells().numbers()
        if cells.missing.any():
            raise InputError(f"{cells.place(int(cells.missing.argmax()))}: no value")
        values, low, high = cells.values, port.span.low, (1 << port.bits) - 1
        if (bad := (values < low) | (values > high) | (values % 1 != 0)).any():
            cells.refuse(bad, f"is not a value of a {port} port; log whole numbers in decimal")
        if port.kind == "bipolar":
            values = np.where(values > 0, 1, -1)
        elif port.kind == "signed":
            spare = 64 - port.bits
            values = values.astype(np.int64) << spare >> spare
        columns.append(values.astype(np.int64))
    return np.stack(columns, axis=1)
