"""A convolutional network and a transformer in ONNX, and copies of them in which one layer is spoiled."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnxruntime import quantization

from support import graphs
from support.graphs import node, tensor


class Network:
    """Collects nodes and weights. A layer's node, its weights and its output are named NAME, NAME.w and NAME.y."""

    def __init__(self, shape):
        self.shape, self.nodes, self.weights, self.layers = shape, [], {}, []
        self.random = np.random.default_rng(0)

    def add(self, kind, name, *inputs, **attributes):
        names = []
        for place, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}.{'xwb'[place] if place < 3 else place}")
            if not isinstance(value, str):
                self.weights[names[-1]] = value.astype(np.float32) if value.dtype == np.float64 else value
        self.nodes.append(node(kind, " ".join(names), f"{name}.y", name, **attributes))
        return f"{name}.y"

    def conv(self, name, x, inputs, outputs, kernel=3, group=1):
        self.layers.append(name)
        shape = (outputs, inputs // group, kernel, kernel)
        weights = self.random.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
        y = self.add("Conv", name, x, weights, pads=[kernel // 2] * 4, group=group)
        scale, variance = self.random.uniform(0.8, 1.2, (2, outputs))
        shift, mean = self.random.normal(0, 0.1, (2, outputs))
        return self.add("BatchNormalization", f"{name}_norm", y, scale, shift, mean, variance)

    def dense(self, name, x, inputs, outputs):
        self.layers.append(name)
        y = self.add("MatMul", name, x, self.random.normal(0, inputs**-0.5, (inputs, outputs)))
        return self.add("Add", f"{name}_bias", y, self.random.normal(0, 0.1, outputs))

    def save(self, path):
        self.nodes[-1].output[0] = "logits"
        main = graphs.graph(self.nodes, [tensor("x", self.shape)], [tensor("logits")], **self.weights)
        return graphs.save(main, path)


def convolutional():
    """Its channels are no multiple of 16, so ONNX Runtime pads them, and its planes are as wide as it has channels."""
    net = Network([1, 3, 24, 24])
    x = net.add("Relu", "stem_relu", net.conv("stem", "x", 3, 24))
    for block in ("block0", "block1"):
        y = net.add("Relu", f"{block}_relu1", net.conv(f"{block}_expand", x, 24, 48, 1))
        y = net.add("Relu", f"{block}_relu2", net.conv(f"{block}_depthwise", y, 48, 48, group=48))
        x = net.add("Add", f"{block}_add", x, net.conv(f"{block}_project", y, 48, 24, 1))
    x = net.add("Relu", "top_relu", net.conv("top", x, 24, 64))
    net.dense("head", net.add("Flatten", "flat", net.add("GlobalAveragePool", "pool", x)), 64, 100)
    return net


def transformer(width=64, heads=4, tokens=16):
    """Two blocks that normalize first, so the runtime's fused normalizations have two outputs."""
    net, x = Network([1, tokens, width]), "x"

    def norm(name, value):
        return net.add("LayerNormalization", name, value, np.ones(width), np.zeros(width))

    def by_head(name, value, order):
        rows = net.dense(name, value, width, width)
        split = net.add("Reshape", f"{name}_split", rows, np.array([1, tokens, heads, -1]))
        return net.add("Transpose", f"{name}_heads", split, perm=order)

    for block in ("block0", "block1"):
        y = norm(f"{block}_norm1", x)
        query, key = by_head(f"{block}_query", y, [0, 2, 1, 3]), by_head(f"{block}_key", y, [0, 2, 3, 1])
        value = by_head(f"{block}_value", y, [0, 2, 1, 3])
        scores = net.add("Mul", f"{block}_scale", net.add("MatMul", f"{block}_scores", query, key), np.array(0.25))
        y = net.add("MatMul", f"{block}_mix", net.add("Softmax", f"{block}_softmax", scores), value)
        y = net.add("Transpose", f"{block}_tokens", y, perm=[0, 2, 1, 3])
        y = net.add("Reshape", f"{block}_merge", y, np.array([1, tokens, width]))
        x = net.add("Add", f"{block}_add1", x, net.dense(f"{block}_out", y, width, width))
        y = net.add("Relu", f"{block}_relu", net.dense(f"{block}_up", norm(f"{block}_norm2", x), width, 4 * width))
        x = net.add("Add", f"{block}_add2", x, net.dense(f"{block}_down", y, 4 * width, width))
    net.dense("head", norm("last_norm", x), width, 50)
    return net


def write_examples(shape, count=3, folder="inputs"):
    """Returns the arrays, which it has also saved for --inputs."""
    Path(folder).mkdir(exist_ok=True)
    arrays = np.random.default_rng(1).normal(size=(count, *shape)).astype(np.float32)
    for index, array in enumerate(arrays):
        np.save(f"{folder}/{index}.npy", array)
    return list(arrays)


class Reader(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.left = iter({"x": array} for array in arrays)

    def get_next(self):
        return next(self.left, None)


def fuse(source, path):
    """Folds the batch norms, as exporters do."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = path
    onnxruntime.InferenceSession(source, options)
    return path


def quantize_statically(source, path, arrays, **options):
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(source, path, Reader(arrays), activation_type=unsigned, reduce_range=True, **options)
    return path


def rename(path):
    """Gives every node and every inner tensor a name that says nothing."""
    model = onnx.load(path)
    names = {}
    for index, step in enumerate(model.graph.node):
        step.name = f"n{index}"
        step.input[:] = [names.get(name, name) for name in step.input]
        step.output[:] = [
            name if name == model.graph.output[0].name else names.setdefault(name, f"t{len(names)}")
            for name in step.output
        ]
    del model.graph.value_info[:]
    onnx.save(model, path)


def change_weight(path, name, change):
    model = onnx.load(path)
    (weight,) = (weight for weight in model.graph.initializer if weight.name == name)
    array = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array(np.asarray(change(array), array.dtype), name))
    onnx.save(model, path)


def overflow_after(net, layer):
    """Makes a layer's output too large for FP16, stores it in that type, and scales it back."""
    factor = 2.0**18
    place = [step.name for step in net.nodes].index(layer)
    net.weights[f"{layer}.w"] *= factor
    net.weights["undo"] = np.array(1 / factor, np.float32)
    net.nodes[place].output[0] = "large"
    net.nodes[place + 1 : place + 1] = [
        node("Cast", "large", "half", to=TensorProto.FLOAT16),
        node("Cast", "half", "whole", to=TensorProto.FLOAT),
        node("Mul", "whole undo", f"{layer}.y"),
    ]


COPIES = ("renamed", "fused", "static", "dynamic")
FAULTS = ("scale", "noise", "overflow")


def write_trial(make, copy, fault, seed):
    """Writes a.onnx, its spoiled copy b.onnx and the folder `inputs`. Returns the name of the spoiled layer."""
    random, net = np.random.default_rng(seed), make()
    net.save("a.onnx")
    net, arrays = make(), write_examples(net.shape)
    layer = str(random.choice(net.layers))
    weights = net.weights[f"{layer}.w"]
    if fault == "scale":
        weights *= random.choice([0.5, 0.7, 1.5, 3])
    elif fault == "noise":
        weights += random.normal(0, 0.4 * weights.std(), weights.shape).astype(np.float32)
    else:
        overflow_after(net, layer)
    net.save("b.onnx")
    if copy != "renamed":
        fuse("b.onnx", "b.onnx")
    if copy == "static":
        quantize_statically("b.onnx", "b.onnx", arrays)
    elif copy == "dynamic":
        quantization.quantize_dynamic("b.onnx", "b.onnx", weight_type=quantization.QuantType.QUInt8)
    rename("b.onnx")
    return layer
