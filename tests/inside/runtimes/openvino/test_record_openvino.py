"""Records unmodified programs that use OpenVINO."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from support import graphs
from support.command import assert_adds_up, diagnostics, operators, row_of, text
from support.graphs import node, tensor
from support.openvino_models import TOKENS, WIDTH, block_macs
from support.places import ROOT, release
from support.recording import alone, record, report, unharmed
from support.servers import ask, attached, started

HOST = (sys.executable, ROOT / "tests/programs/openvino_host.py")
BLOCK_SHAPE = f"1x{TOKENS}x{WIDTH}"


def all_macs(profile):
    return sum(row["macs"] for row in operators(profile))


@pytest.mark.parametrize(("name", "shape"), [("block", BLOCK_SHAPE), ("cnn", "1x3x224x224")])
def test_the_rows_are_the_nodes_of_openvinos_own_runtime_model(openvino_files, name, shape):
    record(*HOST, openvino_files / f"{name}.onnx", "nodes", shape, shape, shape)
    profile, nodes = report("--all-runs"), json.loads(Path("nodes.json").read_text())
    computing = {name for name, facts in nodes.items() if facts["layerType"] not in ("Input", "Output", "Reshape")}
    # OpenVINO does not run a Reshape that shares its input's memory, nor a Reorder that would move nothing.
    idle = {name for name, f in nodes.items() if (f["layerType"], f["execTimeMcs"]) == ("Reorder", "not_executed")}
    rows = {row["runtime_name"] for row in operators(profile)}
    assert computing - idle <= rows <= computing
    assert {name for name, facts in nodes.items() if facts["execTimeMcs"] != "not_executed"} <= rows
    for row in operators(profile):
        facts = nodes[row["runtime_name"]]
        assert (row["type"], row["calls"], row["outputs"][0]["shape"]) == (facts["layerType"], 3, facts["shape"])
        assert row["outputs"][0]["type"] == facts["outputPrecisions"].replace("f32", "fp32")
        assert set(row["layers"]) == set(facts["originalLayersNames"].split(",")) - {""}
    assert_adds_up(profile)
    computes_in_bf16 = any(facts["runtimePrecision"] == "bf16" for facts in nodes.values())
    assert ("lowered-precision" in diagnostics(profile)) == computes_in_bf16


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_run_has_the_macs_of_its_own_size(openvino_files, mode):
    lengths = [5, 40, 17, 40, 64, 5, 33, 4, 17, 64, 21, 8]
    unharmed(*HOST, openvino_files / "free.xml", mode, *(f"1x{length}x{WIDTH}" for length in lengths))
    profile = report("--all-runs")
    assert profile["runs"] == len(lengths)
    assert all_macs(profile) == sum(map(block_macs, lengths))


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_workloads_have_their_sizes_and_overlapping_runs_have_a_rate(openvino_files, mode):
    record(*HOST, openvino_files / "free.xml", mode, *(f"1x{length}x{WIDTH}" for length in [8, 64, 200] * 6))
    profile = report("--all-runs")
    assert [workload["name"] for workload in profile["workloads"]] == ["8-positions", "64-positions", "200-positions"]
    text("export", "opscope.trace", "--to", "chrome", "-o", "events.json")
    events = json.loads(Path("events.json").read_text())["traceEvents"]
    runs = sorted((event["ts"], event["ts"] + event["dur"]) for event in events if event.get("cat") == "run")
    extent_us = max(end for _, end in runs) - runs[0][0]
    assert profile["runs_per_second"] == pytest.approx(18 / extent_us * 1e6, rel=1e-3)
    overlap = any(later[0] < earlier[1] for earlier, later in pairwise(runs))
    assert ("runs/s" in text("report", "opscope.trace", "--all-runs")) == overlap


def test_a_run_never_gets_the_shapes_of_another_threads_run():
    """The threads share one graph, which shows only the last run of any of them."""
    nodes = [node("MatMul", "x w", "y")]
    graphs.save(graphs.graph(nodes, [tensor("x", ["rows", 1])], [tensor("y")], w=(1, 512)))
    rows = [size for larger in range(2, 40) for size in (larger, 1)]
    unharmed(*HOST, "model.onnx", "threads", *(f"{size}x1" for size in rows))
    profile = report("--all-runs")
    assert profile["runs"] == len(rows)
    macs = row_of(profile, "y")["macs"]
    assert macs == (None if "shapes-not-read" in diagnostics(profile) else sum(rows) * 512)


def test_weights_that_are_stored_in_fp16_are_no_lowered_precision(openvino_files):
    """openvino.save_model() stores them so by default."""
    assert 'element_type="f16"' in (openvino_files / "block.xml").read_text()
    record(*HOST, openvino_files / "block.xml", "fp32", BLOCK_SHAPE)
    assert "lowered-precision" not in diagnostics(report())


def test_sizes_that_depend_on_values_are_unknown():
    """The product's rows are those that pass a test, so equal inputs' shapes do not mean equal work."""
    nodes = [
        node("MatMul", "x w", "before"),
        node("ReduceMax", "x", "largest", axes=[1], keepdims=0),
        node("Greater", "largest limit", "chosen"),
        node("Compress", "before chosen", "rows", axis=0),
        node("MatMul", "rows w", "after"),
        node("Relu", "after", "y"),
    ]
    limit = np.array(0.95, np.float32)
    graphs.save(graphs.graph(nodes, [tensor("x", [50, 16])], [tensor("y")], w=(16, 16), limit=limit))
    unharmed(*HOST, "model.onnx", "sync", *["50x16"] * 4)
    profile = report("--all-runs")
    assert row_of(profile, "before_node")["macs"] == 4 * 50 * 16 * 16
    assert row_of(profile, "after_node")["macs"] is None
    assert profile["macs_per_run"] is None


def test_a_run_that_throws_is_counted_as_failed():
    nodes = [node("Relu", "x", "positive"), node("Reshape", "positive pairs", "y")]
    graphs.save(graphs.graph(nodes, [tensor("x", ["size"])], [tensor("y")], pairs=np.array([-1, 2])))
    unharmed(*HOST, "model.onnx", "sync", "4", "5", "6")
    profile = report("--all-runs")
    assert (profile["runs"], profile["failed_runs"]) == (2, 1)


@pytest.mark.parametrize("version", ["2025.3.0", "2026.2.0"])
def test_a_release_without_right_names_has_runs_but_no_nodes(openvino_files, version):
    variables = {"PYTHONPATH": str(release(f"openvino=={version}"))}
    unharmed(*HOST, openvino_files / "block.onnx", "async", *[BLOCK_SHAPE] * 3, env=variables)
    profile = report("--all-runs")
    assert [(row["name"], row["calls"]) for row in operators(profile)] == [("operators that cannot be seen", 3)]
    assert profile["macs_per_run"] is None
    assert version in diagnostics(profile)["nodes-not-seen"]


def test_each_attachment_times_the_runs_and_says_that_it_misses_the_nodes(openvino_files):
    with started(*HOST, openvino_files / "cnn.onnx", "serve", "1x3x224x224") as server:
        assert ask(server) == "(1, 10)"
        for _ in range(2):
            with attached(server.pid):
                assert [ask(server) for _ in range(3)] == ["(1, 10)"] * 3
            profile = report("--all-runs")
            assert (profile["runs"], profile["macs_per_run"]) == (3, None)
            assert "started under opscope record" in diagnostics(profile)["nodes-not-seen"]
        assert ask(server) == "(1, 10)"


SESSION = """
import json, sys, numpy, opscope
def load():
    import openvino
    model = openvino.Core().compile_model(sys.argv[1], "CPU")
    return lambda tokens: model(numpy.ones((1, tokens, {width}), "f"))
{before}
with opscope.profile() as first:
    {inside}
    run(8)
