"""Tests what a comparison's page says about the error of its outputs and of its layers."""

from pathlib import Path

import numpy as np
import pytest

from support import graphs
from support.browser import ENTER, RIGHT
from support.command import opscope, text
from support.pages import BRANCHES, MARKUP_NAME, assert_fits_a_phone, open_page_of, write_page_with

NAMES = ["/body/first/MatMul", "/body/second/MatMul", MARKUP_NAME, "/head/MatMul"]


def chain(path, factors=None):
    """Four products in a row. `factors` maps the index of a product to a number that multiplies its weights."""
    random = np.random.default_rng(0)
    weights = {f"w{i}": np.float32(random.normal(size=(8, 8)) * (factors or {}).get(i, 1)) for i in range(4)}
    nodes = [graphs.node("MatMul", f"t{i} w{i}", f"t{i + 1}", name) for i, name in enumerate(NAMES)]
    return graphs.save(graphs.graph(nodes, [graphs.tensor("t0", [2, 8])], [graphs.tensor("t4")], **weights), path)


def open_accuracy_of(browser, factors):
    return open_page_of(browser, "compare", chain("a.onnx"), chain("b.onnx", factors), "--accuracy", "--runs", 2)


def open_comparison(browser, **fields):
    """Opens the page of a comparison in which B is twice as fast."""
    found = {"a": {}, "b": {}, "verdict": "faster", "ratio": 0.5, "margin": 0.01, "outputs": [], "layers": []}
    write_page_with("compare", {**found, "difference_ns": 0, "remainder_ns": 0, **fields})
    browser.open("page.html")


def column(browser, title, card="#layers"):
    """The cells of one column of a card's table, by the row's name."""
    place = browser.texts(f"{card} th").index(title) + 1
    cells = browser.texts(f"{card} td:nth-child({place})")
    return dict(zip(browser.texts(f"{card} td:first-child"), cells, strict=True))


def count(browser, selector):
    return browser.value("document.querySelectorAll(arguments[0]).length", selector)


def verdict_colour(browser):
    return browser.value("getComputedStyle(document.querySelector('#verdict h2')).backgroundColor")


@pytest.mark.parametrize(("factor", "words"), [(1.15, "outputs are 15% off"), (np.nan, "outputs do not match")])
def test_the_verdict_has_the_texts_words_on_a_large_error_without_accuracy(browser, factor, words):
    printed = text("compare", chain("a.onnx"), chain("b.onnx", {1: factor}), "--runs", 2, "--html", "page.html")
    browser.open("page.html")
    shown = f"{browser.text('#verdict h2')}: {browser.text('#verdict strong')}"
    assert shown.lower() == printed.splitlines()[0].lower()
    assert shown.endswith(words)
    assert browser.texts("#accuracy, #error-path, #error-cost") == []


def test_a_faster_model_with_a_large_error_is_not_green(browser):
    gated = {"gate": {"limit": 0.1, "failed": False}, "has_time_gate": True}
    open_comparison(browser, **gated)
    green = verdict_colour(browser)
    assert browser.texts("#verdict .good") == ["The gate passed: B is surely not more than 10% slower."]
    open_comparison(browser, **gated, large_error=True, largest_error=0.15)
    assert browser.text("#verdict strong") == "B is 2.00 times as fast as A, but its outputs are 15% off"
    assert verdict_colour(browser) != green
    assert browser.texts("#verdict .good") == []


@pytest.mark.parametrize(
    ("options", "status", "lines"),
    [
        (["0.25%"], 3, ["The error gate failed: the outputs are more than 0.25% off."]),
        (["1%"], 0, ["The error gate passed: the outputs are within 1%."]),
        (["0.25%", "--fail-if-slower", "1e6%"], 3, ["The time gate", "The error gate failed"]),
    ],
)
def test_each_gate_has_its_own_outcome(browser, options, status, lines):
    sides = chain("a.onnx"), chain("b.onnx", {1: 1.005})
    assert (
        opscope("compare", *sides, "--runs", 2, "--html", "page.html", "--fail-if-error", *options).returncode == status
    )
    browser.open("page.html")
    shown = browser.texts("#verdict p b")
    assert all(line.startswith(start) for line, start in zip(shown, lines, strict=True))
    assert not any("time gate failed" in line for line in shown)


def test_the_gate_gives_no_figure_for_outputs_with_a_nan(browser):
    sides = chain("a.onnx"), chain("b.onnx", {1: np.nan})
    done = opscope("compare", *sides, "--runs", 2, "--html", "page.html", "--fail-if-error", "1%")
    browser.open("page.html")
    assert "failed: the outputs do not match" in done.stdout
    assert browser.texts("#verdict p b") == ["The error gate failed: the outputs do not match."]


