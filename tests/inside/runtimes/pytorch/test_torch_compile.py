"""Tests the probe on what torch.compile builds with Inductor."""

import json
import sys
import uuid
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support import compiled_models
from support.command import assert_adds_up, diagnostics, macs_by, operators, result, run
from support.compiled_models import SCRIPT
from support.places import ROOT
from support.public_models import torch_macs
from support.recording import alone, calls, record, report
from support.servers import record_answers, started

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def own_records(script, *functions):
    done = alone(sys.executable, ROOT / "tests/programs/inductor_records.py", script, *functions)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def kernels_of(profile):
    return [row for row in operators(profile) if row["name"].startswith("cpp_fused")]


def findings_of(profile):
    return {finding["id"]: finding for finding in profile["findings"]}


def assert_agrees_with_pytorch(profile, own):
    counted = calls(profile, "operator")
    assert {name: counted[name] / profile["runs"] for name in counted if "::" in name or "cpp_" in name} == own["calls"]
    # Inductor's own list also has the modules that only reshape a kernel's input, or whose weights it rearranges.
    for row in kernels_of(profile):
        lists = [set(paths) for name, paths in own["kernels"] if name == row["name"]]
        assert row["kind"] == "layout" or any(set(row["layers"]) <= paths for paths in lists), row["name"]
    assert_adds_up(profile)


@pytest.fixture(scope="module")
def own():
    return own_records(SCRIPT, "compiled_block", "compiled_network")


def test_a_transformer_block_has_the_calls_of_torch_profiler_each_with_its_modules(own):
    profile = run(f"{SCRIPT}:compiled_block")
    assert_agrees_with_pytorch(profile, own["compiled_block"])
    square = 128 * 256 * 256
    assert {row["layers"][0]: row["macs"] / 2 for row in operators(profile) if row["macs"]} == {
        **{f"attn.{name}": square for name in "qkvo"},
        **{f"mlp.{place}": 3 * square for place in (0, 2)},
        "attn": 2 * 128 * 128 * 256,
    }
    assert Counter((row["kind"], *row["layers"], *row["inputs"][0]["shape"]) for row in kernels_of(profile)) == {
        ("norm", "n1", 1, 128, 256): 1,
        ("norm", "n2", 1, 128, 256): 1,
        ("elementwise", "mlp.1", 1, 128, 768): 1,
        ("elementwise", 1, 128, 256): 1,
    }
    assert {"attn", "mlp"} <= {block["path"] for block in profile["blocks"]}
    assert "of it is compiling" in findings_of(profile)["slow-first-run"]["evidence"][1]


def test_a_kernel_has_all_the_modules_that_it_was_fused_from(own):
    profile = run(f"{SCRIPT}:compiled_network")
    assert_agrees_with_pytorch(profile, own["compiled_network"])
    fused = {(row["kind"], *row["layers"]) for row in kernels_of(profile)}
    assert {("norm", "stem.1", "stem.2"), ("pool", "pointwise.2", "pointwise.1"), ("layout", "stem.0")} <= fused


@pytest.mark.long
def test_a_kernel_that_mostly_copies_filters_counts_for_their_convolution():
    Path("deep.py").write_text(
        "import torch; from torch import nn\n"
        "layers = nn.Conv2d(8, 128, 3), nn.BatchNorm2d(128), nn.Conv2d(128, 128, 3)\n"
        "def make(): return torch.compile(nn.Sequential(*layers).eval()), (torch.ones(1, 8, 7, 7),)"
    )
    # It normalises 3,200 values, and copies 147,456 weights.
    (kernel,) = (row for row in kernels_of(run("deep.py:make")) if "1" in row["layers"])
    assert (kernel["kind"], kernel["layers"]) == ("layout", ["2", "1"])


@pytest.mark.long
def test_a_frozen_convolution_has_the_layers_that_were_folded_into_it():
    profile = run(f"{SCRIPT}:frozen_network")
    module, inputs = compiled_models.network()
    assert profile["macs_per_run"] == torch_macs(module, *inputs)
    products = {tuple(row["layers"]) for row in operators(profile) if row["macs"]}
    assert {("stem.0", "stem.1", "stem.2"), ("depthwise.0", "depthwise.1"), ("residual",), ("head",)} <= products


@pytest.mark.long
def test_the_saving_from_freezing_counts_both_copies_of_the_filters():
    Path("wide.py").write_text(
        "import torch; from torch import nn\n"
        "layers = [nn.Conv2d(384, 384, 3, padding=1, bias=False) for _ in range(4)]\n"
        "def make(): return torch.compile(nn.Sequential(*layers).eval()), (torch.ones(1, 384, 8, 8),)"
    )
    profile = run("wide.py:make", runs=10)
    finding = findings_of(profile)["layout-churn"]
    assert "freezing" in finding["fix"]
    assert "lower bound" in finding["fix"]
    assert "copying filters" in finding["evidence"][-1]
    copying_ns = sum(row["self_ns"] for row in profile["ops"] if row["kind"] == "layout")
    assert finding["share"] > 0.5 * copying_ns / profile["profiled_ns"]


