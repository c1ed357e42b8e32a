"""Profiles that real JAX writes. Counts and times are checked against JAX's own reader, and MACs by arithmetic."""

import gzip
import json
import math
import shutil
import subprocess
import sys
from collections import Counter
from itertools import zip_longest

import pytest

from support.command import diagnostics, failure, operators, opscope, result, text
from support.places import ROOT
from support.recording import record, report


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    subprocess.run([sys.executable, ROOT / "tests/programs/jax_profiles.py", folder], check=True)
    return folder


def file_of(folder, pattern):
    (path,) = folder.rglob(pattern)
    return path


def events_of(made, name):
    return json.loads((made / f"{name}.json").read_text())


def own_sums(made, name):
    calls, times = Counter(), Counter()
    for event in events_of(made, name):
        if operation := event["stats"].get("hlo_op"):
            calls[operation] += 1
            times[operation] += event["duration"]
    return {operation: (calls[operation], times[operation]) for operation in calls}


def sums(profile):
    return {row["name"]: (row["calls"], row["total_ns"]) for row in operators(profile)}


def block_macs(profile):
    return {block["path"]: block["macs"] / profile["runs"] for block in profile["blocks"]}


@pytest.mark.parametrize("pattern", ["plugins", "profile", "2*_*", "*.xplane.pb", "*.trace.json.gz", "perfetto_*"])
def test_each_file_and_folder_gives_jaxs_own_counts_and_times(made, pattern):
    profile = result("report", file_of(made / "plain", pattern))
    assert sums(profile) == own_sums(made, "plain")
    assert profile == result("report", made / "plain")
    assert profile["source"] == {"format": "xplane", "complete": True, "dropped": 0, "invalid": 0, "open": []}
    assert profile["runs"] == len({event["stats"].get("run_id") for event in events_of(made, "plain")} - {None}) == 4
    assert not [row for row in profile["ops"] if row["name"].startswith(("end: ", "ThunkExecutor::Execute"))]


def test_scopes_are_blocks_with_the_macs_of_their_products(made):
    profile = result("report", made / "plain")
    attention, mlp = 3 * 2 * 4 * 64 * 64 * 32, 3 * 2 * 64 * 128 * 256
    expected = {
        "stem": 2 * 16 * 16 * 16 * 3 * 3 * 3,
        "depthwise": 2 * 8 * 8 * 16 * 3 * 3,
        "up": 2 * 8 * 8 * 16 * 4 * 4 * 16,
        "layers_*": attention + mlp,
        "loop": 5 * 64 * 128 * 128,
        "head": 128 * 8,
        "tiny_loop": 7 * 2 * 4 * 4,
    }
    assert block_macs(profile) == {**expected, "layers_*/attention": attention, "layers_*/mlp": mlp}
    assert profile["macs_per_run"] == sum(expected.values())
    (depthwise,) = (row for row in operators(profile) if row["kind"] == "depthwise_conv")
    assert depthwise["outputs"][0]["shape"] == [2, 8, 8, 16]


def test_a_gradient_stays_in_the_scope_of_its_function(made):
    assert block_macs(result("report", made / "gradient")) == {"<b>dense": 2 * 32**3}


def test_products_of_vectors_are_counted_although_the_compiler_rewrites_them(made):
    profile = result("report", made / "vectors")
    assert profile["macs_per_run"] == 3 * 32 * 32
    assert block_macs(profile)["gemv"] == 32 * 32


def test_the_json_alone_has_the_same_times_and_says_what_it_lacks(made):
    shutil.copy(file_of(made / "plain", "*.trace.json.gz"), "host.trace.json.gz")
    shutil.copy(file_of(made / "sizes", "*.xplane.pb"), "host.xplane.pb")  # It is from another session.
    profile, whole = result("report", "host.trace.json.gz"), result("report", made / "plain")
    assert sums(profile) == own_sums(made, "plain")
    assert profile["latency"] == whole["latency"]
    assert (profile["source"]["format"], profile["macs_per_run"], profile["blocks"]) == ("xplane-json", None, [])
    assert ".xplane.pb" in diagnostics(profile)["no-program"]


