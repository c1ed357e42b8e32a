"""The layers that `compare --accuracy` advises leaving in float, checked by following the advice."""

import ast
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from tokenizers import Tokenizer

from support import graphs, public_models, spoiled
from support.accuracy import compared, largest_output_error, products_of, relative_error, tensors_of
from support.command import diagnostics, text
from support.graphs import node, tensor

SENTENCES = [
    "Good morning.",
    "The cat sat on the mat and watched the rain.",
    "A profiler says where the time goes, why it goes there, and whether a change helped.",
    "She bought bread, milk and a bag of apples on her way home, but forgot the one thing that she had gone out for.",
]


def follow(advice, source, path, **options):
    """Calls the quantizer that the advice names, with the argument that it gives."""
    call = ast.parse(advice["code"], mode="eval").body
    (keyword,) = call.keywords
    getattr(quantization, call.func.id)(source, path, **options, **{keyword.arg: ast.literal_eval(keyword.value)})
    return path


def assert_helps(advice, error_after):
    assert advice["error"] - error_after >= (advice["error"] - advice["expected_error"]) / 2 > 0


def with_outlier(layer):
    """One large weight, which no input reaches, leaves the layer's other weights few steps of its scale."""
    net = spoiled.transformer()
    before = layer.replace("down", "up")
    net.weights[f"{before}_bias.w"][0] = -100
    net.weights[f"{layer}.w"][0, 0] = 10
    return net


def test_the_layer_that_quantizes_badly_is_advised_first():
    net = with_outlier("block0_down")
    net.nodes[[step.name for step in net.nodes].index("block0_down")].name = name = 'down "0"\\\n'
    feeds = [{"x": array} for array in spoiled.write_examples(net.shape)]
    options = {"weight_type": quantization.QuantType.QUInt8}
    quantization.quantize_dynamic(net.save("a.onnx"), "b.onnx", **options)

    advice = compared("a.onnx", "b.onnx", "--inputs", "inputs")["accuracy"]["advice"]
    assert advice["layers"][0] == name
    assert advice["error"] == pytest.approx(largest_output_error("a.onnx", "b.onnx", feeds), rel=1e-4)
    assert_helps(advice, largest_output_error("a.onnx", follow(advice, "a.onnx", "c.onnx", **options), feeds))
    assert f"  {advice['code']}\n" in text(
        "compare", "a.onnx", "b.onnx", "--inputs", "inputs", "--accuracy", "--runs", 8
    )


def test_the_advice_holds_for_static_quantization():
    net = spoiled.convolutional()
    net.weights["block1_expand_norm.b"][0] = -1e4  # The ReLU after it removes this channel, and its large weights.
    net.weights["block1_expand.w"][0] *= 30
    arrays = spoiled.write_examples(net.shape, 8)
    spoiled.quantize_statically(spoiled.fuse(net.save("a.onnx"), "a.onnx"), "b.onnx", arrays)

    advice = compared("a.onnx", "b.onnx", "--inputs", "inputs")["accuracy"]["advice"]
    assert "block1_expand" in advice["layers"][0]
    options = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
    follow(advice, "a.onnx", "c.onnx", calibration_data_reader=spoiled.Reader(arrays), **options)
    assert_helps(advice, largest_output_error("a.onnx", "c.onnx", spoiled.Reader(arrays)))


@pytest.mark.long
def test_the_advice_holds_for_torchao():
    models = """
import torch
from torchao.quantization import Int8WeightOnlyConfig, quantize_

def make(advice=""):
    torch.manual_seed(0)
    model = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(3)))
    model[0].weight.data[0], model[0].bias.data[0], model[1].weight.data[:, 0] = 0, 0, 20
    config = Int8WeightOnlyConfig()
    exec(advice, {"model": model, "config": config, **globals()})
    return model, (torch.randn(32, 64),)

def quantized():
    return make("quantize_(model, config)")
"""
    Path("models.py").write_text(models)
    advice = compared("models.py:make", "models.py:quantized")["accuracy"]["advice"]
    assert advice["layers"][0] == "1"
    names = {}
    exec(models, names)
    outputs = [model(*inputs).detach().numpy() for model, inputs in map(names["make"], ("", advice["code"]))]
    assert_helps(advice, relative_error(*outputs))


def test_an_overflow_is_mended_by_all_the_layers_whose_values_are_too_large():
    """ONNX Runtime would compute an FP16 model in FP32 on this processor, so B rounds each product itself."""
    weights = {f"w{i}": factor * np.eye(8, dtype=np.float32) for i, factor in enumerate((1e4, 1, 1e-4, 1))}
    for path in ("a.onnx", "b.onnx"):
        nodes, value = [], "x"
        for i in range(4):
            nodes.append(node("MatMul", f"{value} w{i}", value := f"y{i}", f"product{i}"))
            if path == "b.onnx":
                nodes.append(node("Cast", value, f"half{i}", to=onnx.TensorProto.FLOAT16))
                nodes.append(node("Cast", f"half{i}", value := f"whole{i}", to=graphs.FLOAT))
        graphs.save(graphs.graph(nodes, [tensor("x", [64, 8])], [tensor(value)], **weights), path)

    advice = compared("a.onnx", "b.onnx", "--input", "x=10")["accuracy"]["advice"]
    assert advice["code"] == 'convert_float_to_float16(..., node_block_list=["product0", "product1", "product2"])'
    assert advice["expected_error"] < 0.01


def test_a_float_model_gets_no_advice():
    spoiled.write_trial(spoiled.transformer, "renamed", "noise", 0)
    accuracy = compared("a.onnx", "b.onnx", "--inputs", "inputs")["accuracy"]
    assert (accuracy["advice"], accuracy["error_is_spread"]) == (None, False)


@pytest.mark.long
def test_minilm_has_numpys_errors_and_the_advice_holds():
    tokenizer = Tokenizer.from_file(str(public_models.download(public_models.MINILM, "tokenizer.json")))
    tokenizer.no_padding()
    feeds = []
    Path("inputs").mkdir()
    for index, sentence in enumerate(SENTENCES):
        ids = np.array([tokenizer.encode(sentence).ids])
        feeds.append({"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})
        np.savez(f"inputs/{index}.npz", **feeds[-1])
    a, b = public_models.minilm(), public_models.minilm("quantized")

    found = compared(a, b, "--inputs", "inputs")
    assert "layers-not-compared" not in diagnostics(found)
    assert all(row["relative_error"] for row in products_of(found))
    # Asking for a tensor inside a fusion would undo it, so these are only the tensors that both real graphs have.
    named = {name for step in onnx.load(a).graph.node for name in step.output}
    rows = [row for row in found["layers"] if row["relative_error"] and row["a_tensor"] == row["b_tensor"] in named]
    ours, theirs = (tensors_of(path, {row["a_tensor"] for row in rows}, feeds) for path in (a, b))
    assert len(rows) > 100
    for row in rows:
        name = row["a_tensor"]
        assert row["relative_error"] == pytest.approx(relative_error(ours[name], theirs[name]), rel=1e-3), name

    # These are the settings that the published model was quantized with.
    options = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    advice = found["accuracy"]["advice"]
    assert largest_output_error(
        a, follow(advice | {"code": "quantize_dynamic(nodes_to_exclude=[])"}, a, "b.onnx", **options), feeds
    ) == pytest.approx(advice["error"], rel=0.1)
    assert_helps(advice, largest_output_error(a, follow(advice, a, "c.onnx", **options), feeds))
