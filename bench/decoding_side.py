"""One side of the benchmark of decoding. For each line on its input it generates a token, and prints the time.

Usage: decoding_side.py CORE FOLDER
"""

import os
import sys
import time

import torch
from transformers import AutoModelForCausalLM


def main(core: str, folder: str) -> None:
    os.sched_setaffinity(0, [int(core)])
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    step = model(torch.arange(10, 42)[None])
    for _ in sys.stdin:
        start = time.perf_counter_ns()
        step = model(step.logits[:, -1:].argmax(-1), past_key_values=step.past_key_values)
        print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
