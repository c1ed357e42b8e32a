"""Tests `run` and `record` on AOTInductor's packages."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from support import compiled_models
from support.command import assert_adds_up, diagnostics, failure, operators, result, run
from support.compiled_models import package
from support.public_models import torch_macs
from support.recording import alone, calls, record, report
from support.servers import record_answers, started

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


class Lookup(nn.Module):
    """Its first kernel has too many arguments for the registers, and throws if an index is out of range."""

    def __init__(self):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(50, 32) for _ in range(10))
        self.out = nn.Linear(32, 24)

    def forward(self, ids, mask):
        return self.out(sum(table(ids) for table in self.tables) * mask[..., None]).cumsum(1)


@pytest.fixture
def block():
    return package("block", *compiled_models.block())


@pytest.fixture
def lookup():
    sizes = {0: torch.export.Dim("batch", max=8), 1: torch.export.Dim("tokens", min=4, max=64)}
    inputs = (torch.ones(2, 16, dtype=torch.long),), {"mask": torch.ones(2, 16)}
    torch.manual_seed(0)
    # The kernels get one thread, because an exception inside a parallel region would end the process.
    return package("lookup", Lookup().eval(), *inputs, {"ids": sizes, "mask": sizes}, **{"cpp.threads": 1})


def rewritten(source, change):
    """Copies a package. `change(name, contents)` gives each member's new contents, or None to leave it out."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("changed.pt2", "w") as new:
        for name in old.namelist():
            if (contents := change(name, old.read(name))) is not None:
                new.writestr(name, contents)
    return "changed.pt2"


