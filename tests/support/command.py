"""Runs the built command as a user would, with the test environment active."""

import json
import os
import subprocess
import sys
from collections import Counter

from support.places import BUILD

OPSCOPE = BUILD / "bin" / "opscope"
NO_RUNTIME = {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "LD_LIBRARY_PATH": "", "PATH": "/nonexistent"}


def environment(**changes):
    users = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return {**users, "VIRTUAL_ENV": sys.prefix, **changes}


def opscope(*arguments, env=None, **options):
    command = [OPSCOPE, *map(str, arguments)]
    return subprocess.run(command, env=environment(**env or {}), capture_output=True, text=True, timeout=300, **options)


def text(*arguments, **options):
    done = opscope(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def result(*arguments, **options):
    return json.loads(text(*arguments, "--format", "json", **options))


def run(model, *arguments, runs=2, **options):
    profile = result("run", model, "--runs", runs, *arguments, **options)
    assert profile["runs"] == runs
    return profile


def failure(*arguments, status=1, **options):
    """The message of a command that must fail: the cause on one line, and the way out on the next."""
    done = opscope(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    cause, way_out = done.stderr.splitlines()
    assert cause.startswith("error: ")
    assert way_out.startswith("  ")
    return done.stderr


def operators(profile):
    return [row for row in profile["ops"] if row["level"] == "operator"]


def calls_by_type(profile):
    calls = Counter()
    for row in operators(profile):
        calls[row["type"]] += row["calls"]
    return {name: count / profile["runs"] for name, count in calls.items()}


def row_of(profile, layer):
    (row,) = (row for row in profile["ops"] if layer in row["layers"])
    return row


def assert_adds_up(profile):
    assert sum(row["self_ns"] for row in operators(profile)) + profile["unattributed_ns"] == profile["profiled_ns"]
