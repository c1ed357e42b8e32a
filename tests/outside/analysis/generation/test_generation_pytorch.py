"""Records generation in PyTorch. The expected counts are the programs' own, and the MACs are flop_counter's."""

import json
import re
import statistics
import sys
from itertools import pairwise

import pytest
import torch

from support import public_models
from support.command import assert_adds_up, macs_by, operators, result, text
from support.language_models import (
    COUNTS,
    LONGEST,
    TORCH_PROGRAM,
    cache_bytes,
    counts,
    macs_of_phases,
    tiny,
)
from support.recording import record, report


def recorded(scenario):
    record(sys.executable, TORCH_PROGRAM, scenario, options=["--modules"])
    return report()


def macs_by_hand():
    model = tiny.Decoder()
    return macs_of_phases(model, lambda: [list(tiny.steps(model, length)) for length in tiny.PROMPTS])


def test_a_loop_written_by_hand():
    profile = recorded("by-hand")
    generation = profile["generation"]
    assert counts(profile) == COUNTS
    assert macs_by(profile, "phase") == macs_by_hand()
    assert {workload["name"]: workload["runs"] for workload in profile["workloads"]} == {"prefill": 2, "decode": 6}
    assert (generation["cache_bytes"], generation["encoder"]) == (cache_bytes(LONGEST), None)
    weights = sum(4 * part.weight.numel() for part in tiny.Decoder().modules() if isinstance(part, torch.nn.Linear))
    contexts = [length + step for length in tiny.PROMPTS for step in range(1, tiny.NEW_TOKENS)]
    assert generation["decode"]["bytes"] == sum(weights + cache_bytes(context) for context in contexts)
    assert generation["of_bandwidth"] > 0
    assert generation["first_token_ns"] == pytest.approx(generation["prefill"]["time_ns"] / 2, abs=1)
    assert 0 < generation["between_steps_ns"] < generation["token_ns"]["median_ns"]
    assert generation["token_growth_ns"] is None  # Six tokens cannot show it.
    assert_adds_up(profile)

    heading = text("report", "opscope.trace").split("Profiler")[0]
    assert re.search(r"2 requests, 16 tokens.*first token after.*between steps.*6 to 14 tokens", heading, re.S)
    assert "MACs" not in heading
    assert macs_by(report("--by", "shape"), "phase") == macs_by_hand()
    decoding = report("--workload", "decode")["generation"]
    assert (decoding["prefill"], decoding["first_token_ns"], decoding["decode"]["tokens"]) == (None, None, 6)
    text("export", "opscope.trace", "--to", "chrome", "-o", "exported.json")
    assert result("report", "exported.json")["generation"] == generation


@pytest.mark.parametrize(
    "scenario",
    ["in-turns", *(pytest.param(name, marks=pytest.mark.long) for name in ("in-chunks", "in-one-call", "head-apart"))],
)
def test_requests_are_counted_however_their_steps_are_called(scenario):
    profile = recorded(scenario)
    assert counts(profile) == COUNTS
    assert macs_by(profile, "phase")["decode"] == macs_by_hand()["decode"]


def test_equal_requests_on_two_threads_stay_apart():
    assert counts(recorded("on-threads")) == (2, 2 * tiny.PROMPTS[0], COUNTS[2])


def test_a_loop_without_a_cache_generates_one_token_a_step():
    profile = recorded("without-cache")
    assert (counts(profile), profile["generation"]["cache_bytes"]) == (COUNTS, 0)
    assert "no cache" in text("report", "opscope.trace")


def test_models_that_only_resemble_a_generator_have_no_phases():
    profile = recorded("lookalikes")
    assert profile["generation"] is None
    assert {row["phase"] for row in profile["ops"]} == {None}


def test_a_recording_without_modules_says_what_they_add():
    summary = record(sys.executable, TORCH_PROGRAM, "by-hand").stderr
    assert "--modules adds runs, blocks, and prefill and decoding" in summary


def test_a_profile_from_pytorchs_own_profiler_has_phases():
    with torch.no_grad(), torch.profiler.profile(record_shapes=True) as profiler:
        tiny.by_hand()
    profiler.export_chrome_trace("own.json")
    profile = result("report", "own.json")
    assert (counts(profile), macs_by(profile, "phase")) == (COUNTS, macs_by_hand())


