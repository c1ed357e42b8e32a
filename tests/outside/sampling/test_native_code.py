"""--sample names the code inside each operator, and harms nothing."""

import platform
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support import graphs, slow_models
from support.command import OPSCOPE, diagnostics, failure, operators, opscope, result, text
from support.exports import assert_chrome_reads_back, export, folded, perfetto
from support.graphs import graph, node, save, tensor
from support.profiles import named
from support.recording import PROGRAMS, alone, record, report
from support.servers import AS_NOBODY, ask, attached, busy_server, needs_root, public_installation, started

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it expects the instructions of x86")


def sampled(model, *options):
    return result("run", model, "--sample", "--time", "500ms", *options)


def widest():
    flags = Path("/proc/cpuinfo").read_text().split()
    return "avx512" if "avx512f" in flags else "avx2"


def product_and_power(name="power"):
    nodes = [node("MatMul", "x w", "p", "product"), node("Pow", "p e", "y", name)]
    return save(graph(nodes, [tensor("x", [256, 512])], [tensor("y")], w=(512, 512), e=np.array(1.7, "f")))


@on_x86
def test_a_stripped_library_gives_its_instruction_sets():
    profile = sampled(product_and_power())
    product, power = (named(profile, name)["code"] for name in ("product", "power"))
    assert product["instructions"][widest()] >= 0.8 <= power["instructions"]["scalar"]
    assert (product["functions"][0]["name"], "onnxruntime" in product["functions"][0]["library"]) == (None, True)
    assert (profile["sampling"]["widest_instructions"], profile["latency"]["profiled"]) == (widest(), False)


def test_each_convolution_names_its_microkernel():
    profile = result("run", "builtin:mobilenet_v2", "--sample", "--time", "3s")
    rows = [row for row in operators(profile) if row["kind"] in ("conv", "depthwise_conv")]
    assert len(rows) == 53
    for row in rows:
        kernel = "dwconv" if row["kind"] == "depthwise_conv" else "gemm"
        # The shortest layers have only a few samples, which may all have fallen elsewhere.
        if row["code"] and row["code"]["samples"] >= 10:
            assert re.match(rf"xnn_f32_i?{kernel}\w+ukernel", row["code"]["functions"][0]["name"]), row["name"]
    assert sum(row["code"] is not None for row in rows) >= 45


def test_shares_agree_with_perf_in_the_same_run():
    perf = ["perf", "record", "-q", "-e", "cpu-clock:u", "-F", "997", "-o", "perf.data", "--"]
    command = [OPSCOPE, "run", "builtin:mobilenet_v2", "--sample", "--time", "2s", "-o", "opscope.trace"]
    assert alone(*perf, *command).returncode == 0
    lines = alone("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol", "-F", "sample,symbol").stdout
    theirs = Counter({name: int(count) for count, name in re.findall(r"(\d+) +\[.\] (xnn_\w+ukernel\w+)", lines)})
    ours = Counter()
    for code in filter(None, (row["code"] for row in operators(report()))):
        ours.update({f["name"]: f["share"] * code["samples"] for f in code["functions"] if f["name"] in theirs})
    for name, count in theirs.most_common(3):
        assert ours[name] / ours.total() == pytest.approx(count / theirs.total(), abs=0.05), name


def test_a_pool_without_spans_counts_for_its_operator_and_its_spinning_is_told_apart():
    nodes = [node("MatMul", "x w", "p", "product"), node("CumSum", "p axis", "y", "serial")]
    model = save(graph(nodes, [tensor("x", [2048, 256])], [tensor("y")], w=(256, 256), axis=np.array(1)))
    profile = sampled(model, "--threads", 2, "--time", "1s")
    product = named(profile, "product")
    assert (product["threads"], product["imbalance"]) == (2, None)
    assert 0 < product["parallel_efficiency"] <= 1
    assert named(profile, "serial")["code"]["activities"]["spinning"] > 0.1


@on_x86
def test_copying_allocating_the_kernel_and_generated_code_are_told_apart():
    record(PROGRAMS / "sampled-host", options=["--sample"])
    profile = report()
    seen = ["copying", "allocating"] + ["page_faults", "system_calls"] * profile["sampling"]["sees_kernel"]
    for name in seen:
        activities = named(profile, name)["code"]["activities"]
        assert (max(activities, key=activities.get), activities[name] > 0.5) == (name, True), activities
    generated = named(profile, "generated")["code"]
    assert (generated["functions"][0]["library"], generated["instructions"]["sse"] > 0.9) == ("[jit]", True)
    # It ran for 0.3 s of CPU time, by its own clock.
    assert generated["samples"] * profile["sampling"]["period_ns"] == pytest.approx(300e6, rel=0.25)


