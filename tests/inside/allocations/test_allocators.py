"""--memory sees each way to allocate, with any C allocator, and harms nothing."""

import ctypes.util
import re
import sys
from pathlib import Path

import pytest

from support.command import OPSCOPE, diagnostics, failure, operators
from support.places import BUILD
from support.recording import PROGRAMS, alone, record, report, unharmed
from support.servers import ask, attached, busy_server, record_answers, started

HOST = PROGRAMS / "heap-host"
MIB = 1 << 20


@pytest.fixture(params=[None, "jemalloc", "tcmalloc_minimal"])
def allocator(request):
    """The environment that gives a program this C allocator."""
    if request.param is None:
        return {}
    library = ctypes.util.find_library(request.param)
    assert library, f"{request.param} is not installed"
    return {"LD_PRELOAD": library}


def held(profile, where="retained"):
    return {holder["name"]: holder["bytes"] for holder in reversed(profile["memory"][where])}


def test_each_way_to_allocate_counts_once(allocator):
    unharmed(HOST, "ways", options=["--memory"], env=allocator)
    profile = report()
    assert {row["name"]: (row["allocations"], row["allocated_bytes"]) for row in operators(profile)} == {
        "malloc": (2, 3000),
        "realloc": (2, 100 + 3 * MIB),
        "aligned": (3, 71040),
        "new": (3, 444),
        "mmap": (1, 8 * MIB),
        "mremap": (2, 6 * MIB),
        "no heap": (0, 0),
        "peak": (1, 40 * MIB),
    }
    kept = {"realloc": 3 * MIB, "mmap": 2 * MIB, "mremap": 5 * MIB}
    for where, expected in (("retained", kept), ("held_at_peak", {"peak": 40 * MIB, **kept})):
        assert {one["name"]: one["bytes"] for one in profile["memory"][where] if one["kind"] == "operator"} == expected
    assert sum(one["mapped_bytes"] for one in profile["memory"]["retained"] if one["kind"] == "operator") == 7 * MIB
    assert profile["memory"]["heap_peak_bytes"] == pytest.approx(50 * MIB, rel=0.01)
    assert max(level["bytes"] for level in profile["memory"]["heap"]) == profile["memory"]["heap_peak_bytes"]


def test_the_peak_and_the_leak_agree_with_heaptrack():
    assert alone("heaptrack", "-o", "heaptrack", HOST, "leak").returncode == 0
    said = alone("heaptrack_print", *Path().glob("heaptrack.*")).stdout
    peak, leaked = (
        float(re.search(rf"{label}: ([\d.]+)M", said)[1]) * 1e6
        for label in ("peak heap memory consumption", "total memory leaked")
    )
    record(HOST, "leak", options=["--memory"])
    memory = report()["memory"]
    assert (memory["heap_peak_bytes"], memory["retained_bytes"]) == pytest.approx((peak, leaked), rel=0.02)
    assert (memory["retained"][0]["name"], memory["retained"][0]["bytes"]) == ("remember", 100 * 100_000)


def test_short_threads_leave_neither_blocks_nor_mappings(allocator):
    assert "few mappings" in unharmed(HOST, "threads", options=["--memory"], env=allocator).stdout
    profile = report()
    assert profile["memory"]["allocated_bytes"] >= 3000 * 15_000
    assert (profile["memory"]["retained_bytes"] < 200_000, profile["source"]["dropped"]) == (True, 0)


def test_failures_and_errno_reach_the_program_and_a_block_that_could_not_grow_stays():
    assert unharmed(HOST, "limit", options=["--memory"]).stdout == "1 12\nthrown\n33\ndone\n"
    assert report()["memory"]["retained"][0]["bytes"] == 2 * MIB


@pytest.mark.parametrize("action", ["fork", "raw-fork", "exec", "threads", "close", "reload", "sandbox"])
def test_a_rough_program_is_unharmed_by_both_options(action, allocator):
    unharmed(PROGRAMS / "rough-host", action, options=["--memory", "--sample"], env=allocator)
    assert (report()["source"]["invalid"], report()["source"]["dropped"]) == (0, 0)


def test_what_a_process_held_before_an_exec_is_not_retained():
    script = f"import os; block = bytearray(50 << 20); os.execv('{HOST}', ['host', 'steady'])"
    record(sys.executable, "-c", script, options=["--memory"])
    memory = report()["memory"]
    assert memory["retained_bytes"] < MIB < 50 * MIB < memory["heap_peak_bytes"]


