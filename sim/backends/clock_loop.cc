// The clock loop of the `compiled` backend, around the model that CXXRTL writes for the harness.
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_abort()
#include "harness.cc"
#include "pieces.h"  // COMMANDS(X) and RECORDS(X) apply X to the number of each 64-bit port

// All that the model needs of the C++ library, which Zig would otherwise take a minute to build.
void *operator new(size_t size) {
  void *memory = malloc(size ? size : 1);
  if (!memory) abort();
  return memory;
}
void *operator new[](size_t size) { return operator new(size); }
void operator delete(void *memory) noexcept { free(memory); }
void operator delete[](void *memory) noexcept { free(memory); }
void operator delete(void *memory, size_t) noexcept { free(memory); }
void operator delete[](void *memory, size_t) noexcept { free(memory); }
extern "C" void __cxa_pure_virtual() { abort(); }

using Harness = cxxrtl_design::p_pocketron__test__harness;

// As `step`, but it gives up on a combinational loop that never comes to rest.
static bool settle(Harness *harness) {
  for (int pass = 0; pass < 10000; pass++) {
    bool converged = harness->eval();
    if (!harness->commit() || converged) return true;
  }
  return false;
}

extern "C" {

Harness *create() {
  auto *harness = new Harness();
  settle(harness);
  return harness;
}

void destroy(Harness *harness) { delete harness; }

// `counts` brings the most commands, clocks and records, and takes back how many there were.
bool advance(Harness *harness, const uint64_t *commands, uint64_t *records, int watch, uint64_t *counts) {
  uint64_t ended = 0, clocks = 0, recorded = 0;
  bool fresh = true;
  harness->p_watch.set<bool>(watch);
  while (ended < counts[0] && clocks < counts[1] && recorded < counts[2]) {
    if (fresh) {
#define SET(n) harness->p_command##n.set<uint64_t>(*commands++);
      COMMANDS(SET)
    }
#if ONE_PASS
    // Nothing feeds back and nothing uses the falling edge, so one evaluation is a whole clock.
    // It leaves the outputs as they were before the edge.
    harness->prev_p_clk.set<bool>(false);
    harness->p_clk.set<bool>(true);
    harness->eval();
    harness->commit();
#else
    harness->p_clk.set<bool>(false);
    if (!settle(harness)) return false;
#endif
    unsigned status = harness->p_status.get<unsigned>();
    if (status & 2) {
#define GET(n) *records++ = harness->p_record##n.get<uint64_t>();
      RECORDS(GET)
      recorded++;
    }
#if !ONE_PASS
    harness->p_clk.set<bool>(true);
    if (!settle(harness)) return false;
#endif
    fresh = status & 1;
    ended += fresh;
    clocks++;
  }
  counts[0] = ended, counts[1] = clocks, counts[2] = recorded;
  return true;
}
}
