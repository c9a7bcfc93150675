"""A short timing diagram of a core's ports, as they were in its simulation."""

from dataclasses import dataclass
from itertools import groupby

from pocketron.cli.experiment import CheckedCore
from pocketron.golden.numbers import Port
from pocketron.golden.packing import unpack_row

CLOCK_WIDTH, LANE_HEIGHT = 30, 16
_LETTER_WIDTH, _SLOPE = 6.2, 3
_USUAL_CLOCKS, _TRAINING_CLOCKS = 26, 34
_TRAINER_PORTS = ("start", "trace_valid", "trace_row", "trace_sums", "steps", "done")
_COUNTS = ("trace_row", "steps")
_QUALIFIERS = {"i": "i_valid", "o": "o_valid", "trace": "trace_valid"}  # by the start of a port's name
_MOST_TOOLTIP_LETTERS = 80


@dataclass(frozen=True)
class Value:
    """A stretch of clocks in which a bus stays the same."""

    middle: float
    label: str  # cut to fit
    text: str


@dataclass(frozen=True)
class Lane:
    name: str
    path: str
    values: list[Value]  # none for a single wire


@dataclass(frozen=True)
class Diagram:
    clocks: list[int]
    lanes: list[Lane]


def timing_diagram(core: CheckedCore, neurons: int) -> Diagram:
    sheet, timing = core.datasheet, core.timing
    names = [name for name in timing if name != "clock" and not name.startswith("trace_")]
    first, count = 0, max(_USUAL_CLOCKS, sheet.latency + 8)
    if "start" in timing:
        names = [name for name in _TRAINER_PORTS if name in timing]
        first = max(timing["start"].index(1) - 1, 0) if 1 in timing["start"] else 0
        count = count if 1 in timing["done"][: first + count] else _TRAINING_CLOCKS
    window = slice(first, first + count)
    clocks = timing["clock"][window]
    half = CLOCK_WIDTH // 2
    lanes = [Lane("clk", f"M0,{LANE_HEIGHT}" + f"V0h{half}V{LANE_HEIGHT}h{half}" * len(clocks), [])]
    for name in names:
        bits, values = sheet.widths[name], timing[name][window]
        if bits == 1 and name not in _COUNTS:
            lanes.append(_wire(name, values))
            continue
        valid = timing.get(_QUALIFIERS.get(name.partition("_")[0], ""), [1] * len(timing[name]))[window]
        is_sum = name == "trace_sums" and neurons == 1
        values = [unpack_row([Port("signed", bits)], value)[0] for value in values] if is_sum else values
        form = "d" if is_sum or name in _COUNTS else "x"
        texts = [format(value, form) if counts else "" for value, counts in zip(values, valid, strict=True)]
        lanes.append(_bus(name if form == "d" else f"{name} (hex)", texts))
    return Diagram(clocks, lanes)


def _wire(name: str, values: list[int]) -> Lane:
    moves = [
        f"V{LANE_HEIGHT * (1 - level)}h{CLOCK_WIDTH * len(list(same))}" for level, same in groupby(values)
    ]
    return Lane(name, "".join(moves).replace("V", "M0,", 1), [])


def _bus(name: str, texts: list[str]) -> Lane:
    path, values, left, half = "", [], 0, LANE_HEIGHT // 2
    for text, same in groupby(texts):
        width = CLOCK_WIDTH * len(list(same))
        if text:
            flat = width - 2 * _SLOPE
            path += f"M{left},{half}l{_SLOPE},-{half}h{flat}l{_SLOPE},{half}l-{_SLOPE},{half}h-{flat}z"
            label = _ending(text, int((width - _SLOPE) / _LETTER_WIDTH))
            values.append(Value(left + width / 2, label, _ending(text, _MOST_TOOLTIP_LETTERS)))
        else:
            path += f"M{left},{half}h{width}"
        left += width
    return Lane(name, path, values)


def _ending(text: str, most: int) -> str:
    return text if len(text) <= most else f"…{text[1 - most :]}"
