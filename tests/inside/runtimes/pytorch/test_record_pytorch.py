"""Records PyTorch, with oneDNN and OpenMP inside it, and checks against torch.profiler and oneDNN's log."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.command import OPSCOPE, assert_adds_up
from support.places import ROOT
from support.recording import alone, calls, record, report, spans, unharmed, within
from support.waiting import cpu_seconds, wait_until

MODELS = ROOT / "tests" / "programs" / "torch_models.py"
VARYING = MODELS.with_name("torch_varying.py")


@pytest.fixture(params=["2.15", "2.4"])
def python(request, conda):
    return sys.executable if request.param == "2.15" else Path(conda("pytorch")) / "bin" / "python"


def test_calls_equal_those_that_torch_profiler_counts(python):
    record(python, MODELS, "none")
    calls_during_import = calls(report(), "operator", "scope")
    for model in ("cnn", "transformer"):
        own = json.loads(alone(python, MODELS, model, "profile").stdout)
        record(python, MODELS, model)
        assert calls(report(), "operator", "scope") - calls_during_import == own
        assert own["one step"] == 3


def test_shapes_and_macs_follow_arguments_that_change(python):
    own = json.loads(alone(python, VARYING, "alone").stdout)
    unharmed(python, VARYING, "plain")
    rows = report("--by", "shape")["ops"]
    assert sum(row["macs"] or 0 for row in rows if row["level"] == "operator") == own["macs"]
    ours, theirs = Counter(), Counter()
    for row in rows:
        ours[row["type"], *(tuple(tensor["shape"]) for tensor in row["inputs"] if tensor["shape"])] += row["calls"]
    for name, shapes in own["events"]:
        theirs[name, *(tuple(shape) for shape in shapes if shape)] += 1
    assert {key: ours[key] for key in theirs if len(key) > 1} == {key: n for key, n in theirs.items() if len(key) > 1}


def test_torch_profiler_can_come_and_go_while_opscope_records():
    record(sys.executable, VARYING, "plain")
    expected = calls(report(), "operator")
    assert json.loads(record(sys.executable, VARYING, "together").stdout)["aten::linear"] == 6
    assert calls(report(), "operator") == expected
    assert expected["aten::linear"] == 12


@pytest.mark.parametrize("model", ["cnn", "transformer"])
def test_modules_mark_runs_and_change_neither_the_result_nor_the_operators(python, model):
    plain = record(python, MODELS, model)
    without_modules = calls(report(), "operator")
    assert record(python, MODELS, model, options=["--modules"]).stdout == plain.stdout
    assert calls(report("--all-runs"), "operator") == without_modules
    profile = report()
    assert (profile["runs"], profile["macs_per_run"]) == (2, json.loads(plain.stdout)[1])
    assert_adds_up(profile)
    if model == "cnn":
        modules = {row["name"]: (row["type"], row["calls"]) for row in profile["ops"] if row["level"] == "scope"}
        assert modules["features.1.0"] == ("Conv2d", 2)
        layers = {row["name"]: row for row in report("--by", "layer", "--level", "operator")["ops"]}
        assert layers["features.1.0"]["macs"] == 2 * 2 * 32 * 32 * 16 * 9
        (inner,) = (row for row in profile["ops"] if row["layers"] == ["features.1.0"] and row["macs"])
        assert inner["kind"] == "depthwise_conv"
        assert inner["inputs"][0] == {"name": None, "type": "fp32", "shape": [2, 16, 32, 32]}


def test_onednn_equals_its_verbose_log_and_nests_with_its_threads(python):
    log = record(python, MODELS, "cnn", env={"ONEDNN_VERBOSE": "1"}).stdout
    lines = [line.partition(",exec,")[2].split(",") for line in log.splitlines() if ",exec," in line]
    profile = report()
    primitives = {"ops": [row for row in profile["ops"] if "gem" not in row["type"]]}
    assert calls(primitives, "kernel", key="type") == Counter(line[1] for line in lines) != {}
    if python == sys.executable:  # Only the newer PyTorch's oneDNN reports implementations and shapes.
        assert calls(primitives, "kernel") == Counter(f"{line[1]} {line[2]} {line[-2]}" for line in lines)

    every = spans()
    operator = next(span for span in every if span.name == "aten::mkldnn_convolution")
    (kernel,) = (span for span in within(operator, every, "kernel") if span.name.startswith("convolution"))
    tasks = within(kernel, every, "task")
    assert kernel.thread == operator.thread
    assert operator.thread in {task.thread for task in tasks} != {operator.thread}
    (row,) = (row for row in profile["ops"] if row["name"] == "aten::mkldnn_convolution")
    assert row["threads"] == 2
    assert 0 < row["parallel_efficiency"] <= 1
    assert 0 <= row["imbalance"] <= 0.5
    assert "aten::addmm 10, 2x4, 4x10" in calls(report("--by", "shape"), "operator")


COMPILED = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())
graphs = []
compiled = torch.compile(model, fullgraph=True, backend=lambda graph, inputs: graphs.append(graph) or graph.forward)
for _ in range(4): compiled(torch.ones(2, 8))
print(len(graphs), len(graphs[0].graph.nodes))
"""

