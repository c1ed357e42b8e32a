"""What runtimes allocate goes to their operators and blocks, as their own profilers say."""

import csv
import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from support import slow_models
from support.command import diagnostics, operators, result, text
from support.exports import perfetto
from support.profiles import named, read, span, trace
from support.recording import PROGRAMS, alone, record, report

MIB = 1 << 20

CONVOLVES = """
import sys, torch
torch.set_num_threads(int(sys.argv[1]))
torch.backends.mkldnn.enabled = False
blocks = [torch.nn.Sequential(torch.nn.Conv2d(4, 4, 3, padding=1), torch.nn.GELU()) for _ in range(3)]
model, x = torch.nn.Sequential(*blocks, torch.nn.Flatten(), torch.nn.Linear(1024, 8)), torch.ones(2, 4, 16, 16)
with torch.no_grad():
    model(x)
    if len(sys.argv) == 2:
        model(x)
    else:
        with torch.profiler.profile(profile_memory=True) as profiler:
            model(x)
        profiler.export_chrome_trace(sys.argv[2])
"""


def bytes_by_innermost_operator(path):
    events = json.loads(Path(path).read_text())["traceEvents"]
    calls = sorted((event for event in events if event.get("cat") == "cpu_op"), key=lambda event: event["dur"])
    sums = Counter()
    for event in events:
        if event["name"] == "[memory]" and event["args"]["Bytes"] > 0:
            name = next(call["name"] for call in calls if 0 <= event["ts"] - call["ts"] <= call["dur"])
            sums[name] += event["args"]["Bytes"]
    return sums


def by_type(profile, field="runtime_allocated_bytes"):
    sums = Counter()
    for row in operators(profile):
        sums[row["type"]] += row[field]
    return +sums


def test_on_one_thread_each_operators_tensors_equal_those_of_pytorchs_profiler():
    assert alone(sys.executable, "-c", CONVOLVES, "1", "theirs.json").returncode == 0
    theirs = bytes_by_innermost_operator("theirs.json")
    record(sys.executable, "-c", CONVOLVES, 1, options=["--memory", "--modules"])
    ours, imported = report(), result("report", "theirs.json")
    assert by_type(ours) == theirs == by_type(imported)
    assert theirs["aten::gelu"] == 3 * 2 * 4 * 16 * 16 * 4

    events = [
        event["args"]
        for event in json.loads(Path("theirs.json").read_text())["traceEvents"]
        if event["name"] == "[memory]"
    ]
    assert imported["memory"]["heap_peak_bytes"] == max(event["Total Allocated"] for event in events)
    assert "Tensors " in text("report", "theirs.json")
    table = text("report", "theirs.json", "--by", "kind", "--format", "md").split("ALLOCATED BY")[1].split("\n\n")[0]
    assert sum(map(float, re.findall(r"([\d.]+)%", table))) == pytest.approx(100, abs=2)
    rows = csv.DictReader(text("report", "theirs.json", "--format", "csv").splitlines())
    assert sum(int(row["allocated_bytes"] or 0) for row in rows) == theirs.total()

    in_blocks = sum(block["allocated_bytes"] for block in ours["blocks"] if block["parent"] is None)
    assert in_blocks == sum(row["allocated_bytes"] for row in operators(ours) if row["block"]) > theirs.total() / 2
    assert by_type(ours, "total_allocated_bytes")["aten::conv2d"] >= theirs.total() - 4 * theirs["aten::gelu"]


SORTS = """
import sys, torch
torch.set_num_threads(int(sys.argv[1]))
x = torch.ones(8, 40_000)
torch.topk(x, 1)
"""


def test_what_a_pools_threads_allocate_counts_for_their_operator():
    allocated = {}
    for threads in (1, 2):
        record(sys.executable, "-c", SORTS, threads, options=["--memory"])
        allocated[threads] = by_type(report(), "total_allocated_bytes")["aten::topk"]
    # Each thread makes one queue of a value and an index for each element of a row.
    assert allocated == pytest.approx({1: 40_000 * 16, 2: 2 * 40_000 * 16}, rel=0.02)


