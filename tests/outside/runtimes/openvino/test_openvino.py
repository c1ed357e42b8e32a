"""`run`, `compare` and `tune` on OpenVINO."""

import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import openvino
import pytest

from support import graphs, openvino_models, tflite_models
from support.command import assert_adds_up, calls_by_type, diagnostics, failure, operators, result, row_of, run, text
from support.graphs import node, tensor
from support.openvino_models import TOKENS, WIDTH, block_macs
from support.outside_counts import flop_counter_macs
from support.places import release

OPENVINO = ("--runtime", "openvino")
FP32 = ("--set", "INFERENCE_PRECISION_HINT=f32")
# The modules that multiply, and their layers in the ONNX file. The block's own two products are attention.
PRODUCTS = {
    "block": {
        **{name: {f"/{name}/MatMul"} for name in ("query", "key", "value", "out", "up", "down")},
        "Block": {"/MatMul", "/MatMul_1"},
    },
    "cnn": {**{name: {f"/{name}/Conv"} for name in "0357"}, "8": {"/8/ConvTranspose"}, "12": {"/12/Gemm"}},
}


def older(version):
    return ("--runtime-lib", release(f"openvino=={version}") / "openvino/libs")


def own_nodes(path):
    """The types of the nodes that depend on an input in OpenVINO's runtime model, apart from those that never run."""
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    types = {}
    for op in model.get_runtime_model().get_ordered_ops():
        kind = op.get_rt_info()["layerType"].astype(str)
        if kind == "Input" or any(value.get_node().friendly_name in types for value in op.input_values()):
            types[op.friendly_name] = kind
    return Counter(kind for kind in types.values() if kind not in ("Input", "Output", "Reshape"))


@pytest.mark.parametrize("name", PRODUCTS)
def test_the_macs_are_pytorchs_and_the_nodes_are_openvinos(openvino_files, name):
    macs = flop_counter_macs(*getattr(openvino_models, name)())
    on_default = run(openvino_files / f"{name}.onnx")
    assert (on_default["model"]["runtime"], on_default["macs_per_run"]) == ("onnxruntime", macs)
    for path, options in (openvino_files / f"{name}.onnx", OPENVINO), (openvino_files / f"{name}.xml", ()):
        profile = run(path, *options)
        assert (profile["model"]["runtime"], profile["profiler"]) == ("openvino", "probe")
        ours, theirs = calls_by_type(profile), own_nodes(path)
        assert ours.pop("Reorder", 0) <= theirs.pop("Reorder", 0)  # One that would move nothing does not run.
        assert ours == theirs
        assert profile["macs_per_run"] == run(path, *options, *FP32)["macs_per_run"] == macs
        assert_adds_up(profile)


def test_a_node_is_named_after_the_layer_that_multiplies_although_openvino_forgets_that(openvino_files):
    profile = run(openvino_files / "block.onnx", *OPENVINO)
    up = row_of(profile, "/up/Add")
    assert (up["name"], up["block"], up["macs"]) == ("/up/MatMul", "up", 2 * TOKENS * WIDTH * 4 * WIDTH)
    assert row_of(profile, "/first_norm/LayerNormalization")["type"] == "MVN"
    attention = {row["name"]: row["macs"] for row in (row_of(profile, "/MatMul"), row_of(profile, "/MatMul_1"))}
    assert sum(attention.values()) == 2 * 2 * TOKENS * TOKENS * WIDTH


def aligned_products(comparison):
    return [row for row in comparison["layers"] if row["kind"] in ("matmul", "conv", "depthwise_conv")]


@pytest.mark.parametrize("name", PRODUCTS)
def test_compare_aligns_every_product_with_onnx_runtimes(openvino_files, name):
    model = openvino_files / f"{name}.onnx"
    rows = aligned_products(result("compare", model, model, "--b", "runtime=openvino", "--runs", 8))
    products = set().union(*PRODUCTS[name].values())
    for row in rows:
        on_a, on_b = products & set(row["a_layers"]), products & set(row["b_layers"])
        assert on_a
        assert on_a == on_b
    assert products <= {layer for row in rows for layer in row["b_layers"]}
    assert len(rows) >= len(PRODUCTS[name])


@pytest.mark.parametrize("name", PRODUCTS)
def test_compare_aligns_every_product_with_eager_pytorchs(openvino_files, name):
    run(f"{openvino_models.__file__}:{name}", "-o", "eager.trace")
    run(openvino_files / f"{name}.onnx", *OPENVINO, "-o", "openvino.trace")
    products, paired = set().union(*PRODUCTS[name].values()), {}
    for row in aligned_products(result("compare", "eager.trace", "openvino.trace")):
        paired.setdefault(row["a_layers"][0], set()).update(products & set(row["b_layers"]))
    assert paired == PRODUCTS[name]


def test_it_says_when_openvino_lowered_the_precision_by_itself(openvino_files):
    own_choice = (
        openvino.Core().compile_model(openvino_files / "cnn.onnx", "CPU").get_property("INFERENCE_PRECISION_HINT")
    )
    precision = {"f32": "fp32", "f16": "fp16", "bf16": "bf16"}[own_choice.get_type_name()]
    profile = run(openvino_files / "cnn.onnx", *OPENVINO)
    assert row_of(profile, "/3/Conv")["inputs"][0]["type"] == precision
    assert ("lowered-precision" in diagnostics(profile)) == (precision != "fp32")
    assert "lowered-precision" not in diagnostics(run(openvino_files / "cnn.onnx", *OPENVINO, *FP32))
    assert " · fp32 · " in text("run", openvino_files / "cnn.onnx", *OPENVINO, *FP32, "--runs", 2)


