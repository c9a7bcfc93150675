"""A cross-check as JUnit XML, which CI services show as a test."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from pocketron.cli.output import printable
from pocketron.sim.check import Check


def write_junit(path: Path, model: Path, name: str, check: Check, lines: list[str], seconds: float) -> None:
    time = f"{seconds:.3f}"
    root = Element("testsuites")
    counts = {"tests": "1", "failures": str(int(not check.ok)), "errors": "0", "skipped": "0"}
    suite = SubElement(root, "testsuite", counts, name="pocketron verify", time=time)
    case = SubElement(suite, "testcase", classname=printable(str(model)), name=name, time=time)
    summary = printable("\n".join(lines))
    if check.first:
        SubElement(case, "failure", message=printable(str(check.first)), type="mismatch").text = summary
    else:
        SubElement(case, "system-out").text = summary
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
