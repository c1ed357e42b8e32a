"""`compare` on models. A slowdown here is about ninefold, which no load can hide. `make calibrate` tries small ones."""

import contextlib
import csv
import io
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from support import executorch_models, graphs, mobilenet, tflite_models
from support.command import OPSCOPE, diagnostics, environment, failure, opscope, result, text
from support.graphs import node, tensor
from support.places import ROOT
from support.public_models import export
from support.waiting import TIMEOUT_SECONDS

QUICK = ("--runs", 16)
ENOUGH_FOR_A_VERDICT = ("--runs", "400")
CONVOLUTIONS = ("conv", "depthwise_conv")


def stack(path, prefix="conv", kernels=(1,) * 6, weights=None, after=None):
    """A chain of convolutions, each with a ReLU. `after` maps an index to the type of a node to insert after it."""
    nodes, value = [], "x"
    for i, kernel in enumerate(kernels):
        nodes.append(node("Conv", f"{value} w{i}", f"{prefix}{i}c", f"{prefix}{i}", pads=[kernel // 2] * 4))
        nodes.append(node("Relu", f"{prefix}{i}c", value := f"{prefix}{i}r"))
        if i in (after or {}):
            nodes.append(node(after[i], value, value := f"{prefix}{i}x", "extra"))
    nodes[-1].output[0] = "y"
    shapes = {f"w{i}": (32, 32, kernel, kernel) for i, kernel in enumerate(kernels)} | (weights or {})
    return graphs.save(graphs.graph(nodes, [tensor("x", [1, 32, 28, 28])], [tensor("y")], **shapes), path)


def compared(*arguments):
    return result("compare", *arguments)


def children_of(pid):
    return map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def paired(found, kinds=CONVOLUTIONS):
    return [row for row in found["layers"] if row["kind"] in kinds and row["a_ns"] and row["b_ns"]]


def test_a_widened_convolution_is_named_first_though_every_node_is_renamed():
    a, b = stack("a.onnx"), stack("b.onnx", "other", (1, 1, 1, 7, 1, 1))
    done = opscope("compare", a, b, *ENOUGH_FOR_A_VERDICT, "--fail-if-slower", "2%", "--format", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["gate"]) == (3, "slower", {"limit": 0.02, "failed": True})
    assert 1.02 < found["interval"][0] <= found["ratio"] <= found["interval"][1]
    assert (found["layers"][0]["name"], found["layers"][0]["b_layers"][0]) == ("conv3", "other3")
    assert {row["name"]: row["b_layers"][0] for row in paired(found)} == {f"conv{i}": f"other{i}" for i in range(6)}
    assert found["difference_ns"] == round(found["a"]["latency"]["median_ns"] * (found["ratio"] - 1))


def test_the_gate_passes_a_faster_side_and_one_that_is_slower_by_less():
    a, b = stack("a.onnx"), stack("b.onnx", kernels=(1, 1, 1, 7, 1, 1))
    assert compared(b, a, *ENOUGH_FOR_A_VERDICT, "--fail-if-slower", "0")["verdict"] == "faster"
    assert compared(a, b, *QUICK, "--fail-if-slower", "100000%")["gate"]["failed"] is False


def test_the_same_model_has_the_same_outputs_and_every_layer_on_both_sides():
    model = graphs.loop_around_if()
    found = compared(model, model, *QUICK, "--b", "graph_optimization_level=disable")
    assert found["outputs"] == [{"name": "y", "max_abs_diff": 0, "cosine": 1, "relative_error": 0, "problem": None}]
    assert len(paired(found, ["matmul"])) == 3
    assert (found["pairs"], found["a"]["latency"]["runs"], found["b"]["latency"]["profiled"]) == (8, 16, False)
    assert found["b"]["peak_bytes"] > 0


def test_names_that_moved_to_other_layers_do_not_mislead():
    a = stack("a.onnx", kernels=(1, 3, 5))
    b = onnx.load(a)
    convolutions = [layer for layer in b.graph.node if layer.op_type == "Conv"]
    convolutions[0].name, convolutions[2].name = "conv2", "conv0"
    onnx.save(b, "b.onnx")
    rows = paired(compared(a, "b.onnx", *QUICK))
    assert {row["name"]: row["b_layers"][0] for row in rows} == {"conv0": "conv2", "conv1": "conv1", "conv2": "conv0"}


def test_branches_are_aligned_in_whatever_order_the_file_lists_them():
    def branches(path, prefix, order):
        lists = {
            "short": [node("Conv", "x w", "s", prefix + "short")],
            "long": [node("Conv", "x v", "l1", prefix + "long1"), node("Conv", "l1 w", "l2", prefix + "long2")],
            "wide": [node("Conv", "x k", "d", prefix + "wide", pads=[1] * 4)],
        }
        nodes = [*(layer for name in order for layer in lists[name]), node("Concat", "s l2 d", "y", axis=1)]
        weights = {"w": (8, 8, 1, 1), "v": (8, 8, 1, 1), "k": (8, 8, 3, 3)}
        return graphs.save(graphs.graph(nodes, [tensor("x", [1, 8, 8, 8])], [tensor("y")], **weights), path)

    a, b = branches("a.onnx", "a_", ["short", "long", "wide"]), branches("b.onnx", "b_", ["wide", "long", "short"])
    rows = paired(compared(a, b, *QUICK))
    assert sorted(row["name"][2:] for row in rows) == ["long1", "long2", "short", "wide"]
    assert all(row["name"][2:] == row["b_layers"][0][2:] for row in rows)


def test_a_layer_on_one_side_has_null_on_the_other():
    found = compared(stack("a.onnx"), stack("b.onnx", after={2: "Softmax"}), *QUICK)
    (row,) = (row for row in found["layers"] if row["kind"] == "softmax")
    assert (row["name"], row["a_ns"], row["a_layers"], row["b_layers"]) == ("extra", None, [], ["extra"])
    assert len(paired(found)) == 6


def test_unrelated_models_get_a_warning():
    assert "different models" in diagnostics(compared(stack("a.onnx"), graphs.cnn(), *QUICK))["unrelated-models"]


@pytest.mark.long
def test_a_side_that_hides_its_convolutions_has_no_table_of_layers():
    models = ROOT / "tests" / "programs" / "slow_torch.py"
    found = compared(f"{models}:resnet", f"{models}:resnet_optimized", "--runs", 2)
    assert "most of B's time" in diagnostics(found)["no-layers"]
    assert "unrelated-models" not in diagnostics(found)
    assert found["layers"] == []


def test_corrupted_weights_show_in_the_outputs_as_numpy_finds_them():
    noise = np.random.default_rng(1).normal(size=(32, 32, 1, 1)).astype(np.float32)
    models = stack("a.onnx"), stack("b.onnx", weights={"w5": noise})
    image = np.random.default_rng(2).random((1, 32, 28, 28), np.float32)
    np.save("x.npy", image)
    a, b = (onnxruntime.InferenceSession(model).run(None, {"x": image})[0].ravel().astype(float) for model in models)
    found = compared(*models, *QUICK, "--input", "x=x.npy")
    (output,) = found["outputs"]
    assert output["max_abs_diff"] == pytest.approx(abs(a - b).max(), rel=1e-4)
    assert output["cosine"] == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), rel=1e-4)
    assert output["relative_error"] == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(a), rel=1e-4)
    assert 'do not compute the same "y"' in diagnostics(found)["outputs-differ"]
    assert found["made_up_inputs"] is False