def test_a_node_has_what_it_takes_from_onnx_runtimes_arena_and_the_latency_is_unprofiled():
    options = ["--shape", "x=512x1", "--set", "enable_mem_pattern=0", "--memory", "--runs", "10"]
    profile = result("run", slow_models.wide(), *options, "-o", "opscope.trace")
    taken = {name: named(profile, name)["runtime_allocated_bytes"] / profile["runs"] for name in ("widen", "cut")}
    assert taken == {"widen": 512 * 4096, "cut": 512 * 1024}
    assert (profile["latency"]["profiled"], "allocations-missed" in diagnostics(profile)) == (False, False)
    assert {"widen", "(unused in the arena)"} <= {one["name"] for one in profile["memory"]["held_at_peak"]}
    assert report()["memory"] == profile["memory"]
    assert "HELD AT THE PEAK" in text("report", "opscope.trace")


def test_without_the_probe_it_says_that_there_are_no_allocations():
    profile = result("run", slow_models.wide(), "--set", "profiler=runtime", "--memory", "--runs", "2")
    assert ("probe" in diagnostics(profile)["allocations-missed"], profile["memory"]["heap"]) == (True, None)


def memory_event(time, address, size, device_type=1):
    arguments = {"Addr": address, "Bytes": size, "Device Type": device_type, "Device Id": 0}
    return {**span("[memory]", time, 0, "cpu_instant_event", **arguments), "ph": "i"}


def test_a_profile_of_a_gpu_gives_the_memory_of_the_gpu():
    events = [memory_event(11, 4096, 3000), memory_event(12, 4096, 8, 0), memory_event(31, 8192, 500)]
    frees = [memory_event(40, 4096, -3000), memory_event(5, 1 << 20, -77)]
    profile = read(trace(span("aten::mm", 10, 10), span("aten::add", 30, 5), *frees, *events))
    memory = profile["memory"]
    assert (memory["heap_device"], memory["heap_peak_bytes"], by_type(profile)) == (
        "cuda:0",
        3500,
        {"aten::mm": 3000, "aten::add": 500},
    )
    assert [(one["name"], one["bytes"]) for one in memory["retained"]] == [("aten::add", 500)]


GROWS = """
import time
time.sleep(0.3)
block = b"x" * (100 << 20)
time.sleep(0.3)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.parametrize("options", [[], ["--last", "1m", "--max-size", "1M"]], ids=["plain", "flight"])
def test_every_recording_has_its_resident_memory_over_time(options):
    peak_kib = int(record("sh", "-c", '"$@"; true', "sh", sys.executable, "-c", GROWS, options=options).stdout)
    memory = report()["memory"]
    assert (memory["resident_peak_bytes"], memory["heap"]) == (pytest.approx(peak_kib * 1024, rel=0.02), None)
    sizes = [level["bytes"] for level in memory["resident"]]
    assert min(sizes) < 50 * MIB < 100 * MIB < max(sizes)


def test_perfetto_gets_both_curves():
    record(sys.executable, "-c", GROWS, options=["--memory"])
    counters = perfetto("opscope.trace").counters
    assert (
        min(max(size for _, size in counters[name]) for name in ("resident memory, bytes", "heap, bytes")) > 100 * MIB
    )


def test_damaged_events_give_a_report_whose_figures_are_not_negative():
    record(PROGRAMS / "heap-host", "ways", options=["--memory"])
    data, choices = Path("opscope.trace").read_bytes(), random.Random(1)
    places = [at + i for at in range(0, len(data), 512) if data[at : at + 4] == b"ALLO" for i in range(64, 512)]
    for _ in range(60):
        damaged = bytearray(data)
        for place in choices.sample(places, 4):
            damaged[place] = choices.choice([3, 9, 0x7F, 0xFF, choices.randrange(256)])
        Path("damaged").write_bytes(damaged)
        memory = result("report", "damaged")["memory"]
        assert 0 <= memory["retained_bytes"] <= memory["heap_peak_bytes"]
