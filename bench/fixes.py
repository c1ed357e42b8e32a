"""Applies the fix that each finding suggests, and compares the time gained with the saving that the finding stated."""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from subprocess import run
from typing import Any

from harness import OPSCOPE, opscope, output, show
from runtimes import support

Words = list[str | Path]
LEVEL = "graph_optimization_level"
TRIALS = 5
NEEDED_OPTIONS = {"scalar-code": ["--sample"], "python-bound": ["--sample"], "fresh-pages": ["--memory"]}


def stated_ns(profile: Any, finding: str) -> float:
    return float(next((entry["saving_ns"] for entry in profile["findings"] if entry["id"] == finding), 0))


def judge(finding: str, case: str, stated: float, gained: float) -> None:
    figure = f"stated {stated / 1e6:.3g} ms, gained {gained / 1e6:.3g} ms" if stated else "not found"
    show(f"{finding}: {case}", figure, "half of the stated saving", stated > 0 and gained >= stated / 2)


def paired(finding: str, case: str, slow: str | Path, fixed: str | Path, *settings: str, batch: int = 1) -> None:
    """Measures a fix with `compare`.

    A setting is KEY=SLOW>FIXED, or KEY=VALUE for both sides. The fixed side takes `batch` inputs at once.
    """
    options: Words = []
    sides: Words = []
    for key, _, values in (setting.partition("=") for setting in settings):
        before, after = values.split(">")[0], values.split(">")[-1]
        options += ["--threads", before] if key == "threads" else ["--set", f"{key}={before}"]
        sides += ["--a", f"{key}={before}", "--b", f"{key}={after}"]
    profile = opscope("run", slow, *options, "--time", "1s", *NEEDED_OPTIONS.get(finding, []))
    ratio = opscope("compare", slow, fixed, *sides, "--time", "5s")["ratio"]
    # The machine's speed drifts between the two commands, so the gain is taken as a share of the run.
    judge(finding, case, stated_ns(profile, finding), profile["latency"]["median_ns"] * (1 - ratio / batch))


def in_turns(finding: str, case: str, slow: Callable[[], Any], gain: Callable[[Any], float]) -> None:
    """Measures a fix that `compare` cannot apply, by running the slow and the fixed version in turn."""
    trials = [(stated_ns(profile := slow(), finding), gain(profile)) for _ in range(TRIALS)]
    judge(finding, case, median(stated for stated, _ in trials), median(gained for _, gained in trials))


def check_onnx(scratch: Path) -> None:
    models = support("slow_models")
    form = support("mobilenet").onnx_file
    whole = form()
    paired("slow-quantized-conv", "dynamic MobileNetV2", form("dynamic"), form("dynamic-products"))
    paired("slow-quantized-conv", "signed QOperator", form("operators-signed"), form("qdq"))
    paired("float-in-quantized", "signed QDQ", form("qdq-signed"), form("qdq"))
    for level in ("basic", "extended"):
        paired("low-optimization", f"MobileNetV2, {level}", whole, whole, f"{LEVEL}={level}>all")
    paired("low-optimization", "uint8, basic", form("qdq"), form("qdq"), f"{LEVEL}=basic>all")
    paired("unfolded-batchnorm", "ONNX, disable", whole, whole, f"{LEVEL}=disable>all")
    slow, fixed = scratch / "slow.onnx", scratch / "fixed.onnx"
    paired("layout-churn", "transposes", models.convolutions(slow, True), models.convolutions(fixed, False))
    paired("far-from-peak", "an int32 product", models.product(slow, "int32"), models.product(fixed, "float32"))


def check_delegates() -> None:
    models, tflite = support("slow_models"), support("tflite_models").mobilenet_v2()
    paired("not-delegated", "ExecuTorch", models.program(False), models.program(True))
    paired("not-delegated", "LiteRT", tflite, tflite, "delegate=none>xnnpack")


