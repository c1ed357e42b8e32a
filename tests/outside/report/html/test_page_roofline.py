"""Tests the page's roofline."""

import itertools
import json
import re

import pytest

from support import graphs
from support.command import text
from support.pages import BRANCHES, open_page_of
from support.profiles import launch, on_gpu, span, written


def test_the_roofline_of_a_gpu_has_its_nominal_peaks_and_no_dot_above_them(browser):
    events = []
    for start, name, kernel_us in ((10, "aten::mm", 1000), (50, "aten::mv", 1)):
        dims = [[4096, 4096], [4096, 4096] if name == "aten::mm" else [4096]]
        described = {"Input Dims": dims, "Input type": ["c10::BFloat16"] * 2}
        kernel = on_gpu("gemm", 100 * start, kernel_us, correlation=start)
        events += [span(name, start, 20, **described), launch(start + 1, start), kernel]
    gpus = [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]
    open_page_of(browser, "report", written(json.dumps({"deviceProperties": gpus, "traceEvents": events})))
    assert browser.texts("#roofline .roof text") == ["memory 3.35 TB/s", "bf16 peak 495 TMAC/s"]
    assert len(browser.texts("#roofline .dot")) == 1
    assert "nominal" in browser.text("#roofline")


@pytest.mark.parametrize("width", [1400, 380])
def test_the_roofline_names_its_dots_without_overlap_and_follows_the_chosen_block(browser, width):
    places = list(itertools.product(("encoder", "decoder"), range(2), ("query", "value")))
    names = [f"/speech/model/{half}/layers.{layer}/self_attention/{part}/MatMul" for half, layer, part in places]
    nodes = [graphs.node("MatMul", f"x{i} w{i}", f"x{i + 1}", name) for i, name in enumerate(names)]
    weights = {f"w{i}": (64, 64) for i in range(8)}
    model = graphs.save(graphs.graph(nodes, [graphs.tensor("x0", [32, 64])], [graphs.tensor("x8")], **weights))
    text("run", model, "--runs", 3, "--html", "page.html")
    browser.open("page.html", width=width)
    labels = browser.texts("#roofline .labels text")
    assert labels
    assert all(re.match(r"(en|de)coder/.*(query|value)", label) for label in labels)
    texts = "[...document.querySelectorAll('#roofline .labels text')]"
    boxes = browser.value(f"{texts}.map((node) => node.getBoundingClientRect().toJSON())")
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    browser.click(f"{BRANCHES} button")
    browser.click(f"{BRANCHES} button[title*=decoder]")
    assert len(browser.texts("#roofline .dot")) == len(browser.texts("#roofline .elsewhere")) == 4
    assert {label.split("/")[0] for label in browser.texts("#roofline .labels text")} == {"decoder"}
