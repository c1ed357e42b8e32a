"""The place that each source gives its operators in the model's tree."""

import json
import sys
from collections import Counter

import onnx
import pytest
import torch
from torch import nn

from support import tflite_models
from support.command import macs_of_a_run_by, operators, result, run
from support.exports import export as export_trace
from support.gguf_models import Llama
from support.graphs import graph, node, save, tensor
from support.profiles import launch, on_gpu, span, trace, written
from support.public_models import export
from support.recording import record, report


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.act, self.down = nn.Linear(8, 24), nn.Tanh(), nn.Linear(24, 8)

    def forward(self, x):
        return self.act(self.down(self.act(self.up(x))))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.mlp = nn.Linear(8, 8), Mlp()

    def forward(self, x):
        return self.mlp(self.mix(x).sin()).cos()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(3))
        self.head, self.head_1 = nn.Linear(8, 5), nn.Linear(5, 2)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.head_1(self.head(x)).softmax(-1)


ROWS = 4
EXAMPLE = (torch.ones(1, ROWS, 8),)
NET_MACS = {
    "layers.*.mix": 3 * ROWS * 8 * 8,
    "layers.*.mlp.up": 3 * ROWS * 8 * 24,
    "layers.*.mlp.down": 3 * ROWS * 24 * 8,
    "head": ROWS * 8 * 5,
    "head_1": ROWS * 5 * 2,
}


def blocks_of(profile, value, key="type"):
    return {row["block"] for row in operators(profile) if row[key] == value}


def block_by_name(profile):
    return {row["name"]: row["block"] for row in operators(profile)}


def with_slashes(macs):
    return {path.replace(".", "/").replace("/*", ".*"): count for path, count in macs.items()}


def test_node_names_give_paths_and_a_second_call_is_the_same_module():
    profile = run(export(Net(), EXAMPLE, "net.onnx", dynamo=False))
    assert macs_of_a_run_by(profile, "block") == with_slashes(NET_MACS)
    assert (blocks_of(profile, "Sin"), blocks_of(profile, "Softmax")) == ({"layers.*"}, {None})
    assert blocks_of(profile, "Tanh") == {"layers.*/mlp/act"}


SESSION = """
import numpy, onnxruntime, os, sys
options = onnxruntime.SessionOptions()
options.enable_profiling = len(sys.argv) > 1
session = onnxruntime.InferenceSession("net.onnx", options)
for _ in range(3): session.run(None, {session.get_inputs()[0].name: numpy.ones((1, 4, 8), "float32")})
if options.enable_profiling: os.rename(session.end_profiling(), sys.argv[1])
"""


def test_export_metadata_gives_paths_to_run_record_and_an_imported_profile():
    export(Net(), EXAMPLE, "net.onnx", dynamo=True)
    record(sys.executable, "-c", SESSION)
    recorded = report()
    record(sys.executable, "-c", SESSION, "own.json")
    for profile in (run("net.onnx"), recorded, result("report", "own.json", "--model", "net.onnx")):
        assert macs_of_a_run_by(profile, "block") == NET_MACS
        assert (blocks_of(profile, "Sin"), blocks_of(profile, "Softmax")) == ({"layers.*"}, {None})


def test_an_imported_profile_has_paths_without_its_model():
    export(Net(), EXAMPLE, "net.onnx", dynamo=False)
    record(sys.executable, "-c", SESSION, "own.json")
    assert set(macs_of_a_run_by(result("report", "own.json"), "block")) == set(with_slashes(NET_MACS))


def without_names(path, keep_weights):
    """Numbers the nodes and tensors, as exporters did before they wrote paths."""
    model = onnx.load(path)
    kept = {weights.name for weights in model.graph.initializer if keep_weights(weights.name)}
    numbers = {}

    def renamed(name):
        return name if name in kept else numbers.setdefault(name, str(len(numbers)))

    for index, layer in enumerate(model.graph.node):
        layer.name = f"{layer.op_type}_{index}"
        layer.input[:], layer.output[:] = map(renamed, list(layer.input)), map(renamed, list(layer.output))
    for named in (*model.graph.initializer, *model.graph.input, *model.graph.output):
        named.name = renamed(named.name)
    onnx.save(model, "bare.onnx")
    return "bare.onnx"


