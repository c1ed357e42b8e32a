"""One side of the ExecuTorch benchmark: a plain loop. For each line on its input it prints the time of one run.

Usage: executorch_side.py CORE MODEL
"""

import importlib
import os
import sys
import time

import numpy


def main(core: str, model: str) -> None:
    os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"
    bindings = importlib.import_module("executorch.extension.pybindings.portable_lib")
    os.sched_setaffinity(0, [int(core)])
    bindings._unsafe_reset_threadpool(1)
    program = bindings._load_program(model)
    method = program.load_method("forward")
    inputs = [numpy.random.default_rng(0).random((1, 3, 224, 224), "float32")]
    for _ in sys.stdin:
        start = time.perf_counter_ns()
        method(inputs)
        print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
