"""Bitstreams and vendor projects for the boards of amaranth-boards."""
