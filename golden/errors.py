"""Faults that a user can mend. The commands print their message and exit with status 2."""


class InputError(ValueError):
    """A bad file, option or model. The message names the file, the place and the cause."""


class ToolError(RuntimeError):
    """An outside program is missing, crashed or hung. The message says which, and what to do."""