@pytest.mark.parametrize("attention", ["sdpa", pytest.param("eager", marks=pytest.mark.long)])
def test_generate_of_transformers(attention):
    profile = recorded("llama" if attention == "sdpa" else "llama-eager")
    model = tiny.llama(attn_implementation=attention)
    assert (counts(profile), macs_by(profile, "phase")) == (COUNTS, macs_of_phases(model, lambda: tiny.generate(model)))
    assert profile["generation"]["cache_bytes"] == cache_bytes(LONGEST, tiny.KEY_HEADS)


@pytest.mark.long
@pytest.mark.parametrize(
    ("scenario", "sequences", "cache"),
    [
        ("llama-static", 1, cache_bytes(tiny.CAPACITY, tiny.KEY_HEADS)),
        ("llama-padded", 2, 2 * cache_bytes(LONGEST, tiny.KEY_HEADS)),
        ("llama-without-cache", 1, 0),
        ("gpt2-beams", 6, 6 * cache_bytes(LONGEST)),
    ],
)
def test_other_caches_and_beams(scenario, sequences, cache):
    profile = recorded(scenario)
    assert counts(profile) == (2, sequences * COUNTS[1], sequences * COUNTS[2])
    assert profile["generation"]["cache_bytes"] == cache


@pytest.mark.parametrize(
    ("scenario", "calls"),
    [("whisper", 2), *(pytest.param(name, 1, marks=pytest.mark.long) for name in ("whisper-in-english", "t5"))],
)
def test_an_encoder_is_a_phase_with_its_calls_for_each_request(scenario, calls):
    profile = recorded(scenario)
    generation = profile["generation"]
    assert (generation["requests"], generation["decode"]["tokens"]) == (2, COUNTS[2])
    assert (generation["encoder"]["calls"], generation["encoder"]["calls_per_request"]) == (2 * calls, calls)
    assert 2 * generation["first_token_ns"] >= generation["encoder"]["time_ns"] + generation["prefill"]["time_ns"] - 1
    assert {row["phase"] for row in operators(profile) if row["kind"] == "conv"} <= {"encoder"}
    assert re.search(rf"Encoder +{2 * calls} calls +{calls} for each request", text("report", "opscope.trace"))


SMOLLM = """
import json, sys, time, torch, transformers

class Timer(list):
    def put(self, tokens): self.append(time.perf_counter_ns())
    def end(self): pass

model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
timers = [Timer(), Timer()]
for length, timer in zip((40, 50), timers):
    model.generate(torch.arange(10, 10 + length)[None], min_new_tokens=16, max_new_tokens=16, streamer=timer)
print(json.dumps(timers))
"""


@pytest.mark.long
def test_smollm_agrees_with_a_streamers_timers_and_with_flop_counter():
    from transformers import AutoModelForCausalLM

    folder = public_models.pretrained(public_models.SMOLLM)
    timers = json.loads(record(sys.executable, "-c", SMOLLM, folder, options=["--modules"]).stdout)
    profile = report()
    generation = profile["generation"]
    assert counts(profile) == (2, 90, 30)
    first_token = statistics.median(times[1] - times[0] for times in timers)
    token = statistics.median(after - before for times in timers for before, after in pairwise(times[1:]))
    assert generation["first_token_ns"] == pytest.approx(first_token, rel=0.05)
    assert generation["token_ns"]["median_ns"] == pytest.approx(token, rel=0.05)

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    prompts = [torch.arange(10, 10 + length)[None] for length in (40, 50)]
    assert macs_by(profile, "phase") == macs_of_phases(
        model, lambda: [model.generate(ids, min_new_tokens=16, max_new_tokens=16) for ids in prompts], steps=16
    )


WHISPER = """
import json, sys, torch, transformers

model = transformers.WhisperForConditionalGeneration.from_pretrained(sys.argv[1])
calls = []
model.model.encoder.register_forward_hook(lambda *_: calls.append(1))
for _ in range(2):
    model.generate(torch.rand(1, 80, 3000), min_new_tokens=4, max_new_tokens=4, **json.loads(sys.argv[2]))
print(len(calls))
"""


@pytest.mark.long
@pytest.mark.parametrize("options", ["{}", '{"language": "en"}'])
def test_whisper_tiny_shows_the_calls_that_a_hook_on_its_encoder_counts(options):
    folder = public_models.pretrained(public_models.WHISPER)
    calls = int(record(sys.executable, "-c", WHISPER, folder, options, options=["--modules"]).stdout)
    generation = report()["generation"]
    assert (generation["requests"], generation["encoder"]["calls"]) == (2, calls)
