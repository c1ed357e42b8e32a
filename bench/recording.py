"""What `opscope record` costs a program."""

import importlib.util
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from harness import BUILD, OPSCOPE, PROGRAMS, opscope, show

SIDE = Path(__file__).with_name("torch_side.py")
OPERATORS = 500
TRIALS = 9


def spread(values: list[float], form: str) -> str:
    """Formats the median with its 95% confidence interval, which is taken from the order statistics."""
    ordered = sorted(values)
    outside = max(round(len(values) / 2 - 0.98 * len(values) ** 0.5) - 1, 0)
    return f"{median(values):{form}} ({ordered[outside]:{form}} to {ordered[-1 - outside]:{form}})"


def interleaved(commands: list[list[str | Path]], rounds: int = 150) -> list[list[int]]:
    """Starts the programs, has them take turns in random order on one core, and returns each one's round times."""
    sides = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        for command in commands
    ]
    times: list[list[int]] = [[] for _ in sides]
    for _ in range(rounds):
        for index in random.sample(range(len(sides)), len(sides)):
            side = sides[index]
            assert side.stdin
            assert side.stdout
            side.stdin.write(b"\n\n")  # two rounds, of which the first only warms the caches
            times[index].append([int(side.stdout.readline()) for _ in range(2)][-1])
    for side in sides:
        side.communicate()
    return times


def pytorch(scratch: Path) -> None:
    """500 tiny PyTorch operators with their shapes, beside torch.profiler."""
    plain: list[str | Path] = [sys.executable, SIDE, str(min(os.sched_getaffinity(0)))]
    ours, theirs = scratch / "ours.trace", scratch / "theirs.json"
    added = []
    for _ in range(TRIALS):
        base, *others = interleaved([plain, [OPSCOPE, "record", "-o", ours, "--", *plain], [*plain, theirs]])
        added.append([median(b - a for a, b in zip(base, side, strict=True)) / OPERATORS for side in others])
    show("opscope adds to an operator, in ns", spread([pair[0] for pair in added], ",.0f"))
    show("torch.profiler adds", spread([pair[1] for pair in added], ",.0f"))
    shares = [a / b for a, b in added]
    show("ours, as a share of theirs", spread(shares, ".3f"), "0.1 at most", median(shares) <= 0.1)

    our_bytes = ours.stat().st_size / sum(row["calls"] for row in opscope("report", ours)["ops"])
    events = json.loads(theirs.read_text())["traceEvents"]
    their_bytes = theirs.stat().st_size / sum(event.get("cat") == "cpu_op" for event in events)
    figure = f"{our_bytes:.1f} beside {their_bytes:.0f}: 1/{their_bytes / our_bytes:.1f}"
    show("bytes of trace an operator", figure, "1/8 at most", their_bytes >= 8 * our_bytes)


def time_to_ready(command: list[str | Path]) -> float:
    """The milliseconds from starting a command until it prints its first line."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
        assert program.stdout
        program.stdout.readline()
        return (time.perf_counter() - start) * 1000


def startup(scratch: Path) -> None:
    """Milliseconds that record adds from the start of the command until Python has loaded its runtimes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Importing PyTorch affects the agent only by loading these libraries, and timing just that is far less noisy.
    torch = Path(importlib.util.find_spec("torch").origin).parent  # type: ignore[arg-type, union-attr]
    libraries = "; ".join(f"ctypes.CDLL('{torch}/lib/libtorch_{part}.so', 0x100)" for part in ("global_deps", "python"))
    for name, code in (("nothing", "pass"), ("onnxruntime", "import onnxruntime"), ("PyTorch's libraries", libraries)):
        plain: list[str | Path] = [sys.executable, "-c", f"import ctypes, os; {code}; print(flush=True); os._exit(0)"]
        commands = [plain, [OPSCOPE, "record", "-o", scratch / "trace", "--", *plain]]
        times = [{side: time_to_ready(commands[side]) for side in random.sample([0, 1], 2)} for _ in range(40)]
        added = [pair[1] - pair[0] for pair in times]
        what = f"{name}, {median(pair[0] for pair in times):,.0f} ms alone"
        show(what, spread(added, "+.1f"), "under 50", median(added) < 50)


def memory(scratch: Path) -> None:
    """The peak memory of a program that makes 100 million ranges, and the time of one."""
    for threads in ("1", "64"):
        plain: list[str | Path] = [PROGRAMS / "bench-ranges", "100000000", threads]
        (alone, idle_ns), (recorded, busy_ns) = (
            map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
            for command in (plain, [OPSCOPE, "record", "-o", scratch / "trace", "--", *plain])
        )
        assert opscope("report", scratch / "trace")["ops"][0]["calls"] == 100_000_000
        show(
            f"memory growth, with threads={threads}",
            f"{(recorded - alone) / 1e6:.1f} MB",
            "under 16",
            recorded - alone < 16e6,
        )
        if threads == "1":
            show("a range of the API", f"{busy_ns:.0f} ns recorded, {idle_ns:.1f} ns when nothing records")


def opencl(scratch: Path) -> None:
    """Rounds of 200 launches of a tiny kernel and a clFinish, on PoCL, with all its threads on one core."""
    plain: list[str | Path] = [
        "taskset",
        "-c",
        str(min(os.sched_getaffinity(0))),
        BUILD / "tests/programs/opencl-host",
        "rounds",
    ]
    alone, added = [], []
    for _ in range(TRIALS):
        base, recorded = interleaved([plain, [OPSCOPE, "record", "-o", scratch / "trace", "--", *plain]])
        alone.append(median(base) / 200)
        added.append(median(b - a for a, b in zip(base, recorded, strict=True)) / 200)
    show("a launch alone, in ns", spread(alone, ",.0f"))
    show("opscope adds", spread(added, ",.0f"), "under 2,000", median(added) < 2000)
