"""`compare --accuracy` holds only a few tensors at a time."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import graphs
from support.command import OPSCOPE, environment, run
from support.graphs import node, tensor

GB = 10**9


def resident_bytes(process):
    """That of a process and all its descendants."""
    with contextlib.suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        children = (path.read_text().split() for path in Path(f"/proc/{process}/task").glob("*/children"))
        return pages * 4096 + sum(resident_bytes(child) for of_thread in children for child in of_thread)
    return 0


def compared_with_peak(*arguments):
    with open("found.json", "w") as output:
        command = [OPSCOPE, "compare", *arguments, "--accuracy", "--runs", "8", "--format", "json"]
        process, peak = subprocess.Popen(command, env=environment(), stdout=output), 0
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.01)
    assert process.returncode == 0
    return json.loads(Path("found.json").read_text()), peak


def wide_model(path, layers, rows, spoiled=None):
    """Each layer's output has rows × 64 floats."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0].astype(np.float32)
    nodes = [node("Expand", "x size", "h0")]
    nodes += [node("MatMul", f"h{i} {'wrong' if i == spoiled else 'w'}", f"h{i + 1}") for i in range(layers)]
    nodes.append(node("ReduceMean", f"h{layers}", "y", axes=[0]))
    weights = {"size": np.array([rows, 64]), "w": rotation, "wrong": 1.25 * rotation}
    return graphs.save(graphs.graph(nodes, [tensor("x", [1, 64])], [tensor("y")], **weights), path)


@pytest.mark.long
@pytest.mark.parametrize(("layers", "rows"), [(63, 1 << 18), (15, 1 << 20)])
def test_four_gigabytes_of_activations_take_under_one_more(layers, rows):
    sides = wide_model("a.onnx", layers, rows), wide_model("b.onnx", layers, rows, spoiled=9)
    found, peak = compared_with_peak(*sides)
    assert found["worst_layer"]["name"] == "h10_node"
    assert found["worst_layer"]["added_error"] == pytest.approx(0.25, rel=1e-4)
    assert peak < 2 * run("a.onnx")["memory"]["peak_bytes"] + GB
