"""Tests --inputs on the real runtimes: which examples run, what they cost, and how two sides share them."""

import os
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from support import executorch_models, gguf_models, graphs
from support.command import diagnostics, failure, result, row_of, run, text
from support.graphs import INT32, INT64, node, tensor
from support.tflite_models import Builder

LENGTHS = (4, 32, 9)
TOKENS = """
import torch
class Tokens(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.arange(80.0).reshape(10, 8))
    def forward(self, ids, mask):
        x = self.table[ids] * mask[..., None]
        return -(x @ x.transpose(1, 2))
def make(): return Tokens(), (torch.ones(1, 5, dtype=torch.int64), torch.ones(1, 5, dtype=torch.int64))
"""


def saved(examples, folder="set"):
    Path(folder).mkdir()
    for index, example in enumerate(examples):
        if isinstance(example, dict):
            np.savez(f"{folder}/{index}.npz", **example)
        else:
            np.save(f"{folder}/{index}.npy", example)
    return folder


def token_examples(names=("ids", "mask")):
    random = np.random.default_rng(0)
    return saved({name: random.integers(0, 10, (1, length)) for name in names} for length in LENGTHS)


def tokens_model(path="tokens.onnx", kind=INT64, names=("ids", "mask"), table=None):
    """The same function as TOKENS, with 8 × length² MACs."""
    nodes = [
        node("Gather", f"table {names[0]}", "rows"),
        node("Cast", names[1], "floats", to=graphs.FLOAT),
        node("Unsqueeze", "floats last", "column"),
        node("Mul", "rows column", "x"),
        node("Transpose", "x", "turned", perm=[0, 2, 1]),
        node("MatMul", "x turned", "scores"),
        node("Neg", "scores", "y"),
    ]
    inputs = [tensor(name, ["batch", "length"], kind) for name in names]
    table = np.arange(80, dtype="f").reshape(10, 8) if table is None else table
    return graphs.save(graphs.graph(nodes, inputs, [tensor("y")], table=table, last=np.array([2])), path)


@pytest.mark.parametrize("profiler", ["probe", "runtime"])
def test_each_example_runs_equally_often_and_has_its_own_macs(profiler):
    profile = run(tokens_model(), "--inputs", token_examples(), "--set", f"profiler={profiler}", runs=6)
    assert row_of(profile, "scores_node")["macs"] == 2 * sum(8 * length**2 for length in LENGTHS)
    assert profile["latency"]["runs"] == 6
    assert profile["memory"]["activations_bytes"] >= 4 * max(LENGTHS) ** 2
    assert "examples-left-out" not in diagnostics(profile)
    assert profile["model"]["inputs"][0]["shape"] is profile["model"]["outputs"][0]["shape"] is None


def with_time_enough(is_enough, *arguments, least_ms):
    """The result of a command with --time. A slow machine may get too little done, and is then given more time."""
    for factor in 1, 4, 16:
        found = result(*arguments, "--time", f"{factor * least_ms}ms")
        if is_enough(found):
            return found
    raise AssertionError(f"even the longest time was not enough: {diagnostics(found)}")


@pytest.mark.parametrize("pace", [(), ("--rate", "500/s")])
def test_a_time_is_rounded_to_whole_cycles(pace):
    arguments = ["run", tokens_model(), "--inputs", token_examples(), *pace]
    profile = with_time_enough(lambda found: "examples-left-out" not in diagnostics(found), *arguments, least_ms=200)
    assert profile["runs"] % len(LENGTHS) == profile["latency"]["runs"] % len(LENGTHS) == 0
    assert profile["macs_per_run"] == pytest.approx(np.mean([8 * length**2 for length in LENGTHS]), abs=1)


def test_a_part_of_a_set_has_the_rare_shape_and_a_warning():
    examples = saved(np.ones((1, 50 if index == 37 else 2, 64)) for index in range(40))
    profile = run(graphs.linear(), "--inputs", examples, runs=3)
    assert profile["macs_per_run"] == (2 + 50 + 2) // 3 * 64 * 32
    assert "only 3 of the 40 examples" in diagnostics(profile)["examples-left-out"]


