"""A worker for the paired sampler that times a runtime as its users do: its Python API, in a plain loop."""

import importlib
import os
import runpy
import socket
import struct
import time
from collections.abc import Callable
from typing import Any

import numpy
from google.protobuf.empty_pb2 import Empty
from google.protobuf.internal.encoder import _VarintBytes
from google.protobuf.unknown_fields import UnknownFieldSet

Work = Callable[[], object]


def executorch(model: str) -> Work:
    os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"
    bindings = importlib.import_module("executorch.extension.pybindings.portable_lib")
    bindings._unsafe_reset_threadpool(1)
    program = bindings._load_program(model)
    method = program.load_method("forward")
    inputs = [numpy.random.default_rng(0).random((1, 3, 224, 224), "float32")]
    return lambda: (program, method(inputs))


def litert(model: str) -> Work:
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    (image,) = interpreter.get_input_details()
    interpreter.set_tensor(image["index"], numpy.random.default_rng(0).random(image["shape"]).astype(image["dtype"]))
    return lambda: interpreter.invoke()


def onnxruntime(model: str) -> Work:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model, options)
    inputs = {session.get_inputs()[0].name: numpy.random.default_rng(0).random((1, 3, 224, 224), "float32")}
    return lambda: session.run(None, inputs)


def openvino(model: str) -> Work:
    runtime = importlib.import_module("openvino")
    request = runtime.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    request.set_input_tensor(runtime.Tensor(numpy.random.default_rng(0).random((1, 3, 224, 224), "float32")))
    return lambda: request.infer(share_outputs=True)


def pytorch(model: str) -> Work:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    if model.endswith(".pt2"):
        package, image = torch._inductor.aoti_load_package(model), torch.rand(1, 3, 224, 224)
        return lambda: package(image)
    script, _, function = model.rpartition(":")
    module, inputs = runpy.run_path(script)[function]()
    module.eval()
    return lambda: module(*inputs)


def fields(message: bytes) -> dict[int, Any]:
    return {field.field_number: field.data for field in UnknownFieldSet(Empty.FromString(message))}


def serve() -> None:
    """Answers the requests of common/base/messages.h. Their integers are zigzag-encoded, so each is stored doubled."""
    channel = socket.socket(fileno=3).makefile("rwb")
    while size := channel.read(4):
        request, reply = fields(channel.read(*struct.unpack("I", size))), b""
        if request[4] == 0:  # RequestKind::load
            model = fields(request[1])[1].decode()
            work = {"pte": executorch, "tflite": litert, "onnx": onnxruntime, "xml": openvino}.get(
                model.split(".")[-1], pytorch
            )(model)
        runs = fields(request.get(2, b""))
        for _ in range(runs.get(2, 0) // 2):
            start = time.perf_counter_ns()
            work()
            elapsed = time.perf_counter_ns() - start
            sample = bytes([1 << 3, runs[1], 3 << 3]) + _VarintBytes(2 * elapsed)
            reply += bytes([3 << 3 | 2, len(sample)]) + sample
        channel.write(struct.pack("I", len(reply)) + reply)
        channel.flush()


if __name__ == "__main__":
    serve()
