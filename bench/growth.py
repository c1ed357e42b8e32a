"""How the time and memory of a summary grow with the runs, the threads and the names in a trace."""

import os
from pathlib import Path

from harness import OPSCOPE, PROGRAMS, Usage, show, usage_of


def record(trace: Path, growing: str, runs: int) -> Usage:
    return usage_of(OPSCOPE, "record", "-o", trace, "--", PROGRAMS / "bench-marks", growing, str(runs))


def write_helper_threads(path: Path, runs: int) -> None:
    """A profile as PyTorch writes one, in which each run has an operator on a new thread."""
    event = '{"ph":"X","cat":"%s","name":"%s","pid":1,"tid":%d,"ts":%d,"dur":%d},\n'
    with path.open("w") as file:
        file.write('{"traceEvents":[\n')
        for run in range(runs):
            file.write(event % ("user_annotation", f"ProfilerStep#{run}", 1, 100 * run + 100, 90))
            file.write(event % ("cpu_op", "aten::relu", run + 2, 100 * run + 110, 50))
        file.write("{}]}")


def show_growth(what: str, runs: int, small: Usage, large: Usage) -> None:
    show(f"{what}, {runs:,}", f"{small.cpu_seconds:.2f} s, {small.peak_bytes / 1e6:,.0f} MB")
    time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_bytes / small.peak_bytes
    figure = f"{large.cpu_seconds:.2f} s, {large.peak_bytes / 1e6:,.0f} MB: ×{time:.1f} and ×{memory:.1f}"
    show("  ten times as many", figure, "linear", max(time, memory) < 15)


def growth(scratch: Path) -> None:
    """The CPU time and peak memory of `opscope report`, at two sizes. GROWTH_SCALE multiplies the sizes."""
    scale = float(os.environ.get("GROWTH_SCALE", "1"))
    trace = scratch / "trace"
    cases = [
        ("runs", "runs", 3_000_000, 275e6),
        ("range names", "names", 1_000_000, 375e6),
        ("helper threads", "helpers", 320_000, None),
    ]
    for what, growing, size, most_bytes in cases:
        runs = int(size * scale)
        peak = record(trace, growing, runs).peak_bytes
        small = usage_of(OPSCOPE, "report", trace)
        record(trace, growing, 10 * runs)
        show_growth(what, runs, small, usage_of(OPSCOPE, "report", trace))
        if most_bytes:
            figure = f"{peak / 1e6:,.0f} MB"
            show("  record, at the smaller size", figure, f"{most_bytes / 1e6:.0f} MB at most", peak <= most_bytes)

    runs = int(320_000 * scale)
    write_helper_threads(trace, runs)
    small = usage_of(OPSCOPE, "report", trace)
    write_helper_threads(trace, 10 * runs)
    show_growth("helper threads in JSON", runs, small, usage_of(OPSCOPE, "report", trace))

    sessions = int(40_000 * scale)
    small, large = (usage_of(PROGRAMS / "bench-marks", "sessions", str(count)) for count in (sessions, 10 * sessions))
    show_growth("sessions, started and stopped", sessions, small, large)
