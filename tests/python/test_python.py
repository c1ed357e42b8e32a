"""The Python package, as `make test` has installed it."""

import copy
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

import opscope
from support import graphs
from support.command import NO_RUNTIME, OPSCOPE, environment, failure, operators, result, text
from support.places import ROOT
from support.profiles import SAMPLES, named, span, trace, written
from support.recording import alone, calls, record, report
from support.waiting import TIMEOUT_SECONDS, is_running, wait_until


@pytest.fixture(autouse=True)
def _without_an_activated_environment(monkeypatch):
    for name, value in NO_RUNTIME.items():
        monkeypatch.setenv(name, value)


def in_python(source, *arguments):
    """Runs `source` in a new interpreter, because probes cannot be detached once a block has attached them."""
    done = alone(sys.executable, "-c", source, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_run_uses_the_interpreters_runtime_and_gives_the_fields_of_the_json():
    profile = opscope.run(Path(graphs.cnn()), threads=2, runs=3, set={"graph_optimization_level": "basic"}, output="t")
    assert (profile.runs, profile["macs_per_run"], profile.model.threads) == (3, graphs.CNN_MACS, 2)
    assert profile.model.settings["graph_optimization_level"] == "basic"
    assert profile.latency.median_ns == profile["latency"]["median_ns"] > 0
    assert profile.to_dict() == result("report", "t") == pickle.loads(pickle.dumps(profile)).to_dict()
    assert "HOTTEST LAYERS" in str(profile)
    with pytest.raises(AttributeError, match="there are: schema"):
        _ = profile.speed


@pytest.mark.parametrize(
    "options",
    [{"shape": (2, 5, 64)}, {"shape": {"batch": 2, "width": 5}}, {"input": {"x": np.ones((64, 5, 2), np.float32).T}}],
)
def test_a_shape_can_be_a_tuple_or_named_sizes_or_come_from_an_array(options):
    assert opscope.run(graphs.linear(), time=0.01, **options).macs_per_run == 2 * 5 * 64 * 32


def test_cores_can_be_numbers():
    core = max(os.sched_getaffinity(0))
    assert opscope.run(graphs.cnn(), runs=2, cores=[core]).machine.used_cores == [core]


def test_one_input_needs_no_name_and_the_page_can_be_kept():
    profile = opscope.run(graphs.linear(), input=np.ones((2, 3, 64), "float32"), runs=2)
    assert profile.macs_per_run == 2 * 3 * 64 * 32
    assert profile.to_html().lower().startswith("<!doctype html")


def test_load_prints_as_the_command_and_converts_to_tables():
    loaded = opscope.load(SAMPLES["onnxruntime"], by="type", all_runs=True)
    assert f"{loaded}\n" == f"{loaded!r}\n" == text("report", SAMPLES["onnxruntime"], "--by", "type", "--all-runs")

    long_ns = 2**53 + 1
    exact = f'{{"ph": "X", "name": "long", "pid": 1, "tid": 1, "ts": 1, "dur": {long_ns // 1000}.{long_ns % 1000}}}'
    loaded = opscope.load(written(trace(exact, span("short", 5, 2)), "-odd name"))
    table, frame = loaded.to_arrow(), loaded.to_pandas()
    assert table.to_pylist() == [{k: v for k, v in row.items() if k != "counters"} for row in loaded.to_dict()["ops"]]
    assert (table["macs"].type, table["macs"].null_count) == (pa.int64(), 2)
    assert frame.set_index("name")["self_ns"].to_dict() == {"long": long_ns, "short": 2000}
    assert opscope.load("-odd name", level="task").to_arrow().schema == table.schema


@pytest.mark.parametrize(
    ("options", "key", "values"),
    [
        ({"shape": "1x2x64,1x3x64"}, "shape", ["1x2x64", "1x3x64"]),
        ({"shape": [(1, 2, 64), "1x3x64"]}, "shape", ["1x2x64", "1x3x64"]),
        ({"threads": [1, 2]}, "threads", ["1", "2"]),
        ({"set": {"graph_optimization_level": ["basic", "all"]}}, "graph_optimization_level", ["basic", "all"]),
    ],
)
def test_a_list_makes_a_sweep(options, key, values):
    swept = opscope.run(graphs.linear(), **{"shape": (1, 2, 64), **options}, runs=2)
    assert isinstance(swept, opscope.Sweep)
    assert [point.varied for point in swept.sweep] == [{key: value} for value in values]
    assert set(swept.to_arrow()["varied"].to_pylist()) == {f"{key}={value}" for value in values}
    assert pickle.loads(pickle.dumps(swept)).to_dict() == swept.to_dict()
    assert swept.diagnostics == swept.sweep[0].diagnostics + swept.sweep[1].diagnostics
    for sides in (swept, swept), swept.sweep:
        with pytest.raises(opscope.Error) as caught:
            opscope.compare(*sides)
        assert caught.value.id == "usage"


def test_all_runtimes_make_a_sweep_with_a_ranking():
    ranked = opscope.run(graphs.cnn(), runtime="all", set={"openvino:INFERENCE_PRECISION_HINT": "f32"}, runs=2)
    assert isinstance(ranked, opscope.Sweep)
    assert sorted(point.varied.runtime for point in ranked.sweep) == ["onnxruntime", "openvino"]
    assert ranked.ranking.fastest[0] == ranked.sweep[0].model.runtime
    alone = opscope.run("builtin:attention", runtime="all", runs=2)
    assert "not-ranked" in [warning.id for warning in alone.diagnostics]


def test_compare_takes_the_results_of_run_and_load(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    a = opscope.run(graphs.linear(), shape=(1, 2, 64), runs=5)
    b = opscope.run("model.onnx", shape=(1, 3, 64), runs=5, output="b.trace")
    for side in (b, opscope.load("b.trace"), pickle.loads(pickle.dumps(b))):
        found = opscope.compare(a, side)
        assert (found.a.latency, found.b.latency, found.b.model) == (a.latency, b.latency, b.model)
        assert found.difference_ns == b.latency.median_ns - a.latency.median_ns
    del a
    assert sorted(os.listdir()) == ["b.trace", "model.onnx"]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_temporary_trace_is_private_and_stays_until_the_last_copy_is_deleted(tmp_path, monkeypatch, duplicate):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    copied = duplicate(opscope.run(graphs.linear(), shape=(1, 2, 64), runs=5))
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*.trace")] == [0o600]
    assert opscope.compare(copied, copied).difference_ns == 0
    del copied
    assert list(tmp_path.glob("*.trace")) == []


def test_compare_raises_when_its_gate_fails():
    def benchmark(name, times):
        rows = [
            {"name": "one", "run_type": "iteration", "iterations": 1, "real_time": time, "time_unit": "ns"}
            for time in times
        ]
        return written(json.dumps({"context": {}, "benchmarks": rows}), name)

    a, once, doubled = benchmark("a", range(100, 109)), benchmark("once", [200]), benchmark("b", range(200, 209))
    assert opscope.compare(a, once, fail_if_slower=0.1, fail_if_unsure=False).gate.unsure
    assert not opscope.compare(doubled, a, fail_if_slower="10%", fail_if_unsure=True).gate.failed
    with pytest.raises(opscope.GateError) as unsure:
        opscope.compare(a, once, fail_if_unsure=True)
    assert (unsure.value.id, unsure.value.comparison.verdict) == ("gate-unsure", "unsure")
    with pytest.raises(opscope.Error, match="more than 10% slower") as slower:
        opscope.compare(a, doubled, fail_if_slower=0.1)
    assert pickle.loads(pickle.dumps(slower.value)).comparison.ratio == pytest.approx(204 / 104, rel=0.01)


def test_compare_refuses_a_result_whose_file_has_changed():
    loaded = opscope.load(written(trace(span("a", 1, 2))))
    written(trace(span("another", 1, 2)))
    with pytest.raises(opscope.Error) as caught:
        opscope.compare(loaded, loaded)
    assert caught.value.id == "file"


TWO_BLOCKS = """
import json, opscope
def block(name):
    with opscope.profile() as profile, opscope.range(name): pass
    return profile
blocks = [block("first"), block("second")]
found = opscope.compare(*blocks)
print(json.dumps([[opscope.load(side.name).ops[0].name for side in (found.a, found.b)], found.a.format]))
"""


def test_compare_takes_the_profiles_of_blocks():
    assert in_python(TWO_BLOCKS) == [["first", "second"], "opscope"]


def test_compare_runs_each_side_with_its_own_options():
    found = opscope.compare(graphs.linear(), "model.onnx", shape="1x1x64", b_options={"shape": "64x512x64"}, runs=4)
    assert (found.a.model.inputs[0].shape, found.b.model.inputs[0].shape) == ([1, 1, 64], [64, 512, 64])
    assert found.to_pandas()["name"].tolist() == ["product"]
    assert str(found).startswith(found.verdict.capitalize())
    assert opscope.compare(SAMPLES["onnxruntime"], SAMPLES["onnxruntime"], margin=0.05).margin == pytest.approx(0.05)


def test_a_notebook_gets_the_page_in_one_sandboxed_frame():
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(opscope.load(written(trace(span('"></iframe><img src=x onerror=alert(1)>', 1, 2))))._repr_html_())
    text("report", "profile", "--html", "page.html")
    ((tag, attributes),) = tags
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == (
        "iframe",
        "allow-scripts",
        Path("page.html").read_text(),
    )


def test_errors_and_warnings_are_the_commands(caplog):
    with pytest.raises(opscope.Error) as caught:
        opscope.run(graphs.linear())
    assert f"error: {caught.value}\n" == failure("run", "model.onnx")
    unpickled = pickle.loads(pickle.dumps(caught.value))
    assert (unpickled.id, "--shape" in unpickled.hint) == ("bad-input", True)
    with pytest.raises(opscope.Error, match="--threads") as caught:
        opscope.run("model.onnx", threads=0)
    assert caught.value.id == "usage"
    with pytest.raises(TypeError, match="thread"):
        opscope.run("model.onnx", thread=2)
    cut = opscope.load(written(trace(span("a", 1, 2), span("b", 3, 2))[:-20]))
    (incomplete,) = (diagnostic.message for diagnostic in cut.diagnostics if diagnostic.id == "incomplete")
    assert incomplete in cut.warnings
    assert incomplete in caplog.text


INTERRUPTED = """
import opscope
handlers = lambda: [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
before = handlers()
try:
    opscope.run("builtin:mobilenet_v2", time="5m")
except KeyboardInterrupt:
    with opscope.profile():
        print("interrupted")
print(handlers() == before)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["notebook", "terminal"])
def test_ctrl_c_raises_and_leaves_nothing_behind(tmp_path, send):
    options = {"env": environment(TMPDIR=str(tmp_path)), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], **options) as python:
        family = wait_until(lambda: (found := psutil.Process(python.pid).children(recursive=True))[1:] and found)
        send(python.pid, signal.SIGINT)
        assert python.communicate(timeout=TIMEOUT_SECONDS)[0] == b"interrupted\nTrue\n"
    assert not any(is_running(member.pid) for member in family)
    assert os.listdir() == []


TORCH = """
import contextlib, json, runpy, sys, torch, opscope
how, path = sys.argv[1:]
sys.argv[1] = "none"
model, example, macs = runpy.run_path(path)["cnn"]()
torch.set_num_threads(2)
with opscope.profile() if how == "block" else contextlib.nullcontext() as profile, torch.no_grad():
    for _ in range(0 if how == "nothing" else 3):
        with opscope.range("step"):
            model.eval()(example)
print(json.dumps([profile and profile.to_dict(), macs]))
"""


def test_a_block_has_the_counts_that_record_gives():
    models, levels = ROOT / "tests" / "programs" / "torch_models.py", ("scope", "operator", "kernel")
    record(sys.executable, "-c", TORCH, "nothing", models)
    outside_the_block = calls(report(), *levels)
    record(sys.executable, "-c", TORCH, "recorded", models)
    block, macs = in_python(TORCH, "block", models)
    assert calls(block, *levels) == calls(report(), *levels) - outside_the_block
    assert (calls(block, "scope"), calls(block, "operator")["aten::conv2d"]) == ({"step": 3}, 6)
    assert sum(row["macs"] or 0 for row in operators(block)) == 3 * macs


ONNX = """
import json, sys, numpy, opscope
if sys.argv[1] == "early":
    with opscope.profile(): pass
import onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
infer = lambda: session.run(None, {"x": numpy.ones((1, 3, 16, 16), "float32")})
found = []
for times in (3, 2):
    infer()
    with opscope.profile(output="block.trace") as profile, opscope.range("all"):
        for _ in range(times): infer()
    found.append(profile.to_dict())
print(json.dumps(found))
"""


@pytest.mark.parametrize("attached", ["early", "late"])
def test_onnx_runtimes_nodes_are_counted_in_each_block_and_a_late_block_warns(attached):
    graphs.cnn()
    under_record = json.loads(record(sys.executable, "-c", ONNX, "late").stdout)
    a_run = {name: count // 7 for name, count in calls(report("--all-runs"), "operator", key="runtime_name").items()}
    blocks = in_python(ONNX, attached)
    for block, times in zip(blocks + under_record, (3, 2, 3, 2), strict=True):
        assert calls(block, "operator", key="runtime_name") == {name: times * count for name, count in a_run.items()}
        assert named(block, "all")["calls"] == 1
    assert blocks[1] == result("report", "block.trace", "--all-runs")
    if attached == "early":
        assert (blocks[0]["runs"], blocks[0]["macs_per_run"]) == (3, graphs.CNN_MACS)
    missed = [each["message"] for each in blocks[0]["diagnostics"] if each["id"] == "session-incomplete"]
    assert any("missed onnxruntime" in message for message in missed) == (attached == "late")


MISUSE = """
import json, opscope
said = []
def attempt(action):
    try: action()
    except opscope.Error as error: said.append(f"{error.id}: {error}")
    except ZeroDivisionError as error: said.append(str(error))
def fails():
    global profile
    with opscope.profile() as profile, opscope.range("fails"):
        attempt(lambda: profile.ops)
        attempt(opscope.profile().__enter__)
        1 / 0
attempt(fails)
attempt(lambda: opscope.range("never begun").__exit__(None, None, None))
print(json.dumps([*said, profile.ops[0].name]))
"""


def test_a_block_that_raises_is_profiled_and_misuse_is_an_error():
    expected = ["usage: .*has ended", "usage: .*running", "division by zero", "usage: .*no range is open", "fails"]
    for said, pattern in zip(in_python(MISUSE), expected, strict=True):
        assert re.match(pattern, said, re.DOTALL)


def test_a_ranges_name_is_any_text():
    with pytest.raises(TypeError, match="str"):
        opscope.range(b"step")
    source = "import opscope\nstep = opscope.range(name='étape')\nwith opscope.profile() as block, step, step: pass"
    assert in_python(source + "\nimport json; print(json.dumps(block.ops))")[0]["name"] == "étape"


def test_an_empty_block_prints_nothing():
    source = "import opscope\nwith opscope.profile() as empty: pass\nprint([each.id for each in empty.diagnostics])"
    done = alone(sys.executable, "-c", source)
    assert (done.stdout, done.stderr) == ("['nothing-recorded']\n", "")


def test_the_command_passes_on_neither_pythons_signals_nor_its_locale():
    program = ["/bin/sh", "-c", "/bin/grep SigIgn /proc/self/status; echo $LC_CTYPE $OPSCOPE_PYTHON; exit 7"]
    plain = subprocess.run([OPSCOPE, "record", "--", *program], env={}, capture_output=True)
    for command in ([sys.executable, "-m", "opscope"], [Path(sys.executable).with_name("opscope")]):
        done = subprocess.run([*command, "record", "--", *program], env={}, capture_output=True)
        assert (done.returncode, done.stdout) == (7, plain.stdout)


def test_a_users_type_checker_sees_the_types():
    source = (
        'import opscope\nruns: str = opscope.run("m", threads=2).runs\nopscope.run("m", thread=2)\nopscope.range(1)\n'
    )
    checked = alone(sys.executable, "-m", "mypy", "--strict", "--cache-dir", "/dev/null", written(source, "user.py"))
    assert [line.split(":")[1] for line in checked.stdout.splitlines() if ": error: " in line] == ["2", "3", "4"]


def test_the_options_sample_and_memory_fill_their_columns():
    profile = opscope.run("builtin:mobilenet_v2", sample=True, memory=True, time="300ms")
    hottest = profile.to_arrow().to_pylist()[0]
    assert hottest["allocations"] == 0 < hottest["code"]["samples"]
    assert sum(dict(hottest["code"]["activities"]).values()) == pytest.approx(1)
    # Its weights alone are 3.5 million floats.
    assert profile.to_dict()["memory"]["heap_peak_bytes"] > 14e6
