"""The report as a user gets it, opened in a real browser."""

import os
import shutil
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import matplotlib
import pytest
from command_line import in_process
from playwright.sync_api import expect, sync_playwright
from report_cases import chapter_of, lesson_of, write_report

from pocketron.sim.check import Mismatch

QUIET = ("quic", "gpu", "background-networking", "component-update", "sync")
LABELS = ("</script><b>x", "$a_{$", "_雪 & {{y}}")
COLUMNS = ("<img src=x>", r"$\nothing$")


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a folder's report. The test fails if the page logs anything or asks for anything but itself."""
    pages, complaints = [], []

    def open_page(folder, **settings):
        page, address = browser.new_page(**settings), (folder / "report.html").as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        own = (address, "data:")
        page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def conjunction(tmp_path_factory):
    folder = tmp_path_factory.mktemp("and")
    chapter = chapter_of(lesson_of("and", rule="perceptron"), folder)
    write_report(chapter)
    return folder, chapter


def cells(page, row_heading):
    return (
        page.locator("tr", has=page.locator("th", has_text=row_heading)).first.locator("td").all_inner_texts()
    )


def test_the_slider_moves_through_the_steps(visit, conjunction):
    page = visit(conjunction[0])
    line, slider = page.locator(".line"), page.get_by_role("slider")
    assert "Hardware equals the golden model" in page.locator("section").first.inner_text()
    final = line.get_attribute("d")
    assert set(final[1:].split()) == {"90,0", "360,270"}  # (-1, 2) to (2, -1)

    slider.fill("0")
    assert page.locator("output").all_inner_texts() == ["Step 0 of 5", "(0, 0, 0), 4 of 4 wrong"]
    assert (line.get_attribute("d"), page.locator(".remark").text_content()) == ("", "No line: w1 = w2 = 0.")
    assert page.locator(".point.wrong").count() == 4

    slider.press("ArrowRight")
    assert page.locator("output").all_inner_texts() == [
        "Step 1 of 5: row 0, an update",
        "(-1, 1, 1), 0 of 4 wrong",
    ]
    assert (line.get_attribute("d"), page.locator(".point.wrong").count()) == (final, 0)
    assert page.locator(".presented").get_attribute("transform").startswith("translate(90.0 270.0)")

    slider.fill("4")
    page.get_by_role("button", name="Play").click()
    expect(slider).to_have_value("5")
    expect(page.get_by_role("button")).to_have_text("Play")


def test_the_result_shows_with_no_script(visit, conjunction):
    page = visit(conjunction[0], java_script_enabled=False)
    assert page.locator(".line").get_attribute("d")
    assert not page.locator("input").is_visible()
    assert cells(page, "w0") == ["-1", "-1", "✓"]
    clocks = str(conjunction[1].experiment.cores["trainer"].check.trained.clocks[1])
    assert cells(page, "Clocks") == [clocks, clocks, "✓"]
    sums = page.locator(".timing g", has_text="trace_sums").locator("text").all_text_contents()
    assert sums == ["trace_sums", "0", "-1", "-1", "1", "-3"]


def test_a_mismatch_is_the_verdict(visit, conjunction, tmp_path):
    experiment = conjunction[1].experiment
    trainer = experiment.cores["trainer"]
    check = replace(trainer.check, trained=replace(trainer.check.trained, weights=((-1, 7, 1),)))
    check.note(Mismatch("step 3", 21, "w1", 1, 7))
    cores = experiment.cores | {"trainer": replace(trainer, check=check)}
    write_report(replace(conjunction[1], experiment=replace(experiment, cores=cores, folder=tmp_path)))
    page = visit(tmp_path)
    verdict = page.locator("section").first.inner_text()
    assert "Mismatch: the trainer core" in verdict
    assert "step 3, clock 21: w1 is 7 in hardware, but 1 in the golden model" in verdict
    assert cells(page, "w1") == ["1", "7", "✗"]


def test_too_low_an_accuracy_is_the_verdict(visit, tmp_path, capsys):
    done = in_process(capsys, "run", "xor", "--steps", 30, "--min-accuracy", 0.9, "--out", tmp_path)
    page = visit(tmp_path)
    assert done.status == 1
    assert "below the required 90%" in page.locator(".headline").inner_text()
    assert page.locator("pre").inner_text().startswith("pocketron run xor --steps 30")


def test_users_text_stays_text(visit, tmp_path):
    rows = [f"{at % 3 * 2 + at / 20},{at % 4 / 2},{LABELS[at % 3]}" for at in range(12)]
    (tmp_path / "data.csv").write_text("\n".join([",".join([*COLUMNS, "kind"]), *rows]), encoding="utf-8")
    lesson = lesson_of(tmp_path / "data.csv", steps=20, input_bits=4)
    write_report(chapter_of(lesson, tmp_path, "<i>$t_$\x07", "run <u> caf\udce9"))
    page = visit(tmp_path)
    page.get_by_role("slider").fill("3")
    assert page.locator("h1").inner_text().startswith("<i>$t_$")
    assert page.locator("pre").inner_text().startswith("run <u> caf")
    assert sorted(page.locator(".confusion tbody th").all_inner_texts()) == sorted(LABELS)
    assert set(COLUMNS) <= set(page.locator(".view text").all_text_contents())
    assert page.locator("img").count() == 1
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    assert {*LABELS, *COLUMNS} <= set(ElementTree.parse(tmp_path / "decision.svg").getroot().itertext())


def test_each_output_has_its_picture_and_dont_cares_are_left_out(visit, tmp_path):
    table = (
        ".i 3\n.o 2\n.ob p q\n.type fr\n000 00\n001 0-\n010 01\n011 1-\n100 01\n101 11\n110 11\n111 11\n.e\n"
    )
    (tmp_path / "two.pla").write_text(table)
    write_report(chapter_of(lesson_of(tmp_path / "two.pla", steps=40), tmp_path))
    page = visit(tmp_path)
    page.get_by_role("slider").fill("0")
    assert page.locator(".view h4").all_inner_texts() == ["p", "q"]
    assert [view.locator(".point.wrong").count() for view in page.locator(".view").all()] == [8, 6]
    assert (tmp_path / "decision-2.png").exists()


@pytest.mark.slow
def test_the_lab_fits_a_phone_and_links_every_file(visit, tmp_path, capsys):
    assert in_process(capsys, "lab", "--out", tmp_path).status == 0
    page = visit(tmp_path, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    linked = {unquote(link.get_attribute("href")) for link in page.locator(".files a").all()}
    assert linked == {file.relative_to(tmp_path).as_posix() for file in tmp_path.glob("*/*")}
    assert {f"{name}/decision.png" for name in ("a-and", "b-or", "e-xor", "f-xor")} <= linked
    page.get_by_role("slider").nth(4).fill("7")
    steps = [text.partition(":")[0] for text in page.locator("output.step").all_inner_texts()]
    assert steps[3:5] == ["Step 200 of 200", "Step 7 of 200"]


def test_the_files_are_the_same_every_time_whatever_the_users_style(conjunction, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}):
        write_report(replace(conjunction[1], experiment=replace(conjunction[1].experiment, folder=tmp_path)))
    names = sorted(file.name for file in tmp_path.iterdir())
    assert names == ["decision.png", "decision.svg", "errors.png", "errors.svg", "model.json", "report.html"]
    for name in names:
        assert (tmp_path / name).read_bytes() == (conjunction[0] / name).read_bytes()
