"""The Python package's keywords for sets of examples, workloads and blocks."""

import numpy as np
import pytest

import opscope
from support import graphs

WIDTHS = (2, 60, 4)
ARRAYS = [np.ones((1, width, 64)) for width in WIDTHS]


@pytest.mark.parametrize("examples", [ARRAYS, [{"x": array} for array in ARRAYS], ["0.npz", "1.npz", "2.npz"], "."])
def test_examples_may_be_arrays_mappings_files_or_a_folder(examples):
    for index, array in enumerate(ARRAYS):
        np.savez(f"{index}.npz", x=array)
    assert opscope.run(graphs.linear(), inputs=examples, runs=3).macs_per_run == sum(WIDTHS) // 3 * 64 * 32


def test_compare_takes_one_example():
    found = opscope.compare(graphs.linear(), graphs.linear(), inputs={"x": ARRAYS[0]}, runs=1)
    assert (found.made_up_inputs, found.outputs[0].max_abs_diff) == (False, 0)


def test_load_selects_a_workload_or_a_run_and_gives_their_tables():
    nodes = [
        graphs.node("MatMul", "x w", "h", "/body/dense/MatMul"),
        graphs.node("Sin", "h", "a", "/body/act/Sin"),
        graphs.node("Softmax", "a", "y", "/head/Softmax"),
    ]
    model = graphs.save(graphs.graph(nodes, [graphs.tensor("x", [1, "width", 64])], [graphs.tensor("y")], w=(64, 32)))
    profile = opscope.run(model, inputs=ARRAYS[:2], runs=6, output="t", by="block", depth=1)
    assert profile.to_pandas("workloads").runs.sum() == 6
    blocks = profile.to_arrow("blocks").to_pylist()
    assert {block["path"]: block["macs"] for block in blocks} == {"body": 3 * (2 + 60) * 64 * 32, "head": 0}
    assert [block.path for block in profile.blocks] == [block["path"] for block in blocks]
    longer = max(profile.workloads, key=lambda workload: workload.macs_per_run)
    assert opscope.load("t", workload=longer.name).macs_per_run == 60 * 64 * 32
    assert opscope.load("t", run=1).runs == 1
    with pytest.raises(opscope.Error, match="no table"):
        profile.to_arrow("latency")
