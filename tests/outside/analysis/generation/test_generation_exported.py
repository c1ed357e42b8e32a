"""Records generation by exported models: in ONNX Runtime, onnxruntime-genai, ExecuTorch and llama.cpp."""

import json
import math
import statistics
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from support import language_models as models
from support.command import assert_adds_up, macs_by, operators, run, text
from support.gguf_models import Llama
from support.language_models import COUNTS, LONGEST, ONNX_PROGRAM, cache_bytes, counts, tiny
from support.places import ROOT
from support.recording import record, report


@pytest.mark.parametrize("files", [1, 2])
def test_a_decoder_with_a_cache_in_onnx_runtime(files):
    prefill = ["--prefill", models.onnx_decoder(with_past=False)] if files == 2 else []
    timers = json.loads(record(sys.executable, ONNX_PROGRAM, "loop", models.onnx_decoder(), *prefill).stdout)
    profile = report()
    generation = profile["generation"]
    assert (counts(profile), generation["cache_bytes"]) == (COUNTS, cache_bytes(LONGEST))
    source = tiny.Decoder()
    expected = models.macs_of_phases(source, lambda: [list(tiny.steps(source, length)) for length in tiny.PROMPTS])
    assert macs_by(profile, "phase") == expected
    assert {workload["name"]: workload["runs"] for workload in profile["workloads"]} == {"prefill": 2, "decode": 6}
    assert 0 < generation["first_token_ns"] <= statistics.median(times[1] - times[0] for times in timers)
    assert all(row["layers"] for row in operators(profile) if row["kind"] == "matmul")
    assert_adds_up(profile)


def test_an_encoder_in_a_file_of_its_own():
    record(
        sys.executable, ONNX_PROGRAM, "loop", models.onnx_decoder(with_source=True), "--encoder", models.onnx_encoder()
    )
    profile = report()
    assert counts(profile) == (2, 2, COUNTS[2])
    assert (profile["generation"]["encoder"]["calls"], profile["generation"]["encoder"]["calls_per_request"]) == (2, 1)
    assert {row["model"] for row in operators(profile) if row["phase"] == "encoder"} == {"tiny-encoder.onnx"}


def test_run_repeats_one_call_and_so_does_not_generate():
    model = models.onnx_decoder(with_past=False)
    assert run(model, "--shape", "1x1", runs=3)["generation"] is None


@pytest.mark.parametrize("precision", ["fp32", pytest.param("int4", marks=pytest.mark.long)])
def test_onnxruntime_genai(precision):
    record(sys.executable, ONNX_PROGRAM, "genai", models.genai_llama(precision), env=models.genai_environment())
    profile = report()
    assert counts(profile) == COUNTS
    # Its cache is allocated once, for the longest sequence that the request allows.
    assert profile["generation"]["cache_bytes"] == cache_bytes(tiny.CAPACITY, tiny.KEY_HEADS, models.GENAI_HEAD_SIZE)
    assert {row["phase"] for row in operators(profile) if row["kind"] == "attention"} == {"prefill", "decode"}
    assert profile["generation"]["of_bandwidth"] > 0


@pytest.mark.long
def test_the_time_of_a_token_grows_with_a_long_context():
    options = ["--prompts", 5, "--new-tokens", 1500]
    (times,) = json.loads(record(sys.executable, ONNX_PROGRAM, "loop", models.onnx_decoder(), *options).stdout)
    tokens = [after - before for before, after in pairwise(times[1:])]
    growth = (statistics.median(tokens[-500:]) - statistics.median(tokens[:500])) / (len(tokens) - 500)
    generation = report()["generation"]
    assert generation["token_growth_ns"] == pytest.approx(growth, rel=0.5)
    assert generation["token_ns"]["median_ns"] == pytest.approx(statistics.median(tokens), rel=0.05)


@pytest.mark.parametrize("fused", [True, pytest.param(False, marks=pytest.mark.long)])
def test_a_static_cache_in_executorch(fused):
    record(sys.executable, ROOT / "tests/programs/generate_executorch.py", models.executorch_decoder(fused))
    profile = report()
    assert counts(profile) == COUNTS
    assert profile["generation"]["cache_bytes"] == cache_bytes(tiny.CAPACITY) // tiny.LAYERS  # It has one layer.
    assert {row["phase"] for row in operators(profile)} == {"prefill", "decode"}


@pytest.mark.parametrize("flash", [0, 1])
def test_llama_cpp_has_requests_and_a_cache(conda, flash):
    model = Llama()
    options = ["-m", model.write("m.gguf"), "-p", 0, "-n", 0, "-pg", "8,4", "-b", 4, "-r", 3, "-t", 1, "--no-warmup"]
    record(Path(conda("llama")) / "bin" / "llama-bench", *options, "-fa", flash)
    profile = report()
    assert counts(profile) == (3, 3 * 8, 3 * 4)
    shapes = model.block_matrices()
    per_token = sum(math.prod(shapes[name]) // model.width for name in shapes if name.startswith(("attn_k", "attn_v")))
    assert profile["generation"]["cache_bytes"] == model.blocks * per_token * 12 * 2  # It is in fp16.
    assert "9 to 12 tokens" in text("report", "opscope.trace")