TWINS = """
import sys, torch
from torch import nn
class First(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(32, 40), nn.Linear(40, 48), nn.Linear(48, 56)
    def forward(self, x):
        x = self.a(x)
        y = self.b(x)
        z = self.c(y)
        return z
class Second(First):
    def forward(self, x):
        y = self.a(x)
        z = self.b(y)
        result = self.c(z)
        return result
torch.set_grad_enabled(False)
torch.compile(globals()[sys.argv[1]]())(torch.ones(4, 32))
"""


@pytest.mark.long
def test_a_wrapper_that_was_cached_for_a_model_with_other_names_gives_the_right_modules():
    tagged = {**ONE_THREAD, "TORCH_COMPILE_CACHE_KEY_TAG": uuid.uuid4().hex}
    assert alone(sys.executable, "-c", TWINS, "First", env=tagged).returncode == 0
    record(sys.executable, "-c", TWINS, "Second", env=tagged)
    products = {(*row["layers"],): row["macs"] for row in operators(report()) if row["macs"]}
    assert products == {("a",): 4 * 32 * 40, ("b",): 4 * 40 * 48, ("c",): 4 * 48 * 56}


def test_the_scripts_for_the_compiler_load_only_when_it_is_imported():
    is_loaded = "print('opscope_compile' in sys.modules)"
    program = f"import sys, torch; torch.ones(1); {is_loaded}; import torch._dynamo; {is_loaded}"
    assert record(sys.executable, "-c", program).stdout.split() == ["False", "True"]


PROGRAM = """
import sys, torch
from torch._dynamo.utils import counters
class Small(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.act, self.second = torch.nn.Linear(32, 48), torch.nn.Tanh(), torch.nn.Linear(48, 32)
    def forward(self, x):
        return self.second(self.act(self.first(x)))
torch.manual_seed(0)
torch.set_grad_enabled(False)
model = torch.compile(Small())
answers = [model(torch.ones(4, 32)).sum().item() for _ in range(3)]
print(answers, counters["aot_autograd"]["autograd_cache_hit"], flush=True)
"""
SMALL_MACS = 2 * 4 * 32 * 48


def test_recording_fills_and_uses_the_same_cache_as_the_program_alone():
    # The tag is part of each graph's key, so a new tag gives a cold cache.
    tagged = {**ONE_THREAD, "TORCH_COMPILE_CACHE_KEY_TAG": uuid.uuid4().hex}
    command = [sys.executable, "-c", PROGRAM]

    def rows():
        return sorted((row["name"], row["layers"], row["calls"], row["macs"]) for row in operators(report()))

    cold = record(*command, options=["--modules"], env=tagged).stdout
    cold_rows = rows()
    assert (report()["runs"], report()["macs_per_run"]) == (2, SMALL_MACS)
    warm = alone(*command, env=tagged).stdout
    (cold_answers, cold_hits), (warm_answers, warm_hits) = cold.rsplit(maxsplit=1), warm.rsplit(maxsplit=1)
    assert (cold_hits, warm_hits) == ("0", "1")
    assert cold_answers == warm_answers
    assert record(*command, options=["--modules"], env=tagged).stdout == warm
    assert rows() == cold_rows
    assert ("cpp_fused_tanh_0", ["act"], 2, 0) in cold_rows


def test_record_needs_no_option_and_counts_none_of_the_compilers_own_operators():
    record(sys.executable, "-c", PROGRAM, env=ONE_THREAD)
    profile = report()
    assert macs_by({"ops": [row for row in operators(profile) if row["macs"]]}, "kind") == {"matmul": 3 * SMALL_MACS}
    assert sorted(row["layers"] for row in operators(profile) if row["macs"]) == [["first"], ["second"]]
    assert calls(profile, "operator", key="type")["compilation"] == 1
    assert "unknown-macs" not in diagnostics(profile)


def test_attaching_sees_the_kernels_of_a_model_that_was_compiled_before():
    loop = "for _ in sys.stdin: model(torch.ones(4, 32)); print('alive', flush=True)"
    with started(sys.executable, "-c", PROGRAM + loop, env=ONE_THREAD) as server:
        server.stdout.readline()
        profile = record_answers(server, "--modules")
    assert profile["known_macs_per_run"] == SMALL_MACS
    assert calls(profile, "operator", key="type")["compiled_region"] == profile["runs"]
    assert [(row["name"], row["layers"]) for row in kernels_of(profile)] == [("cpp_fused_tanh_0", [])]


