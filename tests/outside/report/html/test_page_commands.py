"""Tests the pages of comparisons, sweeps, tunings, recordings and imported profiles."""

import sys

import pytest

from support import graphs
from support.command import opscope, result, text
from support.pages import (
    BRANCHES,
    MARKUP_NAME,
    assert_fits_a_phone,
    block_lines,
    layered_profile,
    nanoseconds,
    open_page_of,
    write_page_with,
)
from support.profiles import SAMPLES, in_steps


def test_a_comparison_sums_its_changes_by_block(browser):
    open_page_of(browser, "compare", layered_profile(path="a"), layered_profile(mlp_us=[90] * 4, path="b"))
    lines = block_lines(browser)
    assert (lines["Layer_*"], lines["Mlp"]) == (("440 µs", "+120 µs"), ("360 µs", "+120 µs"))
    browser.click(f"{BRANCHES} .path", "Mlp")
    assert browser.texts("#layers td:nth-child(2)") == ["+30.0 µs"] * 4
    assert_fits_a_phone(browser)


def test_a_verdict_that_is_not_the_ratio_of_the_medians_is_explained(browser):
    a, b = in_steps([100] * 5 + [1000] * 4, "a"), in_steps([100] * 4 + [1000] * 5, "b")
    printed = " ".join(text("compare", a, b, "--html", "page.html").split())
    browser.open("page.html")
    (note,) = (words for words in browser.texts("#verdict p") if "medians' ×10.00" in words)
    assert note in printed
    open_page_of(browser, "compare", a, a)
    assert "medians" not in browser.text("#verdict")


def test_a_sweep_shows_the_profile_that_is_chosen(browser):
    printed = open_page_of(browser, "run", graphs.cnn(), "--threads", "1,2", "--runs", 3)
    browser.click("#scaling td button", "threads=2")
    latency = nanoseconds(browser.text(".tile:first-child strong"))
    assert latency == pytest.approx(printed["sweep"][1]["latency"]["median_ns"], rel=0.01)
    browser.click("#layers tbody tr")
    assert len(browser.texts(".hottest .selected")) == 1
    assert_fits_a_phone(browser)


def test_a_ranking_lists_the_runtimes_in_order_with_its_warnings(browser):
    model = graphs.linear(name=MARKUP_NAME)
    printed = open_page_of(browser, "run", model, "--runtime", "all", "--shape", "1x64x64", "--runs", 8)
    runtimes = [point["varied"]["runtime"] for point in printed["sweep"]]
    assert browser.texts("#ranking td button") == runtimes
    assert all(runtime in browser.text("#ranking .conclusion") for runtime in runtimes)
    assert len(browser.texts("#ranking .warnings li")) == len(printed["warnings"])
    browser.click("#ranking td button", runtimes[1])
    latency = nanoseconds(browser.text(".tile:first-child strong"))
    assert latency == pytest.approx(printed["sweep"][1]["latency"]["median_ns"], rel=0.01)
    assert_fits_a_phone(browser)


def test_a_comparison_has_its_verdict_and_a_waterfall_that_adds_up(browser):
    model = graphs.linear(name=MARKUP_NAME)
    found = open_page_of(browser, "compare", model, model, "--a", "shape=1x4x64", "--b", "shape=1x900x64", "--runs", 20)
    assert browser.text("#verdict h2").lower() == found["verdict"]
    assert browser.texts("#outputs") == []  # The sides' inputs differ in shape, so their outputs are not compared.
    *steps, whole = map(nanoseconds, browser.texts(".waterfall b"))
    assert sum(steps) == pytest.approx(whole, abs=0.01 * sum(map(abs, steps)))
    assert whole == pytest.approx(found["difference_ns"], rel=0.01)
    browser.click(".waterfall button")
    assert browser.text("#details h2") == browser.text("#layers .selected td:first-child") == MARKUP_NAME
    assert_fits_a_phone(browser)


def test_a_comparison_says_that_its_inputs_were_made_up(browser):
    open_page_of(browser, "compare", graphs.linear(), "model.onnx", "--shape", "1x4x64", "--runs", 2)
    assert "made up" in browser.text("#outputs header p")


def test_tuning_lists_its_trials_and_the_lines_to_paste(browser):
    tuning = open_page_of(browser, "tune", graphs.cnn(), "--set", "execution_mode=parallel", "--time", "700ms")
    # The number of trials that fit in the time depends on the machine.
    outcomes = browser.texts("#trials td:last-child")
    assert len(outcomes) == len(tuning["trials"])
    assert all(shown.startswith(trial["outcome"]) for shown, trial in zip(outcomes, tuning["trials"], strict=True))
    assert browser.texts("#paste code")[1:] == (["\n".join(tuning["code"])] if tuning["improved"] else [])
    assert_fits_a_phone(browser)


def test_a_tuning_that_improved_shows_its_command_and_its_code(browser):
    trial = {"settings": {"threads": "2"}, "outcome": "better", "ratio": 0.5}
    confirmation = {"verdict": "faster", "ratio": 0.5, "interval": [0.4, 0.6], "pairs": 8, "changes": {"threads": "2"}}
    tuning = {"for": "latency", "model_name": "m", "runtime": "r", "settings": 2, "start": {}, "best": {}}
    tuning |= {
        "improved": True,
        "trials": [trial],
        "confirmation": confirmation,
        "command": "run it",
        "code": ["a", "b"],
    }
    write_page_with("tune", tuning)
    assert_fits_a_phone(browser)
    assert browser.text("#verdict strong") == "50% less latency"
    assert browser.texts("#trials td") == ["threads=2", "−50%", "better"]
    assert browser.texts("#paste code") == ["run it", "a\nb"]


def test_a_recording_has_a_page_and_keeps_its_programs_status(browser):
    done = opscope("record", "--html", "page.html", "--", sys.executable, "-c", "print('hello'); exit(7)")
    assert (done.returncode, done.stdout) == (7, "hello\n")
    browser.open("page.html")
    assert browser.text(".tile strong") == "?"
    assert browser.texts("main h2") == ["No operators were recorded"]


def test_a_command_without_views_gets_its_text(browser):
    diagnosis = open_page_of(browser, "doctor")
    assert diagnosis["machine"]["processor"] in browser.text("main pre")
    assert_fits_a_phone(browser)


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_imported_format_has_a_page(browser, sample):
    profile = result("report", SAMPLES[sample], "--html", "page.html")
    assert_fits_a_phone(browser)
    assert bool(browser.texts("#layers")) == bool(profile["ops"])
    assert browser.texts(".tile:first-child strong") != ["0 ns"]
