"""The MACs of OpenVINO's nodes, for the forms that it fuses or rewrites."""

import numpy as np
import openvino
import pytest
from openvino import opset13 as ops

from support import graphs, openvino_models, public_models
from support.architectures import ARCHITECTURES
from support.command import diagnostics, operators, run, text
from support.outside_counts import flop_counter_macs

OPENVINO = ("--runtime", "openvino")
FP32 = ("--set", "inference_precision_hint=f32")


def given(*shape):
    return ops.parameter(shape, np.float32)


def weights(*shape, dtype=np.float32):
    return ops.constant((np.random.default_rng(0).random(shape) * 9).astype(dtype))


def saved(result):
    def parameters_of(op):
        own = [op] if op.get_type_name() == "Parameter" else []
        return own + [found for value in op.input_values() for found in parameters_of(value.get_node())]

    model = openvino.Model([result.output(0)], parameters_of(result))
    openvino.save_model(model, "model.xml", compress_to_fp16=False)
    return "model.xml"


def attention(queries, keys, width):
    """Attention of 3 heads, as two products with a softmax between them."""
    query, key, value = given(2, 3, queries, width), given(2, 3, width, keys), given(2, 3, keys, width)
    return ops.matmul(ops.softmax(ops.matmul(query, key, False, False), 3), value, False, False)


def lstm():
    states = given(2, 1, 8), given(2, 1, 8), ops.constant(np.array([5, 5], np.int32))
    return ops.lstm_sequence(
        given(2, 5, 6), *states, weights(1, 32, 6), weights(1, 32, 8), weights(1, 32), 8, "forward"
    )


def compressed():
    scaled = ops.multiply(ops.convert(weights(48, 64, dtype=np.uint8), np.float32), weights(48, 1))
    return ops.matmul(given(1, 5, 64), scaled, False, True)


