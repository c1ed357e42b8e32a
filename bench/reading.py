"""How fast a trace is read."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import PROGRAMS, opscope, output, seconds, show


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
