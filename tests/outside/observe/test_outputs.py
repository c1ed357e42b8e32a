"""The outputs' error in the verdict, `--fail-if-error`, and the agreement of predictions."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch

from support import graphs, spoiled
from support.accuracy import compared
from support.command import diagnostics, failure, opscope, result, text
from support.graphs import node, tensor


def scaled(path, factor):
    """Multiplies only the values above 10 by `factor`."""
    nodes = [node("Greater", "x ten", "large"), node("Mul", "x factor", "more"), node("Where", "large more x", "y")]
    numbers = {"ten": np.array(10, np.float32), "factor": np.array(factor, np.float32)}
    return graphs.save(graphs.graph(nodes, [tensor("x", [4])], [tensor("y")], **numbers), path)


def classifier(path, weights, softmax=False):
    nodes = [node("MatMul", "x w", "y"), *([node("Softmax", "y", "p")] if softmax else [])]
    outputs = [tensor(nodes[-1].output[0])]
    return graphs.save(graphs.graph(nodes, [tensor("x", [50, 16])], outputs, w=weights.astype(np.float32)), path)


@pytest.mark.parametrize(("limit", "status"), [("4%", 3), ("6%", 0)])
def test_the_gate_sees_an_error_on_any_example(limit, status):
    spoiled.write_examples([4], 100)
    np.save("inputs/77.npy", np.full(4, 20, np.float32))
    sides = scaled("a.onnx", 1), scaled("b.onnx", 1.05)
    done = opscope("compare", *sides, "--inputs", "inputs", "--runs", 8, "--fail-if-error", limit, "--format", "json")
    found = json.loads(done.stdout)
    assert done.returncode == status
    assert found["outputs"][0]["relative_error"] == pytest.approx(0.05)
    assert found["outputs"][0]["example"] == "inputs/77.npy"
    assert found["gate"]["failed"] == found["gate"]["error_failed"] == (status == 3)
    assert found["verdict"] in ("same", "faster", "slower", "unsure")


def test_a_nan_fails_the_gate():
    sides = scaled("a.onnx", 1), scaled("b.onnx", np.nan)
    done = opscope("compare", *sides, "--input", "x=20", "--runs", 8, "--fail-if-error", "1000%")
    assert done.returncode == 3
    assert done.stdout.splitlines()[0].endswith(" outputs do not match")


@pytest.mark.parametrize("example", [0, 2])
def test_a_nan_names_its_example(example):
    spoiled.write_examples([4], 3)
    np.save(f"inputs/{example}.npy", np.full(4, 20, np.float32))
    found = result("compare", scaled("a.onnx", 1), scaled("b.onnx", np.nan), "--inputs", "inputs", "--runs", 8)
    assert found["outputs"][0]["problem"].endswith(f", on inputs/{example}.npy")


def test_outputs_that_cannot_be_compared_leave_the_gate_unsure():
    sides = scaled("a.onnx", 1), graphs.cnn("b.onnx")
    found = result("compare", *sides, "--runs", 8, "--fail-if-error", "1%")
    assert found["gate"]["error_unsure"]
    assert "outputs' error" in diagnostics(found)["gate-unsure"]
    assert opscope("compare", *sides, "--runs", 8, "--fail-if-error", "1%", "--fail-if-unsure").returncode == 3


def test_an_example_that_b_cannot_run_fails_the_gate():
    for path, rows in (("a.onnx", 10), ("b.onnx", 5)):
        table = np.ones((rows, 4), np.float32)
        graphs.save(
            graphs.graph(
                [node("Gather", "table x", "y")], [tensor("x", [1], graphs.INT64)], [tensor("y")], table=table
            ),
            path,
        )
    Path("inputs").mkdir()
    for index in range(3000):
        np.save(f"inputs/{index:04}.npy", np.array([7 if index == 2345 else 1]))
    done = opscope("compare", "a.onnx", "b.onnx", "--inputs", "inputs", "--runs", 8, "--fail-if-error", "1%")
    assert done.returncode == 3
    assert "2345.npy" in done.stderr


@pytest.mark.long
def test_values_past_the_limit_leave_the_gate_unsure():
    size = np.array([2**24 + 1])
    graphs.save(graphs.graph([node("Expand", "x size", "y")], [tensor("x", [1])], [tensor("y")], size=size))
    assert result("compare", "model.onnx", "model.onnx", "--runs", 8, "--fail-if-error", "1%")["gate"]["error_unsure"]


def test_a_gate_on_error_alone_does_not_judge_the_time():
    found = result(
        "compare", graphs.cnn(), "model.onnx", "--runs", 8, "--margin", 0, "--fail-if-error", "1%", "--fail-if-unsure"
    )
    assert not found["gate"]["failed"]


@pytest.mark.parametrize("form", ["text", "md"])
def test_a_large_error_stands_in_the_first_line(form):
    def first_line(factor):
        sides = scaled("a.onnx", 1), scaled("b.onnx", factor)
        return text("compare", *sides, "--input", "x=20", "--runs", 8, "--format", form).splitlines()[0]

    assert first_line(1.15).endswith(" outputs are 15% off")
    assert "outputs" not in first_line(1.001)


@pytest.mark.parametrize("softmax", [False, True])
def test_a_classifier_has_pytorchs_divergence(softmax):
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.3, (16, 10))
    noisy = weights + random.normal(0, 0.1, weights.shape)
    x = np.concatenate(spoiled.write_examples([50, 16]))
    p, q = (torch.from_numpy(x @ side).log_softmax(1) for side in (weights, noisy))

    sides = classifier("a.onnx", weights, softmax), classifier("b.onnx", noisy, softmax)
    (output,) = compared(*sides, "--inputs", "inputs")["outputs"]
    assert output["top1_agreement"] == pytest.approx((p.argmax(1) == q.argmax(1)).double().mean().item())
    divergence = torch.nn.functional.kl_div(q, p, reduction="batchmean", log_target=True)
    assert output["kl_divergence"] == pytest.approx(divergence.item(), rel=1e-4)


def test_other_outputs_are_not_taken_for_predictions():
    (output,) = compared(graphs.linear(), "model.onnx", "--shape", "x=2x5x64")["outputs"]
    assert "top1_agreement" not in output


def test_csv_has_the_errors():
    sides = scaled("a.onnx", 1), scaled("b.onnx", 1.5)
    printed = text("compare", *sides, "--input", "x=20", "--runs", 8, "--accuracy", "--format", "csv")
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(printed))}
    assert float(rows["more_node"]["added_error"]) == float(rows["whole run"]["relative_error"]) == 0.5
    assert float(rows["y_node"]["added_error"]) == 0


def test_a_saved_profile_has_no_outputs():
    text("run", graphs.cnn(), "--runs", 2, "-o", "a.trace")
    assert "a.trace is a saved profile" in failure("compare", "a.trace", "model.onnx", "--accuracy")