@pytest.mark.parametrize("delegate", ["xnnpack", "none"])
def test_litert_is_resized_for_each_example(delegate):
    net = Builder()
    x = net.input("image", [1, 1, 1, 3])
    for free in x, net.conv("conv", x, 8, 3):
        net.free(free, 1, 2)
    examples = saved(np.ones((1, size, size, 3)) for size in (8, 96, 1, 20))
    profile = run(net.save("m.tflite"), "--inputs", examples, "--set", f"delegate={delegate}", runs=8)
    assert profile["macs_per_run"] == pytest.approx((8**2 + 96**2 + 1 + 20**2) * 8 * 27 / 4, abs=1)


def test_floats_for_a_quantized_input_are_real_values():
    for path, dtype in ("float.tflite", "float32"), ("int8.tflite", "int8"):
        net = Builder(dtype)
        x = net.input("x", [1, 4])
        net.add("twice", x, x)
        net.save(path)
    examples = saved([np.array([[0.5, -1, 2, 0.125]]), np.array([[3, 0, 0, -7.5]])])
    found = result("compare", "float.tflite", "int8.tflite", "--inputs", examples, "--runs", 1)
    assert found["outputs"][0]["max_abs_diff"] == 0
    np.save("set/2.npy", np.full((1, 4), 17.0))  # The largest is 127 × 0.125.
    assert "2.npy: its array: it holds 17, which is outside" in failure("run", "int8.tflite", "--inputs", examples)


def test_executorch_runs_shapes_within_its_bounds():
    options = ("--inputs", saved(np.ones((rows, 8)) for rows in (2, 7, 3)))
    assert run(executorch_models.free_batch(), *options, runs=3)["macs_per_run"] == 4 * 8 * 4
    np.save("set/3.npy", np.ones((9, 8)))
    assert "3.npy: ExecuTorch could not run it" in failure("run", executorch_models.free_batch(), *options)


def test_pytorch_gives_an_input_without_an_array_the_length_of_the_other():
    Path("m.py").write_text(TOKENS)
    profile = run("m.py:make", "--inputs", token_examples(["input0"]), runs=3)
    assert profile["macs_per_run"] == pytest.approx(np.mean([8 * length**2 for length in LENGTHS]), abs=1)
    assert '"input1"' in diagnostics(profile)["missing-array"]


def test_a_built_in_model_takes_examples_of_its_one_shape():
    shape = run("builtin:mobilenet_v3_small", runs=1)["model"]["inputs"][0]["shape"]
    examples = saved([np.zeros(shape), np.ones(shape, np.uint8)])
    assert run("builtin:mobilenet_v3_small", "--inputs", examples)["model"]["inputs"][0]["shape"] == shape
    np.save("set/2.npy", np.ones((1, 8, 8, 3)))
    assert "1x8x8x3 does not fit" in failure("run", "builtin:mobilenet_v3_small", "--inputs", examples)


def test_llama_cpp_refuses_examples(conda):
    gguf_models.Llama().write("m.gguf")
    error = failure("run", "m.gguf", "--inputs", token_examples(), env={"CONDA_PREFIX": conda("llama")})
    assert "takes no --inputs" in error


def test_compare_finds_a_difference_that_only_a_later_example_shows():
    table = np.arange(80, dtype="f").reshape(10, 8)
    table[7] *= 2
    models = tokens_model("a.onnx"), tokens_model("b.onnx", INT32, ("tokens", "weights"), table)
    examples = [{"ids": np.array([ids]), "mask": np.ones((1, len(ids)), int)} for ids in ([1, 2, 3], [7, 1], [4] * 9)]
    found = result("compare", *models, "--inputs", saved(examples), "--runs", 1)
    (a,) = onnxruntime.InferenceSession("a.onnx").run(None, examples[1])
    (b,) = onnxruntime.InferenceSession("b.onnx").run(None, {"tokens": [[7, 1]], "weights": [[1, 1]]})
    assert found["outputs"][0]["max_abs_diff"] == abs(a - b).max() > 0
    assert found["made_up_inputs"] is False
    assert found["a"]["latency"]["runs"] == found["b"]["latency"]["runs"] == 8 * len(examples)


@pytest.mark.long
def test_onnx_and_pytorch_share_examples_that_are_named_for_one():
    Path("m.py").write_text(TOKENS)
    found = result("compare", "m.py:make", tokens_model(), "--inputs", token_examples(), "--runs", 1)
    assert found["outputs"][0]["max_abs_diff"] == 0


