"""What a reader sees in text: long names, the figures of findings, and the sentence about a comparison's medians."""

import re

import numpy as np
import pytest

from support import graphs
from support.command import result, text
from support.profiles import in_steps, span, trace, written


def test_long_paths_keep_their_words_and_share_their_prefix():
    names = [
        f"/speech_model/{half}/layers.{index}/self_attention/{part}/MatMul"
        for half in ("encoder", "decoder")
        for index in (3, 11)
        for part in ("query_projection", "output_projection")
    ]
    shown = text("report", written(trace(*(span(name, 10 * i, 5) for i, name in enumerate(names)))))
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.count("speech_model") == 1
    for word in ("encoder", "decoder", "layers.3", "layers.11", "query_projection", "output_projection"):
        assert shown.count(word) == 4


@pytest.mark.parametrize("output_format", ["text", "md"])
def test_compare_explains_a_verdict_that_is_not_the_ratio_of_the_medians(output_format):
    # Both sides take 100 µs for a short input and 1 ms for a long one, but B met more long ones.
    a = in_steps([100] * 6 + [1000] * 3, "a")
    b = in_steps([100] * 4 + [1000] * 5, "b")
    shown = " ".join(text("compare", a, b, "--format", output_format).split())
    assert "The verdict's 0.0% is not the medians' ×10.00 because" in shown


def test_compare_says_nothing_of_medians_that_agree_with_the_verdict():
    shown = text("compare", in_steps([1000, 1001, 1002] * 3, "a"), in_steps([1200, 1203, 1201] * 3, "b"))
    assert shown.startswith("Slower: B takes 20% more")
    assert "medians" not in shown


def products_named(pattern, path):
    """A chain of six products, whose names are the pattern with a layer's number and a projection's name."""
    names = [pattern.format(layer, part) for layer in range(3) for part in ("q_proj", "out_proj")]
    nodes = [graphs.node("MatMul", f"x{i} w{i}", f"x{i + 1}") for i in range(len(names))]
    for node, name in zip(nodes, names, strict=True):
        node.name = name
    weights = {f"w{i}": np.eye(64, dtype="f") * (i + 1) for i in range(len(names))}
    return graphs.save(graphs.graph(nodes, [graphs.tensor("x0", [32, 64])], [graphs.tensor("x6")], **weights), path)


@pytest.mark.parametrize(("in_b", "has_room"), [("b.{}.{}", True), ("layers.{0}.attention_{0}.heads_{0}.{1}", False)])
def test_compare_gives_each_layer_one_line_however_long_its_name_in_b_is(in_b, has_room):
    a = products_named("/model/decoder/layers.{}/self_attn/{}/MatMul", "a.onnx")
    shown = text("compare", a, products_named(in_b, "b.onnx"), "--runs", 8)
    title, *rows = shown[shown.index("\nLAYER") + 1 :].splitlines()
    assert ("IN B" in title) == has_room
    assert [row for row in rows if not row.endswith("s")] == []


def test_a_finding_gives_the_share_and_the_time_of_its_json():
    step = span("ProfilerStep#1", 0, 1000, "user_annotation")
    path = written(trace(step, span("aten::_slow_conv2d_forward", 0, 800), span("aten::batch_norm", 800, 200)))
    shown = " ".join(text("report", path).split())
    figures = [(int(share), int(us)) for share, us in re.findall(r"saves about (\d+)% or (\d+) µs", shown)]
    findings = result("report", path)["findings"]
    assert figures == [(round(100 * found["share"]), round(found["saving_ns"] / 1000)) for found in findings]
    assert figures[0] == (14, 140)  # 70% of the batch norm's 200 µs
    assert "can differ from the means in the tables" in shown
