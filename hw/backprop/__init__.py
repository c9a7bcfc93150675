"""Backpropagation on a few multipliers, with the weights in RAM."""
