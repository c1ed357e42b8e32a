"""Tests `run` and `record` on llama.cpp."""

import json
import math
import re
import subprocess
from collections import Counter
from pathlib import Path

import gguf
import pytest

from support.command import NO_RUNTIME, assert_adds_up, diagnostics, failure, operators, opscope, result, run, text
from support.gguf_models import Llama
from support.places import ROOT

SMALL = Llama()
SHORT = ["--set", "prompt=8", "--set", "generate=4"]


@pytest.fixture
def llama(conda, monkeypatch):
    monkeypatch.setenv("CONDA_PREFIX", conda("llama"))
    return Path(conda("llama")) / "bin"


def rows(profile, phase):
    return [row for row in operators(profile) if row["phase"] == phase]


def step_macs(model, tokens, keys):
    """The MACs of one step. Only the last token needs logits, so the others skip the last block's feed-forward part."""
    sizes = {name: math.prod(shape) for name, shape in model.block_matrices().items()}
    feed_forward = sum(size for name, size in sizes.items() if name.startswith("ffn"))
    blocks = tokens * model.blocks * (sum(sizes.values()) + 2 * keys * model.width)
    return blocks - (tokens - 1) * feed_forward + model.vocabulary * model.width


@pytest.mark.parametrize("flash", [0, 1])
@pytest.mark.parametrize("prompt", [8, 40])  # The BLAS back end computes the longer prompt's products.
def test_each_phase_has_the_models_macs(llama, flash, prompt):
    settings = ["--set", f"prompt={prompt}", "--set", "generate=3", "--set", f"flash_attn={flash}"]
    profile = run(SMALL.write("m.gguf"), *settings, "--threads", 2)
    macs = {phase: sum(row["macs"] for row in rows(profile, phase)) / 2 for phase in ("prefill", "decode")}
    decode = sum(step_macs(SMALL, 1, prompt + step) for step in (1, 2, 3))
    assert macs == {"prefill": step_macs(SMALL, prompt, prompt), "decode": decode}
    assert_adds_up(profile)


def test_the_phases_speeds_come_from_the_latency(llama):
    profile = run(SMALL.write("m.gguf"), *SHORT, "-o", "trace", runs=1)
    generation = profile["generation"]
    prefill, decode = generation["prefill"], generation["decode"]
    assert (prefill["tokens"], decode["tokens"], generation["first_token_ns"]) == (8, 4, prefill["time_ns"])
    assert prefill["time_ns"] + decode["time_ns"] == profile["latency"]["median_ns"]
    assert decode["tokens_per_second"] == pytest.approx(4e9 / decode["time_ns"])
    assert generation["of_bandwidth"] > 0
    assert result("report", "trace") == profile
    blocks = result("report", "trace", "--by", "layer", "--level", "operator")
    assert {row["name"] for row in rows(blocks, "decode")} == {"input", "blk.0", "blk.1", "output"}
    assert re.search("Prefill.*Decode.*MUL_MAT.*blk", text("report", "trace"), re.S)


def test_the_public_model_runs(llama, shared):
    assert run(shared / "models/stories260K.gguf", *SHORT)["generation"]["decode"]["tokens"] == 4


def test_calls_equal_the_nodes_in_the_schedulers_log_and_fusions_are_kept(llama):
    model = SMALL.write("m.gguf")
    command = [llama / "llama-bench", "-m", model, "-p", "2", "-n", "0", "-r", "1", "-fa", "0", "-v"]
    log = subprocess.run(command, env={"GGML_SCHED_DEBUG": "2"}, capture_output=True, text=True, check=True).stderr
    own = Counter(re.findall(r"node # *\d+ \( *(\w+)\)", log.rpartition("SPLIT #0")[2]))
    profile = run(model, "--set", "prompt=2", "--set", "generate=0", "--set", "flash_attn=0", runs=1)
    assert Counter(part for row in operators(profile) for part in row["type"].split("+") * row["calls"]) == own
    assert any(row["type"] == "RMS_NORM+MUL" for row in operators(profile))


@pytest.mark.parametrize("kind", ["Q4_0", "Q5_1", "Q8_0", "F16"])
def test_decoding_reads_each_weight_once(llama, kind):
    model = Llama(width=256, hidden=1024, quantization=kind).write("m.gguf")
    weights = sum(int(tensor.n_bytes) for tensor in gguf.GGUFReader(model).tensors)
    profile = run(model, "--set", "prompt=0", "--set", "generate=1")
    assert weights < profile["generation"]["decode"]["bytes"] < 1.15 * weights


