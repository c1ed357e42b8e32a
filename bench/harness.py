"""What the benchmarks share: the built programs, the paired sampler, and the lines that they print."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
OPSCOPE = BUILD / "bin" / "opscope"
WORKERS = BUILD / "lib" / "opscope"
PROGRAMS = BUILD / "bench"


@dataclass
class Side:
    """One of the two workers that the paired sampler compares."""

    program: Path
    model: str
    mode: str = "plain"  # or "probe", "idle" for a probe that is off, or "runtime" for the runtime's own profiler
    library: str = ""
    settings: str = ""  # KEY=VALUE pairs, separated by spaces


@dataclass
class Ratio:
    """B's time divided by A's, with its 95% confidence interval."""

    ratio: float
    low: float
    high: float
    pairs: int
    a_ns: float
    b_ns: float

    def __str__(self) -> str:
        return f"×{self.ratio:.3f} ({self.low:.3f} to {self.high:.3f}, {self.pairs} pairs)"


@dataclass
class Usage:
    cpu_seconds: float
    peak_bytes: int


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def usage_of(*command: str | Path) -> Usage:
    """What a command used. A small process starts it, because a child inherits its parent's peak memory."""
    parent = (
        "import resource, subprocess, sys; null = subprocess.DEVNULL;"
        "subprocess.run(sys.argv[1:], check=True, stdout=null, stderr=null);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    cpu_seconds, peak_kib = output(sys.executable, "-S", "-c", parent, *command).split()
    return Usage(float(cpu_seconds), 1024 * int(peak_kib))


def compare(a: Side, b: Side, seconds: float) -> Ratio:
    words = [
        str(word) for side in (a, b) for word in (side.program, side.model, side.library, side.mode, side.settings)
    ]
    return Ratio(**json.loads(output(PROGRAMS / "bench-pair", f"{seconds}s", *words)))


def opscope(*arguments: str | Path) -> Any:
    return json.loads(output(OPSCOPE, *arguments, "--format", "json"))


def library_of(runtime: str) -> str:
    return str(next(entry["library"] for entry in opscope("doctor")["runtimes"] if entry["name"] == runtime))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(what: str, figure: str, target: str = "", met: bool = True) -> None:
    """Prints one figure, and whether it meets its target if it has one."""
    verdict = f"   {'meets' if met else 'MISSES'} {target}" if target else ""
    print(f"  {what:<44} {figure}{verdict}", flush=True)
