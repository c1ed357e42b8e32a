"""Tests `opscope compare`, Google Benchmark's U test and hyperfine on pairs of models whose true difference is known.

Arguments choose among the machine's states (quiet, loaded) and the cases (identical, small, mobilenet).
"""

import contextlib
import json
import math
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness import OPSCOPE, PROGRAMS, library_of, opscope, show
from runtimes import support

STEPS = 100
REPETITIONS = 10
PEER_TRIALS = 20
PEER_SECONDS = 1.0  # for each side
FOUND_WITHIN_SECONDS = 30
FEWEST_FOUND = {"quiet": 18, "loaded": 17}  # of 20 trials
FALSE_ALARM_RATE = 0.05  # The share of trials on identical sides must stay under this.
U_TEST = "/usr/share/benchmark/compare.py"


@dataclass
class Case:
    a: Path
    b: Path
    trials: int
    extra: float  # how much more work B does, as a share of A's


def with_steps(model: onnx.ModelProto, steps: int, path: Path) -> Path:
    """Adds a chain of equal matrix products, with an input and an output of its own."""
    graph = model.graph
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0].astype(np.float32)
    graph.initializer.append(numpy_helper.from_array(rotation, "rotation"))
    graph.node.extend(
        helper.make_node("MatMul", [f"s{i}", "rotation"], [f"s{i + 1}"], f"step{i}") for i in range(steps)
    )
    graph.input.append(helper.make_tensor_value_info("s0", TensorProto.FLOAT, [32, 64]))
    graph.output.append(helper.make_tensor_value_info(f"s{steps}", TensorProto.FLOAT, [32, 64]))
    onnx.save(model, path)
    return path


