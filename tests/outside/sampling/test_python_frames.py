"""--sample names the Python functions outside operators, on each CPython."""

import json
import platform
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.command import OPSCOPE, diagnostics, text
from support.places import BUILD, ROOT
from support.recording import alone, record, report

SERVER = ROOT / "tests/programs/python_server.py"
LIBRARY = BUILD / "lib/libopscope.so.1"


def sums(profile, field="time_ns"):
    by_function = Counter()
    for code in profile["outside"]:
        by_function[code["function"]] += code[field] or 0
    return by_function


def assert_agrees(profile, timers):
    """Each function's share of the requests' time is within five points of what the program's own timer says."""
    whole, times = sum(timers.values()), sums(profile)
    assert {name: times[name] / whole for name in timers} == pytest.approx(
        {name: ns / whole for name, ns in timers.items()}, abs=0.05
    )


def assert_between_runs(profile, timers, seconds):
    """On a busy machine, the thread may also be preempted between two timers, and its last request may end late."""
    most_ns = (seconds + 0.3) * 1e9 - timers["größe"] - timers["nap"]
    assert 0.99 * timers["dedupe"] <= profile["between_runs_ns"] <= most_ns


@pytest.mark.parametrize("python", ["python3.10", "this one", "python3.12", "python3.13"])
def test_functions_have_their_shares_and_their_lines(python, conda):
    interpreter = sys.executable if python == "this one" else Path(conda(python), "bin", python)
    timers = json.loads(record(interpreter, SERVER, LIBRARY, 8, options=["--sample"]).stdout)
    profile = report()
    assert_agrees(profile, timers)
    source = SERVER.read_text().splitlines()
    lines = {
        name: {code["line"] for code in profile["outside"] if code["function"] == name and code["time_ns"] > 100e6}
        for name in ("dedupe", "größe")
    }
    loop, single = (1 + next(i for i, line in enumerate(source) if line.endswith(f"of {name}")) for name in lines)
    assert (lines["dedupe"] - {loop}, lines["größe"]) == ({loop + 1}, {single})
    times, inside, waiting = (sums(profile, field) for field in ("time_ns", "inside_runs_ns", "waiting_ns"))
    assert inside["dedupe"] < 0.05 * times["dedupe"] > 0.05 * times["größe"] > times["größe"] - inside["größe"]
    assert waiting["nap"] > 0.1 * times["nap"]
    assert_between_runs(profile, timers, 8)
    assert "dedupe (python_server.py:" in text("report", "opscope.trace")


SLEEPS = """
import ctypes, sys, time
library = ctypes.CDLL(sys.argv[1])
def ask_database():
    time.sleep(0.1)
for _ in range(12):
    library.opscope_run_begin(), library.opscope_run_end(), ask_database()
"""


def test_sleep_between_runs_is_shown_apart():
    done = record(sys.executable, "-c", SLEEPS, LIBRARY, options=["--sample"])
    asleep = report()["sampling"]["asleep"][0]
    assert (asleep["function"], asleep["time_ns"]) == ("ask_database", pytest.approx(1e9, rel=0.3))
    assert (sums(report())["ask_database"] < 0.2e9, "asleep, mostly in ask_database" in done.stderr) == (True, True)


def test_waits_for_the_interpreters_lock_are_told_apart():
    for threads in (1, 3):
        record(sys.executable, SERVER, LIBRARY, 1, threads, options=["--sample"])
        share = sums(report(), "lock_wait_ns").total() / sums(report()).total()
        assert share > 0.3 if threads == 3 else share < 0.05


def test_python_is_found_behind_a_shell_and_in_another_pid_namespace():
    container = ["unshare", "-rpf", "sh", "-c", '"$@"; true', "sh"]
    record(*container, sys.executable, SERVER, LIBRARY, 1, options=["--sample"])
    assert sums(report(), "inside_runs_ns")["größe"] > 0


def test_every_recording_says_how_much_was_outside_runs():
    done = record(sys.executable, SERVER, LIBRARY, 2)
    assert_between_runs(report(), json.loads(done.stdout), 2)
    assert (report()["outside"], "record --sample says where" in " ".join(done.stderr.split())) == (None, True)


# A seccomp filter that fails the system call 298, perf_event_open, with EPERM, as a container's does.
WITHOUT_PERF = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 298), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the filter has the number of x86-64's call")
def test_where_the_kernels_sampling_is_forbidden_it_says_so_and_still_reads_python():
    program = [sys.executable, SERVER, LIBRARY, "1"]
    assert alone(sys.executable, "-c", WITHOUT_PERF, OPSCOPE, "record", "--sample", *program).returncode == 0
    profile = report()
    assert "PERFMON" in diagnostics(profile)["no-samples"]
    assert (profile["sampling"]["period_ns"], profile["outside"][0]["function"]) == (None, "dedupe")
