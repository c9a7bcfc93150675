"""The `pocketron` program."""

import atexit
import dataclasses
import functools
import gc
import importlib
import inspect
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from pocketron.cli import commands
from pocketron.golden.errors import InputError, ToolError

_FIRST_IN_HELP = ("lab", "run", "train", "predict", "explain", "verilog", "verify")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only slow the start
    # Amaranth warns of any core that a refusal leaves unbuilt; the refusal itself says enough.
    warnings.filterwarnings("ignore", message=".* created but never used")
    # Collecting cycles among the libraries' many objects is a fifth of a short command.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as every file is, so that any label can be printed
    try:
        application()(prog_name="pocketron")
    except (InputError, ToolError) as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def application() -> typer.Typer:
    app = typer.Typer(
        help="Perceptrons that learn on an FPGA: train them, get their Verilog, and check it bit for bit.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_top_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in dict.fromkeys([*(name for name in _FIRST_IN_HELP if name in names), *names]):
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name.rstrip("_"), cls=getattr(module, "Parser", None))(
            _with_groups_spread(module.command)
        )
    return app


def _refuse(message: str) -> None:
    print(f"pocketron: {message}", file=sys.stderr)
    sys.exit(2)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pocketron {version('pocketron')}")
        raise typer.Exit


def _top_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options. Here a parameter that is a dataclass stands for all its fields."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    spread.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return spread
