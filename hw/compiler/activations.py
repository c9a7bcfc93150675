"""The activations that need more than one bit of a sum."""

from dataclasses import dataclass

from pocketron.golden.curves import Curve
from pocketron.hw.compiler.builder import Builder
from pocketron.hw.compiler.graph import Word, complement, padded
from pocketron.hw.compiler.heap import Heap
from pocketron.hw.compiler.logic import any_of, look_up


@dataclass(frozen=True)
class Entrant:
    score: Word
    index: Word


def winner(builder: Builder, entrants: list[Entrant], final: bool = True) -> Entrant:
    """The first of the largest scores, by a tournament in which only neighbours meet."""
    if len(entrants) == 1:
        return entrants[0]
    half = 1 << (len(entrants) - 1).bit_length() - 1
    early, late = winner(builder, entrants[:half], False), winner(builder, entrants[half:], False)
    width = max(len(early.score), len(late.score))
    heap = Heap(builder, width + 1, 0)
    heap.add(late.score, 1)
    heap.add(complement(padded(early.score, width)), 1)
    overtakes = heap.top_bit()
    score = [] if final else builder.select(overtakes, early.score, late.score)
    return Entrant(score, builder.select(overtakes, early.index, late.index))


def curve_code(builder: Builder, curve: Curve, total: Word, offset: int) -> Word:
    """The curve's value at the signed `total`, less `offset`."""
    negative, places = total[-1], curve.index.high.bit_length()
    z = [*total[curve.drop : -1], *[negative] * places]
    low, spill = z[:places], [bit for bit in z[places:] if bit != negative]
    if not curve.table:
        beyond = any_of(builder, spill)
        return [builder.table([bit, beyond, negative], lambda v, b, n: (v | b) & ~n) for bit in low]
    # The table is read by the distance from zero, which a negative number holds as its complement.
    threes = [[negative, *spill[start : start + 3]] for start in range(0, len(spill), 3)]
    beyond = any_of(builder, [builder.table(bits, lambda *v: len(set(v)) > 1) for bits in threes])
    distance = [builder.table([bit, negative, beyond], lambda v, n, b: v ^ n | b) for bit in low]
    codes = [value - offset for value in curve.table]
    upper, lower = codes[len(codes) // 2 :], codes[len(codes) // 2 - 1 :: -1]
    if any(a + b != (1 << curve.bits) - 1 for a, b in zip(upper, lower, strict=True)):
        return look_up(builder, [*distance, negative], upper + lower, curve.bits)
    half = look_up(builder, distance, upper, curve.bits)
    return [builder.table([bit, negative], lambda v, n: v ^ n) for bit in half]