def test_it_says_when_the_outputs_were_compared_on_made_up_inputs():
    sides = (graphs.cnn(), graphs.cnn(), *QUICK)
    assert compared(*sides)["made_up_inputs"] is True
    assert "made-up" in text("compare", *sides).replace("made up", "made-up")


def test_an_output_that_is_not_finite_is_no_match():
    broken = stack("b.onnx", weights={"w5": np.full((32, 32, 1, 1), np.inf, np.float32)})
    (output,) = compared(stack("a.onnx"), broken, *QUICK)["outputs"]
    assert (output["cosine"], output["max_abs_diff"]) == (None, None)
    assert output["problem"].startswith("B has NaN or infinity")


def test_channels_first_and_channels_last_get_the_same_image():
    def model(path, before, shape):
        nodes = [before, node("Conv", "image w", "y")]
        return graphs.save(graphs.graph(nodes, [tensor(before.input[0], shape)], [tensor("y")], w=(4, 3, 3, 3)), path)

    a = model("a.onnx", node("Identity", "x", "image"), [1, 3, 8, 6])
    b = model("b.onnx", node("Transpose", "pixels", "image", perm=[0, 3, 1, 2]), [1, 8, 6, 3])
    for sides in (a, b), (b, a):
        assert compared(*sides, *QUICK)["outputs"][0]["max_abs_diff"] < 1e-5


def test_each_side_takes_options_of_its_own():
    model = graphs.linear()
    found = compared(model, model, *QUICK, "--shape", "1x2x64", "--b", "shape=1x5x64", "--a", "threads=2")
    assert [found[side]["model"]["inputs"][0]["shape"] for side in "ab"] == [[1, 2, 64], [1, 5, 64]]
    assert [found[side]["model"]["threads"] for side in "ab"] == [2, 1]
    assert found["outputs"] == []
    assert "cannot take the same input" in diagnostics(found)["outputs-not-compared"]


