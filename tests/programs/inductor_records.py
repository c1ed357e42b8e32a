"""Prints what PyTorch itself says of compiled models: torch.profiler's calls, and the modules of each kernel.

Usage: inductor_records.py FILE.py FUNCTION...
"""

import collections
import json
import re
import runpy
import sys

import torch
from torch._inductor.codegen.cpp import CppScheduling

torch.set_grad_enabled(False)
torch.set_num_threads(1)
torch._inductor.config.cpp.enable_kernel_profile = True
torch._inductor.config.fx_graph_cache = torch._functorch.config.enable_autograd_cache = False
kernels = []
write_comment = CppScheduling.codegen_comment


def note_origins(self, scheduled, name=None):
    stacks = [origin.meta.get("nn_module_stack") for one in scheduled for origin in one.node.origins]
    paths = {re.sub(r"^L\[.*?](\[0])?\.?", "", list(stack.values())[-1][0]) for stack in stacks if stack}
    kernels.append([name, sorted(paths)])
    return write_comment(self, scheduled, name)


CppScheduling.codegen_comment = note_origins
records = {}
for function in sys.argv[2:]:
    model, inputs = runpy.run_path(sys.argv[1])[function]()
    for _ in range(2):
        with torch.profiler.profile() as profiler:
            model(*inputs)
    calls = collections.Counter()
    for event in profiler.key_averages():
        if "::" in event.key or "cpp_fused" in event.key:
            calls[re.sub(r"^graph_\d+_", "", event.key)] += event.count
    records[function], kernels = {"calls": calls, "kernels": kernels}, []
print(json.dumps(records))
