"""Profiles that real TensorFlow writes, checked against its own protobuf classes."""

import json
import subprocess
from collections import Counter

import pytest

from support.command import diagnostics, operators, result
from support.places import ROOT

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    found = subprocess.run([ROOT / "scripts/python.sh", "--keras"], check=True, stdout=subprocess.PIPE, text=True)
    python = f"{found.stdout.strip()}/bin/python"
    subprocess.run([python, ROOT / "tests/programs/tensorflow_profiles.py", folder], check=True)
    return folder


def durations(made, name, event_name):
    events = json.loads((made / f"{name}.json").read_text())
    return [event["duration"] for event in events if event["name"] == event_name]


def test_a_graphs_nodes_are_operators_and_its_calls_are_runs(made):
    profile = result("report", made / "graph")
    assert profile["profiled_ns"] == sum(durations(made, "graph", "model"))
    for row in operators(profile):
        own = durations(made, "graph", f"{row['name']}:{row['type']}")
        assert (row["calls"], row["total_ns"]) == (3, sum(own))
    kinds = Counter(row["kind"] for row in operators(profile))
    assert (kinds["conv"], kinds["matmul"], profile["macs_per_run"]) == (1, 2, None)
    assert {block["path"] for block in profile["blocks"]} == {"stem", "layers_*", "layers_*/mlp"}


@pytest.mark.parametrize("name", ["traced", "compiling"])
def test_the_call_that_traces_is_warm_up(made, name):
    profile = result("report", made / name)
    assert (profile["runs"], profile["profiled_ns"]) == (2, sum(durations(made, name, "model")[1:]))
    assert "compiled-in-profile" in diagnostics(profile)


def test_a_compiled_function_has_macs(made):
    profile = result("report", made / "compiled")
    stem, layers = 2 * 16 * 16 * 32 * 27, 2 * 128**3
    assert (profile["runs"], profile["macs_per_run"]) == (3, stem + layers)
    blocks = {block["path"]: block["macs"] for block in profile["blocks"]}
    assert blocks == {"stem": 3 * stem, "layers_*": 3 * layers, "layers_*/mlp": 3 * layers}


def test_eager_operators_are_summed_by_type(made):
    calls = {row["name"]: row["calls"] for row in operators(result("report", made / "eager"))}
    assert (calls["Conv2D"], calls["MatMul"], calls["Tanh"]) == (3, 6, 6)