with opscope.profile() as second:
    for _ in range(3): run(20)
print(json.dumps([second.macs_per_run, second.warnings]))
"""


@pytest.mark.parametrize(
    ("before", "inside", "macs"), [("", "run = load()", block_macs(20)), ("run = load(); run(4)", "pass", None)]
)
def test_a_python_session_sees_nodes_only_if_it_began_before_openvino_was_used(openvino_files, before, inside, macs):
    script = SESSION.format(before=before, inside=inside, width=WIDTH)
    done = alone(sys.executable, "-c", script, openvino_files / "free.onnx")
    assert done.returncode == 0, done.stderr
    counted, warnings = json.loads(done.stdout)
    assert counted == macs
    if macs is None:
        assert any("may have missed openvino: its nodes" in warning for warning in warnings)


def test_each_python_session_says_whether_its_own_runs_were_in_bf16(openvino_files):
    script = """
import json, sys, numpy, opscope
with opscope.profile(): pass
import openvino
seen = []
hint = "INFERENCE_PRECISION_HINT"
default, exact = (openvino.Core().compile_model(sys.argv[1], "CPU", config) for config in ({}, {hint: "f32"}))
for model in default, exact, default:
    with opscope.profile() as profile:
        model(numpy.ones((1, 3, 224, 224), "f"))
    is_lowered = model.get_property(hint) != openvino.Type.f32
    seen.append([is_lowered, any(entry["id"] == "lowered-precision" for entry in profile.diagnostics)])
print(json.dumps(seen))
"""
    done = alone(sys.executable, "-c", script, openvino_files / "cnn.onnx")
    assert done.returncode == 0, done.stderr
    lowered, warned = zip(*json.loads(done.stdout), strict=True)
    assert warned == lowered