@pytest.mark.long
def test_a_profiled_block_sees_the_kernels_of_a_model_that_was_compiled_before():
    block = "import opscope\nwith opscope.profile() as p: model(torch.ones(4, 32))\n"
    done = alone(sys.executable, "-c", PROGRAM + block + "print([(row['name'], row['macs']) for row in p.ops])")
    assert "('cpp_fused_tanh_0', 0)" in done.stdout, done.stderr
    assert done.stdout.count(f"('aten::addmm', {SMALL_MACS // 2})") == 2


FAULTY = """
import sys, torch
BREAKS, DYNAMIC = "break" in sys.argv, "recompile" not in sys.argv
class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(32, 32)
    def forward(self, x):
        x = self.linear(x)
        if BREAKS:
            print(end="")
        return x.tanh()
class Stack(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList([Layer(), Layer()])
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
torch.set_grad_enabled(False)
model = torch.compile(Stack(), dynamic=DYNAMIC)
for rows in (4, 4, 4, 6, 6, 6):
    model(torch.ones(rows, 32))
"""


@pytest.mark.parametrize("fault", ["none", "break", "recompile"])
def test_a_graph_break_and_a_recompilation_are_found_only_where_they_are(fault):
    Path("faulty.py").write_text(FAULTY)
    record(sys.executable, "faulty.py", fault, options=["--modules"], env=ONE_THREAD)
    profile = report()
    found = {name: one for name, one in findings_of(profile).items() if name in ("graph-break", "recompilation")}
    assert list(found) == {"none": [], "break": ["graph-break"], "recompile": ["recompilation"]}[fault]
    assert {row["layers"][0] for row in operators(profile) if row["macs"]} == {"layers.0.linear", "layers.1.linear"}
    assert "unknown-macs" not in diagnostics(profile)
    # Each run that compiled is left out.
    assert profile["runs"] == (4 if fault == "recompile" else 5)
    if fault == "break":
        assert found["graph-break"]["message"].endswith("faulty.py:11")
    if fault == "recompile":
        assert "forward at" in found["recompilation"]["message"]
        assert found["recompilation"]["message"].endswith("faulty.py:17")
        assert "expected 4, actual 6" in found["recompilation"]["evidence"][0]
        assert "dynamic=True" in found["recompilation"]["fix"]


@pytest.mark.long
def test_a_lone_run_that_compiles_is_counted_with_a_warning():
    record(sys.executable, "-c", PROGRAM.replace("range(3)", "range(1)"), options=["--modules"], env=ONE_THREAD)
    assert "of start-up" in diagnostics(report())["runs-compiled"]


@pytest.mark.long
def test_run_repeats_a_measured_run_that_compiles():
    Path("late.py").write_text(
        "import itertools, torch\n"
        "calls, scaled = itertools.count(), torch.compile(lambda x, grows: x * 2 if grows else x + 2)\n"
        "def make(): return (lambda x: scaled(x, next(calls) > 12)), (torch.ones(8),)"
    )
    profile = run("late.py:make", runs=16)
    saving_ns = findings_of(profile)["recompilation"]["saving_ns"]
    assert profile["latency"]["runs"] == 16
    assert profile["latency"]["max_ns"] < saving_ns
    assert "recompilation" not in calls(profile, "operator", key="type")


@pytest.mark.long
def test_a_product_that_became_loops_has_the_macs_of_each_calls_sizes():
    Path("dots.py").write_text(
        "import torch\n"
        "dots = torch.compile(lambda a, b: torch.bmm(a, b).relu(), dynamic=True)\n"
        "def make(): return dots, {'a': torch.ones(5, 1, 100), 'b': torch.ones(5, 100, 1)}"
    )
    Path("examples").mkdir()
    for batch, size in ((5, 100), (7, 33)):
        np.savez(f"examples/{batch}", a=np.ones((batch, 1, size), "float32"), b=np.ones((batch, size, 1), "float32"))
    (kernel,) = kernels_of(run("dots.py:make", "--inputs", "examples"))
    assert (kernel["kind"], kernel["macs"]) == ("matmul", 5 * 100 + 7 * 33)


@pytest.mark.long
def test_a_kernel_without_size_arguments_still_has_the_shapes_of_each_call():
    program = (
        "import torch; first_row = torch.compile(lambda x: x[0].tanh())\n"
        "for rows in 3, 5: x = torch.ones(rows, 64); torch._dynamo.mark_dynamic(x, 0); first_row(x)"
    )
    record(sys.executable, "-c", program, env=ONE_THREAD)
    shapes = sorted(row["inputs"][0]["shape"] for row in kernels_of(report("--by", "shape")))
    assert shapes == [[3, 64], [5, 64]]


