"""How fast a trace is read."""

import os
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import OPSCOPE, PROGRAMS, opscope, output, seconds, show, usage_of
from kineto_trace import Totals, write_trace


def read_bytes(path: Path) -> None:
    buffer = bytearray(1 << 20)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def report(scratch: Path) -> None:
    """The whole `opscope report` command on a cached file, against just reading its bytes. Medians of 7, in turn."""
    each_span = {}
    for millions in (2.5, 5, 10, 20):
        trace = scratch / "spans.trace"
        output(PROGRAMS / "bench-spans", str(int(millions * 1e6)), trace)
        works: list[Callable[[], object]] = [
            partial(opscope, "report", trace),
            partial(read_bytes, trace),
        ]
        ours, plain = map(statistics.median, zip(*([seconds(work) for work in works] for _ in range(7)), strict=True))
        each_span[millions] = ours / millions * 1e3
        figure = f"{ours:.3f} s, {each_span[millions]:.1f} ns a span, ×{ours / plain:.1f} a plain read"
        show(f"{millions:g} million spans", figure, "under 1 s" if millions == 10 else "", ours < 1)
    growth = each_span[20] / each_span[2.5]
    show("a span's cost at 20 over 2.5 million", f"×{growth:.2f}", "linear", growth < 1.25)


def available_bytes() -> int:
    words = Path("/proc/meminfo").read_text().split()
    return 1024 * int(words[words.index("MemAvailable:") + 1])


def is_exact(trace: Path, expected: Totals) -> bool:
    result = opscope("report", "--all-runs", trace)
    found = Totals()
    for row in result["ops"]:
        found.update({(row["level"], row["name"], column): row[column] for column in ("calls", "total_ns")})
    return found == expected and result["source"]["complete"] and result["source"]["invalid"] == 0


def measure_trace(trace: Path, size: float) -> float:
    """Writes a trace, prints its figures, and returns the seconds that opscope took for each byte."""
    expected = write_trace(trace, size)
    os.sync()  # otherwise the kernel would still be writing the file during the timing
    size = trace.stat().st_size
    spans = sum(count for (_, _, column), count in expected.items() if column == "calls")
    exact = is_exact(trace, expected)
    show(f"{size / 1e9:.2f} GB, {spans:,} spans", "every row's calls and time", "exact", exact)

    commands: list[list[str | Path]] = [[OPSCOPE, "report", trace], [PROGRAMS / "bench-parse", trace]]
    rounds = ([seconds(partial(output, *command)) for command in commands] for _ in range(7))
    ours, parsing = map(statistics.median, zip(*rounds, strict=True))
    show("  opscope report", f"{ours:.3f} s, {size / ours / 1e9:.2f} GB/s")
    figure = f"{parsing:.3f} s; ours has ×{parsing / ours:.2f} its rate"
    show("  simdjson, merely parsing", figure, "0.85 at least", parsing / ours >= 0.85)
    peak = usage_of(*commands[0]).peak_bytes
    show("  peak memory", f"{peak / 1e6:.0f} MB, ×{peak / size:.3f} the file", "under a quarter", peak < size / 4)
    return float(ours / size)


def compare_with_pandas(trace: Path, our_seconds_per_byte: float) -> None:
    size = trace.stat().st_size
    share = min(1, available_bytes() / (10 * size))  # pandas needs about six times the file's size
    if share < 1:
        write_trace(trace, share * size)
    theirs = float(output(sys.executable, Path(__file__).with_name("pandas_side.py"), trace))
    theirs *= size / trace.stat().st_size
    ratio = theirs / (our_seconds_per_byte * size)
    scaled = f" (scaled from {share:.0%} of the file, for lack of memory)" if share < 1 else ""
    show("  json.load and pandas, once", f"{theirs:.1f} s{scaled}; ours is ×{ratio:.0f} as fast", "×30", ratio >= 30)


def traces(scratch: Path) -> None:
    """`opscope report` on cached PyTorch traces of 1 GB (TRACE_GB) and five times that, on two cores. Medians of 7."""
    size = float(os.environ.get("TRACE_GB", "1")) * 1e9
    if shutil.disk_usage(scratch).free < 5.5 * size:
        sys.exit(f"error: this needs {5.5 * size / 1e9:.1f} GB in {scratch}; set TMPDIR to a folder with more room")
    trace = scratch / "trace.json"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        small = measure_trace(trace, size)
        compare_with_pandas(trace, small)
        growth = measure_trace(trace, 5 * size) / small
        show("a byte's cost in the large over the small", f"×{growth:.2f}", "linear", growth < 1.25)
    finally:
        os.sched_setaffinity(0, cores)