# Ten module classes, which is more than torch.compile's limit on recompiling one function. Each has a graph break.
UNUSUAL_MODULES = """
import dataclasses, torch
graphs = []
for number in range(10):
    scope = {"torch": torch}
    exec("def forward(self, x): x = x + 1; torch._dynamo.graph_break(); return x * 2", scope)
    module = type(f"M{number}", (torch.nn.Module,), {"forward": scope["forward"]})()
    module.compile(backend=lambda graph, inputs: graphs.append(graph) or graph.forward)
    module(torch.ones(2))

@dataclasses.dataclass
class Unhashable(torch.nn.Module):
    def __post_init__(self): super().__init__()
    def forward(self, x): return x + 1
print(len(graphs), Unhashable()(torch.ones(1)))
"""


def test_compiled_regions_show_and_modules_do_not_disturb_the_compiler():
    plain = alone(sys.executable, "-c", COMPILED)
    assert record(sys.executable, "-I", "-c", COMPILED, options=["--modules"]).stdout == plain.stdout != ""
    regions = [row for row in report("--all-runs")["ops"] if row["name"].startswith("Torch-Compiled Region")]
    assert [(row["calls"], row["kind"]) for row in regions] == [(4, "compiled")]


def test_modules_leave_unusual_modules_as_they_are():
    assert record(sys.executable, "-c", UNUSUAL_MODULES, options=["--modules"]).stdout == "20 tensor([2.])\n"


def test_a_kill_names_the_running_operator():
    script = "import os, torch; torch.set_num_threads(1); a = torch.empty(9000, 9000)\n"
    script += "print(os.getpid(), flush=True); torch.mm(a, a)"
    command = [OPSCOPE, "record", sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
        program = int(recorder.stdout.readline())
        # After the print only torch.mm is left to run, so any further CPU time shows that it has started.
        before = cpu_seconds(program)
        wait_until(lambda: cpu_seconds(program) > before + 0.1)
        os.kill(program, signal.SIGKILL)
        assert '"aten::mm" was running' in recorder.stderr.read()
    assert recorder.returncode == 137
    assert "aten::mm" in report()["source"]["open"]


FAULTS = """
import mmap, torch
class Model(torch.nn.Module):
    def forward(self, pages):
        memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(pages)
        return torch.ones(1)
model = Model()
for run in range(1, 6): model(5000 if run == 4 else 1)
"""


def test_page_faults_are_counted_for_the_run_that_had_them():
    record(sys.executable, "-c", FAULTS, options=["--modules"])
    faults = {run["run"]: run["page_faults"] for run in report("--slowest", 5)["slowest"]}
    assert faults.pop(4) >= 5000 > max(faults.values())


# Run 10 has a larger input, run 20 touches new memory, and run 30 shares its core with eight busy processes.
STALLS = """
import mmap, os, subprocess, time, torch
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
torch.set_num_threads(1)
small, large = torch.ones(64, 64), torch.ones(2000, 2000)

class Model(torch.nn.Module):
    def forward(self, run):
        if run == 20:
            memory = mmap.mmap(-1, 1 << 29)
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            memory[::4096] = bytes(1 << 17)
        if run == 30:
            for _ in range(8): rivals.append(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            end = time.thread_time() + 0.1
            while time.thread_time() < end: pass
        return torch.mm(*[large if run == 10 else small] * 2)

model = Model()
for run in range(1, 41):
    rivals = []
    model(run)
    for rival in rivals: rival.kill(), rival.wait()
"""


@pytest.mark.long  # It ranks live timings, so it needs a quiet machine.
def test_slowest_tells_a_larger_input_from_faults_and_preemption():
    record(sys.executable, "-c", STALLS, options=["--modules"])
    slowest = {run["run"]: run for run in report("--slowest", 3)["slowest"]}
    assert {number: run["cause"] for number, run in slowest.items()} == {10: "shapes", 20: "faulting", 30: "preempted"}
    assert slowest[10]["grew"][0]["name"] == "aten::mm in Model"
    assert slowest[20]["page_faults"] >= 1 << 17


RAISES = """
import contextlib, torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(8, 4)
    def forward(self, x):
        with contextlib.suppress(TypeError): self.linear()  # The run goes on, so it has not failed.
        return self.linear(x)
model = Model()
for width in (8, 8, 7, 8, 7, 8):
    with contextlib.suppress(RuntimeError): model(torch.ones(2, width))
"""


def test_a_module_that_raises_is_a_failed_run():
    record(sys.executable, "-c", RAISES, options=["--modules"])
    profile = report()
    assert (profile["runs"], profile["failed_runs"], profile["macs_per_run"]) == (3, 2, 2 * 8 * 4)
