"""Runs the built command as a user would, with the test environment active."""

import json
import os
import subprocess
import sys
from collections import Counter

from support.places import BUILD
from support.waiting import TIMEOUT_SECONDS

OPSCOPE = BUILD / "bin" / "opscope"
# With these variables, opscope finds no runtime to load.
NO_RUNTIME = {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "LD_LIBRARY_PATH": "", "PATH": "/nonexistent"}


def environment(**changes):
    """The variables that a user would have. opscope must turn ONNX Runtime's telemetry off by itself.

    Progress is off, because whether it is printed depends on the machine's speed.
    """
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return {**inherited, "VIRTUAL_ENV": sys.prefix, "OPSCOPE_NO_PROGRESS": "1", **changes}


def opscope(*arguments, env=None, **options):
    command = [OPSCOPE, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**env or {}), capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options
    )


def text(*arguments, **options):
    """The standard output of a command that must succeed."""
    done = opscope(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def result(*arguments, **options):
    """The parsed JSON of a command that must succeed."""
    return json.loads(text(*arguments, "--format", "json", **options))


def run(model, *arguments, runs=2, **options):
    profile = result("run", model, "--runs", runs, *arguments, **options)
    assert profile["runs"] == runs
    return profile


def failure(*arguments, status=1, **options):
    """The error output of a command that must fail. It must be one line of cause, and one indented line of advice."""
    done = opscope(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    cause, advice = done.stderr.splitlines()
    assert cause.startswith("error: ")
    assert advice.startswith("  ")
    return done.stderr


def diagnostics(document):
    """The messages of a JSON document's warnings, by id. A busy machine adds one, so tests ask for the id they mean."""
    return {entry["id"]: entry["message"] for entry in document["diagnostics"]}


def operators(profile):
    return [row for row in profile["ops"] if row["level"] == "operator"]


def calls_by_type(profile):
    """How many times each type of operator is called in one run."""
    calls = Counter()
    for row in operators(profile):
        calls[row["type"]] += row["calls"]
    return {name: count / profile["runs"] for name, count in calls.items()}


def macs_by(profile, field):
    """Sums the operators' MACs over all runs, by the value of their `field`. Every operator must have a count."""
    macs = Counter()
    for row in operators(profile):
        assert row["macs"] is not None, f"{row['name']} has no count"
        macs[row[field]] += row["macs"]
    return +macs


def macs_of_a_run_by(profile, field):
    """The same for one run. A profile that marks no run counts as one."""
    return {value: macs // max(profile["runs"], 1) for value, macs in macs_by(profile, field).items()}


def row_of(profile, layer):
    """The only row that computes the named layer of the source model."""
    (row,) = (row for row in operators(profile) if layer in row["layers"])
    return row


def assert_adds_up(profile):
    """Checks that the time in operators and the time outside them make up the whole profiled time."""
    assert sum(row["self_ns"] for row in operators(profile)) + profile["unattributed_ns"] == profile["profiled_ns"]
