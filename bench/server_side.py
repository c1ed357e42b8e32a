"""A server for attaching.py. Usage: server_side.py onnx|torch CORE

For an empty line of input it prints the nanoseconds that a round of runs took. For the line "watch" it runs until the
next line arrives, and prints the longest time that one run took, with the time before it.
"""

import os
import select
import sys
import time
from collections.abc import Callable

import numpy as np

LAYERS = 40
WIDTH = 128


def onnx_model() -> Callable[[], object]:
    import onnxruntime  # type: ignore[import-untyped]
    from onnx import TensorProto, helper, numpy_helper

    weights = [numpy_helper.from_array(np.eye(WIDTH, dtype=np.float32), f"w{i}") for i in range(LAYERS)]
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"y{i}"]) for i in range(LAYERS)]
    nodes += [helper.make_node("Tanh", [f"y{i}"], [f"x{i + 1}"]) for i in range(LAYERS)]
    first, last = (helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [32, WIDTH]) for i in (0, LAYERS))
    graph = helper.make_graph(nodes, "g", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {"x0": np.ones((32, WIDTH), np.float32)}
    return lambda: session.run(None, feeds)


def torch_model() -> Callable[[], object]:
    import torch

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = torch.nn.Sequential(
        *(one for _ in range(LAYERS) for one in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.Tanh()))
    )
    rows = torch.ones(32, WIDTH)
    return lambda: model(rows)


def longest_pause(infer: Callable[[], object]) -> int:
    longest, last = 0, time.perf_counter_ns()
    while not select.select([0], [], [], 0)[0]:
        infer()
        now = time.perf_counter_ns()
        longest, last = max(longest, now - last), now
    sys.stdin.readline()
    return longest


def main() -> None:
    infer = onnx_model() if sys.argv[1] == "onnx" else torch_model()
    os.sched_setaffinity(0, {int(sys.argv[2])})
    for line in sys.stdin:
        if line == "watch\n":
            print(0, flush=True)
            print(longest_pause(infer), flush=True)
            continue
        start = time.perf_counter_ns()
        for _ in range(3):
            infer()
        print(time.perf_counter_ns() - start, flush=True)


main()
