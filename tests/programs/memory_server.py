"""Serves an ONNX model with one fault of memory, or without. Prints its resident bytes and its median run's time.

Usage: memory_server.py MODEL leak|outputs|long|shrink|fresh|healthy
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime

REQUESTS = 100
fault = sys.argv[2]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.enable_cpu_mem_arena = fault != "fresh"
session = onnxruntime.InferenceSession(sys.argv[1], options)
shrinking = onnxruntime.RunOptions()
shrinking.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
history = []
times = []


def remember():
    history.append(np.ones(125_000))  # the leak


def serve(rows):
    example = {"x": np.ones((rows, 1), "f")}
    began = time.perf_counter_ns()
    outputs = session.run(None, example, shrinking if fault == "shrink" and rows > 1000 else None)
    times.append(time.perf_counter_ns() - began)
    return outputs


for request in range(REQUESTS):
    is_long = fault == "fresh" or (fault in ("long", "shrink") and request == 20)
    answer = serve(10_000 if is_long else 64)
    if fault == "leak":
        remember()
    if fault == "outputs":
        history.append(answer)
print(int(Path("/proc/self/statm").read_text().split()[1]) * 4096, statistics.median(times))
