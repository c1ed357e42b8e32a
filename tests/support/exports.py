"""Runs `export` and decodes its results, for the tests of the exporters."""

import gzip
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from support.command import opscope, result, text
from support.places import BUILD, ROOT

DATA = ROOT / "tests" / "data"


PROGRAMS = BUILD / "tests/programs"


OWN_FILES = [*sorted(path.name for path in DATA.glob("format-*.trace")), "onnxruntime-loop.json"]


TIMELINES = [
    "kineto/cpu_only_gloo_2024.json.gz",
    "kineto/cupti_range_profiler.json.gz",
    "kineto/h100_bert_small.json.gz",
    "kineto/multi_rank",
    "kineto/torch2.10_transformer_shapes.json",
    "nsys/h100_2gpu_1s.sqlite",
    "onednn/v3.2_timestamps_doc.log",
    "ort/loop_if.json",
]


@dataclass
class Slice:
    track: int
    name: str
    category: str
    start: int
    flows: list
    annotations: dict
    duration: int = 0


@dataclass
class Timeline:
    tracks: dict = field(default_factory=dict)
    slices: list = field(default_factory=list)
    instants: list = field(default_factory=list)
    counters: dict = field(default_factory=lambda: defaultdict(list))

    def totals(self):
        """Counts and nanoseconds by category."""
        counts, times = Counter(), Counter()
        for one in self.slices:
            counts[one.category] += 1
            times[one.category] += one.duration
        return {category: (counts[category], times[category]) for category in counts}

    def flows(self):
        """The slices of each flow, earliest first."""
        flows = defaultdict(list)
        for one in sorted(self.slices, key=lambda one: one.start):
            for flow in one.flows:
                flows[flow].append(one)
        return list(flows.values())


def export(source, to):
    assert text("export", source, "--to", to, "-o", f"out.{to}") == ""
    return Path(f"out.{to}")


def perfetto(source):
    """Exports `source` for Perfetto, decodes the result, and checks that it follows the rules for track events."""
    packets = Trace.FromString(export(source, "perfetto").read_bytes())
    size = packets.ByteSize()
    packets.DiscardUnknownFields()
    assert packets.ByteSize() == size
    assert packets.packet[0].sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    assert len({packet.trusted_packet_sequence_id for packet in packets.packet} - {0}) == 1

    timeline, names, begun, latest = Timeline(), {}, defaultdict(list), Counter()
    for packet in packets.packet:
        names.update({entry.iid: entry.name for entry in packet.interned_data.event_names})
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in {0, *timeline.tracks}
            assert track.HasField("process") or track.parent_uuid in timeline.tracks
            timeline.tracks[track.uuid] = track
        if not packet.HasField("track_event"):
            continue
        event, track = packet.track_event, timeline.tracks[packet.track_event.track_uuid]
        assert track.HasField("counter") == (event.type == TrackEvent.TYPE_COUNTER)
        if event.type == TrackEvent.TYPE_COUNTER:
            timeline.counters[track.name].append((packet.timestamp, event.double_counter_value))
            continue
        # Perfetto sorts events by time, so begin and end events pair up correctly only if they are in order.
        assert packet.timestamp >= latest[track.uuid]
        latest[track.uuid] = packet.timestamp
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            name = names[event.name_iid] if event.HasField("name_iid") else event.name
            notes = {note.name: note.string_value for note in event.debug_annotations}
            timeline.slices.append(Slice(track.uuid, name, *event.categories, packet.timestamp, event.flow_ids, notes))
            begun[track.uuid].append(timeline.slices[-1])
        elif event.type == TrackEvent.TYPE_INSTANT:
            timeline.instants.append(event)
        else:
            assert event.type == TrackEvent.TYPE_SLICE_END
            ended = begun[track.uuid].pop()
            ended.duration = packet.timestamp - ended.start
    assert not any(begun.values())
    return timeline


def events_in(path, phase="X"):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    document = json.loads(data, parse_float=Decimal)
    events = document["traceEvents"] if isinstance(document, dict) else document
    return [event for event in events if event["ph"] == phase]


def ns(microseconds):
    return round(microseconds * 1000)


def folded(source):
    lines = [line.rpartition(" ") for line in export(source, "folded").read_text().splitlines()]
    assert len({stack for stack, _, _ in lines}) == len(lines)
    return {tuple(stack.split(";")): int(time) for stack, _, time in lines}


def span(name, start, duration, category="cpu_op", thread=1, **arguments):
    place = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": 5, "tid": thread}
    return {"ph": "X", "cat": category, "name": name, "ts": start, "dur": duration, "args": arguments, **place}


def written(*events):
    Path("source.json").write_text(json.dumps({"traceEvents": events}))
    return Path("source.json")


def graph_launch():
    """One call launches three kernels, two of which overlap; a second launches one more."""
    return written(
        span("forward", 100, 100, "user_annotation"),
        span("aten::mm", 110, 30, **{"Input Dims": [[2, 3], [3, 4]], "Input type": ["float", "float"]}),
        span("cudaGraphLaunch", 115, 5, "cuda_runtime", correlation=1),
        span("aten::relu", 150, 10),
        span("cudaLaunchKernel", 152, 4, "cuda_runtime", correlation=2),
        span("a", 130, 10, "kernel", correlation=1),
        span("b", 138, 12, "kernel", correlation=1),
        span("c", 150, 1, "kernel", correlation=1),
        span("d", 170, 500, "kernel", correlation=2),
    )


def record_opencl(launches):
    witness = {"OPENCL_LAYERS": str(PROGRAMS / "libopencl-witness.so"), "WITNESS_LOG": "witness"}
    done = opscope("record", "--", PROGRAMS / "opencl-host", launches, env=witness)
    assert done.returncode == 0, done.stderr
    return Path("opscope.trace")


def assert_perfetto_has_every_span(source):
    profile = result("report", source, "--all-runs")
    expected = defaultdict(lambda: (0, 0))
    for row in profile["ops"]:
        count, time = expected[row["level"]]
        expected[row["level"]] = (count + row["calls"], time + row["total_ns"])
    totals = perfetto(source).totals()
    runs, _ = totals.pop("run", (0, 0))
    assert totals == expected != {}
    assert runs == profile["runs"]


def assert_chrome_reads_back(source):
    exported = export(source, "chrome")
    assert events_in(exported)
    for options in ([], ["--all-runs", "--slowest", 2]):
        before, after = (result("report", path, *options) for path in (source, exported))
        assert after["source"].pop("format") == "chrome"
        del before["source"]["format"]
        assert after == before
