"""MobileNetV2 on the runtimes whose workers are Python programs."""

import importlib
import sys
from pathlib import Path
from statistics import median

from harness import OPSCOPE, opscope, show
from recording import interleaved, spread

sys.path.append(str(Path(__file__).parents[1] / "tests"))
SCRIPT = (
    "import torch, torchvision\ndef make(): return torchvision.models.mobilenet_v2(), (torch.rand(1, 3, 224, 224),)"
)


def show_run(model: str | Path) -> None:
    profile = opscope("run", model, "--time", "20s")
    low, high = profile["overhead_interval"]
    show("run: profiling adds", f"{profile['overhead']:.1%} ({low:.1%} to {high:.1%})", "under 2%", high < 0.02)


def executorch(scratch: Path) -> None:
    """MobileNetV2 with the XNNPACK partitioner, against a plain loop over its Python API."""
    model = importlib.import_module("support.executorch_models").mobilenet_v2()
    show_run(model)
    plain: list[str | Path] = [sys.executable, Path(__file__).with_name("executorch_side.py"), "0", model]
    ratios = []
    for _ in range(7):
        alone, recorded = interleaved([plain, [OPSCOPE, "record", "-o", scratch / "trace", "--", *plain]], 50)
        ratios.append(median(b / a for a, b in zip(alone, recorded, strict=True)))
    show("record, over the loop alone", spread(ratios, ".3f"), "under 1.02", median(ratios) < 1.02)


def eager(scratch: Path) -> None:
    """torchvision's MobileNetV2 in eager PyTorch."""
    (scratch / "model.py").write_text(SCRIPT)
    show_run(f"{scratch}/model.py:make")
