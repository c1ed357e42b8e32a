"""Each command with --on, against a real OpenSSH server."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import opscope as package
from support import graphs, ssh_server, tflite_models
from support.command import NO_RUNTIME, failure, operators, opscope, result, run, text
from support.gguf_models import Llama
from support.graphs import graph, node, save, tensor

ON = ("--on", "ssh:board")
AWKWARD = "-a b'c\"d $(touch x) `e`;\\*\n"


def layers(profile):
    return sorted((row["layers"], row["macs"]) for row in operators(profile) if row["macs"])


def assert_runs_as_here(*arguments):
    there, here = run(*arguments, *ON), run(*arguments)
    assert there["model"] == here["model"] | {"target": "ssh:board"}
    assert layers(there) == layers(here) != []


def test_a_run_brings_back_a_trace_that_report_reads(board):
    profile = run(graphs.cnn(), *ON, "-o", "kept.trace")
    assert profile["macs_per_run"] == graphs.CNN_MACS
    assert (profile["model"]["name"], profile["model"]["target"]) == ("model.onnx", "ssh:board")
    assert result("report", "kept.trace") == profile
    assert "on ssh:board" in text("report", "kept.trace")
    assert sorted(path.name for path in Path().iterdir()) == ["kept.trace", "model.onnx"]
    assert list((board.store / "jobs").iterdir()) == []


@pytest.mark.parametrize("make", [lambda: "builtin:mobilenet_v3_small", lambda: tflite_models.mixed("model.tflite")])
def test_a_model_has_the_layers_and_macs_of_a_local_run(board, make):
    assert_runs_as_here(make())


def test_llama_cpp_is_sent_with_the_libraries_that_it_opens(board, conda):
    # A prompt this long goes to the BLAS library, which opens its kernels only then.
    arguments = [Llama().write("model.gguf"), "--runtime-lib", f"{conda('llama')}/lib", "--set", "prompt=64"]
    assert_runs_as_here(*arguments, "--set", "generate=2")


def test_a_sweep_measures_each_point_there(board):
    points = result("run", graphs.linear(), "--shape", "1x2x64,1x3x64", "--runs", 2, *ON)["sweep"]
    assert [point["macs_per_run"] for point in points] == [2 * 64 * 32, 3 * 64 * 32]
    assert [point["model"]["target"] for point in points] == ["ssh:board"] * 2


def test_the_expected_time_comes_back(board):
    done = opscope("run", graphs.cnn(), "--runs", 3, "--rate", "1/s", *ON, env={"OPSCOPE_NO_PROGRESS": ""})
    assert "progress: profiling will take about " in done.stderr


def test_every_runtime_is_ranked_there(board):
    found = result("run", graphs.cnn(), "--runtime", "all", "--runs", 2, *ON)
    targets = {point["model"]["runtime"]: point["model"]["target"] for point in found["sweep"]}
    assert targets == {"onnxruntime": "ssh:board", "openvino": "ssh:board"}
    assert (found["sweep"][0]["rank"], found["ranking"]["pairs"]) == (1, 8)


def test_compare_tells_two_models_of_one_name_apart(board):
    for name, scale in ("a", 1), ("b", 2):
        Path(name).mkdir()
        weights = np.full((64, 32), scale, "float32")
        save(
            graph([node("MatMul", "x w", "y", "product")], [tensor("x", [1, 64])], [tensor("y")], w=weights),
            f"{name}/m.onnx",
        )
    found = result("compare", "a/m.onnx", "b/m.onnx", "--input", "x=1", "--runs", 8, "--accuracy", *ON)
    assert (found["a"]["name"], found["b"]["name"]) == ("a/m.onnx", "b/m.onnx")
    assert [layer["name"] for layer in found["layers"]] == ["product"]
    assert found["outputs"][0]["max_abs_diff"] == 64
    assert (found["worst_layer"]["name"], found["worst_layer"]["added_error"]) == ("product", 1)


def test_compare_takes_a_saved_profile_as_one_side(board):
    run(graphs.cnn(), *ON, "-o", "before.trace", runs=8)
    found = result("compare", "before.trace", "model.onnx", "--runs", 8, *ON)
    assert (found["b"]["model"]["target"], found["layers"] != []) == ("ssh:board", True)


def test_tune_gives_a_command_with_the_users_paths(board):
    np.save("x.npy", np.ones((1, 3, 16, 16), "float32"))
    tuning = result("tune", graphs.cnn(), "--input", "x=x.npy", "--time", "500ms", *ON)
    assert tuning["start"]["arguments"] == ["model.onnx", "--threads", "1", "--input", "x=x.npy", *ON]
    assert tuning["knobs"] == result("tune", "model.onnx", "--time", "200ms")["knobs"]
    run(*tuning["best"]["arguments"])


@pytest.mark.parametrize("command", ["run --threads 1,2 --runs 2", "compare model.onnx --runs 8", "tune --time 200ms"])
def test_the_text_says_where_it_was_measured(board, command):
    assert "on ssh:board" in text(*command.split(), graphs.cnn(), *ON).partition("To try it")[0]


def test_bench_prints_its_rows_and_writes_its_file_here(board):
    flags = ["--benchmark_filter=FP32MobileNetV3Small", "--benchmark_min_time=0.001"]
    printed = text("bench", *flags, "--on=ssh:board", "--benchmark_format=json", "--benchmark_out=saved results.json")
    for document in json.loads(printed), json.loads(Path("saved results.json").read_text()):
        assert [row["run_name"] for row in document["benchmarks"]] == ["FP32MobileNetV3Small/real_time"]
        assert document["context"]["executable"].startswith(str(board.store))
    refused = opscope("bench", *ON, "--no-such-flag")
    assert (refused.returncode, "is not a flag" in refused.stderr) == (1, True)


def test_machine_gives_the_targets_peaks(board):
    # The command may use one core, and the target's login may use all.
    cores = os.sched_getaffinity(0)
    there = result("machine", *ON, preexec_fn=lambda: os.sched_setaffinity(0, [min(cores)]))["machine"]
    assert there["cores"] == len(cores)
    assert there["peaks"]["compute"]


def test_cores_are_chosen_on_the_target(board):
    core = max(os.sched_getaffinity(0))
    assert result("machine", *ON, "--cores", core)["machine"]["used_cores"] == [core]
    assert run(graphs.cnn(), *ON, "--cores", core)["machine"]["used_cores"] == [core]
    flags = ["--benchmark_filter=FP32MobileNetV3Small", "--benchmark_min_time=0.001", "--benchmark_format=json"]
    assert json.loads(text("bench", *ON, "--cores", core, *flags))["context"]["cores"] == str(core)
    assert "core 5000 does not exist" in failure("run", graphs.cnn(), *ON, "--cores", 5000)


def test_doctor_tries_the_runtimes_that_run_would_use(board):
    runtimes = {runtime["name"]: runtime for runtime in result("doctor", *ON)["runtimes"]}
    assert runtimes["onnxruntime"]["library"].startswith(f"sent from {sys.prefix}")
    assert [runtimes[name]["profiler"] for name in ("xnnpack", "onnxruntime", "litert")] == ["probe"] * 3
    assert "the target's own Python package" in runtimes["pytorch"]["problem"]


def test_the_python_functions_take_a_target(board):
    assert package.run(graphs.cnn(), on="ssh:board", runs=2).model.target == "ssh:board"
    assert package.compare("model.onnx", "model.onnx", on="ssh:board", runs=8).layers != []


def test_weights_in_other_files_go_with_the_model(board):
    Path("folder/weights").mkdir(parents=True)
    model = onnx.load(graphs.cnn())
    onnx.save(model, "folder/split.onnx", save_as_external_data=True, location="weights/all.bin", size_threshold=0)
    assert run("folder/split.onnx", *ON)["macs_per_run"] == graphs.CNN_MACS


def test_openvino_goes_with_its_plugins_and_an_ir_with_its_weights(board, openvino_files):
    for name in "cnn.xml", "cnn.onnx":
        there, here = (run(openvino_files / name, "--runtime", "openvino", *target) for target in (ON, ()))
        assert (there["profiler"], there["macs_per_run"]) == ("probe", here["macs_per_run"])


def test_weights_outside_the_models_folder_get_the_runtimes_own_error(board):
    model = onnx.load(graphs.cnn())
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "/w")
    model.graph.initializer[0].ClearField("raw_data")
    Path("folder").mkdir()
    Path("folder/model.onnx").write_bytes(model.SerializeToString())
    assert failure("run", "folder/model.onnx", *ON).startswith("error: ssh:board: folder/model.onnx: ")


def test_examples_go_with_the_model_and_errors_name_them_as_given(board):
    Path("examples").mkdir()
    for width in 2, 6:
        np.savez(f"examples/{width}.npz", x=np.ones((1, width, 64), "float32"))
    assert run(graphs.linear(), "--inputs", "examples", *ON, runs=4)["macs_per_run"] == 4 * 64 * 32
    np.savez("examples/9.npz", x=np.ones((1, 2, 63), "float32"))
    here = failure("run", "model.onnx", "--inputs", "examples/")
    assert failure("run", "model.onnx", "--inputs", "examples/", *ON) == here.replace("error: ", "error: ssh:board: ")


def test_awkward_names_stay_text(board):
    Path(AWKWARD).mkdir()
    np.save(f"{AWKWARD}/{AWKWARD}.npy", np.ones((1, 5, 64), "float32"))
    folder = "-a b'c\"d (touch x) `e`\\*"
    arguments = ["--input", f"x={AWKWARD}/{AWKWARD}.npy", "--runs", 2, *ON, "--format", "json"]
    model = graphs.linear(f"{AWKWARD}.onnx")
    profile = json.loads(text("run", *arguments, "--", model, env={"OPSCOPE_TARGET_FOLDER": folder}))
    assert (profile["model"]["name"], profile["macs_per_run"]) == (model, 5 * 64 * 32)
    assert {path.name for path in board.home.iterdir()} - {".bashrc", ".cache"} == {folder}
    shutil.rmtree(board.home / folder)


def test_the_targets_own_library_serves_when_this_machine_has_none(board):
    (library,) = Path(sys.prefix).glob("lib/*/site-packages/onnxruntime/capi/libonnxruntime.so*")
    alone = NO_RUNTIME | {"PATH": str(board.folder / "bin")}
    assert "pip install onnxruntime" in failure("run", graphs.cnn(), *ON, env=alone)
    # A folder of the same name on this machine must not hide the target's.
    for place in Path(), board.home:
        (place / "lib").mkdir()
    shutil.copy(library, board.home / "lib")
    assert run("model.onnx", "--runtime-lib", "lib", *ON)["macs_per_run"] == graphs.CNN_MACS
    shutil.rmtree(board.home / "lib")


def test_pytorch_uses_the_targets_own_package(board):
    Path("layer.py").write_text("import torch\ndef linear(): return torch.nn.Linear(8, 4)")
    Path("model.py").write_text("import layer, torch\ndef make(): return layer.linear(), torch.ones(2, 8)")
    assert "PyTorch needs the target's own Python package" in failure("run", "model.py:make", *ON)
    with ssh_server.serve(hidden=[Path.cwd()], hide_checkout=False) as server:
        (server.home / ".bashrc").write_text(f"export VIRTUAL_ENV={sys.prefix}")
        assert run("model.py:make", *ON, env=server.env)["macs_per_run"] == 2 * 8 * 4
