"""The package's public functions: run, compare, load and profile."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import _traces
from ._command import ask, scratch_folder
from ._library import new_session
from ._options import CompareOptions, File, LoadOptions, RunOptions, ViewOptions, words_of
from ._results import Comparison, Fields, GateError, Profile, Sweep, no_trace_to_compare

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack


def run(model: File, **options: Unpack[RunOptions]) -> Profile:
    """Profiles a model, as `opscope run` does. The keywords are its options: run("model.onnx", threads=2, time=0.5).

    A list of threads, shapes or values of a setting makes a sweep, and the result is then a Sweep. So does
    runtime="all", which ranks the runtimes that take the model.
    """
    output = options.get("output")
    with scratch_folder() as scratch:
        trace = output or scratch / "run.trace"
        answer = ask("run", words_of({**options, "output": trace}, RunOptions, scratch), model)
        if "sweep" in json.loads(answer.json):
            return Sweep(answer)
        name = os.path.basename(os.fsdecode(model))
        return Profile(answer, _traces.refer_to(output) if output else _traces.keep(trace, name))


def compare(a: File | Profile, b: File | Profile, **options: Unpack[CompareOptions]) -> Comparison:
    """Says whether B is faster than A, as `opscope compare` does. `a_options` and `b_options` are its --a and --b.

    Each side is a model, a saved profile, or a result of `run`, `load` or `profile`. With `accuracy=True`, two models'
    layers are compared by their outputs too. If `fail_if_slower`, `fail_if_error` or `fail_if_unsure` would make the
    command exit 3, this raises GateError.
    """
    if isinstance(a, Fields) or isinstance(b, Fields):  # one run of a sweep
        raise no_trace_to_compare()
    sides = [side._trace_path() if isinstance(side, Profile) else side for side in (a, b)]
    with scratch_folder() as scratch:
        found = Comparison(ask("compare", words_of(options, CompareOptions, scratch), *sides))
    if found.gate is not None and found.gate.failed:
        raise gate_error(found, found.gate)
    return found


def gate_error(found: Comparison, gate: Fields) -> GateError:
    """The error names each gate that failed. Its id is "gate-unsure" only if none of them surely failed."""
    sure, unsure, hints = [], [], []
    if gate.get("time_failed", gate.failed):
        if gate.get("unsure"):
            unsure.append("the time could not be judged")
            hints.append("measure for longer")
        else:
            sure.append(f"B is surely more than {100 * gate.limit:g}% slower")
    if gate.get("error_failed"):
        if gate.error_unsure:
            unsure.append("the outputs were not all compared")
            hints.append("give both sides the same inputs")
        else:
            how = "do not match" if gate.outputs_mismatch else f"are more than {100 * gate.error_limit:g}% off"
            sure.append(f"the outputs {how}")
            if "accuracy" not in found:
                hints.append("find the layers that add the error with accuracy=True")
    message = f"the gate failed: {', and '.join(sure + unsure)}"
    error = GateError(message, "; ".join(hints) or None, "gate-failed" if sure else "gate-unsure")
    error.comparison = found
    return error


def load(path: File, **options: Unpack[LoadOptions]) -> Profile:
    """Reads a trace, another tool's profile or a folder of ranks, as `opscope report` does."""
    with scratch_folder() as scratch:
        return Profile(ask("report", words_of(options, LoadOptions, scratch), path), _traces.refer_to(path))


@contextmanager
def profile(*, output: File | None = None, **options: Unpack[ViewOptions]) -> Iterator[Profile]:
    """Profiles all threads of this process during a `with` block. The profile is filled when the block ends."""
    result = Profile(None)
    with scratch_folder() as scratch:
        words = ["--all-runs", *words_of(options, ViewOptions, scratch)]
        trace = scratch / "session.trace"
        with new_session() as session:
            session.start(trace)
            try:
                yield result
            finally:
                session.stop()
                # An empty block is the documented way to attach the probes early, so it should print nothing.
                result._answer = ask("report", words, trace, unlogged={"nothing-recorded"})
                if output is not None:
                    shutil.copyfile(trace, output)
                result._trace = _traces.keep(trace, "block")
