"""Backpropagation in fixed point."""
