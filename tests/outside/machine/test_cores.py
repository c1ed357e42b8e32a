"""--cores, on this machine's cores as they are, and with a made-up capacity for each."""

import contextlib
import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support import graphs
from support.command import OPSCOPE, diagnostics, environment, failure, result, run, text
from support.waiting import TIMEOUT_SECONDS, wait_until

ALLOWED = sorted(os.sched_getaffinity(0))
LITTLE, BIG = ALLOWED[0], ALLOWED[-1]
MOVING_PROGRAM = """import os, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
inputs = {each.name: numpy.ones(each.shape, "f") for each in session.get_inputs()}
for core in sys.argv[2:]:
    os.sched_setaffinity(0, [int(core)])
    for _ in range(20): session.run(None, inputs)
"""


def cores_of_workers(pid):
    """The cores of each worker that the command has now."""
    try:
        workers = [child for child in psutil.Process(pid).children() if child.name().startswith("worker-")]
        return sorted(sorted(os.sched_getaffinity(worker.pid)) for worker in workers)
    except (OSError, psutil.Error):
        return []


def wait_for_workers(command, expected):
    with subprocess.Popen(list(map(str, command)), env=environment(), stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: process.poll() is not None or cores_of_workers(process.pid) == expected)
            assert process.poll() is None, f"no workers had the cores {expected}"
        finally:
            process.terminate()


class UnequalMachine:
    """Runs the command on two cores, in a mount namespace where /sys gives them different capacities."""

    def __init__(self):
        for core, capacity in (LITTLE, 400), (BIG, 1024):
            Path(f"cpu/cpu{core}").mkdir(parents=True)
            Path(f"cpu/cpu{core}/cpu_capacity").write_text(f"{capacity}\n")
        for name in "present", "possible":
            shutil.copy(f"/sys/devices/system/cpu/{name}", "cpu")
        Path("cpu/online").write_text(f"{LITTLE},{BIG}\n")
        script = f'mount --bind cpu /sys/devices/system/cpu && exec taskset -c {LITTLE},{BIG} "$@"'
        self.enter = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]

    def text(self, *arguments):
        command = [*self.enter, OPSCOPE, *map(str, arguments)]
        variables = environment(OPSCOPE_CACHE=str(Path("cache").resolve()))
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def result(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))


@pytest.fixture
def unequal():
    return UnequalMachine()


def test_a_worker_is_pinned_to_the_listed_cores():
    wait_for_workers([OPSCOPE, "run", graphs.cnn(), "--cores", BIG, "--time", "20s"], [[BIG]])


def test_each_side_of_a_comparison_has_its_own_cores():
    sides = [graphs.cnn(), graphs.cnn(), "--a", f"cores={LITTLE}", "--b", f"cores={BIG}"]
    wait_for_workers([OPSCOPE, "compare", *sides, "--threads", 2], [[LITTLE], [BIG]])
    found = result("compare", *sides, "--runs", 8)
    assert (found["a"]["cores"], found["b"]["cores"]) == ([LITTLE], [BIG])


def test_a_report_names_the_cores_and_counts_only_them():
    profile = run(graphs.cnn(), "--cores", BIG, "--threads", 2, "-o", "t")
    machine = profile["machine"]
    assert (machine["cores"], machine["used_cores"], machine["peaks"]["threads"]) == (len(ALLOWED), [BIG], 1)
    assert diagnostics(profile)["more-threads-than-cores"] == "2 threads shared 1 core"
    assert f"2 threads on core {BIG}" in text("report", "t")


@pytest.mark.parametrize("spelling", [["--cores", str(BIG)], [f"--cores={BIG}"]])
def test_the_benchmarks_run_on_the_listed_cores(spelling):
    brief = ["--benchmark_filter=FP32MobileNetV3Small", "--benchmark_min_time=0.001", "--benchmark_format=json"]
    assert json.loads(text("bench", *spelling, *brief))["context"]["cores"] == str(BIG)


