"""Tests the page's workloads and a language model's figures."""

import itertools
import sys

import pytest

from support.browser import DOWN, ENTER, RIGHT
from support.command import result
from support.language_models import TORCH_PROGRAM
from support.pages import (
    BRANCHES,
    LANES,
    NAMES,
    assert_fits_a_phone,
    block_lines,
    frame,
    in_view,
    nanoseconds,
    open_page_of,
    trace,
    write_page_with,
)
from support.profiles import span
from support.recording import record


def tiles(browser):
    return dict(zip(browser.texts(".tile h3"), browser.texts(".tile strong"), strict=True))


def requests_profile(lengths):
    """A step for each length. It takes 2 µs for each token, of which a product takes half and a ReLU a quarter."""
    events, now = [], 0
    for i, length in enumerate(lengths):
        events.append(span(f"ProfilerStep#{i}", now, 2 * length, "user_annotation"))
        product = {"Input Dims": [[1, length, 64], [64, 64]], "Input type": ["float"] * 2}
        events += [frame("Dense_0", now, length + 1), span("aten::matmul", now + 0.5, length, **product)]
        relu = {"Input Dims": [[1, length, 64]], "Input type": ["float"]}
        events.append(frame("Relu_0", now + length + 1.5, length / 2 + 1))
        events.append(span("aten::relu", now + length + 2, length / 2, **relu))
        now += 2 * length + 10
    return trace(events)


def test_the_switch_of_workloads_changes_every_view(browser):
    profile = open_page_of(browser, "report", requests_profile([16] * 6 + [512] * 3 + [16] * 6), "--all-runs")
    short, long = (use["name"] for use in sorted(profile["workloads"], key=lambda use: -use["runs"]))
    assert sorted(browser.texts("#switch button")) == sorted(["All", short, long])
    assert (
        tiles(browser).items() >= {f"Median latency: {short}": "32.0 µs", f"Median latency: {long}": "1.02 ms"}.items()
    )
    assert "Median latency" not in tiles(browser)
    assert not [chip for chip in browser.texts(".chips li") if "MACs" in chip]
    colours = browser.value("[...document.querySelectorAll('#runs .run')].map((dot) => getComputedStyle(dot).fill)")
    assert [len(list(group)) for _, group in itertools.groupby(colours)] == [6, 3, 6]
    assert browser.texts("#runs .bin") == []
    browser.keys("#sizes .plot", RIGHT * 2)
    assert browser.texts("#tip div")[0] == "median 1.02 ms"
    assert browser.texts("#tip div")[1].startswith("512 ")

    for name, length, runs in ((short, 16, 12), (long, 512, 3)):
        browser.click("#switch button", name)
        assert nanoseconds(tiles(browser)["Median latency"]) == pytest.approx(2000 * length, rel=0.01)
        assert list(map(nanoseconds, browser.texts("#layers td:nth-child(2)"))) == [1000 * length, 500 * length]
        assert nanoseconds(block_lines(browser)["Dense"][0]) == 1000 * length
        assert len(browser.texts("#course .run")) == runs
        assert in_view(browser)[1] == pytest.approx(2000 * length, rel=0.05)
        browser.keys(LANES, DOWN * 9 + ENTER)
        assert nanoseconds(browser.texts("#details dd")[0]) == 1000 * length
    assert_fits_a_phone(browser)


def test_a_chosen_block_stays_chosen_in_another_workload(browser):
    open_page_of(browser, "report", requests_profile([16] * 6 + [512] * 3))
    browser.click(f"{BRANCHES} button")
    browser.click("#switch button:last-child")
    assert browser.text("#details h2") == "Block Dense"
    assert len(browser.texts(NAMES)) == 1


def test_the_page_changes_nothing_that_is_printed_and_follows_a_selection(browser):
    source = requests_profile([16] * 6 + [512] * 3)
    assert open_page_of(browser, "report", source) == result("report", source)
    open_page_of(browser, "report", source, "--run", 8)
    assert browser.texts("#switch") == []
    assert "run 8" in browser.texts(".chips li")
    assert in_view(browser)[0] == pytest.approx(1000 * (6 * 42 + 1034), rel=0.02)


def test_a_language_model_has_no_figure_that_mixes_its_phases(browser):
    record(sys.executable, TORCH_PROGRAM, "llama", options=["--modules", "--html", "page.html"])
    browser.open("page.html")
    assert browser.texts("#switch button") == ["All", "prefill", "decode"]
    assert {"Decode", "Prefill", "Time a token", "Time to first token", "Cache"} <= set(tiles(browser))
    assert not [words for words in browser.texts(".tile h3, .chips li") if "latency" in words or "MACs" in words]
    assert "2 requests" in browser.text(".tile:first-child")
    assert {"mlp", "self_attn"} <= set(block_lines(browser))
    browser.click("#switch button", "decode")
    assert "Prefill" not in tiles(browser)


def test_each_figure_of_a_generation_has_a_tile(browser):
    generation = {"requests": 2, "first_token_ns": 3e8, "token_growth_ns": 1500, "cache_bytes": 3 << 20}
    generation |= {"between_steps_ns": 4e5, "of_bandwidth": 0.5, "token_ns": {"median_ns": 2e7, "p99_ns": 3e7}}
    generation |= {"prefill": {"tokens": 80, "tokens_per_second": 400}}
    generation |= {"decode": {"tokens": 30, "tokens_per_second": 50, "time_ns": 6e8, "bytes": 6e9}}
    generation |= {"encoder": {"calls": 4, "calls_per_request": 2, "time_ns": 8e8}}
    write_page_with("profile", {"generation": generation, "workloads": [{"id": 0, "name": "d", "phase": "decode"}]})
    assert_fits_a_phone(browser)
    assert tiles(browser) == {
        "Decode": "50 tok/s",
        "Time a token": "20.0 ms",
        "Time to first token": "300 ms",
        "Prefill": "400 tok/s",
        "Encoder": "2 calls",
        "Between steps": "400 µs",
        "Cache": "3.00 MiB",
        "Of memory's bandwidth": "50%",
    }
    notes = browser.text(".tiles").replace("\xa0", " ")
    for words in ("p99 30.0 ms", "+1.50 µs for each further token", "for each request, 4 in all", "10.0 GB/s"):
        assert words in notes
