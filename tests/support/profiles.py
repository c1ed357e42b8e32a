"""Writes small profiles as other tools do, and reads them back through the command."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import flatbuffers

from support.command import result
from support.places import ROOT

DATA = ROOT / "tests" / "data"
SAMPLES = {path.stem: path for path in sorted((DATA / "imports").iterdir())}
SAMPLES["onnxruntime"] = DATA / "onnxruntime-loop.json"


def written(content, path="profile"):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(content):
    return result("report", written(content), "--all-runs")


def times(profile, *levels, key="name"):
    """Sums the calls, self time and total time of the rows at the given levels, by the value of their field `key`."""
    sums = {}
    for row in profile["ops"]:
        if not levels or row["level"] in levels:
            calls, own, total = sums.get(row[key], (0, 0, 0))
            sums[row[key]] = (calls + row["calls"], own + row["self_ns"], total + row["total_ns"])
    return sums


def named(profile, name):
    (row,) = (row for row in profile["ops"] if row["name"] == name)
    return row


def damage(profile):
    return profile["source"]["complete"], profile["source"]["invalid"]


def span(name, start, duration, category="cpu_op", **arguments):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 9,
        "tid": 9,
        "ts": start,
        "dur": duration,
        "args": arguments,
    }


def launch(start, correlation, name="cudaLaunchKernel"):
    return span(name, start, 1, "cuda_runtime", correlation=correlation)


def on_gpu(name, start, duration, category="kernel", stream=7, **arguments):
    return span(name, start, duration, category, device=0, stream=stream, **arguments) | {"pid": 0, "tid": stream}


def trace(*events, **header):
    """A Chrome trace with one event on each line. An event is a dictionary, or text that is written as it is."""
    lines = ",\n".join(event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events)
    return json.dumps({**header, "traceEvents": []})[:-2] + f"\n{lines}\n]}}\n"


def in_steps(lengths, path):
    """A profile with one run of each length, in microseconds."""
    starts = [sum(lengths[:number]) for number in range(len(lengths))]
    events = []
    for number, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        events += [span(f"ProfilerStep#{number}", start, length, "user_annotation"), span("aten::mm", start, length)]
    return written(trace(*events), path)


def etdump(*runs):
    """An ETDump file. Each run lists (name, instruction, start, end). A name with " #" marks a delegate's event."""
    builder = flatbuffers.Builder()

    def vector(tables):
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()

    def holding(slot, child):
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, child, 0)
        return builder.EndObject()

    def event(name, instruction, start, end):
        label = builder.CreateString(name)
        builder.StartObject(8)
        builder.PrependUOffsetTRelativeSlot(4 if " #" in name else 0, label, 0)
        builder.PrependInt32Slot(2, instruction, -1)
        builder.PrependUint64Slot(6, start, 0)
        builder.PrependUint64Slot(7, end, 0)
        return holding(0, builder.EndObject())

    blocks = [holding(3, vector([event(*fields) for fields in run])) for run in runs]
    builder.FinishSizePrefixed(holding(1, vector(blocks)), b"ED00")
    return bytes(builder.Output())


def nsight(kernels=2):
    """An Nsight Systems database. Each kernel takes 500 ns and is launched by an operator of 300 ns; a copy follows."""
    process = 77 << 24
    thread = process | 78
    work = "start, end, globalPid, deviceId, streamId, correlationId"
    starts = range(1000, 1000 * (kernels + 1), 1000)
    tables = {
        "StringIds(id, value)": [(1, "void gemm<float>()"), (2, "cudaLaunchKernel_v7000"), (3, "forward")],
        "TARGET_INFO_GPU(id, name)": [(0, "Sample GPU")],
        "NVTX_EVENTS(start, end, globalTid, text, textId)": [
            (500, starts[-1] + 900, thread, None, 3),
            (600, None, thread, "a mark", None),
            *((at, at + 300, thread, f"aten::mm, op_id = {at}", None) for at in starts),
        ],
        "CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId)": [
            (at + 100, at + 150, thread, at, 2) for at in starts
        ],
        f"CUPTI_ACTIVITY_KIND_MEMCPY({work}, bytes, copyKind)": [
            (starts[-1] + 800, starts[-1] + 880, process, 0, 7, 1, 256, 2)
        ],
        f"CUPTI_ACTIVITY_KIND_KERNEL({work}, demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ)": [
            (at + 200, at + 700, process, 0, 7, at, 1, 4, 1, 1, 32, 1, 1) for at in starts
        ],
    }
    with closing(sqlite3.connect(":memory:")) as database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        database.commit()
        return database.serialize()
