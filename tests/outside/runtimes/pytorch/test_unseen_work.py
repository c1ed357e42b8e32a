"""Work that PyTorch's dispatcher does not report must not be left out of a total, and kernels must not count twice."""

import sys
from pathlib import Path

import pytest

from support.command import assert_adds_up, calls_by_type, diagnostics, result, run, text
from support.profiles import named
from support.recording import calls, record, report, spans, unharmed

LINEAR_MACS = 4 * 32 * 32
MODELS = """
import concurrent.futures, sys, torch
from torch import nn

def product(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(x.numpy(force=True) @ w.numpy())

custom = torch.library.custom_op("mine::product", product, mutates_args=())

class Net(nn.Module):
    def __init__(self, last):
        super().__init__()
        self.first, self.last, self.w = nn.Linear(32, 32), last, torch.ones(32, 32)

    def forward(self, x):
        return self.last(self.first(x), self.w)

def net(last): return Net(last), (torch.ones(4, 32),)
def direct(): return net(custom)
def through_ops(): return net(torch.ops.mine.product)
def numpy(): return net(product)

def numpy_in_a_pool():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    return net(lambda x, w: pool.submit(product, x, w).result())

def operator_with_a_pool():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    def pooled(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return pool.submit(product, x, w).result()
    return net(torch.library.custom_op("mine::pooled", pooled, mutates_args=()))

def plain(): return nn.Sequential(*(nn.Linear(512, 512) for _ in range(3))), (torch.ones(128, 512),)

if __name__ == "__main__":
    torch.manual_seed(0)
    model, inputs = globals()[sys.argv[1]]()
    for _ in range(3):
        print(model(*inputs).sum().item())
    try:
        custom(torch.ones(2, 3), torch.ones(2, 3))
    except ValueError as error:
        print(error)
"""


@pytest.fixture(autouse=True)
def models():
    Path("m.py").write_text(MODELS)


def why_total_is_unknown(profile):
    assert (profile["macs_per_run"], profile["known_macs_per_run"]) == (None, LINEAR_MACS)
    return diagnostics(profile)["unknown-macs"]


@pytest.mark.parametrize("model", ["direct", "through_ops"])
def test_a_custom_operator_is_one_unknown_call_however_it_is_called(model):
    profile = run(f"m.py:{model}")
    assert (calls_by_type(profile)["mine::product"], named(profile, "mine::product")["macs"]) == (1, None)
    assert "mine::product" in why_total_is_unknown(profile)
    assert "no operator launched" not in why_total_is_unknown(profile)
    assert_adds_up(profile)


def test_record_sees_a_custom_operator_and_passes_on_its_results_and_errors():
    unharmed(sys.executable, "m.py", "direct")
    assert calls(report(), "operator")["mine::product"] == 4
    record(sys.executable, "m.py", "direct", options=["--modules"])
    assert "mine::product" in why_total_is_unknown(report())


@pytest.mark.parametrize("model", ["numpy", "numpy_in_a_pool"])
def test_a_kernel_that_multiplies_in_no_operator_makes_the_total_unknown(model):
    assert 'one such kernel is "sgemm"' in why_total_is_unknown(run(f"m.py:{model}"))


def test_a_kernel_on_a_pools_thread_belongs_to_the_operator_that_waits_for_it():
    profile = run("m.py:operator_with_a_pool", "-o", "opscope.trace")
    threads_of_operator = {span.thread for span in spans() if span.name == "mine::pooled"}
    assert {span.thread for span in spans() if span.name == "sgemm"} - threads_of_operator
    assert "no operator launched" not in why_total_is_unknown(profile)


def test_the_kernels_of_operators_add_nothing_to_the_total_or_to_the_heading():
    title = text("run", "m.py:plain", "--runs", 2, "--threads", 2, "-o", "trace").split("Latency")[0]
    assert " · fp32 · " in title
    assert result("report", "trace")["macs_per_run"] == 3 * 128 * 512 * 512