def test_the_sides_may_have_sets_of_their_own_if_they_are_equally_large():
    few, more = saved([np.ones((1, 2, 64))], "few"), saved([np.ones((1, 2, 64))] * 2, "more")
    model = graphs.linear()
    assert "A has 1 example and B has 2" in failure("compare", model, model, "--inputs", few, "--b", f"inputs={more}")
    assert result("compare", model, model, "--b", f"inputs={more}", "--runs", 1)["outputs"][0]["max_abs_diff"] == 0


def test_tune_keeps_the_examples_and_their_batch():
    found = result("tune", tokens_model(), "--inputs", token_examples(), "--for", "throughput", "--time", "100ms")
    assert found["best"]["arguments"][-2:] == ["--inputs", "set"]
    assert "examples of one shape" in diagnostics(found)["fixed-batch"]
    assert not [trial for trial in found["trials"] if trial["outcome"] in ("failed", "changes the outputs")]


def test_tune_repeats_examples_of_one_shape_for_a_larger_batch():
    examples = saved(np.random.default_rng(seed).random((1, 3, 64)) for seed in range(3))

    def errors_of_batches(found):
        return [trial["relative_error"] for trial in found["trials"] if "batch_size" in trial["settings"]]

    arguments = ["tune", graphs.linear(), "--inputs", examples, "--for", "throughput"]
    assert max(errors_of_batches(with_time_enough(errors_of_batches, *arguments, least_ms=2000))) < 1e-5


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"idz": (1, 3), "mask": (1, 3)}, (), 'set/1.npz: the model has no input for its array "idz"'),
        ({"ids": (1, 3)}, (), 'set/1.npz: it has no array for input "mask", unlike set/0.npz'),
        ({"ids": (3,), "mask": (1, 3)}, (), 'set/1.npz: array "ids": the shape 3 does not fit input ids [batch, le'),
        ({"arr_0": (1, 3)}, (), 'no input for its array "arr_0"'),
        ({"ids": (1, 3), "mask": (1, 3)}, ("--input", "mask=1"), 'both this example and --input give input "mask"'),
        ({"ids": (1, 3), "mask": (1, 3)}, ("--shape", "1x3"), "both this example and --shape"),
        ({"ids": (1, 3), "mask": (1, 3)}, ("--shape", "length=3"), "both this example and --shape"),
    ],
)
def test_examples_that_do_not_suit_the_model_are_refused(arrays, options, cause):
    examples = saved(
        {k: np.ones(v, int) for k, v in shapes.items()} for shapes in ({"ids": (1, 2), "mask": (1, 2)}, arrays)
    )
    assert cause in failure("run", tokens_model(), "--inputs", examples, *options)


def test_an_input_without_an_array_may_come_from_input_and_a_spare_array_is_ignored():
    found = diagnostics(run(tokens_model(), "--inputs", token_examples(["ids", "label"]), "--input", "mask=1", runs=3))
    assert '"label"' in found["unused-array"]
    assert "missing-array" not in found


def test_a_spare_array_is_no_part_of_an_examples_shape():
    examples = saved(
        {"ids": np.ones((1, length), int), "mask": np.ones((1, length), int), "label": np.ones(index + 1)}
        for index, length in enumerate([4, 4, 4, 4, 9])
    )
    profile = run(tokens_model(), "--inputs", examples, runs=2)
    assert "which include all 2 shapes" in diagnostics(profile)["examples-left-out"]
    assert profile["macs_per_run"] == 8 * (4**2 + 9**2) // 2


@pytest.mark.parametrize(("command", "flag"), [("run", "-o"), ("run", "--html"), ("tune", "--html")])
def test_no_output_replaces_an_example(command, flag):
    examples = token_examples()
    before = Path("set/1.npz").read_bytes()
    os.symlink("set/1.npz", "link")
    assert "would replace" in failure(command, tokens_model(), "--inputs", examples, flag, "link")
    assert Path("set/1.npz").read_bytes() == before


def test_the_limit_of_a_set_is_compared_with_its_mean_run():
    model = graphs.save(
        graphs.graph([node("MatMul", "x w", "y")], [tensor("x", ["length", 256])], [tensor("y")], w=(256, 256))
    )
    examples = saved(np.ones((length, 256), "f") for length in (1, 1, 1, 1, 2048))
    profile = run(model, "--inputs", examples, "-o", "trace", runs=10)
    share = float(re.search(r"runs at ([\d.]+)%", text("report", "trace"))[1])
    assert share == pytest.approx(100 * profile["bound_ns"] / profile["latency"]["mean_ns"], abs=0.6)
