"""Hundreds of runs of one design side by side, each in its own bit of a vector register."""
