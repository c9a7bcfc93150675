"""Running outside programs, and keeping what they build."""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pocketron.golden.errors import ToolError


def cache_folder() -> Path:
    return Path(os.environ.get("POCKETRON_CACHE") or user_cache_path("pocketron")).absolute()


def cache_entry(kind: str, *content: str) -> Path:
    """Where the build of `content` is, if it has been made."""
    return cache_folder() / kind / hashlib.sha256("\0".join(content).encode()).hexdigest()[:32]


def built_once(entry: Path, build: Callable[[Path], None]) -> Path:
    """Have `build` fill `entry` unless it exists. It appears whole or not at all, whoever else is running."""
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not entry.exists():
                with tempfile.TemporaryDirectory(dir=entry.parent, prefix="building-") as folder:
                    (work := Path(folder, "work")).mkdir()
                    build(work)
                    work.rename(entry)
    return entry


def run_tool(
    name: str,
    command: Sequence[str | Path],
    cwd: Path,
    timeout: float | None = None,
    env: dict[str, str] | None = None,
) -> str:
    """The output of a program that must succeed."""
    try:
        process = start_tool(command, cwd, stdout=subprocess.PIPE, env=env)
    except OSError as error:
        raise ToolError(f"{name} did not start: {error.strerror}") from None
    try:
        output = process.communicate(timeout=timeout)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} did not finish in {timeout:g} s") from None
    finally:
        stop_tool(process)
    if process.returncode:
        raise ToolError(f"{name} failed: {cause_in(output)}")
    return output


def start_tool(
    command: Sequence[str | Path], cwd: Path, stdout: int, env: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """In a process group of its own, so that `stop_tool` also stops whatever it starts."""
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def stop_tool(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_yowasp(tool: str, *args: str, cwd: Path, timeout: float | None = None) -> str:
    """Run `yosys`, `nextpnr-ice40` and the like. They see only `cwd`, so file names must be relative."""
    scripts = list(entry_points(group="console_scripts", name=f"yowasp-{tool}"))
    if not scripts:
        raise ToolError(f"{tool} is not installed; it comes with the fpga extra: pip install '.[fpga]'")
    call = f"import sys, {scripts[0].module} as tool; sys.exit(tool.{scripts[0].attr}())"
    return run_tool(tool, [sys.executable, "-c", call, *args], cwd, timeout)


def cause_in(output: str) -> str:
    """The line of a program's output that best says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower() and not line.startswith(("raise ", "File "))]
    return (errors or lines[-1:] or ["it gave no message"])[0][:400]
