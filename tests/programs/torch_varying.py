"""Calls operators with many kinds of argument, whose values change from call to call. Its argument is one of:

plain      prints a sum of the results
alone      prints the names and shapes that torch.profiler sees, and flop_counter's MACs
together   runs torch.profiler during every other round, and prints its counts
"""

import contextlib
import json
import sys
from collections import Counter

import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

ROUNDS = range(1, 13)


def results_of_round(n):
    image, rows = torch.rand(1, 4, 9 + n, 9), torch.rand(n, 8)
    bias = torch.rand(6) if n % 2 else None
    yield F.conv2d(image, torch.rand(6, 4, 3, 3), bias, stride=1 + n % 3, padding=n % 2)
    yield F.conv_transpose2d(image, torch.rand(4, 6, 2, 2), bias, stride=1 + n % 2)
    yield F.linear(rows, torch.rand(6, 8), bias)
    yield F.layer_norm(rows, (8,), torch.rand(8) if n % 3 else None, eps=n / 100)
    yield F.interpolate(image, scale_factor=1 + n / 4)
    yield F.gelu(rows, approximate="tanh")
    yield torch.add(rows, rows, alpha=n, out=torch.empty(n, 8)).mul_(rows).clamp(max=n)
    yield rows.add_(rows)[:, 1:n:2].max(0, keepdim=True)[0] if n > 1 else rows
    yield torch.tensor([torch.equal(rows, rows), rows.sum().item(), rows.mean([0], dtype=torch.float64)[0].item()])
    yield torch.tensor(torch.quantize_per_tensor(rows, n / 10, n, torch.quint8).q_scale())
    with contextlib.suppress(RuntimeError):
        yield torch.add(rows, torch.rand(3))


def run(rounds):
    return sum(float(result.sum()) for n in rounds for result in results_of_round(n))


def main(mode):
    torch.manual_seed(0)
    if mode == "together":
        seen = Counter()
        for n in ROUNDS:
            with torch.profiler.profile() if n % 2 == 0 else contextlib.nullcontext() as profiler:
                run([n])
            seen.update(event.name for event in (profiler.events() if profiler else []))
        print(json.dumps(seen))
    elif mode == "alone":
        with torch.profiler.profile(record_shapes=True) as profiler:
            run(ROUNDS)
        with FlopCounterMode(display=False) as flops:
            run(ROUNDS)
        events = [(event.name, event.input_shapes) for event in profiler.events()]
        print(json.dumps({"events": events, "macs": flops.get_total_flops() // 2}))
    else:
        print(run(ROUNDS))


main(sys.argv[1])