def test_the_outputs_have_their_worst_example_and_their_count_of_predictions(browser):
    Path("inputs").mkdir()
    for index, value in enumerate([0, 1, 0]):  # Zeros give the same outputs on both sides.
        np.save(f"inputs/{index}.npy", np.full((2, 8), value, np.float32))
    sides = chain("a.onnx"), chain("b.onnx", {1: 1.1})
    open_page_of(browser, "compare", *sides, "--inputs", "inputs", "--accuracy", "--runs", 3)
    assert column(browser, "Worst on", "#outputs") == {"t4": "inputs/1.npy"}
    assert column(browser, "Predictions", "#outputs") == {"t4": "6"}
    assert "agrees in 100% of 6 predictions" in browser.text("#accuracy dl")
    assert_fits_a_phone(browser)


def test_an_error_as_small_as_rounding_blames_no_layer(browser):
    worst = {"name": "n", "added_error": 1e-6}
    open_comparison(browser, worst_layer=worst, accuracy={"examples": 1, "undone_delegates": []})
    assert browser.texts("#accuracy dd") == ["None that was compared adds an error above 0.0001%."]


def test_the_layer_that_adds_the_error_is_named_and_can_be_reached_in_both_plots(browser):
    open_accuracy_of(browser, {1: 1.02, 2: 1.5})
    assert f"{MARKUP_NAME} adds an error of 50%" in browser.texts("#accuracy dd")[0]
    assert "made up" in browser.text("#accuracy header p")
    assert column(browser, "Adds error") == dict(zip(NAMES, ["0%", "2%", "50%", "0%"], strict=True))
    assert column(browser, "Error") == dict(zip(NAMES, ["0%", "2%", "53%", "53%"], strict=True))
    assert "2%" in browser.texts(f"{BRANCHES} button > :last-child")
    assert (count(browser, "#error-path rect.added"), browser.text("#error-path .flag")) == (2, "worst layer")

    browser.keys("#error-path .plot", RIGHT * 2)
    assert browser.texts("#tip div")[:2] == [NAMES[1], "adds 2% · its output is 2% off"]
    browser.keys("#error-cost .plot", RIGHT + ENTER)
    assert browser.text("#details h2") == browser.text("#layers .selected td:first-child") == MARKUP_NAME
    assert count(browser, "#error-path .selected") == 1
    browser.click("#error-path .column")
    assert browser.text("#details h2") == NAMES[0]
    browser.open("page.html", width=380)
    assert browser.value("document.documentElement.scrollWidth") <= 380


def test_layers_after_a_nan_are_unknown_and_not_zero(browser):
    open_accuracy_of(browser, {2: np.nan})
    assert browser.text("#error-path .flag") == "worst layer, first NaN"
    assert f"The first is in B, in {MARKUP_NAME}." in browser.texts("#accuracy dd")
    assert column(browser, "Adds error") == dict(zip(NAMES, ["0%", "0%", "?", "?"], strict=True))
    assert count(browser, "#error-path rect.unmeasured") == 2
    assert browser.value("document.querySelector('path.carried').getAttribute('d')").count("L") == 1


def test_a_model_without_error_has_no_plots(browser):
    open_accuracy_of(browser, {})
    assert browser.texts("#accuracy dd")[0] == "None that was compared adds any error."
    assert browser.texts("#error-path, #error-cost") == []
    assert_fits_a_phone(browser)


def test_thousands_of_layers_share_bars_and_the_advice_is_shown(browser):
    errors = np.geomspace(1e-7, 10, 3000).tolist()
    common = {"kind": "matmul", "a_layers": [], "b_layers": [], "a_ns": 5000}
    layers = [
        {**common, "name": f"n{i}", "b_ns": i, "position": i, "relative_error": error, "added_error": error / 100}
        for i, error in enumerate(errors)
    ]
    layers[1234] |= {"added_error": 2, "saturated": 0.03, "is_worst": True, "is_advised": True}
    advice = {"side": "b", "layers": ["n1234"], "error": 10, "expected_error": 0.02, "cost_ns": 3766, "code": "a<b>"}
    undone = {"side": "a", "output_error": 1e-6, "outputs_agree": True}
    open_comparison(
        browser,
        layers=layers,
        layer_count=3000,
        compared_layer_count=3000,
        outputs=[{"name": "y", "predictions": 1200, "top1_agreement": 0.875, "kl_divergence": 0.0123}],
        accuracy={"examples": 8, "undone_delegates": [undone], "advice": advice},
    )
    assert browser.texts("#accuracy dd") == [
        "n1234 adds an error of 200%, and 3% of its values saturate their range.",
        "The top one agrees in 87.5% of 1,200 predictions, and the KL divergence is 0.012.",
        "A's layers ran without its delegate. Its outputs still agree, within 0.0001%.",
        "Leave 1 layer of B in float, and keep the quantizer's other options: "
        "the outputs' error should fall from 1000% to about 2%, and a run should take "
        "about 3.77 µs longer.a<b>Copy",
    ]
    assert 100 < count(browser, "#error-path .column") < 400
    assert count(browser, "#error-path .column[data-layer='1234']") == count(browser, "#error-cost circle.advised") == 1
    assert {"0%", "1e-05%", "1000%"} <= set(browser.texts("#error-path .axes text"))
    assert count(browser, "#error-cost .dot") == 3000
    assert_fits_a_phone(browser)