def cores_of_workers(*options):
    """The sets of cores that a comparison's workers were seen to be restricted to."""
    command = [OPSCOPE, "compare", graphs.cnn(), graphs.cnn(), "--runs", "80", "--rate", "100/s", *options]
    running = subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL)
    seen = set()
    while running.poll() is None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            seen.update(frozenset(os.sched_getaffinity(worker)) for worker in children_of(running.pid))
        time.sleep(0.005)
    assert running.returncode == 0
    return seen


def test_only_sides_that_surely_have_one_thread_are_pinned_to_a_core():
    every_core = frozenset(os.sched_getaffinity(0))
    assert any(len(cores) == 1 for cores in cores_of_workers())
    # Another provider may bring a thread pool of its own.
    other = next(name for name in onnxruntime.get_available_providers() if not name.startswith("CPU"))
    assert cores_of_workers("--b", f"provider={other}") == {every_core}
    assert cores_of_workers("--b", "env.OMP_NUM_THREADS=2") == {every_core}


def test_no_process_is_started_for_what_an_earlier_one_has_shown():
    """The dynamic loader writes one log for each worker."""
    Path("logs").mkdir()
    logged = ("--set", "env.LD_DEBUG=statistics", "--set", f"env.LD_DEBUG_OUTPUT={Path('logs/worker').resolve()}")
    found = compared(graphs.cnn(), graphs.cnn(), "--runs", 8, "--b", "threads=2", "--fail-if-error", "1%", *logged)
    assert (found["gate"]["error_unsure"], len(paired(found))) == (False, 2)
    first_runs, timed, profiled, unoptimized = 2, 16, 2, 1
    assert len(os.listdir("logs")) == first_runs + timed + profiled + unoptimized


@pytest.mark.parametrize("profiler", ["probe", "runtime"])
def test_a_slow_side_has_its_layers_with_either_profiler(profiler):
    """B's runs take over 100 ms on most machines, so it is profiled after fewer warm-up runs."""
    a, b = stack("a.onnx"), stack("b.onnx", kernels=(1, 1, 1, 71, 1, 1))
    found = compared(a, b, "--time", "1ms", "--set", f"profiler={profiler}")
    assert (found["layers"][0]["name"], len(paired(found))) == ("conv3", 6)


def test_two_builds_of_a_runtime(older_onnxruntime):
    found = compared(graphs.cnn(), graphs.cnn(), *QUICK, "--b", f"runtime-lib={older_onnxruntime('1.23.2')[1]}")
    versions = [found[side]["model"]["runtime_version"] for side in "ab"]
    assert versions == [onnxruntime.__version__, "1.23.2"]
    assert len(paired(found)) == 2


@pytest.mark.parametrize("form", ["qdq", "operators", "dynamic"])
def test_float_and_int8_mobilenet_align_all_52_convolutions(form):
    rows = paired(compared(mobilenet.onnx_file(), mobilenet.onnx_file(form), "--runs", 8))
    assert len(rows) == 52
    assert all(row["b_layers"][0].removesuffix("_quant") == row["name"] for row in rows)


def test_pytorch_and_onnx_runtime_align_all_52_convolutions():
    """It compares saved traces, because comparing the models would start PyTorch ten times."""
    for name, model in ("a", mobilenet.FUNCTION), ("b", mobilenet.onnx_file()):
        text("run", model, "--runs", 2, "-o", name)
    ours = [name for name, module in mobilenet.make()[0].named_modules() if type(module).__name__ == "Conv2d"]
    theirs = [layer.name for layer in onnx.load(mobilenet.onnx_file()).graph.node if layer.op_type == "Conv"]
    rows = paired(compared("a", "b"))
    assert {row["name"]: row["b_layers"][0] for row in rows} == dict(zip(ours, theirs, strict=True))
    assert len(rows) == 52
    (stem,) = (row for row in rows if row["name"] == "features.0.0")
    assert stem["a_layers"] == ["features.0.0", "features.0.1", "features.0.2"]


def test_pytorchs_example_goes_to_onnx_runtime():
    Path("model.py").write_text(
        "import torch\n"
        "module = torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.Linear(8, 4))\n"
        "def make(): return module, torch.randint(50, (2, 6))"
    )
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.Linear(8, 4))
    export(module, (torch.ones(2, 6, dtype=torch.int64),), "b.onnx", dynamic_shapes=[{0: "batch", 1: "length"}])
    found = compared("model.py:make", "b.onnx", "--runs", 8)
    assert found["b"]["model"]["inputs"][0]["shape"] == [2, 6]
    assert found["outputs"][0]["max_abs_diff"] < 1e-5
    assert [row["name"] for row in paired(found, ["matmul"])] == ["1"]


