"""`record --last` keeps a window in a fixed space, and the counts and the slowest runs of the whole life."""

import gzip
import os
import random
import re
import signal
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from support import graphs
from support.command import OPSCOPE, failure, opscope, result, text
from support.places import BUILD, ROOT
from support.recording import PROGRAMS, calls, record, report
from support.servers import kill_recorded_program, started
from support.waiting import wait_until

HOST = PROGRAMS / "marked-host"


def check_life(runs, ranges, threads, size):
    """Records so many runs, with a stall in the 100th, and watches the size of the file meanwhile."""
    largest = 0
    with started(OPSCOPE, "record", "--last", "30s", "--max-size", size, HOST, runs, ranges, threads) as recorder:
        recorder.stdout.readline()
        while recorder.poll() is None:
            largest = max(largest, Path("opscope.trace").stat().st_size)
            assert report()["source"]["invalid"] == 0
            time.sleep(0.2)
    assert 0 < largest <= size
    profile = report("--slowest", 1)
    assert profile["source"]["dropped"] == 0
    life = profile["lifetime"]
    assert (life["runs"], profile["latency"]["runs"], life["spans"]) == (runs, runs, runs * (ranges + 1))
    assert 0 < profile["runs"] < size / 32 / ranges
    assert calls(profile, "scope")["step"] == profile["runs"] * ranges
    assert profile["latency"]["max_ns"] >= 300e6
    return profile


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_a_stall_is_still_explained_when_it_has_long_left_the_window(threads):
    (slow,) = check_life(50_000, 100, threads, 2 << 20)["slowest"]
    assert (slow["cause"], slow["grew"][0]["name"]) == ("waiting", "stall")
    assert re.search(r"^Lifetime .* 50,000 runs +the slowest", text("report", "opscope.trace"), re.M)


@pytest.mark.long
def test_100_million_spans_stay_within_the_space():
    (slow,) = check_life(1_000_000, 100, 1, 64 << 20)["slowest"]
    assert (slow["cause"], slow["grew"][0]["name"]) == ("waiting", "stall")


TIMED = """
import sys, time, numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
for i in range(60):
    session.run(None, {"x": numpy.ones((1, 3, 16, 16), "f")})
    if i % 10 == 0:
        try: session.run(None, {"x": numpy.ones((2, 3, 16, 16), "f")})
        except Exception: pass
    time.sleep(0.03)
"""


def test_the_window_is_the_time_that_was_asked_for_and_has_layers_and_macs():
    graphs.cnn()
    record(sys.executable, "-c", TIMED, options=["--last", "300ms"])
    profile = report()
    (model,) = profile["program"]["models"]
    assert (model["name"], model["latency"]["runs"], profile["lifetime"]["failed_runs"]) == ("model.onnx", 60, 6)
    assert 1 <= profile["runs"] <= 11
    assert profile["macs_per_run"] == graphs.CNN_MACS
    assert "stem_node" in {layer for row in profile["ops"] for layer in row["layers"]}
    text("export", "opscope.trace", "--to", "chrome", "-o", "exported.json")
    assert result("report", "exported.json")["lifetime"] == profile["lifetime"]


STALLS_FIRST = """
import ctypes, sys, time
library = ctypes.CDLL(sys.argv[1])
for _ in range(12):
    library.opscope_run_begin(), time.sleep(0.021), library.opscope_run_end()
time.sleep(0.3)
for _ in range(5):
    library.opscope_run_begin(), library.opscope_run_end()
"""


def test_the_slow_runs_that_were_kept_are_no_part_of_what_is_usual():
    record(sys.executable, "-c", STALLS_FIRST, BUILD / "lib/libopscope.so.1", options=["--last", "100ms"])
    profile = report("--slowest", 1)
    assert profile["runs"] == 5
    assert profile["slowest"][0]["usual_ns"] < 20e6 <= profile["latency"]["median_ns"]


def test_a_life_that_fits_in_the_window_is_reported_as_without_the_option():
    record(HOST, 200, 10, options=["--last", "10m"])
    profile = report()
    assert (profile["lifetime"], profile["runs"], profile["source"]["complete"]) == (None, 199, True)


def kill_at_random(kills):
    moments = random.Random(1)
    for kill in range(kills):
        Path("made").write_bytes(bytes(8))
        with started(OPSCOPE, "record", "--last", "1s", "--max-size", "1M", HOST, 0, 20) as recorder:
            kill_recorded_program(recorder, moments.uniform(0, 0.06), with_recorder=kill % 3)
        profile = report("--all-runs")
        assert (profile["source"]["invalid"], profile["source"]["dropped"]) == (0, 0)
        counted = profile["latency"]["runs"] if profile["latency"] else 0
        assert 0 <= counted - int(np.fromfile("made", np.int64)[0]) <= 1
    record("true")  # This removes the last spool.


