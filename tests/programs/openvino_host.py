"""Runs a model on OpenVINO, and prints a digest of its results.

    openvino_host.py MODEL MODE SHAPE...

MODE is sync, async, or nodes, which also writes the nodes of the runtime model to nodes.json. With `serve`, it runs the
model for each line of its input.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import openvino


def write_nodes(model):
    """Lists the nodes that depend on an input, with what OpenVINO says about each."""
    nodes = {}
    for node in model.get_runtime_model().get_ordered_ops():
        facts = {key: value.astype(str) for key, value in node.get_rt_info().items()}
        if facts["layerType"] == "Input" or any(v.get_node().friendly_name in nodes for v in node.input_values()):
            nodes[node.friendly_name] = {**facts, "shape": list(node.output(0).shape)}
    Path("nodes.json").write_text(json.dumps(nodes))


def main(path, mode, *shapes):
    config = {"NUM_STREAMS": 2} if mode == "async" else {"PERF_COUNT": mode == "nodes"}
    model = openvino.Core().compile_model(path, "CPU", config)
    random = np.random.default_rng(0)
    inputs = [random.random([int(size) for size in shape.split("x")], np.float32) for shape in shapes]
    results = {}
    if mode == "serve":
        for _ in sys.stdin:
            print(model(inputs[0])[0].shape, flush=True)
    elif mode == "async":
        queue = openvino.AsyncInferQueue(model, 3)
        queue.set_callback(lambda request, number: results.update({number: request.get_output_tensor().data.tobytes()}))
        for number, array in enumerate(inputs):
            queue.start_async(array, number)
        queue.wait_all()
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
