"""Runs `compare --accuracy`, and works out the same errors with NumPy."""

import numpy as np
import onnx
import onnxruntime

from support.command import result


def compared(a, b, *arguments):
    return result("compare", a, b, "--accuracy", "--runs", 8, *arguments)


def layer_of(found, name):
    """The only row that holds the layer of A with that name."""
    (row,) = (row for row in found["layers"] if name in row["a_layers"])
    return row


def products_of(found):
    return [row for row in found["layers"] if row["kind"] in ("conv", "depthwise_conv", "matmul", "attention")]


def relative_error(reference, other):
    """Each argument has an array for each example."""
    reference, other = (np.concatenate([array.ravel() for array in side]).astype(float) for side in (reference, other))
    return np.linalg.norm(reference - other) / np.linalg.norm(reference)


def tensors_of(path, names, feeds):
    """For each of the named tensors of an ONNX model, its value on each feed."""
    model, names = onnx.load(path), sorted(names)
    outputs = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in outputs)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return dict(zip(names, zip(*(session.run(names, feed) for feed in feeds), strict=True), strict=True))


def largest_output_error(a, b, feeds):
    sessions = [onnxruntime.InferenceSession(path) for path in (a, b)]
    return max(relative_error(*(session.run(None, feed)[:1] for session in sessions)) for feed in feeds)