def chain(steps: int, scratch: Path) -> Path:
    empty = helper.make_graph([], "chain", [], [])
    model = helper.make_model(empty, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return with_steps(model, steps, scratch / f"chain{steps}.onnx")


def mobilenet(scratch: Path) -> Case:
    """MobileNetV2 with matrix products added: one for A, and enough to make B 1% slower by a first estimate."""
    network = support("mobilenet").onnx_file()

    def with_more(steps: int) -> Path:
        return with_steps(onnx.load(network), 1 + steps, scratch / f"mobilenet{steps}.onnx")

    a = with_more(0)
    added = opscope("compare", a, with_more(2 * STEPS), "--runs", "1200")["ratio"] - 1
    return Case(a, with_more(round(2 * STEPS * 0.01 / added)), 20, 0.01)


CASES: dict[str, Callable[[Path], Case]] = {
    "identical": lambda scratch: Case(chain(STEPS, scratch), chain(STEPS, scratch), 100, 0),
    "small": lambda scratch: Case(chain(STEPS, scratch), chain(STEPS + 1, scratch), 20, 0.01),
    "mobilenet": mobilenet,
}


def quietly(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Methods:
    """The three ways to compare a case's models. Each returns its verdict and its ratio."""

    def __init__(self, case: Case, scratch: Path) -> None:
        self.case = case
        self.file = scratch / "result.json"
        self.run_ns = opscope("run", case.a, "--time", "300ms")["latency"]["median_ns"]
        runs = str(max(round(PEER_SECONDS * 1e9 / REPETITIONS / self.run_ns), 1))
        library = library_of("onnxruntime")
        self.programs = [[str(PROGRAMS / "bench-google"), str(model), library, runs] for model in (case.a, case.b)]

    def compare(self) -> tuple[str, float]:
        found = json.loads(quietly(OPSCOPE, "compare", self.case.a, self.case.b, "--format", "json"))
        return found["verdict"], found["ratio"]

    def u_test(self) -> tuple[str, float]:
        files = [self.file.with_name(name) for name in ("a.json", "b.json")]
        for program, file in zip(self.programs, files, strict=True):
            quietly(*program, f"--benchmark_repetitions={REPETITIONS}", f"--benchmark_out={file}")
        quietly("/usr/bin/python3", U_TEST, "--dump_to_json", self.file, "benchmarks", *files)
        row = json.loads(self.file.read_text())[0]
        ratio = median(1 + pair["time"] for pair in row["measurements"])
        return direction(ratio, row["utest"]["time_pvalue"] < 0.05), ratio

    def hyperfine(self) -> tuple[str, float]:
        """hyperfine gives no verdict, so a ratio more than one standard deviation from 1 counts as a difference."""
        quietly(
            "hyperfine", "-N", "--runs", str(REPETITIONS), "--export-json", self.file, *map(" ".join, self.programs)
        )
        a, b = json.loads(self.file.read_text())["results"]
        ratio = b["mean"] / a["mean"]
        sigma = ratio * math.hypot(a["stddev"] / a["mean"], b["stddev"] / b["mean"])
        return direction(ratio, abs(ratio - 1) > sigma), ratio


def direction(ratio: float, is_sure: bool) -> str:
    return ("slower" if ratio > 1 else "faster") if is_sure else "unsure"


def compete(seed: int) -> None:
    """Loads a core half of the time, in random bursts of work that also evict the caches."""
    chance = random.Random(seed)
    memory = np.ones(1 << 22)
    while True:
        end = time.monotonic() + chance.uniform(0, 0.4)
        while time.monotonic() < end:
            memory += 1
        time.sleep(chance.uniform(0, 0.4))


@contextlib.contextmanager
def competing_load(count: int) -> Iterator[None]:
    rivals = [multiprocessing.Process(target=compete, args=(seed,), daemon=True) for seed in range(count)]
    for rival in rivals:
        rival.start()
    yield
    for rival in rivals:
        rival.kill()


def try_methods(case: Case, methods: Methods, state: str) -> None:
    """Runs the trials and prints the results. The methods take turns, so that all run under the same conditions."""
    names = {"opscope compare": methods.compare, "Google Benchmark's U test": methods.u_test}
    names["hyperfine"] = methods.hyperfine
    results: dict[str, list[tuple[str, float, float]]] = {name: [] for name in names}
    for trial in range(case.trials):
        print(f"  trial {trial + 1} of {case.trials}", end="\r", file=sys.stderr, flush=True)
        with_peers = trial % (case.trials // PEER_TRIALS) == 0
        for name, method in list(names.items())[: None if with_peers else 1]:
            start = time.perf_counter()
            results[name].append((*method(), time.perf_counter() - start))
    for place, (name, trials) in enumerate(results.items()):
        _, ratios, seconds = zip(*trials, strict=True)
        rest = f"median ×{median(ratios):.3f}, in {median(seconds):.1f} s (longest {max(seconds):.1f} s)"
        if case.extra:
            count = sum(verdict == "slower" and taken <= FOUND_WITHIN_SECONDS for verdict, _, taken in trials)
            fewest = FEWEST_FOUND[state]
            what, target, met = "found", f"{fewest} within {FOUND_WITHIN_SECONDS} s", count >= fewest
        else:
            count = sum(verdict in ("faster", "slower") for verdict, _, _ in trials)
            what, target, met = "false alarms", f"under {FALSE_ALARM_RATE:.0%}", count / len(trials) < FALSE_ALARM_RATE
        show(name, f"{count} of {len(trials)} {what}; {rest}", target if place == 0 else "", met)


def main(wanted: list[str]) -> None:
    states = {"quiet": 0, "loaded": len(os.sched_getaffinity(0))}
    if unknown := set(wanted) - set(states) - set(CASES):
        sys.exit(f"error: no case {', '.join(unknown)}; there are: {', '.join([*states, *CASES])}")
    os.environ["VIRTUAL_ENV"] = sys.prefix
    machine = opscope("doctor")["machine"]
    print(f"{machine['processor']}, {machine['cores']} cores, {machine['kernel']}.")
    for name in [name for name in CASES if name in wanted] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            case = CASES[name](Path(scratch))
            methods = Methods(case, Path(scratch))
            for state in [state for state in states if state in wanted] or states:
                print(f"\n{name}, {state}: {case.extra:.0%} more work in {methods.run_ns / 1e6:.2f} ms", flush=True)
                with competing_load(states[state]):
                    try_methods(case, methods, state)


if __name__ == "__main__":
    main(sys.argv[1:])
