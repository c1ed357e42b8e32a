"""Tests that the page's file is written safely, and that no name acts as markup or as a formula."""

import csv
import re
from pathlib import Path

import pytest

from support import graphs
from support.browser import DOWN, ENTER
from support.command import failure, opscope, text
from support.pages import (
    LANES,
    MARKUP_NAME,
    NAMES,
    open_page_of,
    trace,
)
from support.profiles import span, written


def test_any_name_shows_as_text(browser):
    names = [MARKUP_NAME, "<!--<script>", "\"quoted\" 'too' \\ &amp;", "@DATA@ ${x}", "a\nb", "a\u2028b", "caf?"]
    events = [span(name, 100 * i, 90 - i) for i, name in enumerate(names)]
    path = Path(trace(events))
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    open_page_of(browser, "report", path)
    assert "\u2028" not in Path("page.html").read_text(encoding="utf-8")
    found = browser.texts(NAMES)
    assert found[:4] == names[:4]
    assert re.fullmatch(r"a\\(n|x0a)b", found[4])
    assert found[6] in ("caf\\xe9", "caf\ufffd")
    browser.keys(LANES, DOWN + ENTER)
    assert browser.text("#details h2") == browser.texts("#tip div")[0] == MARKUP_NAME
    assert browser.value("document.images.length") == 0


@pytest.mark.parametrize(
    "command",
    [
        ["run", "model.onnx", "--runs", 2],
        ["run", "model.onnx", "--runs", 2, "--threads", "1,2"],
        ["compare", "model.onnx", "model.onnx", "--runs", 2],
        ["tune", "model.onnx", "--time", "200ms"],
    ],
    ids=["run", "sweep", "compare", "tune"],
)
def test_a_name_is_no_formula_in_csv(command):
    graphs.linear(name="=1+1")
    rows = csv.reader(text(*command, "--shape", "1x4x64", "--format", "csv").splitlines())
    cells = [cell for row in rows for cell in row]
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-[^\d])", cell)]
    assert ("'=1+1" in cells) == (command[-2] == "--runs")


def test_a_page_that_cannot_be_written_stops_the_command_before_its_work():
    model = graphs.cnn()
    before = Path(model).read_bytes()
    Path("link.html").symlink_to(model)
    slow = ["--time", "1h", "--html"]
    assert "missing" in failure("run", model, *slow, "missing/page.html")
    assert "not a regular file" in failure("tune", model, *slow, ".")
    assert "would replace" in failure("compare", "builtin:mobilenet_v2", model, *slow, "link.html")
    assert "would replace" in failure("run", model, "-o", "both", *slow, "./both")
    assert "would replace" in failure("report", trace([span("a", 0, 1)]), "--html", "profile")
    assert "would replace" in failure("record", "--html", "opscope.trace", "--", "touch", "ran")
    for command in ("machine", "doctor", "metrics"):
        assert "missing" in failure(command, "--html", "missing/page.html")
    assert Path(model).read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["link.html", model, "profile"]


def test_a_failed_run_leaves_the_old_page():
    written("old", "page.html")
    assert opscope("run", "absent.onnx", "--html", "page.html").returncode == 1
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
