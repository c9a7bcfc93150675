"""Running the commands as a user does."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

from pocketron.cli.main import main

PROGRAM = (sys.executable, "-m", "pocketron.cli")


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def in_process(capsys, *arguments):
    """Quicker than a new process, but with no standard input."""
    capsys.readouterr()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["pocketron", *map(str, arguments)])
        main()
    return Done(stop.value.code or 0, *capsys.readouterr())


def piped(text, *arguments, **settings):
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)], input=text, capture_output=True, text=True, **settings
    )
    return Done(done.returncode, done.stdout, done.stderr)
