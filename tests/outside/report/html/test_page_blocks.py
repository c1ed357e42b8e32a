"""Tests the page's tree of blocks."""

import itertools
from pathlib import Path

import pytest

from support.browser import DOWN, ENTER, ESCAPE, RIGHT
from support.pages import (
    BRANCHES,
    NAMES,
    assert_fits_a_phone,
    block_lines,
    data_of,
    frame,
    layered_profile,
    open_page_of,
    pixels,
    trace,
)
from support.profiles import span

LEFT = "\ue012"


def test_the_tree_of_blocks_comes_first_and_its_lines_add_up(browser):
    open_page_of(browser, "report", layered_profile())
    assert browser.texts("main section > header h2")[0] == browser.texts("nav button")[0] == "Blocks"
    assert block_lines(browser) == {
        "Layer_*": ("320 µs", "64%"),
        "Mlp": ("240 µs", "48%"),
        "Attention": ("80.0 µs", "16%"),
        "Head": ("80.0 µs", "16%"),
        "unattributed": ("100 µs", "20%"),
    }
    assert browser.texts(f"{BRANCHES} small") == ["×4"]
    assert browser.texts("#blocks em") == []
    cells = "[...document.querySelectorAll('.icicle > div')]"
    shares = browser.value(f"{cells}.map((cell) => cell.offsetWidth / cell.parentNode.offsetWidth)")
    assert shares == pytest.approx([0.64, 0.48, 0.16, 0.16], abs=0.01)
    assert_fits_a_phone(browser)


def test_a_chosen_block_selects_its_operators_in_the_other_views(browser):
    open_page_of(browser, "report", layered_profile())
    plain = pixels(browser)
    browser.click(".icicle > div:nth-child(2)")
    assert browser.texts(".crumbs button") == ["Whole model", "Layer_*", "Mlp"]
    assert browser.texts("#details dd")[:2] == ["240 µs · 48%", "4, of 60.0 µs on average"]
    assert [name.split(" in ")[0] for name in browser.texts(NAMES)] == ["aten::matmul"] * 4
    assert browser.texts("#time .hottest b") == ["12%"] * 4
    assert pixels(browser) != plain
    browser.click("#layers tbody tr")
    assert browser.text("#details h2").startswith("aten::matmul")
    browser.keys("#layers tbody tr", ESCAPE)
    assert browser.text("#details h2") == "Block Layer_*/Mlp"
    browser.click(".crumbs button", "Whole model")
    assert (len(browser.texts(NAMES)), browser.texts("#details"), pixels(browser)) == (9, [], plain)


def test_the_keys_zoom_the_tree_in_and_out(browser):
    open_page_of(browser, "report", layered_profile())
    browser.keys(f"{BRANCHES} button", RIGHT)
    assert list(block_lines(browser)) == ["Mlp", "Attention"]
    browser.keys(":focus", DOWN + ENTER)
    assert browser.text("#details h2") == "Block Layer_*/Attention"
    browser.keys(":focus", LEFT + LEFT)
    assert browser.texts(".crumbs button") == ["Whole model"]
    assert browser.text(":focus .path") == "Layer_*"


def test_a_repeat_that_differs_is_pointed_out(browser):
    open_page_of(browser, "report", layered_profile(mlp_us=(60, 60, 900, 60)))
    assert "▲ Layer_2/Mlp takes 900 µs, the others 60.0 µs each" in browser.texts(f"{BRANCHES} em")


def test_blocks_that_launch_work_are_weighed_by_their_time_on_the_device(browser):
    open_page_of(browser, "report", layered_profile(on_device=True))
    assert block_lines(browser) == {
        "Layer_*": ("24.0 µs", "96%"),
        "Attention": ("20.0 µs", "80%"),
        "Mlp": ("4.00 µs", "16%"),
        "Head": ("1.00 µs", "4.0%"),
    }


def test_very_many_blocks_still_add_up(browser):
    events = []
    for i, letters in enumerate(itertools.islice(itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=3), 5000)):
        events += [
            frame(f"{'M' * 300}{''.join(letters)}_{i}", 100 * i + 2, 90),
            span("aten::mm", 100 * i + 3, 1 + i % 80),
        ]
    profile = open_page_of(browser, "report", trace([frame("Net_0", 0, 600_000), frame("Body_0", 1, 550_000), *events]))
    assert Path("page.html").stat().st_size < 10e6
    assert any("count as parts of the blocks around them" in note for note in browser.texts("footer .merged"))
    shown = data_of()["result"]
    assert 1 < len(shown["blocks"]) <= 1000 < len(profile["blocks"])
    sums = [0] * len(shown["blocks"])
    for row in shown["ops"]:
        index = row.get("in_block")
        while index is not None:
            sums[index] += row["self_ns"]
            index = shown["blocks"][index].get("parent_index")
    assert sums == [block["total_ns"] for block in shown["blocks"]]
    assert sums[0] == 1000 * sum(1 + i % 80 for i in range(5000))
