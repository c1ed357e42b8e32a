"""Work of known sizes for a GPU.

Usage: workloads.py MODEL profiled, which prints what torch.profiler sees of a model; or workloads.py PROGRAM.
"""

import json
import statistics
import sys
import time

import torch
from capture_api import CaptureApi
from on_gpu import COPY_BYTES, OPSCOPE, SIDE

STEPS = 40


def network(depth=4):
    torch.manual_seed(0)
    layers = [torch.nn.TransformerEncoderLayer(1024, 16, batch_first=True) for _ in range(depth)]
    return torch.nn.Sequential(*layers).cuda().eval(), (torch.ones(8, 512, 1024, device="cuda"),)


def deeper():
    return network(8)


def compiled():
    layers = [torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024), torch.nn.LayerNorm(1024)]
    return torch.compile(torch.nn.Sequential(*layers).cuda().eval()), (torch.ones(512, 1024, device="cuda"),)


def graph_of(work):
    work()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        work()
    return captured


def replayed():
    """The network as one CUDA graph. A graph does not keep its tensors alive, so the function that replays it does."""
    module, (data,) = network()
    with torch.no_grad():
        captured = graph_of(lambda: module(data))

    def replay(given, kept=module):
        data.copy_(given)
        captured.replay()

    return replay, (data.clone(),)


def step_ns(module, inputs):
    """Runs the module STEPS times, and returns the median time of a step."""
    times = []
    for _ in range(STEPS):
        start = time.perf_counter_ns()
        module(*inputs)
        torch.cuda.synchronize()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def profile(module, inputs):
    """Prints the time of an unprofiled step, and the count and time of a step's kernels."""
    plain_ns = step_ns(module, inputs)
    with torch.profiler.profile() as profiler:
        step_ns(module, inputs)
    profiler.export_chrome_trace("kineto.json")
    with open("kineto.json") as file:
        kernels = [event["dur"] for event in json.load(file)["traceEvents"] if event.get("cat") == "kernel"]
    figures = {"plain_step_ns": plain_ns, "kernels": len(kernels) / STEPS, "kernel_ns": sum(kernels) * 1000 / STEPS}
    print(json.dumps(figures))


def copy_and_multiply(repeats=1):
    """Runs a copy and a matrix product, whose bytes and multiplications the tests know."""
    torch.backends.cuda.matmul.allow_tf32 = False
    square = torch.ones(SIDE, SIDE, device="cuda")
    source = torch.ones(COPY_BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    for _ in range(repeats):
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("copy"):
                torch.neg(source, out=target)
            with torch.cuda.nvtx.range("product"):
                square @ square


def multiply_on_tensor_cores():
    """Runs one product in bf16. Its operand is made on the host, so it is the only kernel."""
    square = torch.ones(SIDE, SIDE, dtype=torch.bfloat16).cuda()
    square @ square


def each_kind_of_work():
    """Runs the kinds of work that test_counters_gpu.py lists, in its order. A spin_kernel comes before each."""

    def square(kind):
        return torch.ones(SIDE, SIDE).to(kind).cuda()

    def multiply(kind, tf32=False):
        torch.backends.cuda.matmul.allow_tf32 = tf32
        square(kind) @ square(kind)

    def multiply_fp8():
        if torch.cuda.get_device_capability() >= (8, 9):
            operand, one = square(torch.float8_e4m3fn), torch.tensor(1.0).cuda()
            torch._scaled_mm(operand, operand.t(), one, one, out_dtype=torch.bfloat16)

    def attend():
        heads = torch.ones(4, 16, 2048, 128, dtype=torch.half).cuda()
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
            torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)

    def many_kernels():
        numbers = torch.rand(1 << 20).cuda()
        for _ in range(100):
            numbers.sin_().mul_(3)

    for work in (
        lambda: torch.ones(64).cuda().neg_(),
        many_kernels,
        lambda: multiply(torch.bfloat16),
        lambda: multiply(torch.half),
        lambda: multiply(torch.float, tf32=True),
        lambda: multiply(torch.double),
        lambda: torch._int_mm(square(torch.int8), square(torch.int8).t()),
        multiply_fp8,
        attend,
    ):
        torch.cuda._sleep(1)
        work()


def layers():
    """Repeats the ranges of copy_and_multiply, and then a second outermost range that holds 100 others."""
    copy_and_multiply(20)
    numbers = torch.ones(1 << 20, device="cuda")
    for _ in range(20):
        with torch.cuda.nvtx.range("model"):
            for layer in range(100):
                with torch.cuda.nvtx.range(f"layer{layer}"):
                    torch.addcmul(numbers, numbers, numbers)


def graph():
    numbers = torch.ones(16, device="cuda")
    graph_of(lambda: numbers.neg_().neg_().neg_()).replay()
    numbers.cpu()


def waits():
    """Launches one kernel at a time and waits for it, over about two seconds."""
    for _ in range(199):
        torch.cuda._sleep(100_000)
        torch.cuda.synchronize()
        time.sleep(0.01)
    torch.cuda._sleep(100_000)


def capture():
    """Prints the kernels of three captures through the C API. The work is also done between them."""
    api = CaptureApi(OPSCOPE.parents[1] / "lib/libopscope.so.1")
    numbers = torch.ones(16, device="cuda")
    captured = graph_of(lambda: numbers.neg_().neg_().neg_())

    def work():
        numbers.neg_()
        captured.replay()
        torch.cuda.synchronize()

    counts = []
    for _ in range(3):
        counts.append(api.kernels_by_call(work))
        work()
    print(json.dumps(counts))


PROGRAMS = {
    "capture": capture,
    "graph": graph,
    "counted_graph": graph,
    "waits": waits,
    "kernels": copy_and_multiply,
    "ranges": layers,
    "kinds": each_kind_of_work,
    "tensors": multiply_on_tensor_cores,
}

if __name__ == "__main__":
    torch.set_grad_enabled(False)
    if sys.argv[2:] == ["profiled"]:
        profile(*globals()[sys.argv[1]]())
    else:
        PROGRAMS[sys.argv[1]]()
        torch.cuda.synchronize()
