"""Frequency, temperature and energy in `run` and `record`, read from scripted files in place of the kernel's."""

import json
import subprocess
import sys

import pytest

from support import graphs
from support.command import OPSCOPE, environment, result, text
from support.findings import found
from support.recording import PROGRAMS, report
from support.sensors import HOT_BUT_STEADY, SLOWER_BUT_COOL, SMALL_MODEL, THROTTLED, with_sensors

MODEL = "builtin:mobilenet_v2"
SLOW_CLOCK = PROGRAMS / "libslow-clock.so"
SERVE = """import ctypes, sys, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options)
inputs = {"x": numpy.ones((8, 4096, 64), "f")}
ctypes.CDLL(sys.argv[1])
end = time.monotonic() + float(sys.argv[2])
while time.monotonic() < end:
    session.run(None, inputs)
"""


def record_server(seconds, **options):
    """The program is a shell's child, so the working thread has to be searched for."""
    graphs.linear()
    command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", SERVE, SLOW_CLOCK, seconds]
    with_sensors("record", "--", *command, **options)
    return report()


def run_with(change, *options):
    arguments = ["run", MODEL, "--time", "8s", "--set", f"env.LD_PRELOAD={SLOW_CLOCK}", "--format", "json", *options]
    return json.loads(with_sensors(*arguments, change=change, after_seconds=3))


def test_a_run_keeps_its_conditions_in_its_trace():
    hostile = {"GOVERNOR": "sched\x1b[31m", "ZONE": 'cpu "0" <b>'}
    printed = with_sensors("run", *SMALL_MODEL, "--time", "1s", "-o", "t", env=hostile)
    assert "Sensors   2.00 GHz   50 °C   governor sched\\x1b[31m\n" in printed
    assert "\nEnergy    " in printed
    assert "Sensors   2.00 GHz" in text("report", "t")

    profile = result("report", "t")
    conditions = profile["machine"]["conditions"]
    assert conditions["governor"] == hostile["GOVERNOR"]
    assert conditions["frequency"] == {"median_hz": 2e9, "min_hz": 2e9, "max_hz": 2e9}
    temperature = conditions["temperature"]
    assert temperature == {"sensor": hostile["ZONE"], "first_celsius": 50, "last_celsius": 50, "max_celsius": 50}
    assert (conditions["energy"]["meter"], conditions["energy"]["covers"]) == ("package-0", "package")
    assert conditions["samples"][0] == {"time_ns": 0, "frequency_hz": None, "celsius": 50, "joules": 0}
    assert "slows-when-hot" not in found(profile)


def test_a_recording_keeps_its_conditions():
    conditions = record_server(1)["machine"]["conditions"]
    assert (conditions["governor"], conditions["temperature"]["max_celsius"]) == ("schedutil", 50)


def test_a_machine_without_sensors_says_nothing_of_them():
    script = 'for folder in /sys/class /sys/devices/system/cpu/cpufreq; do mount -t tmpfs none $folder; done; exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", OPSCOPE, "run", MODEL, "--runs", "2", "-o", "t"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    assert not any(word in (done.stdout + done.stderr).lower() for word in ("sensors ", "energy ", "governor "))
    assert result("report", "t")["machine"]["conditions"] is None


@pytest.mark.long
def test_a_model_that_slows_as_the_device_heats():
    profile = run_with(THROTTLED)
    finding = found(profile)["slows-when-hot"]
    assert finding["share"] == pytest.approx(0.5, abs=0.2)
    assert finding["evidence"][1:] == [
        "cpu-thermal rose from 50 °C to 85 °C",
        "the frequency fell from 2.00 GHz to 1.00 GHz",
    ]
    energy = profile["machine"]["conditions"]["energy"]
    assert energy["watts"] == pytest.approx(10, rel=0.1)
    assert energy["joules_per_run"] == pytest.approx(energy["watts"] * profile["latency"]["mean_ns"] / 1e9)


@pytest.mark.long
@pytest.mark.parametrize("change", [HOT_BUT_STEADY, SLOWER_BUT_COOL], ids=["hot", "slower"])
def test_its_steady_twins(change):
    assert "slows-when-hot" not in found(run_with(change))


@pytest.mark.long
def test_a_recorded_program_that_slows_as_the_device_heats():
    finding = found(record_server(5, change=THROTTLED, after_seconds=2))["slows-when-hot"]
    assert "the frequency fell from 2.00 GHz to 1.00 GHz" in finding["evidence"]


@pytest.mark.long
def test_paced_runs_have_a_frequency_but_no_energy():
    conditions = json.loads(with_sensors("run", MODEL, "--rate", "5/s", "--format", "json"))["machine"]["conditions"]
    assert conditions["frequency"]["median_hz"] == 2e9
    assert (conditions["energy"]["watts"], conditions["energy"]["joules_per_run"]) == (None, None)
