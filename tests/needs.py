"""Simulators that may be missing on a developer's machine, but never in CI."""

import os

import pytest

from pocketron.golden.errors import ToolError
from pocketron.sim.simulators import BACKENDS


def needs(simulator):
    try:
        BACKENDS[simulator].version()
    except ToolError as error:
        return pytest.mark.skipif(not os.environ.get("CI"), reason=str(error))
    return pytest.mark.skipif(False, reason="")


def simulators(*names):
    return [pytest.param(name, marks=needs(name)) for name in names or BACKENDS]
