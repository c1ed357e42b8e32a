"""The Python package's keywords for the error of a comparison."""

import numpy as np
import pyarrow as pa
import pytest

import opscope
from support import graphs


def product(path, factor=1.0, columns=8):
    """One matrix product, whose weights are multiplied by `factor`."""
    weights = np.float32(factor * np.random.default_rng(0).normal(size=(8, columns)))
    nodes, inputs = [graphs.node("MatMul", "x w", "y", "product")], [graphs.tensor("x", ["rows", 8])]
    return graphs.save(graphs.graph(nodes, inputs, [graphs.tensor("y")], w=weights), path)


def compared(**options):
    """B's output is 10% off."""
    return opscope.compare(product("a.onnx"), product("b.onnx", 1.1), **{"shape": (2, 8), "runs": 2, **options})


def test_accuracy_names_the_worst_layer_and_adds_typed_columns():
    found = compared(accuracy=True, fail_if_error="11%")
    assert (found.large_error, found.gate.failed, found.accuracy.examples) == (True, False, 1)
    assert (found.worst_layer.name, found.worst_layer.added_error) == ("product", pytest.approx(0.1, rel=1e-4))
    table = found.to_arrow()
    assert (table["saturated"].type, table["saturated"].null_count) == (pa.float64(), 1)
    assert "added_error" in found.to_arrow("blocks").column_names

    plain = compared(accuracy=False, fail_if_error=None)
    assert ("accuracy" in plain, "added_error" in plain.to_arrow().column_names, plain.gate) == (False, False, None)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"fail_if_error": 0.07}, "7%"),
        ({"fail_if_error": 0}, "0%"),
        ({"fail_if_error": 1e-7, "fail_if_slower": 1e4}, "1e-05%"),
    ],
)
def test_the_error_says_that_it_was_the_gate_on_the_outputs_that_failed(options, limit):
    with pytest.raises(opscope.GateError) as caught:
        compared(**options)
    assert caught.value.message == f"the gate failed: the outputs are more than {limit} off"
    assert (caught.value.id, caught.value.comparison.gate.error_failed) == ("gate-failed", True)


@pytest.mark.parametrize("fault", [{"factor": np.nan}, {"columns": 5}])
def test_the_error_gives_no_figure_for_outputs_with_a_nan_or_another_shape(fault):
    with pytest.raises(opscope.GateError) as caught:
        opscope.compare(product("a.onnx"), product("b.onnx", **fault), shape=(2, 8), runs=2, fail_if_error=0.1)
    assert (caught.value.id, caught.value.message) == ("gate-failed", "the gate failed: the outputs do not match")


def test_outputs_that_were_not_compared_leave_the_gate_unsure():
    apart = {"shape": None, "a_options": {"shape": "2x8"}, "b_options": {"shape": "3x8"}, "fail_if_error": 0.5}
    assert compared(**apart).gate.error_unsure
    with pytest.raises(opscope.GateError, match="the outputs were not all compared") as caught:
        compared(**apart, fail_if_unsure=True)
    assert caught.value.id == "gate-unsure"
