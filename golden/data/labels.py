"""Target columns: their labels in order, and each row's label index."""

from collections.abc import Sequence

import numpy as np

from pocketron.golden.columns import Output
from pocketron.golden.data.cells import Words
from pocketron.golden.data.encoding import narrowest
from pocketron.golden.data.spelling import BLANK, MISSING, YES_NO, is_yes_no, key, listed, quoted
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL
from pocketron.golden.limits import MAX_NEURONS
from pocketron.golden.model import Activation
from pocketron.golden.numbers import Ints, Span
from pocketron.golden.wording import counted

_FEW_CLASSES = 20
_CHOOSE = "choose the column of labels with --target"


def find_labels(source: str, name: str, words: Words) -> tuple[str, ...]:
    """The labels in sorted order, each as it is most often spelt. Numbers sort as numbers."""
    if len(words.texts) > 4 * MAX_NEURONS:
        raise _too_many(source, name, len(words.texts))
    spellings = {word: text for word, text in words.spellings().items() if word not in BLANK}
    values = dict(zip(words.keys, words.values, strict=True))
    known = spellings.keys() - MISSING
    numeric = [value is not None for value in words.values]
    numbered = len(known) > 2 and 2 * np.dot(numeric, words.counts) >= np.count_nonzero(~words.missing)
    if numbered and (strays := words.strays()).any():
        words.refuse(strays, "is not a number, as the other labels are")
    if all(values[word] is not None for word in known):
        order = sorted(known, key=lambda word: values[word] or 0)
        spellings |= {word: word for word in known if key(spellings[word]) != word}  # decimal commas
    else:  # among other words, NA may well be a label
        order = sorted(known if is_yes_no(known) else spellings)
    if len(order) < 2:
        found = f"only the label {quoted(spellings[order[0]])}" if order else "no labels"
        raise InputError(
            f"{source}: the target {quoted(name)} has {found}, and learning needs two; {_CHOOSE}"
        )
    if len(order) > MAX_NEURONS:
        raise _too_many(source, name, len(order))
    return tuple(spellings[word] for word in order)


def refuse_measurements(source: str, name: str, labels: Sequence[str], words: Words) -> None:
    """A target in which nearly every row differs is a quantity or a name, so it is the wrong column."""
    fractions = any(isinstance(value, float) for value in words.values)
    seldom_alike = 2 * len(labels) > len(words.codes) > (10 if fractions else 100)
    if seldom_alike or (fractions and len(labels) > _FEW_CLASSES):
        raise InputError(
            f"{source}: the target {quoted(name)} has {len(labels):,} different values in "
            f"{counted(len(words.codes), 'row')}, so it does not hold classes; {_CHOOSE}"
        )


def with_positive(source: str, labels: tuple[str, ...], positive: str | None) -> tuple[str, ...]:
    """Two labels in the order that makes `positive` the +1 side."""
    if positive is None:
        return labels
    if len(labels) != 2:
        raise InputError(f"{source}: --positive chooses one of two labels, but there are {len(labels)}")
    keys = list(map(key, labels))
    if key(positive) not in keys:
        raise InputError(f"{source}: --positive {quoted(positive)} is not one of the labels {listed(labels)}")
    return labels if keys[1] == key(positive) else labels[::-1]


def default_activation(labels: Sequence[str]) -> Activation:
    if len(labels) > 2:
        return "argmax"
    return "sign" if list(map(key, labels)) == ["-1", "1"] else "step"


def label_indices(output: Output, words: Words) -> Ints:
    """`NO_LABEL` where the cell is empty or unknown. Any yes stands for any other, as 1 does for true."""
    index = {key(label): at for at, label in enumerate(output.labels)}
    sides = {YES_NO[word]: at for word, at in index.items()} if is_yes_no(index) else {}
    if len(sides) == len(index) and is_yes_no(set(words.keys) - MISSING):
        index |= {word: sides[side] for word, side in YES_NO.items() if side in sides}
    return words.spread(
        [index.get(word, NO_LABEL) for word in words.keys], narrowest(Span(-1, len(index))).type
    )


def _too_many(source: str, name: str, count: int) -> InputError:
    return InputError(
        f"{source}: the target {quoted(name)} has {count:,} different values, past the limit of "
        f"{MAX_NEURONS:,} classes; {_CHOOSE}"
    )
