"""Tests the page's table of layers and its ranking of them."""

import itertools
import json
import re

import pytest

from support.browser import BACKSPACE, DOWN, ENTER, ESCAPE, RIGHT
from support.command import text
from support.pages import LANES, NAMES, assert_fits_a_phone, data_of, open_page_of, pixels, trace, write_page_with
from support.profiles import launch, on_gpu, span, written


def painted_texts(browser, key="0"):
    """The texts that the timeline paints after a key is pressed, each with its two edges and its line."""
    spy = """(() => {
        const { prototype } = CanvasRenderingContext2D;
        window.fillText ??= prototype.fillText;
        prototype.fillText = function (text, x, y) {
            this.canvas.texts.push([text, x, x + this.measureText(text).width, y]);
            window.fillText.call(this, text, x, y);
        };
        window.scale ??= prototype.scale;
        prototype.scale = function (...factors) {
            this.canvas.texts = [];
            window.scale.apply(this, factors);
        };
    })()"""
    browser.value(spy)
    browser.keys(LANES, key)
    return browser.value("document.querySelector('canvas').texts")


def launching_profile():
    """The operators' order on the device is the reverse of that on the host. No operator launches the last kernel."""
    events = [span("aten::view", 0, 300), span("aten::relu", 300, 200), span("aten::mm", 500, 11)]
    events += [launch(301, 1), on_gpu("clamp", 310, 100, correlation=1)]
    events += [launch(501, 2), on_gpu("gemm", 510, 700, correlation=2)]
    return trace([*events, launch(600, 3), on_gpu("stray", 1300, 200, correlation=3)])


def test_the_table_sorts_and_searches(browser, mobilenet):
    page, profile = mobilenet
    browser.open(page)
    assert browser.texts(NAMES) == [row["name"] for row in profile["ops"][:15]]
    browser.click("#layers th button", "Time")
    assert browser.texts(NAMES)[0] == profile["ops"][-1]["name"]
    browser.click("#layers th button", "MACs")
    assert browser.texts(NAMES)[0] == max(profile["ops"], key=lambda row: row["macs"] or 0)["name"]
    browser.keys("#layers input", "STEM 224x224")
    assert browser.texts(NAMES) == ["stem"]
    assert "1×224×224×3 → 1×112×112×32" in browser.texts("#layers td")
    browser.keys("#layers input", BACKSPACE * 12)
    browser.click("#layers .rest button")
    assert len(browser.texts(NAMES)) == len(profile["ops"])


def test_a_layer_that_is_selected_in_one_view_is_selected_in_all(browser, mobilenet):
    browser.open(mobilenet[0])
    plain = pixels(browser)
    browser.click(".hottest button")
    assert browser.texts("#layers .selected td:first-child") == browser.texts("#details h2") == browser.texts(NAMES)[:1]
    assert pixels(browser) != plain
    browser.keys("#layers input", "nothing has this name")
    browser.keys(LANES, DOWN + DOWN + ENTER)
    browser.keys(LANES, ESCAPE + "0")
    assert browser.texts("#details") == browser.texts(".selected") == []
    browser.keys("#roofline .plot", RIGHT * 40 + ENTER)
    assert browser.texts("#layers .selected td:first-child") == [browser.text("#details h2")]
    assert len(browser.texts("#roofline .selected")) == 1
    browser.keys("#layers tbody tr", DOWN + ENTER)
    assert browser.text(".hottest li:nth-child(2) .selected").startswith(browser.text("#details h2"))


def test_another_tools_profile_of_a_device_is_ranked_by_device_time(browser):
    open_page_of(browser, "report", launching_profile())
    assert browser.texts("#time h3") == ["By kind on the device", "Hottest layers on the device"]
    assert browser.texts("#time .kinds .name") == ["matmul× 1", "elementwise× 1", "unattributed"]
    assert browser.texts("#time .kinds b") == ["70%", "10%", "20%"]
    assert browser.texts("#time .hottest .name") == ["aten::mm", "stray", "aten::relu"]
    assert browser.texts("#time .hottest b") == ["70%", "20%", "10%"]
    assert browser.texts("#layers th")[:4] == ["Name", "Device", "Share", "Host"]
    assert browser.text("#layers th[aria-sort=descending]") == "Device"
    assert browser.texts(NAMES) == ["aten::mm", "aten::relu", "aten::view"]
    assert browser.texts("#layers td:nth-child(2)") == ["700 µs", "100 µs", "\N{EN DASH}"]
    assert browser.texts("#layers td:nth-child(4)") == ["11.0 µs", "200 µs", "300 µs"]
    browser.click("#time .hottest button")
    assert browser.texts("#details dt")[:2] == ["Device time", "On the host"]
    assert browser.texts("#details dd")[:2] == ["700 µs · 70%", "11.0 µs"]
    assert_fits_a_phone(browser)


@pytest.mark.parametrize("own", [{"program": {"command": ["app"]}}, {"model": {"name": "m"}}], ids=["record", "run"])
def test_our_own_profile_of_a_device_is_ranked_by_host_time_and_says_so(browser, own):
    text("report", launching_profile(), "--html", "page.html")
    write_page_with("profile", data_of()["result"] | own)
    browser.open("page.html")
    assert browser.texts("#time h3") == ["By kind on the host", "Hottest layers on the host"]
    assert browser.texts("#layers th")[:4] == ["Name", "Host", "Share", "Device"]
    assert browser.texts(NAMES) == ["aten::view", "aten::relu", "aten::mm"]


def test_a_shape_that_varies_shows_its_range(browser):
    calls = [("aten::relu", [2, 8, 64]), ("aten::relu", [2, 128, 64]), ("aten::tanh", [4]), ("aten::tanh", [4, 4])]
    calls += [("aten::exp", [3, 5])] * 2
    events = []
    for i, (name, dims) in enumerate(calls):
        described = {"Input Dims": [dims], "Input type": ["float"]}
        events += [span(f"ProfilerStep#{i}", 100 * i, 99, "user_annotation"), span(name, 100 * i, 90 - i, **described)]
    open_page_of(browser, "report", trace(events), "--all-runs")
    shapes = ["2×8..128×64", "varies", "3×5"]
    assert [flow.split(" → ")[0] for flow in browser.texts(".hottest small")] == shapes
    assert [flow.split(" → ")[0] for flow in browser.texts("#layers td.words")] == shapes
    browser.click(".hottest button")
    assert "fp32 2×8..128×64" in browser.texts("#details dd")


@pytest.mark.parametrize("width", [1400, 380])
def test_the_table_and_the_timeline_keep_the_telling_parts_of_a_path(browser, width):
    events = []
    places = itertools.product(("encoder", "decoder"), range(2), ("query", "value"))
    for i, (half, layer, part) in enumerate(places):
        name = f"/speech/model/{half}/layers.{layer}/self_attention_with_a_long_name/{part}/MatMul"
        events.append(span(f"{name}_kernel_time", 100 * i, 99 - i, "Node", op_name="MatMul"))
    text("report", written(json.dumps(events)), "--html", "page.html")
    browser.open("page.html", width=width)
    assert browser.texts(NAMES)[0] == "…encoder/layers.0/self_attention_with_a_long_name/query/MatMul"
    assert "“/speech/model/”" in browser.text("#layers header p")

    texts = [found for found in painted_texts(browser, "0" if width > 400 else "0www") if "…" in found[0]]
    assert texts
    assert all(re.fullmatch(r"(en|de)coder/…(query|value)(/MatMul)?", label) for label, *_ in texts)
    assert all(before[2] < after[1] for before, after in itertools.pairwise(texts))
