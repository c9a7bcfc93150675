"""Sizes past which input is refused at once."""

MAX_INPUTS = 16_384
MAX_ROWS = 2**24
MAX_TABLE_INPUTS = 22
MAX_NEURONS = 4_096
MAX_LAYERS = 64
MAX_MODEL_BYTES = 2**28
MAX_SUM_BITS = 64
MAX_STEPS = 2**32 - 1  # the trainer's `budget` and `seed` ports are 32 bits wide
MAX_SEED = 2**32 - 1
