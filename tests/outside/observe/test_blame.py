"""`compare --accuracy` on ONNX Runtime: each layer's error, and which layer gets the blame."""

import itertools

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import qdq_loss_debug
from onnxruntime.transformers import float16

from support import graphs, spoiled
from support.accuracy import compared, layer_of, products_of, relative_error, tensors_of
from support.command import diagnostics
from support.graphs import node, tensor

NETWORKS = (spoiled.convolutional, spoiled.transformer)
# A quantizer cannot calibrate on infinities.
TRIALS = [
    (make, copy, fault)
    for fault, copy, make in itertools.product(spoiled.FAULTS, spoiled.COPIES, NETWORKS)
    if (copy, fault) != ("static", "overflow")
]


def is_blamed(seed):
    layer = spoiled.write_trial(*TRIALS[seed % len(TRIALS)], seed)
    return layer in compared("a.onnx", "b.onnx", "--inputs", "inputs")["worst_layer"]["a_layers"]


@pytest.mark.parametrize("seed", [0, 5, 11, 12, 19])
def test_the_spoiled_layer_is_the_worst(seed):
    assert is_blamed(seed)


@pytest.mark.long
def test_the_spoiled_layer_is_the_worst_in_48_of_50_trials():
    missed = [seed for seed in range(100, 150) if not is_blamed(seed)]
    assert len(missed) <= 2


@pytest.mark.parametrize("make", NETWORKS)
def test_a_model_against_itself_has_no_error(make):
    found = compared(make().save("a.onnx"), "a.onnx")
    assert {(row["relative_error"], row["added_error"]) for row in found["layers"]} == {(0, 0)}
    assert found["worst_layer"] is None
    assert not found["large_error"]
    assert "made-up-inputs" in diagnostics(found)


def test_layouts_and_fusions_are_undone():
    """With all optimizations the channels are stored in padded blocks, and with none nothing is fused."""
    found = compared(spoiled.convolutional().save("a.onnx"), "a.onnx", "--b", "graph_optimization_level=disable")
    assert len(products_of(found)) == 9
    assert all(row["relative_error"] < 1e-5 for row in products_of(found))


def test_the_error_that_a_layer_adds_is_its_error_on_the_same_input():
    random = np.random.default_rng(0)
    weights = random.normal(size=(3, 32, 32)).astype(np.float32)
    noisy = weights + (random.normal(size=weights.shape) * [[[0.3]], [[0.05]], [[0]]]).astype(np.float32)
    for path, (w0, w1, w2) in (("a.onnx", weights), ("b.onnx", noisy)):
        nodes = [node("MatMul", "x w0", "h0"), node("MatMul", "h0 w1", "h1"), node("MatMul", "h1 w2", "y")]
        graphs.save(graphs.graph(nodes, [tensor("x", [8, 32])], [tensor("y")], w0=w0, w1=w1, w2=w2), path)
    x = np.stack(spoiled.write_examples([8, 32]))
    found = compared("a.onnx", "b.onnx", "--inputs", "inputs")
    first, second, third = (layer_of(found, name) for name in ("h0_node", "h1_node", "y_node"))

    a_second, b_first = x @ weights[0] @ weights[1], x @ noisy[0]
    own_error = np.linalg.norm(b_first @ (noisy[1] - weights[1]))
    norm = max(np.linalg.norm(a_second), np.linalg.norm(b_first @ weights[1]))
    assert first["added_error"] == first["relative_error"] == pytest.approx(relative_error(x @ weights[0], b_first))
    assert second["relative_error"] == pytest.approx(relative_error(a_second, b_first @ noisy[1]), rel=1e-5)
    assert second["added_error"] == pytest.approx(own_error / norm, rel=1e-5)
    assert third["added_error"] == 0
    assert [row["position"] for row in (first, second, third)] == [0, 1, 2]
    assert found["worst_layer"] == first


