"""run --runtime all, on the real runtimes."""

import csv
import io
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import pytest

from support import graphs, tflite_models
from support.command import NO_RUNTIME, diagnostics, failure, result, text
from support.graphs import node, tensor

ALL = ("--runtime", "all", "--runs", 2)


def two_blocks():
    random = np.random.default_rng(0)
    nodes = [node("MatMul", "x v", "h", "/body/dense/MatMul"), node("MatMul", "h w", "y", "/head/MatMul")]
    weights = {"v": random.normal(size=(64, 128)).astype("f"), "w": random.normal(size=(128, 32)).astype("f")}
    return graphs.save(graphs.graph(nodes, [tensor("x", ["rows", 64])], [tensor("y")], **weights))


def by_runtime(found):
    return {point["varied"]["runtime"]: point for point in found["sweep"]}


def test_each_runtime_has_a_whole_profile_and_a_standing():
    model, x = two_blocks(), np.random.default_rng(1).normal(size=(16, 64)).astype("f")
    np.savez("example.npz", x=x)
    found = result("run", model, *ALL, "--inputs", "example.npz", "-o", "out.trace")
    points, ranking = by_runtime(found), found["ranking"]
    assert set(points) == {"onnxruntime", "openvino"}
    for runtime, point in points.items():
        assert (point["model"]["runtime"], point["macs_per_run"]) == (runtime, 16 * (64 * 128 + 128 * 32))
        assert result("report", f"out-{runtime}.trace")["ops"] == point["ops"]
        assert point["latency"]["load_ns"] > 0
    first, second = found["sweep"]
    low, high = second["interval"]
    assert (first["rank"], first["ratio"]) == (1, 1)
    assert low <= second["ratio"] <= high
    if low <= 1:
        assert second["rank"] == 1
    elif high >= 1.011:  # Within 1%, the two may tie although the interval excludes 1.
        assert second["rank"] == 2
    assert ranking["fastest"] == [runtime for runtime, point in points.items() if point["rank"] == 1]
    assert (ranking["reference"], ranking["made_up_inputs"], ranking["left_out"]) == ("onnxruntime", False, [])
    assert {block["path"] for block in ranking["blocks"] if None not in block["times_ns"].values()} >= {"body", "head"}

    ours = onnxruntime.InferenceSession(model).run(None, {"x": x})[0]
    theirs = openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})(x)[0]
    (output,) = points["openvino"]["outputs"]
    error = np.linalg.norm(theirs - ours) / np.linalg.norm(ours)
    assert output["relative_error"] == pytest.approx(error, rel=0.05, abs=1e-6)
    # The comparison gives that warning again, and the ranking must not repeat it.
    assert [entry["id"] for entry in found["diagnostics"]].count("lowered-precision") == (1 if error > 1e-4 else 0)


def test_a_lower_precision_is_noted_under_the_ranking_and_its_advice_works():
    model = two_blocks()
    is_lowered = (
        openvino.Core().compile_model(model, "CPU").get_property("INFERENCE_PRECISION_HINT") != openvino.Type.f32
    )
    setting = "openvino:INFERENCE_PRECISION_HINT=f32"
    printed = text("run", model, *ALL, "--shape", "8x64")
    assert printed.startswith(("Fastest: ", "Tie: "))
    assert (setting in printed) == is_lowered
    found = result("run", model, *ALL, "--shape", "8x64", "--threads", 2, "--set", setting)
    points = by_runtime(found)
    assert "lowered-precision" not in diagnostics(found)
    assert points["openvino"]["outputs"][0]["relative_error"] < 1e-5
    assert (points["onnxruntime"]["model"]["settings"], points["onnxruntime"]["model"]["threads"]) == ({}, 2)


def test_csv_has_a_line_for_each_runtime_of_a_tflite_file():
    tflite_models.mixed(Path("model.tflite"))
    rows = list(csv.DictReader(io.StringIO(text("run", "model.tflite", *ALL, "--format", "csv"))))
    assert sorted(row["runtime"] for row in rows) == ["litert", "openvino"]
    assert (rows[0]["rank"], rows[0]["ratio"]) == ("1", "1")
    assert float(rows[1]["low"]) <= float(rows[1]["ratio"]) <= float(rows[1]["high"])


def test_a_runtime_that_refuses_the_model_is_named_and_the_other_goes_on():
    model = graphs.save(graphs.graph([node("Det", "x", "y")], [tensor("x", [4, 4])], [tensor("y")]))
    with pytest.raises(Exception, match="Det"):
        openvino.Core().compile_model(model, "CPU")
    found = result("run", model, *ALL)
    ((point,), (left_out,)) = found["sweep"], found["ranking"]["left_out"]
    assert (point["model"]["runtime"], point["rank"], found["ranking"]["fastest"]) == ("onnxruntime", None, [])
    assert left_out["runtime"] == "openvino"
    assert "Det" in left_out["message"]
    assert {"runtime-left-out", "not-ranked"} <= set(diagnostics(found))
    for form in "text", "md", "csv":
        assert "Det" in text("run", model, *ALL, "--format", form)


def test_a_runtime_that_is_not_installed_is_named():
    libraries = Path(openvino.__file__).parent / "libs"
    printed = text("run", graphs.cnn(), *ALL, env={**NO_RUNTIME, "LD_LIBRARY_PATH": str(libraries)})
    assert printed.startswith("No ranking: only openvino ran the model")
    assert "pip install onnxruntime" in " ".join(printed.split())
    error = failure("run", "model.onnx", *ALL, env=NO_RUNTIME)
    assert "onnxruntime: " in error
    assert "openvino: " in error
    assert "for onnxruntime, install" in error


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--threads", "1,2"), "threads has several values"),
        (("--rate", "10/s"), "--rate"),
        (("--runtime-lib", "."), "--runtime-lib"),
        (("--set", "litert:x=1"), "onnxruntime, openvino"),
        (("--set", "openvino:=1"), "no key after the colon"),
    ],
)
def test_options_that_mean_nothing_for_all_are_refused(options, reason):
    assert reason in failure("run", graphs.cnn(), *ALL, *options, status=2)


def test_a_setting_that_one_runtime_lacks_is_an_error_that_shows_the_way_out():
    assert "RUNTIME:KEY=VALUE" in failure("run", graphs.cnn(), *ALL, "--set", "INFERENCE_PRECISION_HINT=f32")


def test_a_folder_is_refused_as_the_trace():
    Path("out").mkdir()
    assert "-o out: " in failure("run", graphs.cnn(), *ALL, "-o", "out")
    assert list(Path().glob("out-*")) == []


def test_a_large_error_is_written_as_a_plain_percentage():
    noise = graphs.graph([node("RandomNormalLike", "x", "y")], [tensor("x", [256, 256])], [tensor("y")])
    (row,) = (line for line in text("run", graphs.save(noise), *ALL).splitlines() if line[3:].startswith("openvino "))
    # The difference of two independent normal values has √2 times their spread.
    assert row.split()[-1] in {f"{percent}%" for percent in range(131, 152)}


def test_only_run_takes_all():
    assert "--runtime" in failure("tune", graphs.cnn(), "--runtime", "all", status=2)