FORMS = {
    "transposed factors": (lambda: ops.matmul(given(2, 7, 5), given(2, 3, 7), True, True), 2 * 5 * 7 * 3),
    "a broadcast factor": (lambda: ops.matmul(given(5, 7), given(4, 7, 3), False, False), 4 * 5 * 7 * 3),
    "matrix and vector": (lambda: ops.matmul(given(5, 7), given(7), False, False), 5 * 7),
    "cross attention": (lambda: attention(20, 50, 16), 2 * 3 * 20 * 50 * 16 * 2),
    "attention as one layer": (
        lambda: ops.scaled_dot_product_attention(given(2, 3, 20, 16), given(2, 3, 50, 16), given(2, 3, 50, 16)),
        2 * 3 * 20 * 50 * 16 * 2,
    ),
    "lstm": (lstm, 2 * 5 * 32 * (6 + 8)),
    "compressed weights": (compressed, 5 * 64 * 48),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_product(form):
    build, macs = FORMS[form]
    assert run(saved(build()))["macs_per_run"] == macs


def test_attention_whose_shapes_allow_two_counts_is_not_guessed():
    """With every side 16, the keys could also be 3, in 16 heads. OpenVINO fuses attention only on some processors."""
    profile = run(saved(attention(16, 16, 16)))
    is_fused = any(row["kind"] == "attention" for row in operators(profile))
    assert profile["macs_per_run"] == (None if is_fused else 2 * 3 * 16 * 16 * 16 * 2)


def test_compressed_weights_show_their_stored_type():
    assert "int8 as fp32" in text("run", saved(compressed()), *FP32, "--runs", 2)


def test_a_depthwise_convolution_is_counted_inside_the_one_before_it(openvino_files):
    """OpenVINO fuses the two only without AVX-512."""
    avx2 = ("--set", "env.OV_CPU_MAX_ISA=AVX2", "--set", "env.ONEDNN_MAX_CPU_ISA=AVX2")
    profile = run(openvino_files / "cnn.onnx", *OPENVINO, *avx2)
    assert profile["macs_per_run"] == flop_counter_macs(*openvino_models.cnn())
    assert {"/3/Conv", "/5/Conv"} <= {layer for row in operators(profile) for layer in row["layers"]}


def test_a_quantized_model_has_the_same_macs_in_int8():
    public_models.quantize(graphs.cnn(), "int8.onnx", "qdq", shape=(1, 3, 16, 16))
    assert run("int8.onnx", *OPENVINO)["macs_per_run"] == graphs.CNN_MACS
    assert "int8" in text("run", "int8.onnx", *OPENVINO, "--runs", 2).split(" · ")[2]


@pytest.mark.parametrize("ends_in_int8", [True, False])
def test_a_quantized_model_has_lowered_precision_only_if_a_node_writes_it(ends_in_int8):
    def quantized(value, low=0, levels=256):
        return ops.fake_quantize(value, *map(np.float32, (low, 9, low, 9)), levels)

    factors = quantized(given(1, 16, 8, 8)), quantized(weights(16, 16, 1, 1), -9, 255)
    product = ops.convolution(*factors, [1, 1], [0, 0], [0, 0], [1, 1])
    path = saved(quantized(ops.relu(product)) if ends_in_int8 else product)
    nodes = openvino.Core().compile_model(path, "CPU").get_runtime_model().get_ops()
    written = {op.get_rt_info()["outputPrecisions"].astype(str) for op in nodes}
    assert ("lowered-precision" in diagnostics(run(path))) == bool(written & {"bf16", "f16"})


def test_a_lookup_reads_only_the_rows_that_it_selects():
    rows = ops.convert(ops.relu(given(1, 8)), np.int32)
    profile = run(saved(ops.gather(weights(5000, 64), rows, np.int32(0))), *FP32)
    (lookup,) = (row for row in operators(profile) if row["type"] == "Gather")
    assert lookup["bytes"] == lookup["calls"] * 2 * np.empty((8, 64), np.float32).nbytes


@pytest.mark.parametrize(
    ("kind", "build"),
    [
        ("Gather", lambda x: ops.gather(ops.relu(x), np.int32(1), np.int32(1))),
        ("Concatenation", lambda x: ops.concat([ops.relu(x), ops.softmax(given(1, 4, -1), 2)], 1)),
    ],
)
def test_a_node_that_only_shares_memory_is_given_no_bytes(kind, build):
    """With a free dimension, OpenVINO calls such a node to update its shape."""
    path = saved(ops.softmax(build(given(1, 4, -1)), 1))
    names = [port.any_name for port in openvino.Core().read_model(path).inputs]
    profile = run(path, *FP32, *(word for name in names for word in ("--shape", f"{name}=1x4x1000")))
    assert [row["bytes"] for row in operators(profile) if row["type"] == kind] == [None]


def test_what_a_loop_multiplies_is_unknown():
    profile = run(graphs.loop_around_if(), *OPENVINO)
    assert profile["macs_per_run"] is None
    assert "unknown-macs" in diagnostics(profile)


@pytest.mark.long
@pytest.mark.parametrize("form", ["float", "quantized"])
def test_public_models(form):
    tokens = ("--shape", f"input_ids=1x{public_models.TOKENS}")
    minilm = run(public_models.minilm(form), *OPENVINO, *tokens)
    assert minilm["macs_per_run"] == public_models.minilm_macs()
    resnet = run(public_models.resnet("float" if form == "float" else "qdq"), *OPENVINO)
    assert resnet["macs_per_run"] == public_models.resnet_macs()


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        *("resnet", "regnet", "mobilenet", "efficientnet", "convnext", "video_resnet", "vit", "swin", "bert", "gpt2"),
        *("llama", "t5", "clip", "lstm", "gru", "whisper", "wav2vec2", "hifigan", "yolos"),
    ],
)
def test_an_architecture_that_openvino_converts_from_pytorch(name):
    module, inputs = ARCHITECTURES[name]()
    model = openvino.convert_model(module, example_input=inputs)
    for number, port in enumerate(model.inputs):
        port.get_tensor().set_names({f"input{number}"})
    openvino.save_model(model, "model.xml")
    np.savez("inputs.npz", **{f"input{number}": value.numpy() for number, value in enumerate(inputs)})
    # In each of Swin's two blocks, a small network turns 49 fixed offsets into biases. OpenVINO folds it.
    folded = 2 * 49 * (2 * 512 + 512 * 2) if name == "swin" else 0
    assert run("model.xml", "--inputs", "inputs.npz")["macs_per_run"] == flop_counter_macs(module, inputs) - folded