@pytest.mark.parametrize(("make", "level"), [(spoiled.convolutional, "all"), (spoiled.transformer, "disable")])
def test_a_qdq_model_agrees_with_onnx_runtimes_debugger(make, level):
    """The debugger turns optimizations off. With them, the transformer gets integer kernels that differ from it."""
    net = make()
    arrays = spoiled.write_examples(net.shape, 16)
    spoiled.quantize_statically(spoiled.fuse(net.save("a.onnx"), "a.onnx"), "b.onnx", arrays)
    activations = []
    for path in ("b.onnx", "a.onnx"):
        qdq_loss_debug.modify_model_output_intermediate_tensors(path, "all.onnx")
        activations.append(qdq_loss_debug.collect_activations("all.onnx", spoiled.Reader(arrays)))
    matched = qdq_loss_debug.create_activation_matching(*activations)
    theirs = qdq_loss_debug.compute_activation_error({name: m for name, m in matched.items() if "float" in m})

    found = compared("a.onnx", "b.onnx", "--inputs", "inputs", "--set", f"graph_optimization_level={level}")
    steps = onnx.load("a.onnx").graph.node
    for row in products_of(found):
        last = [step.output[0] for step in steps if step.name in row["a_layers"] and step.output[0] in theirs][-1]
        assert -20 * np.log10(row["relative_error"]) == pytest.approx(theirs[last]["xmodel_err"], abs=0.1), row["name"]
    assert len(products_of(found)) >= len(net.layers)


def test_values_that_saturate_are_counted_and_blamed():
    net = spoiled.convolutional()
    arrays = spoiled.write_examples(net.shape)
    spoiled.quantize_statically(spoiled.fuse(net.save("a.onnx"), "a.onnx"), "b.onnx", arrays)
    spoiled.change_weight("b.onnx", "stem_relu.y_scale", lambda scale: scale / 4)
    (scale,) = (
        onnx.numpy_helper.to_array(w) for w in onnx.load("b.onnx").graph.initializer if w.name == "stem_relu.y_scale"
    )
    values = np.stack(tensors_of("a.onnx", ["stem_relu.y"], spoiled.Reader(arrays))["stem_relu.y"])

    worst = compared("a.onnx", "b.onnx", "--inputs", "inputs")["worst_layer"]
    assert "stem" in worst["a_layers"]
    assert worst["saturated"] == pytest.approx(np.mean(values > 256 * scale), rel=0.05)


def test_the_first_infinity_is_named_with_its_example():
    casts = [node("Cast", "large", "half", to=onnx.TensorProto.FLOAT16), node("Cast", "half", "whole", to=graphs.FLOAT)]
    for path, steps, value in (("a.onnx", [], "large"), ("b.onnx", casts, "whole")):
        nodes = [
            node("MatMul", "x w", "product"),
            node("Exp", "product", "large"),
            *steps,
            node("MatMul", f"{value} w", "y"),
        ]
        graphs.save(graphs.graph(nodes, [tensor("x", [4, 8])], [tensor("y")], w=np.eye(8, dtype=np.float32)), path)
    spoiled.write_examples([4, 8])
    np.save("inputs/1.npy", np.full([4, 8], 12, np.float32))  # e^12 is about 163,000, and FP16 ends at 65,504.

    found = compared("a.onnx", "b.onnx", "--inputs", "inputs")
    assert "large_node" in found["worst_layer"]["a_layers"]
    assert found["worst_layer"]["problem"].startswith("B has NaN or infinity")
    first = {"side": "b", "layer": found["worst_layer"]["name"], "value": "infinity", "example": "inputs/1.npy"}
    assert found["accuracy"]["first_nonfinite"] == first
    assert found["large_error"]


def test_a_mask_in_another_precision_is_no_error():
    mask = np.triu(np.full([8, 8], np.finfo(np.float32).min), 1)
    nodes = [node("MatMul", "x w", "scores"), node("Add", "scores mask", "masked"), node("Softmax", "masked", "y")]
    graphs.save(graphs.graph(nodes, [tensor("x", [8, 8])], [tensor("y")], w=(8, 8), mask=mask), "a.onnx")
    onnx.save(float16.convert_float_to_float16(onnx.load("a.onnx"), keep_io_types=True), "b.onnx")
    found = compared("a.onnx", "b.onnx")
    assert layer_of(found, "masked_node")["relative_error"] < 0.01
    assert found["accuracy"]["first_nonfinite"] is None


def test_a_scale_that_was_moved_to_the_next_layer_is_no_error():
    """Equalizing makes one layer's weights larger and the next one's smaller, which leaves the model the same."""
    net = spoiled.transformer()
    net.save("a.onnx")
    for name, factor in (("block0_up.w", 4), ("block0_up_bias.w", 4), ("block0_down.w", 0.25)):
        net.weights[name] *= factor
    found = compared("a.onnx", net.save("b.onnx"))
    assert layer_of(found, "block0_up")["relative_error"] is None
    assert "block0_up" in diagnostics(found)["layers-not-compared"]
    assert all(row["added_error"] is None or row["added_error"] < 1e-5 for row in found["layers"])


def test_the_quantized_side_may_be_a():
    layer = spoiled.write_trial(spoiled.convolutional, "static", "noise", 3)
    found = compared("b.onnx", "a.onnx", "--inputs", "inputs")
    assert layer in found["worst_layer"]["b_layers"]


