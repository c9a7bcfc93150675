"""The constants that define the random order of rows, for software and hardware alike.

The generator is the xoroshiro64 linear engine of Blackman and Vigna, which needs only XOR and
rotation. A draw below `n` takes the low bits of the first state word, as many as `n - 1` has,
steps the engine, and is repeated if it is `n` or more. So every row is equally likely.
"""

FIRST_WORD = 0x9E3779B9  # the seed is the second word, so the state is never zero
ROTATE_FIRST, SHIFT, ROTATE_SECOND = 26, 9, 13
WARM_UP = 16  # steps that spread a small seed over the whole state
COST_BITS = 30  # with balance, a wrong row costs 2**COST_BITS // (rows in its class)
