"""`record` stores an ONNX model's graph in the trace, and none of the weights that its attributes hold."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

from support.command import operators
from support.graphs import graph, node, save, tensor
from support.recording import record, report

ML = {"domain": "ai.onnx.ml"}
SCRIPT = """
import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, {"x": numpy.ones((1, 4), "f4")})
"""


def trees(size):
    """`size` trees, each of a single leaf."""
    zeros, numbers = [0] * size, list(range(size))
    nodes = {f"nodes_{name}": zeros for name in ("nodeids", "featureids", "truenodeids", "falsenodeids")}
    nodes |= {"nodes_treeids": numbers, "nodes_modes": ["LEAF"] * size, "nodes_values": [0.5] * size}
    targets = {"target_treeids": numbers, "target_nodeids": zeros, "target_ids": zeros, "target_weights": [0.5] * size}
    return [node("TreeEnsembleRegressor", "x", "y", n_targets=1, **nodes, **targets, **ML)]


def labels(size):
    keys = {"keys_floats": [float(i) for i in range(size)], "values_strings": [f"label {i}" for i in range(size)]}
    values = {"keys_strings": keys["values_strings"], "values_int64s": list(range(size))}
    return [
        node("LabelEncoder", "x", "text", **keys, **ML),
        node("LabelEncoder", "text", "number", **values, **ML),
        node("Cast", "number", "y", to=TensorProto.FLOAT),
    ]


def constants(size):
    return [
        node("Constant", "", "indices", value_ints=[i % 4 for i in range(size)]),
        node("Constant", "", "addend", value=numpy_helper.from_array(np.ones(size, "f4"))),
        node("Gather", "x indices", "gathered", axis=1),
        node("Add", "gathered addend", "y"),
    ]


def record_model(nodes, as_ort=False):
    for one in nodes:
        one.input[:] = filter(None, one.input)
    path = save(graph(nodes, [tensor("x", [1, 4])], [tensor("y")]))
    if as_ort:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = "model.ort"
        onnxruntime.InferenceSession(path, options)
    record(sys.executable, "-c", SCRIPT, "model.ort" if as_ort else path)
    return len(Path("opscope.trace").read_bytes().replace(b"\0", b""))


@pytest.mark.parametrize(("make", "as_ort"), [(trees, False), (trees, True), (labels, False), (constants, False)])
def test_the_trace_does_not_grow_with_the_weights(make, as_ort):
    small = record_model(make(100), as_ort)
    assert record_model(make(50_000), as_ort) < small + 2000
    layers = {layer for row in operators(report()) for layer in row["layers"]}
    assert layers == {one.name for one in make(1) if one.op_type != "Constant"}


def test_a_linear_classifier_with_many_classes_keeps_its_macs():
    classes = {"classlabels_ints": list(range(500)), "coefficients": [0.5] * 4 * 500, "intercepts": [0.5] * 500}
    record_model([node("LinearClassifier", "x", "label y", **classes, **ML)])
    assert report()["macs_per_run"] == 4 * 500
