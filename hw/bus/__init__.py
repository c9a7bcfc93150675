"""Buses around a stream core: its registers, AXI and the serial link."""
