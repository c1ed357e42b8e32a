"""Tests the page's timeline."""

import subprocess
from pathlib import Path

import pytest

from support.browser import DOWN, ENTER
from support.pages import LANES, data_of, in_view, open_page_of, trace
from support.places import BUILD
from support.profiles import launch, span


def test_the_timeline_zooms_moves_and_selects(browser):
    kernel = {**span("gemm", 5, 60, "kernel", correlation=1, device=0, stream=7), "pid": 0, "tid": 7}
    events = [span("first", 0, 40), launch(1, 1), kernel, span("second", 40, 60)]
    open_page_of(browser, "report", trace(events))
    assert [lane["device"] for lane in data_of()["timeline"]["lanes"]] == [False, True]
    assert in_view(browser) == (0, 100_000)
    browser.click("#timeline button", "+")
    assert in_view(browser) == (25_000, 50_000)
    browser.keys(LANES, "d")
    assert in_view(browser)[0] == pytest.approx(37_500, abs=500)
    browser.drag("canvas", (-300, 0), (300, 0))
    assert in_view(browser)[0] < 15_000
    browser.keys(LANES, "0")
    browser.drag("canvas", (300, 28), (300, 28))
    assert browser.text("#details h2") == "second"
    browser.keys("#layers input", "a")
    browser.keys(LANES, DOWN + ENTER + "f")
    assert browser.text("#details h2") == browser.text("#layers .selected td:first-child") == "gemm"
    assert in_view(browser)[1] == pytest.approx(60_000, rel=0.03)


def test_ten_million_spans_make_a_small_page_that_says_what_it_merged(browser):
    subprocess.run([BUILD / "bench" / "bench-spans", "10000000", Path("big.trace").resolve()], check=True)
    open_page_of(browser, "report", "big.trace")
    Path("big.trace").unlink()
    assert Path("page.html").stat().st_size < 10e6
    assert "of 10,020,000 spans are merged" in browser.text("#timeline .merged")
    lines = [line for lane in data_of()["timeline"]["lanes"] for line in lane["lines"]]
    assert [sum(line[3::5]) for line in lines] == [20_000, 10_000_000]
    assert lines[1][3::5].count(1) >= 2 * 500  # The median and the slowest run keep their 500 spans unmerged.
    assert "median of 20 runs" in browser.text("#course header p")


def test_very_many_rows_and_threads_still_add_up(browser):
    profile = open_page_of(
        browser, "report", trace([span("x" * 900 + str(i), 9 * i, 5) | {"tid": i} for i in range(6000)])
    )
    assert Path("page.html").stat().st_size < 10e6
    assert "left out: 5,800" in browser.text("#timeline .merged")
    assert any("merged into one for each kind" in note for note in browser.texts("footer .merged"))
    assert any("Shortened" in note for note in browser.texts("footer .merged"))
    assert sum(row["self_ns"] for row in data_of()["result"]["ops"]) == sum(row["self_ns"] for row in profile["ops"])