def test_the_bodies_of_a_loop_are_compared():
    graphs.loop_around_if("a.onnx")
    graphs.loop_around_if("b.onnx")
    spoiled.change_weight("b.onnx", "up", lambda weights: 2 * weights)
    added = sorted(row["added_error"] or 0 for row in compared("a.onnx", "b.onnx")["layers"])
    assert added[-2:] == [0, pytest.approx(1, rel=0.05)]


def test_branches_that_only_their_values_tell_apart_are_paired_rightly():
    random = np.random.default_rng(0)
    left, right = random.normal(size=(2, 16, 16)).astype(np.float32)
    for path, first, second in (("a.onnx", left, right), ("b.onnx", right, 1.5 * left)):
        nodes = [node("MatMul", "x u", "first"), node("MatMul", "x v", "second"), node("Mul", "first second", "y")]
        graphs.save(graphs.graph(nodes, [tensor("x", [16, 16])], [tensor("y")], u=first, v=second), path)
    assert layer_of(compared("a.onnx", "b.onnx"), "second_node")["added_error"] > 1  # Equal names are believed.
    spoiled.rename("b.onnx")
    found = compared("a.onnx", "b.onnx")
    assert (found["worst_layer"]["a_layers"], found["worst_layer"]["b_layers"]) == (["first_node"], ["n1"])
    assert layer_of(found, "second_node")["relative_error"] == 0


def test_mlps_that_are_listed_in_another_order_keep_their_products_apart():
    """The two products of an MLP have equal MACs."""
    for path, widths in (("a.onnx", (48, 64)), ("b.onnx", (64, 48))):
        net, ends = spoiled.Network([8, 32]), []
        for width in widths:
            net.random = np.random.default_rng(width)
            ends.append(net.dense(f"down{width}", net.dense(f"up{width}", "x", 32, width), width, 32))
        net.add("Mul", "join", *ends)
        net.weights["down64.w"] *= 1 if path == "a.onnx" else 1.5
        net.save(path)
    spoiled.rename("b.onnx")
    found = compared("a.onnx", "b.onnx")
    assert "down64" in found["worst_layer"]["a_layers"]
    assert [layer_of(found, name)["added_error"] for name in ("up48", "up64", "down48")] == [0, 0, 0]


def test_a_blank_first_example_does_not_hide_a_moved_scale():
    weights = np.random.default_rng(0).normal(size=(3, 16, 16)).astype(np.float32)
    for path, (w0, w1, w2) in (("a.onnx", weights), ("b.onnx", weights * np.float32([[[4]], [[0.25]], [[1.1]]]))):
        nodes = [node("MatMul", "x w0", "h0"), node("MatMul", "h0 w1", "h1"), node("MatMul", "h1 w2", "y")]
        graphs.save(graphs.graph(nodes, [tensor("x", [8, 16])], [tensor("y")], w0=w0, w1=w1, w2=w2), path)
    spoiled.write_examples([8, 16])
    np.save("inputs/0.npy", np.zeros([8, 16], np.float32))
    assert compared("a.onnx", "b.onnx", "--inputs", "inputs")["worst_layer"]["name"] == "y_node"


def test_an_error_that_no_compared_layer_has_is_called_unexplained():
    for path, more in (("a.onnx", []), ("b.onnx", [node("Softmax", "y", "p")])):
        nodes = [node("MatMul", "x w", "y"), *more]
        graphs.save(graphs.graph(nodes, [tensor("x", [8, 8])], [tensor(nodes[-1].output[0])], w=(8, 8)), path)
    assert "error-unexplained" in diagnostics(compared("a.onnx", "b.onnx"))


@pytest.mark.parametrize("is_renamed", [False, True])
def test_sizes_that_are_picked_in_another_order_are_no_error(is_renamed):
    picks = [node("Gather", "shape zero", "rows"), node("Gather", "shape one", "columns")]
    for path, order in (("a.onnx", picks), ("b.onnx", picks[::-1])):
        nodes = [node("MatMul", "x w", "h"), node("Shape", "h", "shape"), *order]
        nodes += [node("Mul", "rows columns", "count"), node("Reshape", "h count", "y")]
        numbers = {"zero": np.array([0]), "one": np.array([1])}
        graphs.save(graphs.graph(nodes, [tensor("x", ["n", 8])], [tensor("y")], w=(8, 32), **numbers), path)
    if is_renamed:
        spoiled.rename("b.onnx")
    assert compared("a.onnx", "b.onnx", "--shape", "x=2x8")["worst_layer"] is None
