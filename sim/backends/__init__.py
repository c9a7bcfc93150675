"""The simulators, behind one small interface."""
