"""Tests `run` on PyTorch, and that one network has the same MACs on three runtimes."""

from pathlib import Path

import numpy as np
import pytest
import torch

from support import executorch_models, public_models
from support.command import (
    assert_adds_up,
    calls_by_type,
    diagnostics,
    failure,
    macs_of_a_run_by,
    operators,
    result,
    run,
    text,
)
from support.networks import MIXED_MACS, mixed
from support.places import ROOT

SCRIPT = f"{ROOT}/tests/support/networks.py"


def test_a_function_has_the_calls_that_torch_profiler_counts_and_its_modules_as_layers():
    module, inputs = mixed()
    with torch.no_grad(), torch.profiler.profile() as profiler:
        torch.set_num_threads(1)
        module(*inputs)
    profile = run(f"{SCRIPT}:mixed", "-o", "trace")
    assert calls_by_type(profile) == {event.key: event.count for event in profiler.key_averages() if "::" in event.key}
    assert {row["layers"][0] for row in operators(profile) if row["macs"]} == {"dense", "depthwise", "Mixed", "head"}
    assert [tensor["shape"] for tensor in profile["model"]["outputs"]] == [[1, 16, 10]]
    assert_adds_up(profile)
    assert result("report", "trace") == profile


def test_one_network_has_the_same_macs_and_kinds_on_every_runtime():
    module, inputs = mixed()
    torch.export.save(torch.export.export(module, inputs), "mixed.pt2")
    public_models.export(module, inputs, "mixed.onnx")
    expected = {"conv": 64 * 8 * 27, "depthwise_conv": 64 * 8 * 9, "matmul": 256 * (64 + 10)}
    for model in (f"{SCRIPT}:mixed", "mixed.pt2", "mixed.onnx", *map(executorch_models.mixed, (True, False))):
        profile = run(model)
        assert (macs_of_a_run_by(profile, "kind"), profile["macs_per_run"]) == (expected, MIXED_MACS), model
        if model == "mixed.pt2":
            assert {"dense", "depthwise", "head"} <= {row["layers"][0] for row in operators(profile) if row["macs"]}


def test_the_limit_is_unknown_if_most_of_the_time_has_no_bound():
    Path("m.py").write_text(
        "import torch\n"
        "def make(): return (lambda small, big: (small @ small, big.sort())), (torch.ones(8, 8), torch.rand(500000))"
    )
    assert "Limit unknown operators with" in " ".join(text("run", "m.py:make", "--runs", 3).split())


def test_asking_for_counters_says_that_there_are_none():
    assert "no-counters" in diagnostics(run(f"{SCRIPT}:mixed", "--counters", "page-faults"))


def test_example_inputs_are_used_unless_others_are_given():
    Path("m.py").write_text(
        "import torch\n"
        "def make(): return (lambda steps: [steps.neg() for _ in range(steps)]), {'steps': torch.tensor(3)}"
    )
    profile = run("m.py:make")
    assert calls_by_type(profile)["aten::neg"] == 3
    assert "made-up-input" not in diagnostics(profile)
    np.save("five.npy", np.array(5))
    assert calls_by_type(run("m.py:make", "--input", "steps=five.npy"))["aten::neg"] == 5


@pytest.mark.parametrize(
    ("model", "cause"),
    [("m.py", "m.py:FUNCTION"), ("no.py:make", "No such file"), ("m.py:broken", "line 1: ZeroDivisionError")],
)
def test_a_script_that_cannot_be_used_gives_an_error_that_names_the_cause(model, cause):
    Path("m.py").write_text("def broken(): return 1 / 0")
    assert cause in failure("run", model)


def test_another_shape_is_run():
    Path("model.py").write_text("import torch\ndef make(): return torch.nn.Linear(8, 4), (torch.ones(1, 8),)")
    assert run("model.py:make", "--shape", "5x8")["macs_per_run"] == 5 * 8 * 4


WATCHED = """
import torch
from torch.utils._python_dispatch import TorchDispatchMode

class Watch(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        args[0].isnan()
        return op(*args, **(kwargs or {}))

def watched(a):
    with Watch():
        torch.mm(a, a)
        with Watch():
            return torch.bmm(a[None], a[None])

def make(): return watched, (torch.ones(32, 32),)
"""


def test_a_call_that_a_dispatch_mode_passes_on_is_one_call():
    Path("m.py").write_text(WATCHED)
    profile = run("m.py:make")
    assert (calls_by_type(profile)["aten::mm"], calls_by_type(profile)["aten::bmm"]) == (1, 1)
    assert profile["macs_per_run"] == 2 * 32**3
    assert_adds_up(profile)


def test_a_compiled_model_keeps_the_ranges_that_open_before_its_first_operator():
    Path("m.py").write_text(
        "import torch\ndef make(): return torch.compile(lambda x: x + 1, backend='eager'), (torch.ones(2),)"
    )
    calls = calls_by_type(run("m.py:make", runs=30))
    assert calls["TorchDynamo Cache Lookup"] == calls["aten::add"] == 1


def test_a_refused_export_has_pytorchs_reason_and_only_a_hint_that_fits():
    torch.save({"weight": torch.ones(1)}, "checkpoint.pt2")
    error = failure("run", "checkpoint.pt2")
    assert "not from torch.export.save" in error
    assert "cut short" not in error
    assert "warnings above" not in error


def test_a_package_that_is_too_old_is_named_with_the_version_that_is_needed():
    Path("torch").mkdir()
    Path("torch/__init__.py").write_text("__version__ = '1.13.1'")
    error = failure("run", f"{SCRIPT}:mixed", "--runtime-lib", "torch")
    assert "torch 1.13.1 is too old; opscope needs 2.1 or later" in error


FROZEN = """
import torch
def make():
    network = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3)).eval()
    return torch.jit.optimize_for_inference(torch.jit.script(network)), (torch.rand(1, 8, 8, 8),)
"""


def test_convolutions_that_bypass_the_dispatcher_make_the_total_unknown():
    Path("m.py").write_text(FROZEN)
    profile = run("m.py:make")  # The model is so small that its unattributed time raises no doubt.
    assert profile["macs_per_run"] is None
    assert "aten::to_mkldnn" in diagnostics(profile)["unknown-macs"]