def macs_by_layer(profile):
    return {"+".join(row["layers"]): row["macs"] // profile["runs"] for row in operators(profile) if row["macs"]}


def test_a_package_runs_on_its_own_shapes_without_a_compiler_and_leaves_no_files(block):
    Path("temporary").mkdir()
    profile = run(block, env={"TMPDIR": str(Path("temporary").resolve()), "CXX": "/nonexistent"})
    assert [tensor["shape"] for tensor in profile["model"]["inputs"]] == [[1, 128, 256]]
    square = 128 * 256 * 256
    assert macs_by_layer(profile) == {
        **{f"attn.{name}": square for name in "qkvo"},
        **{f"mlp.{place}": 3 * square for place in (0, 2)},
        "": 2 * 128 * 128 * 256,
    }
    # The attention has no weights, so its neighbours place it.
    (attention,) = (one for one in profile["blocks"] if one["path"] == "attn")
    assert attention["macs"] / profile["runs"] == 4 * square + 2 * 128 * 128 * 256
    assert {(*row["layers"], *row["inputs"][0]["shape"]) for row in operators(profile) if row["kind"] == "norm"} == {
        ("n1", 1, 128, 256),
        ("n2", 1, 128, 256),
    }
    assert_adds_up(profile)
    assert not list(Path("temporary").rglob("*.so"))


def test_a_convolution_is_named_after_the_weights_that_a_kernel_copied_for_it():
    module, inputs = compiled_models.network()
    profile = run(package("network", module, inputs))
    assert sorted(macs_by_layer(profile)) == ["depthwise.0", "head", "pointwise.0", "residual", "stem.0"]
    assert profile["macs_per_run"] == torch_macs(module, *inputs)


@pytest.mark.long
def test_kernels_that_were_compiled_for_several_threads_run_on_the_number_asked_for():
    wide = package("wide", nn.Tanh(), (torch.ones(1 << 16),), **{"cpp.threads": 61})
    assert calls(run(wide), "task").total() <= 2
    assert "add --threads 61" in failure("run", wide, "--threads", "2")


LOADER = """
import sys, torch
model = torch._C._aoti.AOTIModelPackageLoader(sys.argv[1], "model", False)
def answer(tokens, index=3):
    try:
        return model.run([torch.full((1, tokens), index), torch.ones(1, tokens)])[0].sum().item()
    except RuntimeError:
        return "refused"
"""


def test_record_sees_each_runs_shapes_and_a_kernel_that_throws(lookup):
    program = LOADER + "print(answer(5), answer(5), answer(9, index=77), answer(9))"
    command = [sys.executable, "-c", program, lookup]
    assert record(*command, env=ONE_THREAD).stdout == alone(*command, env=ONE_THREAD).stdout
    profile = report()
    assert (profile["runs"], profile["failed_runs"]) == (2, 1)
    assert sum(row["macs"] for row in operators(profile)) == (5 + 9) * 32 * 24
    (kernel,) = (row for row in operators(profile) if row["name"].startswith("cpp_fused"))
    assert (kernel["kind"], kernel["layers"]) == ("gather", [f"tables.{i}" for i in range(10)])
    assert calls(profile, "operator")["aten::cumsum"] == 2


def test_attaching_sees_the_calls_of_a_package_that_was_loaded_before(lookup):
    loop = "print(answer(5), flush=True)\nfor _ in sys.stdin: answer(5); print('alive', flush=True)"
    with started(sys.executable, "-c", LOADER + loop, lookup, env=ONE_THREAD) as server:
        server.stdout.readline()
        assert record_answers(server)["known_macs_per_run"] == 5 * 32 * 24


def test_free_sizes_are_asked_for_and_checked(lookup):
    assert "--shape input0=" in failure("run", lookup)
    assert run(lookup, "--shape", "2x7")["macs_per_run"] == 2 * 7 * 32 * 24
    assert "from 4 to 64" in failure("run", lookup, "--shape", "1x65")
    assert "do not fit together" in failure("run", lookup, "--shape", "input0=1x5", "--shape", "mask=1x6")
    assert "does not fit" in failure("run", lookup, "--shape", "mask=1x5x5")
    Path("examples").mkdir()
    for tokens in (5, 11):
        np.savez(f"examples/{tokens}", input0=np.ones((1, tokens), "int64"), mask=np.ones((1, tokens), "float32"))
    assert run(lookup, "--inputs", "examples")["macs_per_run"] == 8 * 32 * 24


class Pairs(nn.Module):
    def forward(self, few, twice_as_many):
        return few + twice_as_many[::2]


@pytest.mark.long
def test_a_size_that_is_derived_from_another_is_checked():
    rows = torch.export.Dim("rows", max=99)
    pairs = package("pairs", Pairs(), (torch.ones(3, 8), torch.ones(6, 8)), None, ({0: rows}, {0: 2 * rows}))
    assert "do not fit together" in failure("run", pairs, "--shape", "input0=40x8", "--shape", "input1=4x8")
    assert run(pairs, "--shape", "input0=5x8", "--shape", "input1=10x8")["model"]["outputs"][0]["shape"] == [5, 8]


@pytest.mark.long
def test_a_package_computes_what_its_model_does(block):
    found = result("compare", block, f"{compiled_models.SCRIPT}:block", "--runs", "1")
    assert found["outputs"][0]["relative_error"] < 1e-5


def test_without_their_source_kernels_have_times_but_unknown_macs(block):
    profile = run(rewritten(block, lambda name, contents: None if name.endswith(".kernel.cpp") else contents))
    module, inputs = compiled_models.block()
    assert (profile["macs_per_run"], profile["known_macs_per_run"]) == (None, torch_macs(module, *inputs))
    assert calls(profile, "operator", key="kind")["compiled"] == 2 * 4
    assert "unknown-macs" in diagnostics(profile)


@pytest.mark.long
def test_a_package_that_cannot_run_gets_its_cause(block):
    def without(suffix):
        return rewritten(block, lambda name, contents: None if name.endswith(suffix) else contents)

    assert "only source code" in failure("run", without(".so"))
    assert "does not describe its inputs" in failure("run", without(".cpp"))
    foreign = rewritten(block, lambda name, text: b'{"AOTI_MACHINE": "riscv64"}' if name.endswith(".json") else text)
    assert "compiled for riscv64" in failure("run", foreign)
    assert 'no model "decoder"' in failure("run", block, "--set", "model=decoder")
    Path("cut.pt2").write_bytes(block.read_bytes()[:-200])
    assert "cut short" in failure("run", "cut.pt2")


@pytest.mark.long
def test_a_package_may_have_spaces_and_capitals_in_its_name(block):
    assert run(shutil.copy(block, "A PACKAGE.PT2"))["macs_per_run"] > 0


PROFILED = """
import json, sys, torch
model = torch._inductor.aoti_load_package(sys.argv[1])
x = torch.ones(1, 128, 256)
with torch.profiler.profile() as profiler:
    model(x)
events = [event for event in profiler.key_averages() if "cpp_fused" in event.key or "_cpu_" in event.key]
print(json.dumps({event.key: event.count for event in events}))
"""


@pytest.mark.long
def test_calls_equal_those_that_a_package_with_kernel_profiling_reports(block):
    profiled = package("profiled", *compiled_models.block(), **{"cpp.enable_kernel_profile": True})
    own = json.loads(alone(sys.executable, "-c", PROFILED, profiled).stdout)
    expected = {
        re.sub(r"^graph_\d+_|_out$", "", name).replace("aoti_torch_cpu_", "aten::"): 2 * count
        for name, count in own.items()
    }
    assert len(expected) == 6
    for model in (block, profiled):
        profile = run(model)
        assert {name: calls(profile, "operator")[name] for name in expected} == expected
        assert profile["macs_per_run"] is not None


@pytest.mark.long
@pytest.mark.parametrize(("name", "options"), [("network", {"freezing": True}), ("block", compiled_models.AUTOTUNED)])
def test_frozen_and_autotuned_packages_have_their_macs(name, options):
    module, inputs = getattr(compiled_models, name)()
    assert run(package(name, module, inputs, **options))["macs_per_run"] == torch_macs(module, *inputs)


@pytest.mark.long
def test_an_input_gets_the_layout_that_the_package_was_compiled_for():
    module, (image,) = compiled_models.network()
    last = package("last", module, (image.contiguous(memory_format=torch.channels_last),))
    found = result("compare", f"{compiled_models.SCRIPT}:network", last, "--runs", "1")
    assert found["outputs"][0]["relative_error"] < 1e-5