def test_weights_give_paths_only_if_most_products_have_named_ones():
    export(Net(), EXAMPLE, "net.onnx", dynamo=False)
    profile = run(without_names("net.onnx", lambda name: True))
    assert (macs_of_a_run_by(profile, "block"), blocks_of(profile, "Sin")) == (NET_MACS, {"layers.*"})
    assert run(without_names("net.onnx", lambda name: ".mix." in name))["blocks"] == []


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("StatefulPartitionedCall/model/dense/MatMul", "model/dense"),
        ("/model/attn/q_proj/MatMul_Q4", "model/attn/q_proj"),
        ("/model/layers.30/final_norm_layernorm/SkipLayerNorm", "model/final_norm_layernorm"),
        ("/fc/MatMul/MatMulScaleFusion/", "fc"),
        ("fused /stem/Conv", "stem"),
        ("/MatMul", None),
        ("///", None),
    ],
)
def test_other_tools_node_names(name, block):
    main = graph([node("MatMul", "x w", "y", name)], [tensor("x", [2, 4])], [tensor("y")], w=(4, 4))
    assert list(macs_of_a_run_by(run(save(main)), "block")) == [block]


def test_an_inserted_reorder_goes_with_the_convolution_that_it_serves():
    nodes = [
        node("Sin", "x", "a", "/before/Sin"),
        node("Conv", "a w", "b", "/conv/Conv"),
        node("Cos", "b", "y", "/after/Cos"),
    ]
    profile = run(save(graph(nodes, [tensor("x", [1, 32, 8, 8])], [tensor("y")], w=(32, 32, 3, 3))))
    reorders = [row["block"] for row in operators(profile) if row["type"].startswith("Reorder")]
    if not reorders:
        pytest.skip("ONNX Runtime has no blocked layout for this processor")
    assert reorders == ["conv", "conv"]


def test_an_exported_program_has_its_modules():
    torch.export.save(torch.export.export(Net(), EXAMPLE), "net.pt2")
    profile = run("net.pt2")
    assert (macs_of_a_run_by(profile, "block"), blocks_of(profile, "aten::softmax")) == (NET_MACS, {None})


def test_profiler_frames_are_numbered_within_their_parent():
    net = Net()
    with torch.no_grad(), torch.profiler.profile(record_shapes=True, with_stack=True) as profiler:
        net.layers[1].mlp(*EXAMPLE)  # It has the same place as when its parent calls it.
        net(*EXAMPLE)
    profiler.export_chrome_trace("torch.json")
    macs = macs_of_a_run_by(result("report", "torch.json"), "block")
    assert macs == {
        "Layer_*/Linear": 3 * ROWS * 8 * 8,
        "Layer_*/Mlp/Linear_0": 4 * ROWS * 8 * 24,
        "Layer_*/Mlp/Linear_1": 4 * ROWS * 24 * 8,
        "Linear_0": NET_MACS["head"],
        "Linear_1": NET_MACS["head_1"],
    }
    assert macs_of_a_run_by(result("report", export_trace("torch.json", "chrome")), "block") == macs


def test_frames_that_nest_without_end_have_paths_of_bounded_length():
    depth = 3000
    frames = [span(f"nn.Module: M_{i}", 1 + i, 2 * (depth - i), "python_function") for i in range(depth)]
    profile = result("report", written(trace(*frames, span("aten::mm", depth, 1))))
    (row,) = operators(profile)
    assert row["layers"] == [f"M_{depth - 1}"]
    assert 0 < len(row["block"]) <= 1024


def test_ranges_make_a_tree_under_by_block_and_leave_other_views_alone():
    ranges = [("step", 10, 90), ("attention", 10, 30), ("mlp", 50, 40)]
    events = [span(*at, "user_annotation") for at in ranges]
    for link, (start, device_us) in enumerate([(12, 1), (52, 2), (62, 4), (92, 8), (110, 16)], 1):
        events += [span("aten::mm", start, 5), launch(start + 1, link)]
        events += [on_gpu("gemm", 200 + 20 * link, device_us, correlation=link)]
    source = written(trace(*events))
    blocks = result("report", source, "--by", "block")["blocks"]
    assert {block["path"]: (block["total_ns"], block["device_ns"]) for block in blocks} == {
        "step": (20_000, 15_000),
        "step/attention": (5000, 1000),
        "step/mlp": (10_000, 6000),
    }
    assert [row["calls"] for row in operators(result("report", source))] == [5]