@pytest.mark.parametrize(("name", "warning"), [("bare", "no-program"), ("library", "unknown-macs")])
def test_macs_that_the_file_does_not_show_are_unknown(made, name, warning):
    profile = result("report", made / name)
    assert profile["macs_per_run"] is None
    assert warning in diagnostics(profile)


def test_a_function_that_was_compiled_for_two_shapes_is_two_models(made):
    profile = result("report", made / "sizes")
    assert sorted((row["calls"], row["macs"]) for row in operators(profile)) == [(1, 8**3), (2, 2 * 32**3)]
    assert sorted(workload["runs"] for workload in profile["workloads"]) == [1, 2]


def test_a_run_lasts_until_the_thread_pool_has_finished(made):
    profile = result("report", made / "pool")
    assert sums(profile) == own_sums(made, "pool")
    events = events_of(made, "pool")
    starts = sorted((event for event in events if "hlo_op" in event["stats"]), key=lambda event: event["start"])
    markers = sorted(event["start"] for event in events if event["name"].startswith("end: "))
    waits = sorted(event["start"] + event["duration"] for event in events if "wait for completion" in event["name"])
    # The profile may have ended before the last marker.
    ends = [min(marker, wait) for marker, wait in zip_longest(markers, waits, fillvalue=math.inf)]
    late = [max(0, end - event["start"] - event["duration"]) for event, end in zip(starts, ends, strict=True)]
    assert sum(row["total_ns"] for row in profile["ops"] if row["type"] == "thread pool") == sum(late)
    assert profile["profiled_ns"] == sum(late) + sum(event["duration"] for event in starts)
    assert ("work-after-event" in diagnostics(profile)) == (sum(late) > profile["profiled_ns"] // 20)


def test_steps_are_runs_and_the_one_that_compiles_is_warm_up(made):
    steps = [event["duration"] for event in events_of(made, "compiling") if event["name"] == "request"]
    profile = result("report", made / "compiling")
    latency = profile["latency"]
    assert (profile["runs"], latency["first_ns"], latency["max_ns"]) == (3, steps[0], max(steps[1:]))
    assert "1 of 4 steps" in diagnostics(profile)["compiled-in-profile"]
    assert sums(result("report", made / "compiling", "--all-runs")) == own_sums(made, "compiling")


def test_a_latency_without_steps_warns_that_it_leaves_out_dispatch(made):
    assert "StepTraceAnnotation" in diagnostics(result("report", made / "plain"))["dispatch-left-out"]
    assert "dispatch-left-out" not in diagnostics(result("report", made / "compiling"))


def test_record_points_to_jaxs_own_profiler():
    record(sys.executable, "-c", "import jax; jax.numpy.ones((4, 4)).sum().block_until_ready()")
    assert "jax.profiler.trace(FOLDER), and then opscope report FOLDER" in diagnostics(report())["nothing-recorded"]


def test_a_step_that_compiles_for_a_shape_of_its_own_is_no_latency(made):
    first, _, last = (event["duration"] for event in events_of(made, "recompiling") if event["name"] == "request")
    profile = result("report", made / "recompiling")
    assert (profile["runs"], profile["latency"]["max_ns"], profile["macs_per_run"]) == (2, max(first, last), 32**3)
    assert "1 of 3 steps" in diagnostics(profile)["compiled-in-profile"]


def test_if_every_step_compiles_the_executions_are_the_runs(made):
    events = events_of(made, "once")
    (step,) = (event for event in events if event["name"] == "request")
    compiled_at = max(
        event["start"] + event["duration"] for event in events if event["name"] == "PjRtCpuClient::Compile"
    )
    profile = result("report", made / "once")
    assert (profile["runs"], sums(profile)) == (1, own_sums(made, "once"))
    assert profile["latency"]["max_ns"] < step["start"] + step["duration"] - compiled_at
    assert "every step" in diagnostics(profile)["compiled-in-profile"]


def test_a_scope_may_have_a_bracket_that_never_closes(made):
    assert block_macs(result("report", made / "once")) == {"rows[0": 32**3}


def test_steps_that_do_not_wait_for_their_work_are_not_taken_as_latency(made):
    profile = result("report", made / "hasty")
    assert "steps-end-early" in diagnostics(profile)
    assert (profile["runs"], sums(profile)) == (4, own_sums(made, "hasty"))


def test_a_gpus_kernels_go_to_the_operations_that_launched_them(made):
    profile = result("report", made / "gpu.xplane.pb")
    assert {row["name"]: (row["calls"], row["device_ns"]) for row in operators(profile)} == {
        "dot.1": (1, 450_000),
        "add.2": (1, 20_000),
    }
    (device,) = profile["devices"]
    assert (device["name"], device["busy_ns"], device["transfer_bytes"]) == ("NVIDIA H100", 479_000, 4096)
    assert "/device:TPU:0" in diagnostics(profile)["device-left-out"]


def test_a_log_folder_gives_its_latest_session_with_a_rank_for_each_host(made, tmp_path):
    sessions = tmp_path / "logs/plugins/profile"
    shutil.copytree(file_of(made / "sizes", "2*_*"), sessions / "2030_01_01")
    shutil.copytree(file_of(made / "plain", "2*_*"), sessions / "2030_01_02")
    shutil.copy(file_of(made / "plain", "*.xplane.pb"), sessions / "2030_01_02/OTHER.XPLANE.PB")
    profile, one = result("report", "logs"), result("report", made / "plain")
    assert (len(profile["ranks"]), profile["runs"], block_macs(profile)) == (2, 8, block_macs(one))
    assert "2030_01_02" in diagnostics(profile)["several-sessions"]


def test_a_compressed_copy_beside_a_file_is_no_second_host(made, tmp_path):
    shutil.copytree(made / "plain", "logs")
    original = file_of(tmp_path / "logs", "*.xplane.pb")
    original.with_suffix(".pb.gz").write_bytes(gzip.compress(original.read_bytes()))
    assert sums(result("report", "logs")) == own_sums(made, "plain")


def test_the_other_commands_take_it(made, tmp_path):
    profile = result("report", made / "plain")
    text("export", made / "plain", "--to", "chrome", "-o", "export.json")
    again = result("report", "export.json")
    assert (again["ops"], again["blocks"]) == (profile["ops"], profile["blocks"])
    text("export", made / "plain", "--to", "perfetto", "-o", "export.pftrace")
    exported = (tmp_path / "export.pftrace").read_bytes()
    assert all(row["name"].encode() in exported for row in operators(profile))
    compared = result("compare", made / "plain", file_of(made / "plain", "*.trace.json.gz"))
    assert compared["ratio"] == 1
    assert {block["path"] for block in compared["blocks"]} == set(block_macs(profile))
    assert result("fleet", made / "plain")["runs"] == 4  # The JSON files beside it are not counted again.
    text("report", made / "gradient", "--html", "page.html")
    assert "<b>dense" not in (tmp_path / "page.html").read_text()


def test_damage_is_reported(made, tmp_path):
    whole = file_of(made / "plain", "*.xplane.pb").read_bytes()
    (tmp_path / "packed").write_bytes(gzip.compress(whole))
    assert sums(result("report", "packed")) == own_sums(made, "plain")
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    assert "truncated" in failure("report", "cut")
    (tmp_path / "cut").write_bytes(whole[:-20])
    profile = result("report", "cut")
    assert (profile["source"]["complete"], sums(profile)) == (False, own_sums(made, "plain"))
    events = gzip.decompress(file_of(made / "plain", "*.trace.json.gz").read_bytes())
    (tmp_path / "cut").write_bytes(events[: len(events) // 2])
    assert result("report", "cut")["source"]["complete"] is False
    assert opscope("report", "cut").returncode == 0