def test_free_dimensions_have_the_sizes_that_ran(openvino_files):
    assert run(openvino_files / "free.xml", "--shape", f"3x10x{WIDTH}")["macs_per_run"] == 3 * block_macs(10)
    assert '"tokens"' in failure("run", openvino_files / "free.onnx", *OPENVINO)
    Path("examples").mkdir()
    for tokens in 4, 64:  # These are also the number of heads and their width.
        np.savez(f"examples/{tokens}.npz", x=np.ones((1, tokens, WIDTH), np.float32))
    profile = run(openvino_files / "free.onnx", *OPENVINO, "--inputs", "examples")
    assert profile["macs_per_run"] == (block_macs(4) + block_macs(64)) // 2


def test_an_input_keeps_the_files_name_when_openvino_gives_it_another():
    nodes = [node("Identity", "x", "a"), node("MatMul", "a w", "y")]
    graphs.save(graphs.graph(nodes, [tensor("x", ["rows", 4])], [tensor("y")], w=(4, 3)))
    assert run("model.onnx", *OPENVINO, "--shape", "x=5x4")["macs_per_run"] == 5 * 4 * 3


def test_a_tflite_file_has_the_layers_and_macs_that_litert_gives_it():
    shutil.copy(tflite_models.mobilenet_v2(), "model.TFLITE")
    theirs, ours = run("model.TFLITE"), run("model.TFLITE", *OPENVINO)
    assert (theirs["model"]["runtime"], ours["macs_per_run"]) == ("litert", theirs["macs_per_run"])
    assert {row["name"] for row in operators(ours) if row["macs"]} <= {
        layer for row in operators(theirs) for layer in row["layers"]
    }


@pytest.mark.parametrize("version", ["2025.3.0", "2026.2.0"])
def test_a_release_without_right_names_uses_its_own_counters(openvino_files, version):
    profile = run(openvino_files / "cnn.onnx", *OPENVINO, *FP32, *older(version), runs=10)
    assert (profile["model"]["runtime_version"], profile["profiler"]) == (version, "runtime")
    assert "mean-times-only" in diagnostics(profile)
    assert row_of(profile, "/7/Conv")["macs"] == 10 * 54 * 54 * 32 * 48 * 9
    assert row_of(profile, "/7/Conv")["self_ns"] > 0
    assert_adds_up(profile)


def test_each_node_that_the_counters_miss_is_named():
    """Each node takes well under a microsecond, unless the machine is busy."""
    nodes = [node("CumSum", f"t{i} axis", f"t{i + 1}", f"sum{i}") for i in range(12)]
    graphs.save(graphs.graph([*nodes, node("Neg", "t12", "y")], [tensor("t0", [2])], [tensor("y")], axis=np.array(0)))
    profile = run("model.onnx", *OPENVINO, *older("2025.3.0"), runs=200)
    missed = re.findall(r'"(sum\d+)"', diagnostics(profile).get("nodes-not-timed", ""))
    timed = [row["name"] for row in operators(profile) if row["type"] == "CumSum"]
    assert sorted(missed + timed) == sorted(f"sum{i}" for i in range(12))


def test_tune_tries_openvinos_settings():
    tuned = text("tune", graphs.cnn(), *OPENVINO, "--time", "3s")
    assert "inference_precision_hint=f32" in tuned


def test_doctor_finds_it():
    (found,) = (entry for entry in result("doctor")["runtimes"] if entry["name"] == "openvino")
    assert (found["version"], found["profiler"]) == (openvino.__version__.split("-")[0], "probe")


def test_an_ir_is_the_same_with_other_line_ends_a_byte_order_mark_and_capitals(openvino_files):
    xml = (openvino_files / "cnn.xml").read_bytes()
    Path("MODEL.XML").write_bytes(b"\xef\xbb\xbf" + xml.replace(b"\n", b"\r\n"))
    shutil.copy(openvino_files / "cnn.bin", "MODEL.bin")
    assert run("MODEL.XML")["macs_per_run"] == run(openvino_files / "cnn.xml")["macs_per_run"]


@pytest.mark.parametrize(
    ("change_xml", "weights_bytes", "cause"),
    [
        (lambda xml: xml, None, "model.bin: No such file"),
        (lambda xml: xml, 100, "has only 100"),
        (lambda xml: xml[:2000], 10**6, "XML is damaged in line"),
        (lambda xml: xml.replace('from-layer="0"', 'from-layer="999"'), 10**6, "port that does not exist"),
        (lambda xml: xml.replace('type="ReLU"', 'type="Novel"'), 10**6, "OpenVINO could not load it"),
        (lambda xml: "<html><body/></html>", None, "no <net>"),
        (lambda xml: "<a>" * 10**6, None, "nested too deeply"),
    ],
)
def test_a_damaged_ir_is_refused(openvino_files, change_xml, weights_bytes, cause):
    Path("model.xml").write_text(change_xml((openvino_files / "cnn.xml").read_text()))
    if weights_bytes:
        Path("model.bin").write_bytes((openvino_files / "cnn.bin").read_bytes()[:weights_bytes])
    assert cause in failure("run", "model.xml")


def test_an_ir_in_utf_16_is_refused_as_such(openvino_files):
    Path("model.xml").write_text((openvino_files / "cnn.xml").read_text(), encoding="utf-16")
    assert "UTF-16" in failure("run", "model.xml")


def test_a_setting_of_the_threads_is_refused_in_favour_of_the_option():
    assert "--threads 2" in failure("run", graphs.cnn(), *OPENVINO, "--set", "inference_num_threads=2")


@pytest.mark.parametrize("setting", ["NO_SUCH_KEY=1", "PERFORMANCE_HINT=sometimes"])
def test_a_wrong_setting_is_refused(setting):
    assert f"OpenVINO refused {setting}" in failure("run", graphs.cnn(), *OPENVINO, "--set", setting)
