"""Truth tables as Espresso, ABC, Logisim and Digital write them."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pocketron.golden.data.sheet import Sheet
from pocketron.golden.data.spelling import folded, quoted
from pocketron.golden.data.text import Text
from pocketron.golden.data.truth import (
    EITHER,
    FALSE,
    TRUE,
    UNSAID,
    TruthTable,
    check_names,
    check_shape,
    from_terms,
)
from pocketron.golden.errors import InputError
from pocketron.golden.limits import MAX_NEURONS
from pocketron.golden.numbers import Ints
from pocketron.golden.wording import counted

_BITS = {"0": FALSE, "1": TRUE, "-": EITHER, "x": EITHER, "X": EITHER}
_BAD = 9
_PLA_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_PLA_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type", ".phase", ".model", ".name")
_RULE = re.compile(r"[ ~_=|+-]*[~_=+][ ~_=|+-]*|-+")
_BUS = re.compile(r"(.+)\[(\d{1,4})\.\.(\d{1,4})\]")


def is_pla(text: Text) -> bool:
    return any(line.split()[0].lower() in _PLA_KEYWORDS for _, line in itertools.islice(_lines(text), 1))


def is_logisim(text: Text) -> bool:
    """Names with one `|` among them, over a rule or over rows of bits that have spaces around the bar."""
    header, second, *_ = [line for _, line in itertools.islice(_lines(text), 2)] + ["", ""]
    if header.count("|") != 1 or re.search("[,;]", header):
        return False
    return bool(_RULE.fullmatch(second) or re.fullmatch(r"[01xX-]+(\s+[01xX-]+)+\s*\|[\s01xX-]+", second))


def read_pla(text: Text) -> TruthTable:
    name = text.name
    settings: dict[str, list[str]] = {}
    terms, lines, pending = [], [], ""
    inputs = outputs = 0
    for number, line in _lines(text):
        if line.startswith("."):
            keyword, *words = line.split()
            if (keyword := keyword.lower()) in (".e", ".end"):
                break
            _check_keyword(f"{name}, line {number}", keyword, words, settings)
            settings[keyword] = words
            if ".i" in settings and ".o" in settings:
                inputs, outputs = int(settings[".i"][0]), int(settings[".o"][0])
                check_shape(name, inputs, outputs)
            continue
        if not inputs:
            raise InputError(f"{name}, line {number}: a PLA file needs .i and .o before its first term")
        if not pending:
            lines.append(number)
        pending += "".join(line.replace("|", " ").split())  # a long term may go on over several lines
        if len(pending) > inputs + outputs:
            break
        if len(pending) == inputs + outputs:
            terms.append(pending)
            pending = ""
    else:
        if len(terms) < int(settings.get(".p", ["0"])[0]) and not pending:
            raise InputError(f"{name}: the file ends after {len(terms)} of its {settings['.p'][0]} terms")
    if pending:
        raise InputError(
            f"{name}, line {lines[-1]}: a term needs {inputs} input and {outputs} output characters"
        )
    if not inputs:
        raise InputError(f"{name}: a PLA file needs the lines .i and .o")
    sets = settings.get(".type", ["fd"])[0].lower()
    said = {"~": UNSAID, "3": UNSAID}
    for letter, characters, value in (("f", "14", TRUE), ("r", "0", FALSE), ("d", "-2xX", EITHER)):
        said |= dict.fromkeys(characters, value if letter in sets else UNSAID)
    cubes = _decode(name, [term[:inputs] for term in terms], lines, inputs, _BITS | {"2": EITHER})
    values = _decode(name, [term[inputs:] for term in terms], lines, outputs, said)
    rest = FALSE if "r" not in sets else UNSAID if "f" in sets else TRUE
    names = _pla_names(name, settings, ".ilb", "x", inputs), _pla_names(name, settings, ".ob", "y", outputs)
    return from_terms(name, *names, np.hstack([cubes, values]), lines.__getitem__, rest)


def read_truth(text: Text) -> TruthTable:
    """A line for each output, from the all-ones input down. As in ABC, the first input is the lowest bit."""
    name = text.name
    found = [
        (number, "".join(line.split())) for number, line in itertools.islice(_lines(text), MAX_NEURONS + 1)
    ]
    if not found:
        raise InputError(f"{name}: the file has no rows")
    lines, rows = zip(*found, strict=True)
    inputs = len(rows[0]).bit_length() - 1
    for number, row in found:
        if len(row) != 1 << inputs:
            needs = "a power of two" if number == lines[0] else f"{1 << inputs:,}, as on line {lines[0]}"
            raise InputError(f"{name}, line {number}: {counted(len(row), 'character')}, but it needs {needs}")
    check_shape(name, inputs, len(rows))
    values = _decode(name, rows, lines, 1 << inputs, _BITS)[:, ::-1]
    return TruthTable(name, _numbered("x", inputs), _numbered("y", len(rows)), values, first_is_lowest=True)


def read_logisim(text: Text) -> TruthTable:
    name = text.name
    content = ((number, line) for number, line in _lines(text) if not _RULE.fullmatch(line))
    number, header = next(content)
    left, right = ([_bit_names(word) for word in half.split()] for half in header.split("|"))
    inputs, outputs = [*itertools.chain(*left)], [*itertools.chain(*right)]
    check_shape(f"{name}, line {number}", len(inputs), len(outputs))
    check_names(f"{name}, line {number}", inputs + outputs)
    widths = [*map(len, left), 1, *map(len, right)]
    terms, lines = [], []
    for number, line in content:
        words = line.replace("|", " | ").split()
        if len(words) != len(widths) or words[len(left)] != "|":
            raise InputError(
                f"{name}, line {number}: a row needs {counted(len(left), 'value')}, a | and {len(right)} more"
            )
        if list(map(len, words)) != widths:
            words = [_binary(f"{name}, line {number}", *pair) for pair in zip(words, widths, strict=True)]
        del words[len(left)]
        terms.append("".join(words))
        lines.append(number)
    values = _decode(name, terms, lines, sum(widths) - 1, _BITS)
    return from_terms(name, inputs, outputs, values, lines.__getitem__, UNSAID)


def read_digital(sheet: Sheet) -> TruthTable | None:
    """The table, if the sheet has named columns of bits on both sides of one empty column."""
    fields = sheet.trimmed().fields
    gaps = [at for at, field in enumerate(fields) if not field.heading]
    if len(gaps) != 1 or not fields[count := gaps[0]].blank:
        return None
    fields = fields[:count] + fields[count + 1 :]
    columns = []
    for field in fields:
        words = field.words()
        bits = words.spread([_BITS.get(key, _BAD) for key in words.keys], np.int8)
        if 2 * np.count_nonzero(bits == _BAD) > len(bits):
            return None
        columns.append((words, bits))
    for words, bits in columns:
        if (bits == _BAD).any():
            words.refuse(bits == _BAD, "is not 0, 1 or X, but the empty column makes this a truth table")
    names = [field.heading for field in fields]
    check_shape(sheet.name, count, len(names) - count)
    check_names(sheet.name, names)
    terms = np.array([bits for _, bits in columns]).T
    # Digital reads a row as a product term: a 0 says nothing, and rows that no term covers are false.
    if (terms[:, :count] == EITHER).any():
        terms[:, count:][terms[:, count:] == FALSE] = UNSAID
    return from_terms(sheet.name, names[:count], names[count:], terms, sheet.line, FALSE)


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments and empty lines."""
    for number, whole in enumerate(text.lines(), 1):
        if line := whole.partition("#")[0].strip():
            yield number, line


