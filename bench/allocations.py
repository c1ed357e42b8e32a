"""What --memory adds to a recorded program, beside memray."""

import json
import os
import sys
from pathlib import Path
from statistics import median
from subprocess import run

from attaching import SERVER
from harness import OPSCOPE, opscope, output, show
from recording import TRIALS, interleaved, spread
from runtimes import support

MEMRAY: list[str | Path] = [sys.executable, "-m", "memray"]


def compare_peaks(scratch: Path) -> None:
    """memray misses what a library allocates while it is loaded, so both count only what follows the imports."""
    server = Path(__file__).parents[1] / "tests/programs/memory_server.py"
    model = support("slow_models").wide(scratch / "wide.onnx")
    imports = scratch / "imports.py"
    imports.write_text("import statistics, pathlib, numpy, onnxruntime\n")

    def peaks(*program: str | Path) -> tuple[int, int]:
        recording: list[str | Path] = [OPSCOPE, "record", "--memory", "-o", scratch / "ours", "--", sys.executable]
        run([*recording, *program], check=True, capture_output=True)
        output(*MEMRAY, "run", "-qfo", scratch / "theirs", *program)
        output(*MEMRAY, "stats", "--json", "-fo", scratch / "stats.json", scratch / "theirs")
        stats = json.loads((scratch / "stats.json").read_text())
        return opscope("report", scratch / "ours")["memory"]["heap_peak_bytes"], stats["metadata"]["peak_memory"]

    before = peaks(imports)
    for fault in ("leak", "long"):
        ours, theirs = (peak - base for peak, base in zip(peaks(server, model, fault), before, strict=True))
        figure = f"{ours / 2**20:.1f} MiB beside {theirs / 2**20:.1f} MiB"
        show(f"the peak of the server '{fault}'", figure, "within 5%", abs(ours / theirs - 1) <= 0.05)


def heap(scratch: Path) -> None:
    """The time that --memory adds to a server's run under `record`, and that memray adds to the server alone."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for runtime in ("onnx", "torch"):
        server: list[str | Path] = [SERVER, runtime, str(min(os.sched_getaffinity(0)))]
        added = []
        for _ in range(TRIALS):
            plain, recorded, ours, theirs = interleaved(
                [
                    [sys.executable, *server],
                    [OPSCOPE, "record", "-o", scratch / "a", "--", sys.executable, *server],
                    [OPSCOPE, "record", "--memory", "-o", scratch / "b", "--", sys.executable, *server],
                    [*MEMRAY, "run", "-qfo", scratch / "c", *server],
                ]
            )
            pairs = ((recorded, ours), (plain, theirs))
            added.append([median(b - a for a, b in zip(*pair, strict=True)) / median(plain) for pair in pairs])
        show(f"{runtime}: --memory adds", spread([pair[0] for pair in added], ".1%"))
        show(f"{runtime}: memray adds", spread([pair[1] for pair in added], ".1%"))
        shares = [a / b for a, b in added]
        show(f"{runtime}: ours, as a share of theirs", spread(shares, ".2f"), "under 1/2", median(shares) < 0.5)
    compare_peaks(scratch)