def test_executorch_with_and_without_its_delegate():
    found = compared(executorch_models.mixed(False), executorch_models.mixed(True), "--runs", 8)
    assert (len(paired(found)), len(paired(found, ["matmul"]))) == (2, 2)
    assert found["outputs"][0]["cosine"] is not None


def test_litert_with_and_without_its_delegate():
    model = tflite_models.mobilenet_v2()
    found = compared(model, model, "--runs", 8, "--b", "delegate=none")
    assert [row["name"] for row in paired(found)] == [row["b_layers"][0] for row in paired(found)]
    assert len(paired(found)) == 52
    assert found["outputs"][0]["relative_error"] < 1e-3


def test_a_quantized_input_and_output_count_as_the_numbers_that_they_stand_for(shared):
    found = compared(*(shared / f"models/resnet8_cifar_{form}.tflite" for form in ("float", "int8")), *QUICK)
    assert found["outputs"][0]["cosine"] > 0.95
    assert found["outputs"][0]["max_abs_diff"] < 0.2  # The outputs are probabilities.
    assert len(paired(found)) == 9


def test_a_language_models_logits_are_compared(shared, conda):
    model = shared / "models/stories260K.gguf"
    options = ("--runs", 8, "--set", "prompt=8", "--set", "generate=2", "--a", "flash_attn=0", "--b", "flash_attn=1")
    (output,) = result("compare", model, model, *options, env={"CONDA_PREFIX": conda("llama")})["outputs"]
    assert output["name"] == "logits"
    assert output["cosine"] > 0.999


def test_a_workers_warning_names_its_side(shared, conda):
    model = shared / "models/stories260K.gguf"
    options = ("--runs", 8, "--set", "prompt=8", "--set", "generate=2", "--b", "gpu_layers=2")
    found = result("compare", model, model, *options, env={"CONDA_PREFIX": conda("llama")})
    assert diagnostics(found)["setting-ignored"].startswith("B: ")


def test_names_stay_text_in_every_format():
    name = "=1+1|<b>\x1b[2J"
    sides = (graphs.linear("a.onnx", name), graphs.linear("b.onnx"), *QUICK, "--shape", "1x2x64")
    assert "\x1b" not in text("compare", *sides)
    assert "| =1+1\\|&lt;b&gt;" in text("compare", *sides, "--format", "md")
    rows = list(csv.DictReader(io.StringIO(text("compare", *sides, "--format", "csv"))))
    assert rows[0]["name"].startswith("'=1+1")
    assert sum(int(row["change_ns"]) for row in rows[:-1]) == int(rows[-1]["change_ns"])


def test_the_example_for_ci_fails_a_commit_that_made_the_model_slower():
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    stack("model.onnx")
    for command in ["init", "-q"], ["add", "model.onnx"], ["commit", "-qm", "Add a model"]:
        subprocess.run([*git, *command], check=True)
    stack("model.onnx", kernels=(1, 1, 1, 7, 1, 1))
    script = [ROOT / "examples/compare-in-ci.sh", "HEAD", "model.onnx", *ENOUGH_FOR_A_VERDICT]
    path = f"{OPSCOPE.parent}:{os.environ['PATH']}"
    done = subprocess.run(script, env=environment(PATH=path), capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(":")[0]) == (3, "### Slower")
    assert "\n| conv3 | conv |" in done.stdout


def test_ctrl_c_judges_the_pairs_that_had_ended():
    model = graphs.cnn()
    command = [OPSCOPE, "compare", model, model, "--runs", "8000", "--rate", "4000/s", "--format", "json"]
    running = subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    workers = set()
    while len(workers) < 10 and running.poll() is None:
        workers.update(children_of(running.pid))
        time.sleep(0.02)
    running.send_signal(signal.SIGINT)
    output, warnings = running.communicate(timeout=TIMEOUT_SECONDS)
    assert (running.returncode, "interrupted" in warnings) == (130, True)
    assert 1 <= json.loads(output)["pairs"] < 8


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--b", "threads=0"], 2, "not a number"),
        (["--a", "threads"], 2, "KEY=VALUE"),
        (["--fail-if-slower", "2"], 2, "percentage"),
        (["--margin", "-1%"], 2, "percentage"),
        (["--time", "1s", "--runs", "5"], 2, "exclude"),
        (["--b", "speed=high"], 1, 'B: ONNX Runtime has no setting "speed"'),
    ],
)
def test_bad_options_are_named(options, status, words):
    assert words in failure("compare", graphs.cnn(), graphs.cnn(), *options, status=status)


def test_a_side_that_is_neither_model_nor_profile_is_named():
    Path("notes.txt").write_text("hello")
    assert "notes.txt: not a profile" in failure("compare", graphs.cnn(), "notes.txt")
    assert "absent.onnx" in failure("compare", "absent.onnx", graphs.cnn())
