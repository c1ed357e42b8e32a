"""What `record --pid` does to a server, and how fast a flight recorder can take spans."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from harness import OPSCOPE, PROGRAMS, opscope, output, show
from recording import spread

SERVER = Path(__file__).with_name("server_side.py")
PAIRS = 21

Server = subprocess.Popen[str]


def ask(server: Server, line: str = "") -> int:
    assert server.stdin
    assert server.stdout
    print(line, file=server.stdin, flush=True)
    return int(server.stdout.readline())


def ratio_of(attached: Server, twin: Server) -> float:
    """The two take turns in random order on one core. The first round of each turn only warms the caches."""
    turns = ({side: [ask(side), ask(side)][1] for side in random.sample([attached, twin], 2)} for _ in range(150))
    return median(turn[attached] / turn[twin] for turn in turns)


def pause_ms(server: Server, twin: Server, trace: Path) -> float:
    """The twin then works for as long, because a process's speed changes with its age."""
    began = time.monotonic()
    ask(server, "watch")
    command: list[str | Path] = [OPSCOPE, "record", "--modules", "--pid", str(server.pid), "--duration", "300ms"]
    subprocess.run([*command, "-o", trace], check=True, capture_output=True)
    longest_ns, seconds = ask(server), time.monotonic() - began
    ask(twin, "watch")
    time.sleep(seconds)
    ask(twin)
    return longest_ns / 1e6


def attach(scratch: Path) -> None:
    """The longest run of a busy server during an attachment, and its time afterwards over its time before."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for runtime in ("onnx", "torch"):
        command = [sys.executable, str(SERVER), runtime, str(min(os.sched_getaffinity(0)))]
        first, later, slowdowns = [], [], []
        for _ in range(PAIRS):
            server, twin = (
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(2)
            )
            # Two processes differ by their layout in memory, so each pair is measured both before and after.
            before = ratio_of(server, twin)
            first.append(pause_ms(server, twin, scratch / "trace"))
            later.append(pause_ms(server, twin, scratch / "trace"))
            assert opscope("report", scratch / "trace")["runs"] > 0
            slowdowns.append(ratio_of(server, twin) / before)
            for side in (server, twin):
                side.communicate()
        for which, pauses in (("first", first), ("later", later)):
            show(
                f"{runtime}: longest run in ms, {which} attachment",
                spread(pauses, ".1f"),
                "under 100",
                max(pauses) < 100,
            )
        show(f"{runtime}: time afterwards", spread(slowdowns, ".4f"), "1.005 at most", median(slowdowns) <= 1.005)


def flight(scratch: Path) -> None:
    """100 million ranges as fast as one thread can make them, with and without --last."""
    for options in ([], ["--last", "30s", "--max-size", "64M"]):
        program: list[str | Path] = [PROGRAMS / "bench-ranges", "100000000", "1"]
        _, range_ns = output(OPSCOPE, "record", *options, "-o", scratch / "trace", "--", *program).split()
        dropped = opscope("report", scratch / "trace")["source"]["dropped"]
        size = (scratch / "trace").stat().st_size / 2**20
        show(" ".join(options) or "all of it", f"{float(range_ns):.0f} ns a range, {size:,.0f} MiB, {dropped} dropped")
