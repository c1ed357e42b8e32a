"""One side of the PyTorch benchmark. For each line on its input it runs 500 tiny operators, and prints the time.

Usage: torch_side.py CORE [TRACE]. With TRACE, torch.profiler is on, with shapes, and saves there.
"""

import contextlib
import os
import sys
import time

import torch

OPERATORS = 500


def main(core: str, trace: str = "") -> None:
    os.sched_setaffinity(0, [int(core)])
    torch.set_num_threads(1)
    x = torch.ones(1, 16)
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True)
    with profiler if trace else contextlib.nullcontext(), torch.no_grad():
        for _ in sys.stdin:
            start = time.perf_counter_ns()
            for _step in range(OPERATORS // 4):
                torch.add(x, x).neg().mul(x).sigmoid()
            print(time.perf_counter_ns() - start, flush=True)
    if trace:
        profiler.export_chrome_trace(trace)


if __name__ == "__main__":
    main(*sys.argv[1:])
