"""Runs a model on OpenVINO, and prints a digest of its results.

    openvino_host.py MODEL MODE SHAPE...

MODE is sync, async, threads, fp32, or nodes, which also writes the nodes of the runtime model to nodes.json. With
`serve`, it runs the model for each line of its input.
"""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openvino

CONFIGS = {"async": {"NUM_STREAMS": 2}, "nodes": {"PERF_COUNT": True}, "fp32": {"INFERENCE_PRECISION_HINT": "f32"}}


def write_nodes(model):
    """Lists the nodes that depend on an input, with what OpenVINO says about each."""
    nodes = {}
    for node in model.get_runtime_model().get_ordered_ops():
        facts = {key: value.astype(str) for key, value in node.get_rt_info().items()}
        if facts["layerType"] == "Input" or any(v.get_node().friendly_name in nodes for v in node.input_values()):
            nodes[node.friendly_name] = {**facts, "shape": list(node.output(0).shape)}
    Path("nodes.json").write_text(json.dumps(nodes))


def main(path, mode, *shapes):
    model = openvino.Core().compile_model(path, "CPU", CONFIGS.get(mode, {}))
    random = np.random.default_rng(0)
    inputs = [random.random([int(size) for size in shape.split("x")], np.float32) for shape in shapes]
    results = {}
    if mode == "serve":
        for _ in sys.stdin:
            print(model(inputs[0])[0].shape, flush=True)
    elif mode == "async":
        # With a callback in Python, OpenVINO can deadlock as it frees the model: its thread then waits for the GIL.
        queue = openvino.AsyncInferQueue(model, len(inputs))
        for array in inputs:
            queue.start_async(array)
        queue.wait_all()
        results = {number: request.get_output_tensor().data.tobytes() for number, request in enumerate(queue)}
    elif mode == "threads":

        def infer(array):
            return model.create_infer_request().infer(array)[0].tobytes()

        # OpenVINO's binding can deadlock if several threads ask for the process's first results.
        results[0] = infer(inputs[0])
        with ThreadPoolExecutor(4) as pool:
            results.update(enumerate(pool.map(infer, inputs[1:]), 1))
    else:
        for number, array in enumerate(inputs):
            try:
                results[number] = model(array)[0].tobytes()
            except RuntimeError:
                results[number] = b"failed"
    if mode == "nodes":
        write_nodes(model)
    print(hashlib.sha256(b"".join(results[number] for number in sorted(results))).hexdigest())


if __name__ == "__main__":
    main(*sys.argv[1:])
