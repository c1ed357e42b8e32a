"""What profiling adds on each runtime, and our latency beside the runtime's own timing."""

import importlib
import json
import os
import random
import sys
from pathlib import Path
from statistics import median
from typing import Any

from harness import OPSCOPE, WORKERS, Side, compare, library_of, opscope, output, show
from recording import TRIALS, interleaved, spread

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SCRIPT = (
    "import torch, torchvision\ndef make(): return torchvision.models.mobilenet_v2(), (torch.rand(1, 3, 224, 224),)"
)


def support(name: str) -> Any:
    return importlib.import_module(f"support.{name}")


def mobilenet_v2() -> tuple[Any, Any]:
    """The module and the inputs that SCRIPT makes, for exporting."""
    made: dict[str, Any] = {}
    exec(SCRIPT, made)
    module, inputs = made["make"]()
    return module.eval(), inputs


def show_overhead(*arguments: str | Path, what: str = "profiling adds", most: float = 0.02, seconds: int = 20) -> None:
    profile = opscope("run", *arguments, "--time", f"{seconds}s")
    low, high = profile["overhead_interval"]
    show(what, f"{profile['overhead']:.2%} ({low:.2%} to {high:.2%})", f"under {most:.1%}", high < most)


def show_latency(model: str | Path, runtime: str, worker: str, what: str = "our median", within: float = 0.05) -> None:
    loop = Side(Path(__file__).with_name("own_loop.py"), str(model))
    ratio = compare(loop, Side(WORKERS / worker, str(model), "idle", library_of(runtime)), 20)
    figure = f"{what}, over its loop's {ratio.a_ns / 1e6:.3g} ms"
    show(figure, str(ratio), f"{1 - within} to {1 + within}", ratio.low > 1 - within and ratio.high < 1 + within)


def executorch(scratch: Path) -> None:
    """MobileNetV2 with the XNNPACK partitioner."""
    model = support("executorch_models").mobilenet_v2()
    show_overhead(model)
    show_latency(model, "executorch", "python/worker_executorch.py")


def litert(scratch: Path) -> None:
    """MobileNetV2 with XNNPACK, and a model of a few microseconds."""
    model = support("tflite_models").mobilenet_v2()
    show_overhead(model)
    show_latency(model, "litert", "worker-litert")
    show_latency(support("tflite_models").mixed(scratch / "tiny.tflite"), "litert", "worker-litert", "a tiny model's")


def eager(scratch: Path) -> None:
    """torchvision's MobileNetV2 in eager PyTorch."""
    (scratch / "model.py").write_text(SCRIPT)
    show_overhead(f"{scratch}/model.py:make", seconds=60)
    show_latency(f"{scratch}/model.py:make", "pytorch", "python/worker_pytorch.py")


def compiled(scratch: Path) -> None:
    """torchvision's MobileNetV2 under torch.compile."""
    (scratch / "model.py").write_text(SCRIPT + "\ndef compiled(): m, x = make(); return torch.compile(m.eval()), x")
    show_overhead(f"{scratch}/model.py:compiled", seconds=60)
    show_latency(f"{scratch}/model.py:compiled", "pytorch", "python/worker_pytorch.py", within=0.03)


def package(scratch: Path) -> None:
    """torchvision's MobileNetV2 as an AOTInductor package."""
    torch, model = importlib.import_module("torch"), scratch / "model.pt2"
    torch.set_num_threads(1)  # Otherwise the kernels might use all cores in PyTorch's own loop.
    torch._inductor.aoti_compile_and_package(torch.export.export(*mobilenet_v2()), package_path=str(model))
    show_overhead(model, seconds=60)
    show_latency(model, "pytorch", "python/worker_pytorch.py", within=0.03)


def onnxruntime(scratch: Path) -> None:
    """torchvision's MobileNetV2, exported to ONNX."""
    importlib.import_module("torch").onnx.export(*mobilenet_v2(), scratch / "model.onnx", verbose=False)
    show_overhead(scratch / "model.onnx")
    show_latency(scratch / "model.onnx", "onnxruntime", "worker-onnxruntime")


def openvino(scratch: Path) -> None:
    """torchvision's MobileNetV2, converted to OpenVINO's IR; and a transformer block and a small network from ONNX."""
    runtime, model = importlib.import_module("openvino"), scratch / "model.xml"
    runtime.save_model(runtime.Core().read_model(support("mobilenet").onnx_file()), model)
    show_overhead(model)
    show_latency(model, "openvino", "worker-openvino", within=0.03)
    support("openvino_models").write_all(scratch)
    for name in "block", "cnn":
        profile = opscope("run", scratch / f"{name}.onnx", "--runtime", "openvino")
        share = profile["unattributed_ns"] / profile["profiled_ns"]
        show(f"unattributed in {name}.onnx", f"{share:.1%}", "under 10%", share < 0.1)


def small(scratch: Path) -> None:
    """What profiling adds to MobileNetV3-Small, whose operators are short."""
    torch = importlib.import_module("torch")
    module = importlib.import_module("torchvision").models.mobilenet_v3_small().eval()
    torch.onnx.export(module, (torch.rand(1, 3, 224, 224),), scratch / "model.onnx", verbose=False)
    show_overhead("builtin:mobilenet_v3_small", what="on XNNPACK", most=0.005)
    show_overhead(scratch / "model.onnx", what="on ONNX Runtime", most=0.005)
    show_overhead(support("tflite_models").mobilenet_v3_small(), what="on LiteRT", most=0.005)


def decoding(scratch: Path) -> None:
    """SmolLM2-135M's decoding in eager PyTorch under `record --modules`, against the same program alone."""
    models = support("public_models")
    side = Path(__file__).with_name("decoding_side.py")
    plain: list[str | Path] = [
        sys.executable,
        side,
        str(min(os.sched_getaffinity(0))),
        models.pretrained(models.SMOLLM),
    ]
    added = []
    for _ in range(TRIALS):
        alone, recorded = interleaved(
            [plain, [OPSCOPE, "record", "--modules", "-o", scratch / "trace", "--", *plain]], 40
        )
        added.append(median(b / a for a, b in zip(alone, recorded, strict=True)) - 1)
    show(f"added to a token's {median(alone) / 1e6:.0f} ms", spread(added, ".1%"), "under 3%", median(added) < 0.03)


def llama(scratch: Path) -> None:
    """Decoding with 135 million parameters in Q8_0. llama-bench cannot take turns, so whole processes alternate."""
    os.environ["CONDA_PREFIX"] = prefix = support("places").script_output("scripts/conda.sh", "llama")
    model = support("gguf_models").of_135_million()
    show_overhead(model, "--set", "prompt=0", "--set", "generate=2")

    def ours() -> float:
        settings = ["--set", "prompt=0", "--set", "generate=4", "--set", "flash_attn=0"]
        return float(opscope("run", model, "--runs", "4", *settings)["latency"]["median_ns"])

    def theirs() -> float:
        options = ["-t", "1", "-p", "0", "-n", "4", "-r", "8", "-fa", "0", "-o", "json"]
        return float(median(json.loads(output(f"{prefix}/bin/llama-bench", "-m", model, *options))[0]["samples_ns"]))

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    trials = [{side: side() for side in random.sample([ours, theirs], 2)} for _ in range(31)]
    os.sched_setaffinity(0, cores)
    ratios = [trial[ours] / trial[theirs] for trial in trials]
    show("our median, over llama-bench's", spread(ratios, ".3f"), "0.95 to 1.05", abs(median(ratios) - 1) < 0.05)