def check_eager() -> None:
    eager = support("slow_models").eager
    paired("unfolded-batchnorm", "eager", eager("with_batch_norms"), eager("folded"))
    paired("fallback-kernel", "1×1 convolutions", eager("pointwise"), eager("pointwise_optimized"))
    paired("fallback-kernel", "small convolutions", eager("small"), eager("small_optimized"))
    paired("fallback-kernel", "tiny convolutions", eager("tiny"), eager("tiny_batch"), batch=16)
    paired("layout-churn", "eager ResNet-18", eager("resnet"), eager("resnet_optimized"))
    paired("thread-imbalance", "sorted bags", eager("sorted_bags"), eager("mixed_bags"), "threads=2")

    def first_run(function: str) -> Any:
        return opscope("run", eager(function), "--runs", "10")

    def sooner(slow: Any) -> float:
        return float(slow["latency"]["first_ns"] - first_run("warmed_up")["latency"]["first_ns"])

    in_turns("slow-first-run", "a lazy layer", lambda: first_run("lazy"), sooner)


def check_code(scratch: Path) -> None:
    models = support("slow_models")
    slow, fixed = scratch / "slow.onnx", scratch / "fixed.onnx"
    paired("scalar-code", "a fifth power", models.fifth_power(slow, True), models.fifth_power(fixed, False))
    paired("scalar-code", "an int32 product", models.product(slow, "int32"), models.product(fixed, "float32"))
    paired("python-bound", "tiny layers", models.eager("bookkeeping"), models.eager("bookkeeping_batch"), batch=2048)


def check_memory() -> None:
    """The tests check the two findings that save memory, because their gain is no timing."""
    model = support("slow_models").eager("large_buffers")
    keep_pages = ["env.MALLOC_MMAP_MAX_=65536>0", "env.MALLOC_TRIM_THRESHOLD_=131072>4000000000"]
    paired("fresh-pages", "tensors of 40 MB", model, model, *keep_pages)


def check_threads() -> None:
    models = support("slow_models")
    whole = support("mobilenet").onnx_file()
    spin = "session.intra_op.allow_spinning=1>0"
    with models.on_two_cores() as cores:
        paired("too-many-threads", "8, ONNX Runtime", whole, whole, "threads=8>2")
        paired("too-many-threads", "8, PyTorch", models.eager("resnet"), models.eager("resnet"), "threads=8>2")
        paired("spinning", "8 threads", whole, whole, "threads=8", spin)
        with models.competing(cores[:1]):
            paired("spinning", "one core busy", whole, whole, "threads=2", spin)

        def under_load() -> Any:
            with models.competing(cores):
                return opscope("run", whole, "--time", "1s")

        def when_quiet(slow: Any) -> float:
            return float(slow["latency"]["median_ns"] - opscope("run", whole, "--time", "1s")["latency"]["median_ns"])

        in_turns("busy-machine", "both cores busy", under_load, when_quiet)


def check_opencl(scratch: Path) -> None:
    def check(finding: str, case: str, slow: str, fixed: str) -> None:
        program: Words = [sys.executable, support("slow_models").OPENCL]

        def recorded() -> Any:
            command = [OPSCOPE, "record", "-o", scratch / "trace", "--", *program, *slow.split()]
            run(command, check=True, capture_output=True)
            return opscope("report", scratch / "trace")

        def unprofiled(_: Any) -> float:
            return float(output(*program, *slow.split())) - float(output(*program, *fixed.split()))

        in_turns(finding, case, recorded, unprofiled)

    check("launch-bound", "200 kernels on PoCL", "200 10 0 last", "1 2000 0 last")
    check("device-sync", "clFinish on PoCL", "10 500000 400 each", "10 500000 400 last")


def fixes(scratch: Path) -> None:
    """What a run gains from each finding's fix, beside the saving that the finding stated."""
    check_onnx(scratch)
    check_delegates()
    check_eager()
    check_code(scratch)
    check_memory()
    check_threads()
    check_opencl(scratch)
