"""--on with an AArch64 Linux under qemu, whose logins have no C library. Its timings mean nothing."""

import json
import os
import platform
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from support import graphs, guest, tflite_models
from support.command import OPSCOPE, diagnostics, environment, failure, operators, result, run, text
from support.waiting import TIMEOUT_SECONDS, wait_until

SSH, ADB = f"ssh:{guest.Guest.ssh}", f"adb:{guest.Guest.serial}"
BUILTIN = ["builtin:attention", *(word for size in ("T=8", "H=8", "N=2", "S=8") for word in ("--set", size))]
over_both_transports = pytest.mark.parametrize("target", [SSH, ADB], ids=["ssh", "adb"])


@pytest.fixture(scope="module")
def booted():
    with guest.boot() as running:
        yield running


@pytest.fixture
def board(booted, monkeypatch):
    monkeypatch.setenv("PATH", booted.env["PATH"])
    return booted


@pytest.fixture(scope="module")
def cache_with_runtimes(booted, tmp_path_factory):
    """A cache that has the kit, and the wheels that the errors' own commands fetch."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "targets/aarch64").mkdir(parents=True)
    (cache / "targets/aarch64/opscope").symlink_to(guest.KIT)
    (cache / "pins").write_text("".join(f"{name}=={version(name)}\n" for name in ("onnxruntime", "ai-edge-litert")))
    for model in graphs.cnn(cache / "model.onnx"), tflite_models.mixed(cache / "model.tflite"):
        printed = failure("run", model, "--on", ADB, env=booted.env | {"OPSCOPE_CACHE": str(cache)})
        variables = {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}", "PIP_CONSTRAINT": str(cache / "pins")}
        subprocess.run(printed.partition("fetch it with: ")[2], shell=True, check=True, env=os.environ | variables)
    return {"OPSCOPE_CACHE": str(cache)}


def layers(profile):
    return sorted((row["layers"], row["macs"]) for row in operators(profile) if row["macs"])


def assert_runs_as_here(arguments, target, env=None):
    there, here = run(*arguments, "--on", target, env=env), run(*arguments)
    assert there["macs_per_run"] == here["macs_per_run"] > 0
    assert layers(there) == layers(here)
    assert there["source"]["complete"]
    machine = there["machine"]
    assert (machine["architecture"], "Cortex-A76" in machine["processor"]) == ("aarch64", True)
    assert all("NEON" in peak["instructions"] for peak in machine["peaks"]["compute"])


def test_a_built_in_model_runs_on_a_phone_that_has_no_c_library(board):
    assert_runs_as_here(BUILTIN, ADB)


@pytest.mark.long
def test_a_built_in_model_runs_over_ssh(board):
    assert_runs_as_here(BUILTIN, SSH)


@pytest.mark.long
@pytest.mark.skipif(platform.machine() == "aarch64", reason="the host's own runtimes are sent to this guest")
@over_both_transports
@pytest.mark.parametrize("make", [graphs.cnn, tflite_models.mixed], ids=["onnx", "tflite"])
def test_a_model_runs_on_the_library_of_a_wheel(board, cache_with_runtimes, target, make):
    assert_runs_as_here([make("model")], target, cache_with_runtimes)


@pytest.mark.long
def test_the_other_commands_work_over_adb(board):
    assert result("machine", "--on", "adb")["machine"]["architecture"] == "aarch64"
    assert result("doctor", "--on", ADB)["runtimes"][0]["profiler"] == "probe"
    assert result("compare", BUILTIN[0], *BUILTIN, "--runs", 8, "--on", ADB)["layers"] != []
    assert result("tune", *BUILTIN, "--time", "1s", "--on", ADB)["knobs"] != []
    flags = ["--benchmark_filter=FP32Attention/B:1/T:16/", "--benchmark_min_time=0.001", "--benchmark_format=json"]
    assert json.loads(text("bench", *flags, "--on", ADB))["benchmarks"][0]["macs_per_second"] > 0


@pytest.mark.long
@over_both_transports
def test_awkward_names_stay_text(board, cache_with_runtimes, target):
    name = "-a b'c\"d $(touch x) `e`;\\*"
    np.save(f"{name}.npy", np.ones((1, 5, 64), "float32"))
    options = ["--input", f"x={name}.npy", "--runs", 2, "--on", target, "--format", "json"]
    variables = cache_with_runtimes | {"OPSCOPE_TARGET_FOLDER": "/tmp/-a b'c\"d (touch x) `e`\\*"}
    profile = json.loads(text("run", *options, "--", graphs.linear(f"{name}.onnx"), env=variables))
    assert (profile["model"]["name"], profile["macs_per_run"]) == (f"{name}.onnx", 5 * 64 * 32)
    assert board.run("ls -d /tmp/-a*").stdout == variables["OPSCOPE_TARGET_FOLDER"] + "\n"


@pytest.mark.long
def test_faults_over_adb_give_their_cause(board):
    assert "adb devices" in failure("machine", "--on", "adb:no-such-serial")
    board.run("cd /opt; mkdir full noexec; mount -t tmpfs -o size=1m none full; mount -t tmpfs -o noexec none noexec")
    assert "No space left" in failure("machine", "--on", ADB, env={"OPSCOPE_TARGET_FOLDER": "/opt/full"})
    assert "may not run" in failure("machine", "--on", ADB, env={"OPSCOPE_TARGET_FOLDER": "/opt/noexec"})
    assert "make aarch64" in failure("machine", "--on", ADB, env={"OPSCOPE_CACHE": "empty"})


def processes_of_opscope(board):
    return [line for line in board.run("ps -o args").stdout.splitlines() if "/bundles/" in line]


@pytest.mark.long
@over_both_transports
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_nothing_is_left_running(board, target, ending):
    command = [OPSCOPE, "run", *BUILTIN, "--time", "1000s", "--on", target, "--format", "json", "-o", "kept.trace"]
    with subprocess.Popen(command, env=environment(), process_group=0, stdout=subprocess.PIPE, text=True) as process:
        # The trace's file grows once runs are being profiled.
        wait_until(
            lambda: int(board.run("du -k /data/local/tmp/opscope/target/jobs | tail -n 1").stdout.split()[0]) > 600
        )
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
        output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
    wait_until(lambda: not processes_of_opscope(board))
    if ending == signal.SIGINT:
        assert (process.returncode, "interrupted" in diagnostics(json.loads(output))) == (130, True)
        assert Path("kept.trace").exists()