def test_kills_at_random_moments_leave_a_trace_that_counts_every_run():
    kill_at_random(60)


@pytest.mark.long
def test_2000_kills_leave_a_trace_that_counts_every_run():
    kill_at_random(2000)


def test_a_collector_that_falls_behind_loses_events_and_says_so_and_goes_on():
    Path("made").write_bytes(bytes(8))
    # The limit on the size of files makes the spool small, so that it fills soon and must be used again and again.
    command = ["prlimit", f"--fsize={512 << 20}", OPSCOPE, "record", "--last", "10m", "--max-size", "4M", HOST, 0, 100]
    with started(*command) as recorder:
        recorder.stdout.readline()

        def wait_for_runs(count):
            made = np.fromfile("made", np.int64)[0]
            wait_until(lambda: np.fromfile("made", np.int64)[0] > made + count)

        recorder.send_signal(signal.SIGSTOP)
        wait_for_runs(15_000)
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: (report()["lifetime"] or {"runs": 0})["runs"] > 150_000)
        recorder.terminate()
        errors = recorder.stderr.read()
    profile = report()
    assert "counts are too low" in " ".join(errors.split())
    assert profile["source"]["invalid"] == 0
    assert calls(profile, "scope")["step"] == 100 * profile["runs"]


def test_no_span_vanishes_when_the_spool_is_used_again():
    limit = ["prlimit", f"--fsize={256 << 20}"]
    with started(*limit, OPSCOPE, "record", "--last", "10m", "--max-size", "4M", HOST, 100_000, 100) as recorder:
        recorder.communicate()
    profile = report()
    assert profile["lifetime"]["spans"] + profile["source"]["dropped"] >= 100_000 * 101
    assert profile["source"]["invalid"] == 0


FILLS_THE_DISK = """
import ctypes, os, sys, time
library = ctypes.CDLL(sys.argv[1])
def make_runs(count):
    for _ in range(count):
        library.opscope_run_begin(), library.opscope_run_end()
make_runs(100)
os.system("cat /dev/zero >$TMPDIR/filler 2>/dev/null")
make_runs(20_000)
os.remove(os.environ["TMPDIR"] + "/filler")
time.sleep(1)
library.opscope_range_begin(b"afterwards"), library.opscope_range_end()
"""


def test_a_flight_recorder_goes_on_after_the_spools_disk_has_been_full():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64m none "$TMPDIR" && exec "$@"', "sh"]
        program = [sys.executable, "-c", FILLS_THE_DISK, BUILD / "lib/libopscope.so.1"]
        with started(*mount, OPSCOPE, "record", "--last", "10m", *program, env={"TMPDIR": folder}) as recorder:
            recorder.communicate()
    profile = report("--all-runs")
    assert (profile["source"]["dropped"] > 0, calls(profile, "scope")) == (True, {"afterwards": 1})


def test_a_window_that_is_too_small_for_one_run_says_what_to_do():
    record(HOST, 5, 100_000, options=["--last", "10m", "--max-size", "1M"])
    assert re.search(r"^Window .* it has no whole run; raise", text("report", "opscope.trace"), re.M)


STORED = ROOT / "tests/data/format-2-flight.trace.gz"


def test_a_damaged_flight_recording_is_read_or_refused_with_the_cause():
    whole, damage = gzip.decompress(STORED.read_bytes()), random.Random(1)
    slot_bytes, states = struct.unpack_from("<2Q", whole, 4096)
    # The header, the index, the state and the ring.
    parts = [(12, 200), (4096, 152), (8192 + states % 2 * slot_bytes, 4000), (8192 + 2 * slot_bytes, 14 * slot_bytes)]
    for attempt in range(200):
        data, (start, size) = bytearray(whole), parts[attempt % 4]
        for _ in range(1 + size // 1000):
            data[min(start + damage.randrange(size), len(data) - 1)] = damage.randrange(256)
        Path("damaged").write_bytes(data[: damage.randrange(9, len(data))] if attempt % 10 == 9 else data)
        done = opscope("report", "damaged", "--slowest", 3)
        assert done.returncode == 0 or (done.returncode, "cut or damaged" in done.stderr) == (1, True), done.stderr


def test_a_stored_flight_recording_opens():
    profile = result("report", STORED, "--slowest", 1)
    assert (profile["lifetime"]["runs"], profile["slowest"][0]["grew"][0]["name"]) == (5000, "stall")


@pytest.mark.parametrize("words", [["--last", "0s"], ["--last", "1s", "--max-size", "64K"]])
def test_wrong_usage(words):
    failure("record", *words, "true", status=2)