@needs_root
def test_an_ordinary_user_is_told_what_is_missing():
    with public_installation():
        prefix = [*AS_NOBODY, "env", "-u", "TMPDIR", "HOME=."]
        done = alone(*prefix, "bin/opscope", "record", "--sample", "sh", "-c", "./rough-host many; true")
        profile = report()
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert (done.stdout, "no-samples" in diagnostics(profile)) == ("100010\n", paranoid > 2)
    assert ("only for root" in done.stderr) == (paranoid == 2)


@pytest.mark.parametrize("activity", ["poll", "epoll", "sleep", "compute"])
def test_no_call_is_interrupted(activity):
    with started(OPSCOPE, "record", "--sample", PROGRAMS / "waiting-host", activity) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            recorder.wait(0.3)
        assert (recorder.communicate()[0], recorder.returncode) == ("undisturbed\n", 0)


def test_the_program_outlives_a_sampler_that_is_killed():
    with started(OPSCOPE, "record", "--sample", PROGRAMS / "rough-host", "serve") as recorder:
        assert ask(recorder, 100000) == "done"
        recorder.send_signal(signal.SIGKILL)
        assert ask(recorder, 100000) == "done"
        assert recorder.communicate()[0] == "200010\n"
    record("true")  # This removes the spool.


def test_an_attached_server_is_sampled():
    with busy_server("onnx") as server, attached(server.pid, "--sample"):
        for _ in range(200):
            assert ask(server) == "alive"
    profile = report()
    assert profile["macs_per_run"] == graphs.CNN_MACS
    assert any(row["code"] for row in operators(profile))
    assert ("serve", "busy_server.py") in {(code["function"], code["file"]) for code in profile["outside"]}


def test_the_exports_have_the_functions():
    name = "<b>\x1b;power"
    summary = text("run", product_and_power(name), "--sample", "--time", "300ms", "-o", "trace")
    assert ("CODE IN" in summary, "\x1b" in summary) == (True, False)
    profile = result("report", "trace", "--all-runs")
    library = named(profile, "product")["code"]["functions"][0]["library"]
    stacks = folded("trace")
    in_product = sum(ns for stack, ns in stacks.items() if stack[0] == "product")
    assert in_product == pytest.approx(named(profile, "product")["self_ns"], abs=20)
    assert stacks["product", library] > 0.8 * in_product
    assert library in {instant.name for instant in perfetto("trace").instants}
    assert_chrome_reads_back("trace")
    assert result("report", export("trace", "chrome"), "--all-runs")["sampling"] == profile["sampling"]


def test_damaged_samples_are_read_or_counted_as_invalid():
    text("run", product_and_power(), "--sample", "--time", "100ms", "-o", "trace")
    whole, damage = Path("trace").read_bytes(), random.Random(1)
    start = whole.index(b"computing")
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(3):
            data[start - 100 + damage.randrange(2000)] = damage.randrange(256)
        Path("damaged").write_bytes(data)
        assert opscope("report", "damaged").returncode in (0, 1)


def test_it_does_not_go_with_a_flight_recorder():
    assert "--last" in failure("record", "--sample", "--last", "1s", "true", status=2)


def findings(profile):
    return {finding["id"]: finding for finding in profile["findings"]}


@on_x86
def test_a_layer_in_scalar_code_is_a_finding_and_its_twin_is_not():
    assert "Pow" in findings(sampled(slow_models.fifth_power("slow.onnx", True)))["scalar-code"]["fix"]
    assert "scalar-code" not in findings(sampled(slow_models.fifth_power("fixed.onnx", False)))
    assert "float32" in findings(sampled(slow_models.product("slow.onnx", "int32")))["scalar-code"]["fix"]
    assert "scalar-code" not in findings(sampled(slow_models.product("fixed.onnx", "float32")))


def test_a_model_that_is_bound_by_python_is_a_finding_and_its_twin_is_not():
    assert "python-bound" in findings(sampled(slow_models.eager("bookkeeping")))
    assert "python-bound" not in findings(sampled(slow_models.eager("bookkeeping_batch")))


def test_the_python_package_takes_the_keyword():
    script = "import opscope, sys; print(opscope.run(sys.argv[1], sample=True, time=0.2).to_arrow()['code'][0].as_py())"
    assert "'samples'" in alone(sys.executable, "-c", script, product_and_power()).stdout