def test_a_full_trace_makes_no_leak_of_the_frees_that_it_lacks():
    churn = "for _ in range(300_000): block = bytearray(100_000)"
    done = record(sys.executable, "-c", churn, options=["--memory", "--max-size", "1M"])
    assert "did not fit" in done.stderr
    assert report()["memory"]["retained_bytes"] < 20 * MIB


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_attaching_with_both_options_harms_no_server(runtime, allocator):
    with busy_server(runtime, env=allocator) as server:
        assert record_answers(server)["memory"]["heap"] is None
        for _ in range(3):
            profile = record_answers(server, "--modules", "--memory", "--sample")
            assert profile["memory"]["allocations"] > 0
            assert (profile["source"]["invalid"], profile["memory"]["resident_peak_bytes"] > 10 * MIB) == (0, True)
        assert runtime != "torch" or any(row["runtime_allocated_bytes"] for row in operators(profile))
        assert record_answers(server)["memory"]["heap"] is None


def test_the_allocator_never_waits_for_a_fork_in_an_attached_process():
    with started(HOST, "forks") as host:
        assert ask(host) == "forked"
        with attached(host.pid, "--memory"):
            host.stdin.write("\n")
            assert host.communicate(timeout=60)[0] == "forked\ndone\n"


def test_a_program_with_its_own_malloc_gets_a_warning_and_no_leak():
    unharmed(PROGRAMS / "own-malloc-host", options=["--memory"])
    assert "its own malloc" in diagnostics(report())["allocations-missed"]
    assert report()["memory"]["retained_bytes"] == 0


def test_an_arena_that_is_older_than_the_attachment_adds_up():
    with busy_server("onnx") as server:
        profile = record_answers(server, "--memory")
    assert "allocations-missed" not in diagnostics(profile)
    memory = profile["memory"]
    assert sum(one["bytes"] for one in memory["held_at_peak"]) == pytest.approx(memory["heap_peak_bytes"], rel=0.01)
    assert memory["retained_bytes"] <= memory["heap_peak_bytes"]


LEAKS_ON_REQUEST = """
import sys
kept = []
for line in sys.stdin:
    kept.append(bytearray(int(line)))
    print("done", flush=True)
"""


def test_each_attachment_names_what_was_allocated_during_it():
    with started(sys.executable, "-c", LEAKS_ON_REQUEST) as host:
        assert ask(host, 30 * MIB) == "done"
        for size in (5 * MIB, 7 * MIB):
            with attached(host.pid, "--memory"):
                assert ask(host, size) == "done"
            first = report()["memory"]["retained"][0]
            assert (first["line"], first["bytes"]) == (5, pytest.approx(size, rel=0.01))


KEEPS = """
import json, threading
kept = []
def größe():
    kept.append(bytearray(3 << 20))
def encode():
    kept.append(json.dumps("x" * (2 << 20)))
def for_ever():
    while True:
        bytearray(1000)
threading.Thread(target=for_ever, daemon=True).start()
größe(), encode()
"""


@pytest.mark.parametrize("python", ["python3.10", "this one", "python3.12", "python3.13"])
def test_the_programs_own_line_of_python_is_named_though_shutting_down_frees_its_memory(python, conda):
    interpreter = sys.executable if python == "this one" else Path(conda(python), "bin", python)
    Path("keeps.py").write_text(KEEPS)
    record(interpreter, "keeps.py", options=["--memory"])
    found = {one["name"]: one for one in report()["memory"]["retained"]}
    for name, line, size, called in (("größe", 5, 3 * MIB, ""), ("encode", 7, 2 * MIB, "encode")):
        assert (found[name]["file"], found[name]["line"]) == ("keeps.py", line)
        assert found[name]["bytes"] == pytest.approx(size, rel=0.01)
        assert (found[name]["library_function"] or "").split(".")[-1] == called


def test_a_session_in_a_recorded_program_still_counts_its_spans():
    script = """
import ctypes, sys
library, session, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_size_t()
library.opscope_session_create(ctypes.byref(session)), library.opscope_session_start(session)
for name in [b"one", b"two"] * 10_000:
    library.opscope_range_begin(name), bytearray(1000), library.opscope_range_end()
library.opscope_session_stop(session), library.opscope_session_count(session, ctypes.byref(count))
print(count.value)
"""
    assert record(sys.executable, "-c", script, BUILD / "lib/libopscope.so.1", options=["--memory"]).stdout == "2\n"


def test_a_live_trace_has_the_heap_and_a_flight_recorder_refuses_it():
    with started(OPSCOPE, "record", "--memory", "--", sys.executable, "-c", LEAKS_ON_REQUEST) as recorder:
        assert ask(recorder, 30 * MIB) == "done"
        assert held(report())["<module>"] == pytest.approx(30 * MIB, rel=0.01)
        recorder.communicate()
    assert "--memory does not go with --last" in failure("record", "--memory", "--last", "1s", "true", status=2)
