"""Boolean formulas such as `a & ~b | c`. They are parsed here and never executed."""

import operator
import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from pocketron.golden.data.limits import MAX_FORMULA_LENGTH, MAX_NESTING
from pocketron.golden.data.spelling import quoted
from pocketron.golden.data.truth import TruthTable, check_shape
from pocketron.golden.errors import InputError

_TOKEN = re.compile(r"\w+(?:\[\d+\])?|&&|\|\||\S")
_NAME = re.compile(r"[^\W\d]")
_NOT = ("~", "!", "¬", "not")
_CONSTANTS = {"0": False, "false": False, "1": True, "true": True}
_LEVELS: tuple[tuple[tuple[str, ...], Callable[[int, int], int]], ...] = (  # the loosest first
    (("|", "||", "+", "\u2228", "or"), operator.or_),
    (("^", "⊕", "xor"), operator.xor),
    (("&", "&&", "*", "·", "∧", "and"), operator.and_),
)
_RESERVED = {*_NOT, *_CONSTANTS, *(word for words, _ in _LEVELS for word in words)}


def read_formula(formula: str) -> TruthTable:
    """The table of `formula` or `name = formula`. Its inputs are the variables, sorted by name."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise InputError(f"--expr: longer than the limit of {MAX_FORMULA_LENGTH:,} characters")
    tokens = [(match[0], match.start() + 1) for match in _TOKEN.finditer(formula)]
    output = "y"
    if len(tokens) > 1 and tokens[1][0] == "=" and _NAME.match(tokens[0][0]):
        output, tokens = tokens[0][0], tokens[2:]
    variables = {word for word, _ in tokens if _NAME.match(word) and word.lower() not in _RESERVED}
    names = sorted(variables, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name.lower()), name))
    check_shape("--expr", len(names), 1)
    rows = 1 << len(names)
    truth = _Parser([*tokens, ("", len(formula) + 1)], names).whole()
    values = np.unpackbits(
        np.frombuffer(truth.to_bytes(rows // 8 + 1, "little"), np.uint8), bitorder="little"
    )
    return TruthTable(" ".join(formula.split()), names, [output], values[None, :rows].view(np.int8))


class _Parser:
    """Recursive descent. The value of a formula is an integer with a bit for each row of its table."""

    def __init__(self, tokens: list[tuple[str, int]], names: list[str]) -> None:
        self.tokens, self.at = tokens, 0
        self.ones, self.variables = 1, dict[str, int]()
        for name in reversed(names):  # each new variable doubles the table, and is true in its second half
            rows = self.ones.bit_length()
            self.variables = {known: bits | bits << rows for known, bits in self.variables.items()}
            self.variables[name] = self.ones << rows
            self.ones |= self.ones << rows

    def whole(self) -> int:
        value = self._binary(0, 0)
        if not self._take(""):
            self._refuse("an operator such as &, | or ^")
        return value

    def _binary(self, level: int, depth: int) -> int:
        if level == len(_LEVELS):
            return self._operand(depth)
        words, combine = _LEVELS[level]
        value = self._binary(level + 1, depth)
        while self._take(*words):
            value = combine(value, self._binary(level + 1, depth))
        return value

    def _operand(self, depth: int) -> int:
        inverted = False
        while self._take(*_NOT):
            inverted = not inverted
        word = self.tokens[self.at][0]
        if self._take("("):
            if depth == MAX_NESTING:
                raise InputError(f"--expr: brackets are nested deeper than the limit of {MAX_NESTING}")
            value = self._binary(0, depth + 1)
            if not self._take(")"):
                self._refuse("an operator or a closing bracket")
        elif self._take(*_CONSTANTS):
            value = self.ones * _CONSTANTS[word.lower()]
        elif word in self.variables:
            value, self.at = self.variables[word], self.at + 1
        else:
            self._refuse("a name, 0, 1, ~ or an opening bracket")
        while self._take("'"):
            inverted = not inverted
        return value ^ self.ones if inverted else value

    def _take(self, *words: str) -> bool:
        found = self.tokens[self.at][0].lower() in words
        self.at += found
        return found

    def _refuse(self, expected: str) -> NoReturn:
        word, column = self.tokens[self.at]
        raise InputError(
            f"--expr, character {column}: expected {expected}, not {quoted(word) if word else 'the end'}"
        )
