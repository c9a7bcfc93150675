// The clock loop of the bit lanes, around the gates that are written into gates.c.
#include <stdint.h>

// One signal, in all lanes. Bit k of element g is lane 8 k + g.
typedef uint64_t bits __attribute__((vector_size(64)));
enum { LANES = 512 };
typedef struct {
  bits in[64 * IN_WORDS], out[64 * OUT_WORDS], kept[KEPT];
} State;

#include "gates.c"  // power_up and tick, which sets `out` and then gives a rising edge

// Between a 64-bit word for each lane and a signal for each of those bits, in either direction.
static inline void transpose(bits *block) {
  uint64_t mask = 0xffffffff;
#pragma unroll
  for (int span = 32; span; span >>= 1, mask ^= mask << span)
    for (int row = 0; row < 64; row = (row + span + 1) & ~span) {
      bits swapped = ((block[row] >> span) ^ block[row + span]) & mask;
      block[row] ^= swapped << span;
      block[row + span] ^= swapped;
    }
}

uint64_t state_bytes(void) { return sizeof(State); }

// Words are [lane][clock][word]. `memory` has room for a State and its alignment.
void run(char *memory, const uint64_t *inputs, uint64_t *outputs, uint64_t clocks) {
  State *state = (State *)(((uintptr_t)memory + 63) & ~(uintptr_t)63);
  power_up(state);
  for (uint64_t clock = 0; clock < clocks; clock++) {
    for (int word = 0; word < IN_WORDS; word++) {
      bits *block = state->in + 64 * word;
      for (int lane = 0; lane < LANES; lane++)
        block[lane / 8][lane % 8] = inputs[(lane * clocks + clock) * IN_WORDS + word];
      transpose(block);
    }
    tick(state);
    for (int word = 0; word < OUT_WORDS; word++) {
      bits *block = state->out + 64 * word;
      transpose(block);
      for (int lane = 0; lane < LANES; lane++)
        outputs[(lane * clocks + clock) * OUT_WORDS + word] = block[lane / 8][lane % 8];
    }
  }
}
