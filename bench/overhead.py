"""What profiling costs."""

from pathlib import Path

from onnx import TensorProto, helper, save

from harness import PROGRAMS, WORKERS, Side, compare, opscope, show

TINY_OPERATORS = 500


def span(scratch: Path) -> None:
    """One span, with the page faults and system calls of its chunks."""
    ours = Side(PROGRAMS / "bench-peer", "span", "probe")
    floor = compare(Side(PROGRAMS / "bench-peer", "two-counter-readings"), ours, 8)
    show("a span", f"{floor.b_ns / 1000:.1f} ns")
    show(f"over two bare rdtsc, {floor.a_ns / 1000:.1f} ns", str(floor), "2 at most", floor.high <= 2)
    if not (PROGRAMS / "bench-peer-tracy").exists():
        show("over a Tracy zone", "left out: Tracy comes from conda-forge, which needs micromamba")
        return
    tracy = compare(Side(PROGRAMS / "bench-peer-tracy", "tracy-zone"), ours, 8)
    show(f"over a Tracy zone, {tracy.a_ns / 1000:.1f} ns", str(tracy), "under 1", tracy.high < 1)


def tiny_model(path: Path) -> str:
    # ONNX Runtime fuses none of these, so the model keeps all its operators.
    kinds = ["Abs", "Neg", "Sigmoid", "Tanh"]
    nodes = [helper.make_node(kinds[i % 4], [f"t{i}"], [f"t{i + 1}"], f"n{i}") for i in range(TINY_OPERATORS)]
    ends = [[helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, [1, 16])] for i in (0, TINY_OPERATORS)]
    graph = helper.make_graph(nodes, "tiny", ends[0], ends[1])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return str(path)


def onnx(scratch: Path) -> None:
    """500 tiny ONNX operators, against the same session with no profiler."""
    runtimes = opscope("doctor")["runtimes"]
    (runtime,) = (entry for entry in runtimes if entry["name"] == "onnxruntime")
    model = tiny_model(scratch / "tiny.onnx")
    plain, probe, own = (
        Side(WORKERS / "worker-onnxruntime", model, mode, runtime["library"]) for mode in ("plain", "probe", "runtime")
    )
    ours, theirs = compare(plain, probe, 15), compare(plain, own, 15)
    for name, ratio in (("opscope's probe", ours), (f"ONNX Runtime {runtime['version']}'s profiler", theirs)):
        show(name, f"{ratio}: adds {(ratio.ratio - 1) * ratio.a_ns / TINY_OPERATORS:,.0f} ns an operator")
    best, worst = (theirs.high - 1) / (ours.low - 1), (theirs.low - 1) / (ours.high - 1)
    share = f"1/{(theirs.ratio - 1) / (ours.ratio - 1):.0f} (1/{best:.0f} to 1/{worst:.0f})"
    show("ours, as a share of theirs", share, "1/100 at most", worst >= 100)


def mobilenet(scratch: Path) -> None:
    """MobileNetV2 on XNNPACK, against a plain timing loop in a process with no agent."""
    model = "builtin:mobilenet_v2"
    loop = Side(PROGRAMS / "bench-peer", model)
    profiled = compare(loop, Side(WORKERS / "worker-xnnpack", model, "probe"), 60)
    show(f"profiled, over the loop's {profiled.a_ns / 1e6:.1f} ms", str(profiled), "under 1.01", profiled.high < 1.01)
    median = compare(loop, Side(WORKERS / "worker-xnnpack", model, "idle"), 30)
    show("our median, over the loop's", str(median), "0.97 to 1.03", median.low > 0.97 and median.high < 1.03)
