"""What --on changes, measured against an OpenSSH server on this machine."""

import os
import statistics
import time
from pathlib import Path

from harness import opscope, show
from recording import spread
from runtimes import support

PAIRS = 41


def timed_run(model: str, *options: str) -> tuple[float, float]:
    """The median latency that `run` reports, and the seconds that the command takes."""
    start = time.perf_counter()
    median_ns = opscope("run", model, "--time", "1s", *options)["latency"]["median_ns"]
    return median_ns, time.perf_counter() - start


def remote(scratch: Path) -> None:
    """`run --on ssh:` beside a local `run`, once the target has the files."""
    with support("ssh_server").serve() as server:
        path = os.environ["PATH"]
        os.environ.update(server.env)
        for name, model in (
            ("MobileNetV2", "builtin:mobilenet_v2"),
            ("ResNet-18", str(support("public_models").resnet())),
        ):
            _, first_seconds = timed_run(model, "--on", server.target)
            ratios, added_seconds = [], []
            for pair in range(PAIRS):
                order = [(), ("--on", server.target)][:: 1 if pair % 2 else -1]
                here, there = (times for _, times in sorted((way, timed_run(model, *way)) for way in order))
                ratios.append(there[0] / here[0])
                added_seconds.append(there[1] - here[1])
            ratio, added = statistics.median(ratios), statistics.median(added_seconds)
            figure = f"×{spread(ratios, '.3f')}, {PAIRS} pairs"
            show(f"{name}: median over the local one", figure, "within 3%", abs(ratio - 1) <= 0.03)
            show(f"{name}: added to the command", f"{added:.2f} s", "under 1 s", added < 1)
            show(f"{name}: the command that sends the files", f"{first_seconds:.1f} s")
        os.environ["PATH"] = path