def test_an_unknown_tools_enclosing_events_are_frames_and_its_names_are_no_paths():
    events = [("request", 10, 50), ("GET /a/b", 12, 5), ("model", 20, 30), ("Conv", 22, 20)]
    source = written(trace(*(span(*event, "any") for event in events)))
    assert result("report", source)["blocks"] == []
    blocks = result("report", source, "--by", "block")["blocks"]
    assert {block["path"]: block["total_ns"] for block in blocks} == {"request": 50_000, "request/model": 30_000}


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("net/relu/Relu;net/bn/FusedBatchNormV3;net/conv/BiasAdd;net/other/Conv2D;net/conv/Conv2D1", "net/conv"),
        ("net/relu/Relu6;net/bn/FusedBatchNormV3;net/other/Conv2D;net/conv/Conv2D", "net/conv"),
        ("mobilenetv2_1.00_224/stem/Relu6", "mobilenetv2_1.00_224/stem"),
        ("__main__.Net/timm.layers.mlp.Mlp_mlp/torch.nn.modules.conv.Conv2d_up_proj;1", "mlp/up_proj"),
        ("net.Net/torch.nn.modules.container.Sequential_stem/torch.nn.modules.conv.Conv2d_0;", "stem/Conv2d_0"),
        ("StatefulPartitionedCall:0", None),
    ],
)
def test_tflite_tensor_names(name, block):
    net = tflite_models.Builder()
    net.conv("plain", net.input("image", [1, 8, 8, 3]), 4, 3)
    net.graph.tensors[net.graph.outputs[0]].name = name
    assert list(macs_of_a_run_by(run(net.save("net.tflite")), "block")) == [block]


def test_a_converted_keras_model_has_each_convolution_in_its_own_layer(shared):
    profile = run(shared / "models" / "resnet8_cifar_float.tflite")
    blocks = [row["block"] for row in operators(profile) if row["kind"] == "conv"]
    assert len(blocks) == 9
    assert all(block.startswith("model/conv2d") for block in blocks)


def test_tensorrt_layers_stand_where_their_products_do():
    expected = {
        "/stem/pad/Pad + /stem/conv/Conv + PWN(/stem/act/Relu)": "stem/conv",
        "Reformatting CopyNode for Input Tensor 0 to /body/conv/Conv": "body/conv",
        "tail.conv.weight + QuantizeLinear_4 + Conv_5": "tail.conv",
        "/attn/q/MatMul+/attn/k/MatMul_myl0_2": "attn",
        "{ForeignNode[/head/norm/Sub.../head/fc/Add]}": "head",
    }
    layers = [{"name": name, "timeMs": 1, "averageMs": 1, "percentage": 20} for name in expected]
    assert block_by_name(result("report", written(json.dumps([{"count": 1}, *layers])))) == expected


def test_a_tensorflow_timeline_has_its_name_scopes(shared):
    profile = result("report", shared / "faults" / "tensorflow_timeline.json")
    assert block_by_name(profile) == {"block1/Conv2D": "block1", "head/MatMul": "head"}


def test_a_built_in_model_has_its_blocks():
    blocks = set(macs_of_a_run_by(run("builtin:mobilenet_v1"), "block"))
    assert blocks == {"stem", "block*.depthwise", "block*.pointwise", "classifier"}


@pytest.mark.parametrize("flash", [0, 1])
def test_llama_cpp_shows_attention_the_feed_forward_part_and_the_head(conda, monkeypatch, flash):
    monkeypatch.setenv("CONDA_PREFIX", conda("llama"))
    model = Llama(blocks=3)
    settings = ["--set", "prompt=4", "--set", "generate=1", "--set", f"flash_attn={flash}"]
    profile = run(model.write("m.gguf"), *settings)
    profile["ops"] = [row for row in profile["ops"] if row["phase"] == "decode"]
    weights = Counter()
    for name, (rows, columns) in model.block_matrices().items():
        weights[name.partition("_")[0]] += rows * columns
    assert macs_of_a_run_by(profile, "block") == {
        "blk.*.attn": 3 * (weights["attn"] + 2 * 5 * model.width),
        "blk.*.ffn": 3 * weights["ffn"],
        "output": model.vocabulary * model.width,
    }
