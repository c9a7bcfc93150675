"""A board as a backend: the serial protocol from the host, and a virtual board to try it on."""