def test_cores_that_cannot_be_used_are_refused():
    model = graphs.cnn()
    for command in ["run", model], ["tune", model], ["compare", model, model], ["machine"], ["bench"]:
        assert "core 5000 does not exist" in failure(*command, "--cores", "5000")
    assert "is not big, little, or a list" in failure("run", model, "--cores", "3-1", status=2)
    assert "is not big, little, or a list" in failure("bench", "--cores=all", status=2)
    refusal = failure("machine", "--cores", BIG, preexec_fn=lambda: os.sched_setaffinity(0, [LITTLE]))
    assert f"may not run on core {BIG}" in refusal


def test_the_default_is_the_big_cores_unless_there_are_more_threads(unequal):
    wait_for_workers([*unequal.enter, OPSCOPE, "run", graphs.cnn(), "--time", "20s"], [[BIG]])
    one, two = unequal.result("run", graphs.cnn(), "--runs", 2, "--threads", "1,2")["sweep"]
    assert [cluster["cores"] for cluster in one["machine"]["clusters"]] == [[BIG], [LITTLE]]
    assert (one["machine"]["used_cores"], one["machine"]["peaks"]["threads"]) == ([BIG], 1)
    assert two["machine"]["used_cores"] == [LITTLE, BIG]
    assert "unequal-cores" not in diagnostics(one)
    assert "more than the 1 big core" in diagnostics(two)["unequal-cores"]
    assert f"1 thread on core {LITTLE} (" in unequal.text("run", graphs.cnn(), "--runs", 2, "--cores", "LITTLE")


def test_a_thread_that_may_be_on_either_kind_has_no_share_of_peak(unequal):
    profile = unequal.result("run", graphs.cnn(), "--runs", 2, "--cores", f"{LITTLE},{BIG}")
    assert (profile["machine"]["peaks"], profile["bound_ns"]) == (None, None)
    assert "no peaks apply" in diagnostics(profile)["unequal-cores"]


def test_machine_measures_each_cluster(unequal):
    machine = unequal.result("machine")["machine"]
    assert [cluster["peaks"]["threads"] for cluster in machine["clusters"]] == [1, 1]
    assert machine["peaks"] == machine["clusters"][0]["peaks"] != machine["clusters"][1]["peaks"]
    rows = csv.DictReader(io.StringIO(unequal.text("machine", "--cores", "little", "--format", "csv")))
    assert {row["cores"] for row in rows} == {str(LITTLE)}


def test_tune_tries_the_other_cluster(unequal):
    tuning = unequal.result("tune", graphs.cnn(), "--time", "4s")
    assert {"threads": "1", "cores": str(LITTLE)} in tuning["knobs"][0]
    assert tuning["start"]["arguments"][3:5] == ["--cores", str(BIG)]


@pytest.mark.parametrize("cores", [[BIG], [LITTLE, BIG]])
def test_a_recording_says_which_clusters_its_runs_were_on(unequal, cores):
    unequal.text("record", "--", sys.executable, "-c", MOVING_PROGRAM, graphs.cnn(), *cores)
    profile = result("report", "opscope.trace")
    assert [cluster["cores"] for cluster in profile["program"]["clusters"]] == [[core] for core in reversed(cores)]
    assert ("unequal-cores" in diagnostics(profile)) == (len(cores) > 1)
    assert f"runs on core {BIG} (" in text("report", "opscope.trace")


def test_a_model_that_is_moved_off_its_cluster_gives_no_times(unequal):
    command = [*unequal.enter, OPSCOPE, "run", "builtin:mobilenet_v3_small", "--time", "1000s"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:

        def move_workers():
            with contextlib.suppress(OSError, psutil.Error):
                for worker in psutil.Process(process.pid).children():
                    os.sched_setaffinity(worker.pid, [LITTLE, BIG])
            return process.poll() is not None

        wait_until(move_workers)
        assert (process.returncode, f"did not keep the work on core {BIG}" in process.stderr.read()) == (1, True)
