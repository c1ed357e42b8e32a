"""One model, run in five ways: eager, compiled, as a package, on ONNX Runtime and on OpenVINO."""

import itertools

import pytest

from support import compiled_models, public_models
from support.command import result
from support.compiled_models import SCRIPT, package

# How many of each model's layers are a product or a convolution, if its attention counts as one.
LAYERS = {"block": 7, "network": 5}
HEAVY = ("matmul", "attention", "conv", "depthwise_conv")


def profiles_of(name, *options):
    module, inputs = getattr(compiled_models, name)()
    exported = public_models.export(module, inputs, "model.onnx")
    ways = {
        "eager": [f"{SCRIPT}:{name}"],
        "compiled": [f"{SCRIPT}:compiled_{name}"],
        "package": [package(name, module, inputs)],
        "onnxruntime": [exported],
        "openvino": [exported, "--runtime", "openvino"],
    }
    return {way: result("run", *arguments, *options, "-o", f"{way}.trace") for way, arguments in ways.items()}


@pytest.mark.parametrize("name", LAYERS)
def test_the_macs_are_the_same_and_any_two_align_on_every_product(name):
    module, inputs = getattr(compiled_models, name)()
    profiles = profiles_of(name, "--runs", "4")
    expected = public_models.torch_macs(module, *inputs)
    assert {way: profile["macs_per_run"] for way, profile in profiles.items()} == dict.fromkeys(profiles, expected)
    for a, b in itertools.combinations(profiles, 2):
        rows = [row for row in result("compare", f"{a}.trace", f"{b}.trace")["layers"] if row["kind"] in HEAVY]
        assert all(row["a_ns"] and row["b_ns"] for row in rows), (a, b)
        # Two sides that both leave the attention's two products apart have a row for each.
        assert LAYERS[name] <= len(rows) <= LAYERS[name] + (name == "block"), (a, b)


# The small network runs for about a millisecond, and eager PyTorch spends a tenth of that between its operators.
@pytest.mark.long
@pytest.mark.parametrize("name", ["block", "resnet"])
def test_under_a_tenth_of_each_is_unattributed(name):
    shares = {
        way: one["unattributed_ns"] / one["profiled_ns"] for way, one in profiles_of(name, "--time", "2s").items()
    }
    assert max(shares.values()) < 0.1, shares