def test_attention_counts_the_keys_of_each_part_of_a_split_prompt(llama):
    options = ["-p", 24, "-ub", 8, "-n", 0, "-r", 1, "-t", 1, "--no-warmup"]
    opscope("record", "--", llama / "llama-bench", "-m", SMALL.write("m.gguf"), *options)
    attention = ("FLASH_ATTN_EXT", "kq-", "kqv-")
    parts = [
        row
        for row in rows(result("report", "opscope.trace", "--all-runs"), "prefill")
        if row["name"].startswith(attention) or row["type"].startswith(attention)
    ]
    each_key = step_macs(SMALL, 8, 2) - step_macs(SMALL, 8, 1)
    assert sum(row["macs"] for row in parts) == each_key * (8 + 16 + 24)


def test_a_format_1_trace_keeps_its_phases():
    profile = result("report", ROOT / "tests/data/format-1-ggml.trace")
    assert sum(row["macs"] for row in rows(profile, "prefill")) == step_macs(Llama(blocks=1), 4, 4)
    assert [profile["generation"][phase]["tokens"] for phase in ("prefill", "decode")] == [4, 2]


def test_llama_bench_is_recorded(llama):
    options = ["-m", SMALL.write("m.gguf"), "-p", 8, "-n", 4, "-r", 2, "-t", 2, "-o", "json", "--no-warmup"]
    done = opscope("record", "--", llama / "llama-bench", *options)
    assert [(test["n_prompt"], test["n_gen"]) for test in json.loads(done.stdout)] == [(8, 0), (0, 4)]
    assert "Prefill   2 requests, 16 tokens" in done.stderr
    # On a busy machine, findings may push the operators out of the summary.
    assert "MUL_MAT" in text("report", "opscope.trace", "--by", "type")
    profile = result("report", "opscope.trace", "--all-runs")
    assert [block["path"] for block in profile["blocks"]].count("blk.*") == 1  # The phases share one tree.
    assert [profile["generation"][phase]["tokens"] for phase in ("prefill", "decode")] == [16, 8]
    assert sum(row["macs"] for row in rows(profile, "prefill")) == 2 * step_macs(SMALL, 8, 8)
    assert_adds_up(profile)


def test_gpu_layers_without_a_gpu_gives_a_warning_and_a_profile_of_the_cpu(llama):
    model = SMALL.write("m.gguf")
    profile = run(model, *SHORT, "--set", "gpu_layers=2")
    assert "gpu_layers has no effect" in diagnostics(profile)["setting-ignored"]
    assert profile["generation"]["of_bandwidth"] > 0
    assert "setting-ignored" not in diagnostics(run(model, *SHORT))


def test_a_long_prompt_stays_off_the_gpu_unless_it_has_layers_there(llama):
    build = ["cc", "-shared", "-fPIC", "-idirafter", llama.parent / "include", ROOT / "tests/programs/llama_gpu.c"]
    subprocess.run([*build, "-o", "libgpu.so"], check=True)
    gpu, log = {"LD_PRELOAD": str(Path("libgpu.so").resolve())}, Path("gpu.log")
    model = SMALL.write("m.gguf")
    # This is what llama.cpp does by itself.
    bench = [llama / "llama-bench", "-m", model, "-p", "40", "-n", "0", "-r", "1", "-t", "1", "-ngl", "0"]
    subprocess.run(bench, env=gpu, capture_output=True, check=True)
    log.unlink()

    settings = ["--set", "prompt=40", "--set", "generate=0"]
    profile = run(model, *settings, env=gpu, runs=1)
    assert not log.exists()
    assert profile["macs_per_run"] == step_macs(SMALL, 40, 40)
    run(model, *settings, "--set", "gpu_layers=1", env=gpu, runs=1)
    assert log.exists()


def test_failures_name_their_cause(llama):
    model = SMALL.write("m.gguf")
    assert "mystery" in failure("run", Llama(architecture="mystery").write("other.gguf"))
    Path("cut.gguf").write_bytes(Path(model).read_bytes()[:-1000])
    assert "not within the file bounds" in failure("run", "cut.gguf")
    assert "--set prompt=" in failure("run", model, "--shape", "1x8")
    assert "prompt cannot be" in failure("run", model, "--set", "prompt=-1")
    assert "generate, gpu_layers" in failure("run", model, "--set", "tokens=1")
    assert "conda install" in failure("run", model, env=NO_RUNTIME)
