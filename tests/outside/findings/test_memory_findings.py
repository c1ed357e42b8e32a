"""Each finding about memory appears with its cause, and not without it."""

import sys

import pytest

from support import slow_models
from support.command import text
from support.findings import found
from support.places import BUILD, ROOT
from support.recording import PROGRAMS, alone, record, report

SERVER = ROOT / "tests/programs/memory_server.py"
KEEPS_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


def findings_of(fault, env=None):
    record(sys.executable, SERVER, slow_models.wide(), fault, options=["--memory"], env=env)
    return {name: one for name, one in found(report()).items() if name in ("leak", "grown-arena", "fresh-pages")}


def resident_bytes(fault):
    return int(alone(sys.executable, SERVER, "model.onnx", fault).stdout.split()[0])


def test_a_healthy_server_has_none():
    assert findings_of("healthy") == {}


def test_a_leak_is_named_with_its_line_and_its_size():
    ((name, leak),) = findings_of("leak").items()
    line = 1 + next(i for i, line in enumerate(SERVER.read_text().splitlines()) if line.endswith("the leak"))
    assert (name, leak["saving_ns"], leak["share"]) == ("leak", 0, None)
    assert "977 KiB with every run" in leak["message"]
    assert leak["evidence"][0].startswith(f"remember (memory_server.py:{line}), calling ones gained")
    first = report()["memory"]["retained"][0]
    assert (first["name"], first["bytes"]) == ("remember", pytest.approx(100e6, rel=0.02))
    assert resident_bytes("leak") - resident_bytes("healthy") >= leak["saving_bytes"] / 2
    assert "MiB, measured" in " ".join(text("report", "opscope.trace").split())


def test_outputs_that_are_kept_are_a_leak_though_they_lie_in_an_arena():
    leak = findings_of("outputs")["leak"]
    assert leak["evidence"][0].startswith("cut, for serve")


@pytest.mark.parametrize(("action", "is_leak"), [("leak", True), ("steady", False), ("cache", False)])
def test_a_cache_that_has_filled_is_no_leak(action, is_leak):
    record(PROGRAMS / "heap-host", action, options=["--memory"])
    assert ("leak" in found(report())) == is_leak


def test_an_arena_that_one_long_input_has_grown():
    ((name, arena),) = findings_of("long").items()
    assert (name, arena["evidence"][0].startswith("run 21")) == ("grown-arena", True)
    assert "memory.enable_memory_arena_shrinkage" in arena["fix"]
    assert resident_bytes("long") - resident_bytes("shrink") >= arena["saving_bytes"] / 2
    assert findings_of("shrink") == {}


def test_fresh_pages_in_every_run():
    fresh = findings_of("fresh")["fresh-pages"]
    assert all(f"{name}={value}" in fresh["fix"] for name, value in KEEPS_PAGES.items())
    assert any(line.startswith("serve (memory_server.py:") for line in fresh["evidence"])
    assert findings_of("fresh", KEEPS_PAGES) == {}


WORKERS = """
import ctypes, os, sys
library, kept = ctypes.CDLL(sys.argv[1]), []
def large():
    kept.append(bytearray(100_000))
def small():
    kept.extend(str(number) * 10 for number in range(10_000, 12_000))
for leak in (large, small, lambda: None):
    if os.fork() == 0:
        for _ in range(101):
            library.opscope_run_begin(), library.opscope_run_end(), [0.5 * i for i in range(9)], leak()
        os._exit(0)
    os.wait()
"""


def test_the_leaks_of_all_workers_are_found_and_small_objects_blame_no_line():
    record(sys.executable, "-c", WORKERS, BUILD / "lib/libopscope.so.1", options=["--memory"])
    leak = found(report())["leak"]
    assert "in 2 of 3 processes" in leak["message"]
    assert [line.split(" gained")[0] for line in leak["evidence"]] == ["(Python's small objects)", "large (<string>:5)"]
    assert "tracemalloc" in leak["fix"]