UNUSUAL = """
import contextlib, torch
from torch import nn
torch.set_grad_enabled(False)
# Two models are no recompilation, and an error is no graph break.
for model in nn.Sequential(nn.Tanh()), nn.Sequential(nn.Tanh(), nn.ReLU()):
    torch.compile(model)(torch.ones(8))
with contextlib.suppress(Exception):
    torch.compile(lambda x: print(x.shape), fullgraph=True)(torch.ones(8))
a, b, u, v = torch.ones(15, 1, 100), torch.ones(15, 100, 1), torch.ones(50, 300), torch.ones(50, 300)
torch.compile(lambda: (torch.bmm(a, b), (u * v).sum(-1)))()
torch.compile(lambda: torch.bmm(a, a.transpose(1, 2)).relu())()

class Inner(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(32, 32)
    @torch.compiler.nested_compile_region
    def forward(self, x):
        return self.fc(x)
class Outer(nn.Module):
    def __init__(self):
        super().__init__()
        self.pre, self.inner = nn.Linear(64, 32), Inner()
    def forward(self, x):
        return self.inner(self.inner(self.pre(x)))
torch.compile(Outer())(torch.ones(4, 64))
"""


def test_unusual_graphs_give_the_right_answer_or_none():
    record(sys.executable, "-c", UNUSUAL, env=ONE_THREAD)
    profile = report()
    assert not {"graph-break", "recompilation"} & set(findings_of(profile))
    # The loops of the kernel with a sum could be either the product's or the model's own, so its MACs are unknown.
    assert {"sum" in row["name"]: row["macs"] for row in kernels_of(profile) if "bmm" in row["name"]} == {
        True: None,
        False: 15 * 100,
    }
    # The two calls in the nested region have no modules.
    products = {(*row["layers"],): row["macs"] for row in operators(profile) if row["type"] == "aten::addmm"}
    assert products == {("Outer.pre",): 4 * 64 * 32, (): 2 * 4 * 32 * 32}


@pytest.mark.long
def test_compiling_a_backward_graph_adds_no_macs():
    program = (
        "import torch; weights = torch.ones(32, 48, requires_grad=True)\n"
        "step = torch.compile(lambda x: (x @ weights).tanh().sum())\n"
        "for _ in range(3): step(torch.ones(4, 32)).backward()"
    )
    record(sys.executable, "-c", program, env={**ONE_THREAD, "TORCH_COMPILE_CACHE_KEY_TAG": uuid.uuid4().hex})
    assert sum(row["macs"] for row in operators(report()) if row["type"] == "aten::mm") == 3 * 2 * 4 * 32 * 48


@pytest.mark.long
def test_run_ends_even_if_every_call_compiles():
    Path("always.py").write_text(
        "import torch\n"
        "def afresh(x): torch.compiler.reset(); return torch.compile(lambda x: x + 1, backend='eager')(x)\n"
        "def make(): return afresh, (torch.ones(8),)"
    )
    assert "runs-compiled" in diagnostics(result("run", "always.py:make", "--runs", 2))


@pytest.mark.long
def test_a_graph_whose_calls_are_all_in_cpp_has_unknown_macs():
    Path("opaque.py").write_text(
        "import torch\n"
        "square = torch.compile(lambda x: (x @ x).tanh(), options={'cpp_wrapper': True})\n"
        "def make(): return square, (torch.ones(32, 32),)"
    )
    assert run("opaque.py:make")["macs_per_run"] is None


@pytest.mark.long
def test_autotuned_products_have_their_macs_and_modules():
    profile = run(f"{SCRIPT}:autotuned_block")
    module, inputs = compiled_models.block()
    assert profile["macs_per_run"] == torch_macs(module, *inputs)
    generated = Counter(row["layers"][0] for row in kernels_of(profile) if row["macs"])
    assert generated == {"attn": 3, "attn.o": 1, "mlp.0": 1, "mlp.2": 1}


PUBLIC_MODELS = """
import timm, torch, transformers
def resnet(): return timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), (torch.ones(1, 3, 224, 224),)
def minilm():
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return model.eval(), (torch.arange(64)[None],)
def compiled_resnet(): return torch.compile(resnet()[0]), resnet()[1]
def compiled_minilm(): return torch.compile(minilm()[0]), minilm()[1]
"""


@pytest.mark.long
@pytest.mark.parametrize("name", ["resnet", "minilm"])
def test_public_models_agree_with_pytorch_and_with_their_eager_twins(name):
    Path("public.py").write_text(PUBLIC_MODELS)
    profile, eager = run(f"public.py:compiled_{name}"), run(f"public.py:{name}")
    assert_agrees_with_pytorch(profile, own_records("public.py", f"compiled_{name}")[f"compiled_{name}"])

    def macs_by_layer(one):
        return {row["layers"][0]: row["macs"] for row in operators(one) if row["macs"]}

    assert len(macs_by_layer(eager)) > 20
    assert macs_by_layer(profile) == macs_by_layer(eager)