def _decode(
    name: str, rows: Sequence[str], lines: Sequence[int], width: int, codes: Mapping[str, int]
) -> Ints:
    table = np.full(256, _BAD, np.int8)
    table[list(map(ord, codes))] = list(codes.values())
    values = table[np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8)].reshape(
        len(rows), width
    )
    if (values == _BAD).any():
        row, column = divmod(int((values == _BAD).argmax()), width)
        raise InputError(f"{name}, line {lines[row]}: {rows[row][column]!r} is not 0, 1 or a don't-care (-)")
    return values


def _numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{at}" for at in range(count)]


def _check_keyword(place: str, keyword: str, words: list[str], settings: Mapping[str, list[str]]) -> None:
    if keyword not in _PLA_KEYWORDS:
        raise InputError(f"{place}: {quoted(keyword)} is not a keyword of a PLA with two-valued inputs")
    if keyword in settings:
        raise InputError(f"{place}: {keyword} is given twice")
    if keyword in (".i", ".o", ".p") and not re.fullmatch(r"[0-9]{1,9}", " ".join(words)):
        raise InputError(f"{place}: {keyword} needs one whole number")
    if keyword == ".type" and " ".join(words).lower() not in _PLA_TYPES:
        raise InputError(f"{place}: .type is one of {', '.join(_PLA_TYPES)}")


def _pla_names(
    name: str, settings: Mapping[str, list[str]], keyword: str, letter: str, count: int
) -> list[str]:
    names = settings.get(keyword, _numbered(letter, count))
    if len(names) != count:
        raise InputError(f"{name}: {keyword} needs {counted(count, 'name')}, not {len(names)}")
    check_names(name, names)
    return names


def _bit_names(word: str) -> list[str]:
    if not (bus := _BUS.fullmatch(word)):
        return [word]
    first, last = int(bus[2]), int(bus[3])
    step = 1 if first < last else -1
    return [f"{bus[1]}[{bit}]" for bit in range(first, last + step, step)]


def _binary(place: str, word: str, width: int) -> str:
    """Logisim takes a bus in hexadecimal too, and tells the two apart by length."""
    if len(word) == width:
        return word
    if len(word) == (width + 3) // 4 and re.fullmatch(r"[0-9a-fx-]+", digits := folded(word)):
        bits = "".join("----" if digit in "x-" else f"{int(digit, 16):04b}" for digit in digits)
        if "1" not in bits[:-width]:
            return bits[-width:]
    raise InputError(f"{place}: {quoted(word)} is not {counted(width, 'bit')} in binary or hexadecimal")
