"""Tests the page's first figures, its findings and its theme."""

import re
import sys
from pathlib import Path

import pytest

from support import graphs
from support.browser import ENTER
from support.command import text
from support.pages import assert_fits_a_phone, data_of, nanoseconds, pixels, trace, write_page_with
from support.places import ROOT
from support.profiles import span
from support.recording import record


def test_the_page_opens_on_the_figures_that_were_printed(browser, mobilenet):
    page, profile = mobilenet
    browser.open(page)
    assert browser.text("h1") == "builtin:mobilenet_v2"
    latency = nanoseconds(browser.text(".tile:first-child strong"))
    assert latency == pytest.approx(profile["latency"]["median_ns"], rel=0.01)
    kinds = sum(map(nanoseconds, browser.texts(".kinds li > :nth-child(2)")))
    assert kinds == pytest.approx(profile["profiled_ns"] / 12, rel=0.01)
    assert len(browser.texts("#roofline .dot")) == sum(bool(row["macs"]) for row in profile["ops"])
    assert len(browser.texts("#course .run")) == 12
    histogram = data_of(page)["runs"][0]["histogram"]
    assert sum(histogram["counts"]) + histogram["beyond"] == 12
    Path("page.html").write_bytes(page.read_bytes())
    assert_fits_a_phone(browser)


def test_the_theme_follows_the_system_until_it_is_switched(browser, mobilenet):
    def is_dark():
        return int(re.findall(r"\d+", browser.value("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    for theme in ("light", "dark"):
        browser.open(mobilenet[0], theme=theme)
        before = pixels(browser)
        assert is_dark() == (theme == "dark")
        browser.keys("#theme", ENTER)
        assert is_dark() != (theme == "dark")
        assert pixels(browser) != before


@pytest.mark.parametrize("steps", [[1000] * 6, [900_000] + [1000] * 5, []], ids=["steady", "slow first", "no runs"])
def test_text_and_page_give_the_same_figures_for_a_finding(browser, steps):
    events, start = [], 0
    for number, length in enumerate(steps or [1000]):
        events += [span(f"ProfilerStep#{number}", start, length, "user_annotation")] * bool(steps)
        events.append(span("aten::_slow_conv2d_forward", start, length - 200))
        events.append(span("aten::batch_norm", start + length - 200, 200))
        start += length
    printed = " ".join(text("report", trace(events), "--html", "page.html").split())
    in_text = re.findall(r"saves about (?:(\S+%) or )?([\d.]+ \S+?)(?: once)?, ", printed)
    browser.open("page.html")
    shares = ["".join(re.findall(r"[\d.]+%", words)) for words in browser.texts(".saving span")]
    assert list(zip(shares, browser.texts(".saving strong"), strict=True)) == in_text != []


def test_an_exact_tie_is_rounded_as_in_the_text(browser):
    write_page_with("profile", {"findings": [{"saving_ns": 1125, "share": 0.125}]})
    browser.open("page.html")
    assert browser.texts(".saving > *") == [f"{1.125:.2f} µs", f"estimated saving, {12.5:.0f}%"]


def test_absent_fields_are_unknown_and_findings_select_their_layers(browser):
    finding = {"message": "slow", "evidence": ["b: 2 ms", "other"], "fix": "one\ntwo", "saving_ns": 1500}
    given = {"ops": [{"name": "a"}, {"name": "b", "self_ns": 2e6}, {}], "findings": [finding, {}]}
    write_page_with("profile", given)
    assert_fits_a_phone(browser)
    assert browser.texts("main section > header h2") == ["Findings", "Where the time goes", "Layers"]
    assert browser.texts("#layers td:nth-child(2)") == ["2.00 ms", "?", "?"]
    assert browser.texts(".saving strong") == ["1.50 µs", "?"]
    browser.click(".evidence button")
    assert browser.text("#details h2") == "b"


def test_evidence_selects_the_operator_of_the_module_that_it_names(browser):
    ops = [{"name": "mm", "label": f"mm in {module}", "self_ns": ns} for module, ns in (("head", 9), ("body", 5))]
    write_page_with("profile", {"ops": ops, "findings": [{"evidence": ["mm in body: 5 ns"]}]})
    browser.open("page.html")
    browser.click(".evidence button")
    assert browser.text("#details h2") == "mm in body"


def test_a_flight_recording_says_what_its_window_is_a_part_of(browser):
    text("report", ROOT / "tests/data/format-2-flight.trace.gz", "--html", "page.html")
    browser.open("page.html")
    assert "5,000 runs, the slowest 300 ms" in " ".join(browser.texts(".tiles"))


SERVER = """
import sys, numpy, onnxruntime
from concurrent.futures import ThreadPoolExecutor
session, feed = onnxruntime.InferenceSession("model.onnx"), {"x": numpy.ones((8, 512, 64), "float32")}
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(lambda _: session.run(None, feed), range(100)))
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_overlapping_runs_have_the_rate_that_was_printed(browser, threads):
    graphs.linear()
    record(sys.executable, "-c", SERVER, threads)
    printed = text("report", "opscope.trace", "--html", "page.html")
    browser.open("page.html")
    rates = [figure for figure in browser.texts(".tile strong") if "runs/s" in figure]
    assert rates == re.findall(r"[\d.]+ runs/s", printed)
    assert threads > 1 or rates == []
