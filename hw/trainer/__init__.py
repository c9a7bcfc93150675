"""The trainer core: row memory, picker and pocket logic around the learning datapath."""
