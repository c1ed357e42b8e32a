"""What --sample adds to a recorded program."""

import os
import sys
from pathlib import Path
from statistics import median

from attaching import SERVER
from harness import OPSCOPE, show
from recording import TRIALS, interleaved, spread


def sample(scratch: Path) -> None:
    """A server's time for a run under `record --sample`, over that under `record` alone."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for runtime in ("onnx", "torch"):
        server: list[str | Path] = ["--", sys.executable, SERVER, runtime, str(min(os.sched_getaffinity(0)))]
        ratios = []
        for _ in range(TRIALS):
            plain, sampled = interleaved(
                [
                    [OPSCOPE, "record", "-o", scratch / name, *more, *server]
                    for name, *more in (["a"], ["b", "--sample"])
                ],
                rounds=300,
            )
            ratios.append(median(b / a for a, b in zip(plain, sampled, strict=True)))
        show(f"{runtime}: time with --sample", spread(ratios, ".4f"), "under 1.02", median(ratios) < 1.02)
