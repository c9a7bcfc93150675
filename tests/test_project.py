"""The package as users get it, and the docs as they read them."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in PAGES:
        exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)), names)
    assert names["imported"].rows == 150
    assert names["check"].ok and "module pocketron_trainer" in (tmp_path / "trainer.v").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_imports_go_in_one_direction():
    barred = {
        "golden": r"amaranth|cocotb|pocketron\.(hw|sim|cli)",
        "hw": r"pocketron\.(sim|cli)",
        "sim": r"pocketron\.cli",
    }
    for folder, names in barred.items():
        for file in (ROOT / folder).rglob("*.py"):
            assert not re.search(rf"^\s*(from|import) ({names})", file.read_text(encoding="utf-8"), re.M), (
                file
            )


@pytest.mark.slow
def test_a_wheel_built_from_a_git_url_has_every_file_and_runs_elsewhere(tmp_path):
    building = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        f"git+{ROOT.resolve().as_uri()}",
    ]
    subprocess.run(building, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "golden", "hw", "sim", "cli"]
    files = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert [name for name in files if not (tmp_path / "site/pocketron" / name).exists()] == []
    code = (
        "import sys; sys.path.insert(0, 'site'); import pocketron.cli.main as m; print(m.__file__); m.main()"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "run", "and"], cwd=tmp_path, text=True)
    assert "site/pocketron/cli/main.py" in printed and "equals the golden model" in printed
