"""Runs the benchmarks that are named, or all of them. docs/performance.md holds the figures."""

import os
import sys
import tempfile
from pathlib import Path

import allocations
import attaching
import fixes
import fleets
import growth
import limits
import overhead
import pages
import reading
import recording
import runtimes
import sampling
import targets
import tuning
import twins
from harness import opscope

BENCHMARKS = [
    overhead.span,
    overhead.onnx,
    overhead.mobilenet,
    recording.pytorch,
    recording.startup,
    recording.memory,
    recording.opencl,
    attaching.attach,
    attaching.flight,
    sampling.sample,
    allocations.heap,
    runtimes.executorch,
    runtimes.litert,
    runtimes.eager,
    runtimes.compiled,
    runtimes.package,
    runtimes.onnxruntime,
    runtimes.openvino,
    runtimes.small,
    runtimes.decoding,
    runtimes.llama,
    reading.report,
    reading.traces,
    growth.growth,
    pages.page,
    fleets.fleet,
    limits.peak,
    limits.roofline,
    twins.suite,
    tuning.tune,
    fixes.fixes,
    targets.remote,
]


def main(wanted: list[str]) -> None:
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if unknown := set(wanted) - set(by_name):
        sys.exit(f"error: no benchmark {', '.join(unknown)}; there are: {', '.join(by_name)}")
    os.environ["VIRTUAL_ENV"] = sys.prefix
    os.environ["OPSCOPE_NO_PROGRESS"] = "1"
    machine = opscope("doctor")["machine"]
    print(f"{machine['processor']}, {machine['cores']} cores, {machine['kernel']}. Intervals are 95%.")
    for name in wanted or by_name:
        print(f"\n{name}: {by_name[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
