"""Writes .tflite files with LiteRT's own schema classes."""

from pathlib import Path

import flatbuffers
import numpy
from ai_edge_litert import schema_py_generated as schema

from support.public_models import made_once

TYPES = {"float32": 0, "float16": 1, "int32": 2, "int64": 4, "bool": 6, "complex64": 8, "int8": 9}


def options(name, **fields):
    table = getattr(schema, name + "T")()
    vars(table).update(fields)
    return getattr(schema.BuiltinOptions, name), table


class Builder:
    """Builds a model. Its methods take and return tensors by their indices.

    If `dtype` is int8, every tensor is quantized. With `free_batch`, the size of the first axis is left free.
    """

    def __init__(self, dtype="float32", free_batch=False):
        self.dtype, self.free_batch = dtype, free_batch
        self.model = schema.ModelT()
        vars(self.model).update(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.random = numpy.random.default_rng(0)
        self.begin_subgraph()

    def begin_subgraph(self):
        self.graph = schema.SubGraphT()
        vars(self.graph).update(tensors=[], operators=[], inputs=[], outputs=[])
        self.model.subgraphs.append(self.graph)

    def shape(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def tensor(self, name, shape, dtype=None, data=None, scale=None):
        tensor = schema.TensorT()
        vars(tensor).update(name=name, shape=list(shape), type=TYPES[dtype or self.dtype])
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = numpy.frombuffer(numpy.asarray(data, dtype or self.dtype).tobytes(), "uint8")
        elif self.free_batch:
            tensor.shapeSignature = [-1, *shape[1:]]
        if scale or (dtype or self.dtype) == "int8":
            tensor.quantization = schema.QuantizationParametersT()
            vars(tensor.quantization).update(scale=[scale or 0.125], zeroPoint=[0])
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, name, shape, dtype=None):
        self.graph.inputs.append(self.tensor(name, shape, dtype))
        return self.graph.inputs[-1]

    def free(self, tensor, *axes):
        """Marks sizes of a tensor as free, and writes 1 for them, as the converter does."""
        table = self.graph.tensors[tensor]
        table.shapeSignature = [-1 if axis in axes else size for axis, size in enumerate(table.shape)]
        table.shape = [1 if size < 0 else size for size in table.shapeSignature]
        return tensor

    def variable(self, name, shape):
        tensor = self.tensor(name, shape)
        self.graph.tensors[tensor].isVariable = True
        return tensor

    def constant(self, name, shape):
        return self.tensor(name, shape, data=self.random.normal(0, 0.1, shape))

    def integers(self, values):
        return self.tensor(f"constant{len(self.graph.tensors)}", numpy.shape(values), "int32", values)

    def node(self, kind, name, inputs, shape, settings=(0, None), dtype=None):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.customCode = None if hasattr(schema.BuiltinOperator, kind) else kind
        node = schema.OperatorT()
        vars(node).update(opcodeIndex=len(self.model.operatorCodes), inputs=inputs)
        node.outputs = [self.tensor(name, shape, dtype)]
        node.builtinOptionsType, node.builtinOptions = settings
        self.model.operatorCodes.append(code)
        self.graph.operators.append(node)
        self.graph.outputs = node.outputs
        return node.outputs[0]

    def weights(self, name, shape, outputs):
        spread = 3 if self.dtype == "int8" else (outputs / numpy.prod(shape)) ** 0.5
        bias = {"dtype": "int32", "scale": 0.125**2} if self.dtype == "int8" else {}
        return [
            self.tensor(name + ".weights", shape, data=self.random.normal(0, spread, shape)),
            self.tensor(name + ".bias", [outputs], data=numpy.zeros(outputs), **bias),
        ]

    def conv(self, name, x, outputs, kernel, stride=1, padding=0, activation=3):
        """Adds a convolution, which is depthwise if `outputs` is None. `padding` is 0 for SAME and 1 for VALID."""
        batch, height, width, inputs = self.shape(x)
        common = {"strideH": stride, "strideW": stride, "fusedActivationFunction": activation, "padding": padding}
        sizes = [-(-(size - padding * (kernel - 1)) // stride) for size in (height, width)]
        shape = [batch, *sizes, outputs or inputs]
        if outputs:
            weights = self.weights(name, [outputs, kernel, kernel, inputs], outputs)
            return self.node("CONV_2D", name, [x, *weights], shape, options("Conv2DOptions", **common))
        weights = self.weights(name, [1, kernel, kernel, inputs], inputs)
        settings = options("DepthwiseConv2DOptions", depthMultiplier=1, **common)
        return self.node("DEPTHWISE_CONV_2D", name, [x, *weights], shape, settings)

    def dense(self, name, x, outputs):
        *rows, inputs = self.shape(x)
        settings = options("FullyConnectedOptions", keepNumDims=True)
        return self.node(
            "FULLY_CONNECTED", name, [x, *self.weights(name, [outputs, inputs], outputs)], [*rows, outputs], settings
        )

    def add(self, name, a, b):
        return self.node("ADD", name, [a, b], self.shape(a), options("AddOptions"))

    def mean(self, name, x):
        return self.node("MEAN", name, [x, self.integers([1, 2])], self.shape(x)[::3], options("ReducerOptions"))

    def save(self, path):
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        Path(path).write_bytes(builder.Output())
        return path


def mobilenet_v2():
    def write(path):
        net = Builder()
        x = net.conv("stem", net.input("image", [1, 224, 224, 3]), 32, 3, 2)
        stages = [
            (1, 16, 1, 1),
            (6, 24, 2, 2),
            (6, 32, 3, 2),
            (6, 64, 4, 2),
            (6, 96, 3, 1),
            (6, 160, 3, 2),
            (6, 320, 1, 1),
        ]
        for stage, (expansion, outputs, repeats, stride) in enumerate(stages):
            for repeat in range(repeats):
                name = f"block{stage}.{repeat}"
                y = net.conv(name + ".expand", x, net.shape(x)[3] * expansion, 1) if expansion > 1 else x
                y = net.conv(name + ".depthwise", y, None, 3, 1 if repeat else stride)
                y = net.conv(name + ".project", y, outputs, 1)
                x = net.add(name + ".add", x, y) if repeat else y
        net.dense("classifier", net.mean("pool", net.conv("head", x, 1280, 1)), 1000)
        net.save(path)

    return made_once("mobilenet_v2.tflite", write)


def mobilenet_v3_small():
    """The layers are those of table 2 in Howard et al., "Searching for MobileNetV3"."""
    # kernel, expanded channels, outputs, squeeze-and-excite, hard swish, stride
    blocks = [(3, 16, 16, True, False, 2), (3, 72, 24, False, False, 2), (3, 88, 24, False, False, 1)]
    blocks += [(5, 96, 40, True, True, 2), *[(5, 240, 40, True, True, 1)] * 2]
    blocks += [(5, 120, 48, True, True, 1), (5, 144, 48, True, True, 1)]
    blocks += [(5, 288, 96, True, True, 2), *[(5, 576, 96, True, True, 1)] * 2]
    net = Builder()

    def activated(name, x, outputs, kernel, stride=1, swish=True):
        y = net.conv(name, x, outputs, kernel, stride, activation=0 if swish else 1)
        return net.node("HARD_SWISH", name + ".swish", [y], net.shape(y)) if swish else y

    def pooled(name, x):
        batch, _, _, channels = net.shape(x)
        settings = options("ReducerOptions", keepDims=True)
        return net.node("MEAN", name, [x, net.integers([1, 2])], [batch, 1, 1, channels], settings)

    def excited(name, x):
        channels = net.shape(x)[3]
        squeezed = net.conv(name + ".squeeze", pooled(name + ".pool", x), -(-channels // 32) * 8, 1, activation=1)
        gate = net.conv(name + ".excite", squeezed, channels, 1)
        return net.node("MUL", name + ".scale", [x, gate], net.shape(x), options("MulOptions"))

    def write(path):
        x = activated("stem", net.input("image", [1, 224, 224, 3]), 16, 3, 2)
        for index, (kernel, expanded, outputs, excites, swish, stride) in enumerate(blocks):
            name = f"block{index}"
            y = activated(name + ".expand", x, expanded, 1, swish=swish) if index else x
            y = activated(name + ".depthwise", y, None, kernel, stride, swish)
            y = net.conv(name + ".project", excited(name, y) if excites else y, outputs, 1, activation=0)
            x = net.add(name + ".add", x, y) if net.shape(x) == net.shape(y) else y
        x = activated("hidden", pooled("pool", activated("head", x, 576, 1)), 1024, 1)
        net.dense("classifier", x, 1000)
        net.save(path)

    return made_once("mobilenet_v3_small.tflite", write)


def mixed(path):
    """The network of networks.py. XNNPACK has no cumulative sum, so the delegate runs once before it and once after."""
    net = Builder(free_batch=True)
    padded = net.node(
        "PAD",
        "pad",
        [net.input("image", [1, 16, 16, 3]), net.integers([[0, 0], [1, 1], [1, 1], [0, 0]])],
        [1, 18, 18, 3],
    )
    features = net.conv("dense", padded, 8, 3, 2, padding=1)
    both = [features, net.conv("depthwise", features, None, 3)]
    joined = net.node("CONCATENATION", "join", both, [1, 8, 8, 16], options("ConcatenationOptions", axis=3))
    summed = net.node("CUMSUM", "sums", [joined, net.integers(2)], [1, 8, 8, 16], options("CumsumOptions"))
    rows = net.node("RESHAPE", "rows", [summed, net.integers([-1, 64, 16])], [1, 64, 16])
    gram = net.node("BATCH_MATMUL", "gram", [rows, rows], [1, 16, 16], options("BatchMatMulOptions", adjX=True))
    net.dense("head", gram, 10)
    return net.save(path)


def loop(path, turns, step=1):
    """A product of 4 × 4 weights in the body of a loop, which never ends if it counts in steps of 0."""
    net = Builder()
    start = [net.integers(0), net.input("x", [1, 4])]
    net.node("WHILE", "loop", start, [1, 4], options("WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2))
    net.graph.operators[0].outputs = [net.tensor("turns", [], "int32"), *net.graph.outputs]
    net.begin_subgraph()
    count, _ = net.input("count", [], "int32"), net.input("x", [1, 4])
    net.node("LESS", "goes_on", [count, net.integers(turns)], [], dtype="bool")
    net.begin_subgraph()
    count, x = net.input("count", [], "int32"), net.input("x", [1, 4])
    counted = net.node("ADD", "next", [count, net.integers(step)], [], options("AddOptions"), "int32")
    net.graph.outputs = [counted, net.dense("step", x, 4)]
    return net.save(path)
