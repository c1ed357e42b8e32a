"""`compare --accuracy` on LiteRT and PyTorch, and between runtimes."""

from pathlib import Path

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import graphs, spoiled, tflite_models
from support.accuracy import compared, layer_of, products_of, relative_error
from support.command import diagnostics, text
from support.graphs import node, tensor
from support.public_models import export, resnet

MODELS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
        self.patches = nn.Conv2d(16, 32, 4, stride=4)
        self.encoder = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
        self.head = nn.Linear(32, 10)

    def forward(self, image):
        return self.head(self.encoder(self.patches(self.stem(image)).flatten(2).transpose(1, 2)).mean(1))

def make():
    torch.manual_seed(0)
    return Net().eval(), (torch.randn(2, 3, 16, 16),)

def spoiled():
    net, inputs = make()
    net.patches.weight.data *= 1.5
    return net.to(memory_format=torch.channels_last), inputs
"""


@pytest.fixture
def models():
    Path("models.py").write_text(MODELS)
    names = {}
    exec(MODELS, names)
    return names


def litert_tensors(path, arrays):
    """Every tensor's real values on each array, from LiteRT's own interpreter."""
    builtin = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=builtin, experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    (first,), found = interpreter.get_input_details(), {}
    scale, zero = first["quantization"]
    for array in arrays:
        interpreter.set_tensor(first["index"], np.round(array / scale + zero).astype(np.int8) if scale else array)
        interpreter.invoke()
        for details in interpreter.get_tensor_details():
            if details["name"] and details["shape"].size:
                step, offset = details["quantization"]
                values = interpreter.get_tensor(details["index"]).astype(float)
                found.setdefault(details["name"], []).append((values - offset) * step if step else values)
    return found


def test_resnet8_in_int8_has_the_errors_of_litert_s_own_tensors(shared):
    a, b = (shared / f"models/resnet8_cifar_{kind}.tflite" for kind in ("float", "int8"))
    Path("inputs").mkdir()
    coarse = np.random.default_rng(0).integers(0, 256, (4, 1, 8, 8, 3))
    images = list(coarse.repeat(4, 2).repeat(4, 3).astype(np.float32))
    for index, image in enumerate(images):
        np.save(f"inputs/{index}.npy", image)
    ours, theirs = litert_tensors(a, images), litert_tensors(b, images)

    found = compared(a, b, "--inputs", "inputs")
    assert len(products_of(found)) == 10
    for row in products_of(found):
        expected = relative_error(ours[row["a_tensor"]], theirs[row["b_tensor"]])
        assert row["relative_error"] == pytest.approx(expected, rel=1e-4)
        assert 0 < row["added_error"] < 1.2 * expected
    assert "top1_agreement" in found["outputs"][0]


def test_litert_says_that_it_observed_without_its_delegate():
    printed = text(
        "compare", tflite_models.mixed("a.tflite"), "a.tflite", "--b", "delegate=none", "--accuracy", "--runs", 8
    )
    assert "A's layers ran without its delegate" in printed
    assert "its outputs still agree" in printed
    assert "B's layers" not in printed


def test_litert_with_channels_last_is_compared_with_onnx_runtime():
    """The planes are as wide as there are channels, so the shapes do not show the layout."""
    net = tflite_models.Builder()
    x = net.input("x", [1, 8, 8, 3])
    for index in range(3):
        x = net.conv(f"conv{index}", x, 8, 3)
    net.dense("head", net.mean("pool", x), 5)
    stored = {
        table.name: net.model.buffers[table.buffer].data.view(np.float32).reshape(table.shape)
        for table in net.graph.tensors
        if table.name.endswith(".weights")
    }
    weights = {f"w{i}": stored[f"conv{i}.weights"].transpose(0, 3, 1, 2) * (0.5 if i == 1 else 1) for i in range(3)}
    nodes = []
    for index, value in enumerate(["x", "r0", "r1"]):
        nodes.append(node("Conv", f"{value} w{index}", f"c{index}", pads=[1] * 4))
        nodes.append(node("Clip", f"c{index} zero six", f"r{index}"))
    nodes += [node("ReduceMean", "r2", "pool", axes=[2, 3], keepdims=0), node("Gemm", "pool head", "y", transB=1)]
    limits = {"zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
    graphs.save(
        graphs.graph(
            nodes, [tensor("x", [1, 3, 8, 8])], [tensor("y")], head=stored["head.weights"], **weights, **limits
        )
    )

    found = compared(net.save("a.tflite"), "model.onnx")
    assert found["worst_layer"] == layer_of(found, "conv1")
    assert found["worst_layer"]["added_error"] == pytest.approx(0.5, abs=0.01)
    assert all(layer_of(found, name)["added_error"] < 1e-5 for name in ("conv0", "conv2", "head"))


def test_pytorch_is_compared_with_a_spoiled_export(models):
    """The encoder takes PyTorch's fused path, and the exporter moves its biases and scales between operators."""
    net, inputs = models["make"]()
    net.encoder.linear1.weight.data *= 1.5
    found = compared("models.py:make", export(net, inputs, "b.onnx"))
    rows = sorted((row for row in found["layers"] if row["position"] is not None), key=lambda row: row["position"])
    worst = rows.index(found["worst_layer"])
    assert any("gelu" in name for name in rows[worst]["b_layers"])  # Both sides fuse it with the spoiled product.
    assert rows[worst]["added_error"] > 0.3
    assert all(row["relative_error"] < 1e-5 for row in rows[:worst])
    assert all(row["relative_error"] > 0.01 and row["added_error"] < 1e-5 for row in rows[worst + 1 :])
    assert all(row["position"] is not None for row in products_of(found) if row["b_layers"])


@pytest.mark.long
def test_pytorch_is_compared_with_itself_in_another_layout(models):
    (net, inputs), (other, _) = models["make"](), models["spoiled"]()
    with torch.no_grad():
        expected = relative_error(*(side.patches(side.stem(*inputs)).numpy() for side in (net, other)))
    worst = compared("models.py:make", "models.py:spoiled")["worst_layer"]
    assert worst["a_layers"][0] == "patches"
    assert worst["relative_error"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.long
def test_weights_and_state_are_never_overwritten():
    """einsum returns a view of the weight, and add_ returns the state itself."""
    Path("models.py").write_text(
        "import torch\n"
        "def make(factor):\n"
        "    weight, state = factor * torch.randn(16, 16), torch.zeros(4, 16)\n"
        "    return lambda x: state.add_(x @ torch.einsum('ij->ji', weight)).tanh(), (torch.randn(4, 16),)\n"
        "def a(): return make(1)\n"
        "def b(): return make(1.5)\n"
    )
    found = compared("models.py:a", "models.py:b")
    assert max(row["relative_error"] or 0 for row in products_of(found)) == pytest.approx(0.5)
    assert "may have state" in diagnostics(found)["observed-run-differs"]


@pytest.mark.long
def test_resnet18_in_pytorch_equals_its_export():
    Path("resnet.py").write_text(
        f"import sys, torch\nsys.path.insert(0, {str(Path(spoiled.__file__).parents[1])!r})\n"
        "from support.public_models import resnet_module\n"
        "def make(): return resnet_module(), (torch.randn(1, 3, 224, 224),)\n"
    )
    found = compared("resnet.py:make", resnet())
    assert len(products_of(found)) == 21
    assert all(row["relative_error"] < 1e-4 for row in products_of(found))
    assert found["outputs"][0]["top1_agreement"] == 1


def test_another_runtime_says_why_it_has_no_layers_errors():
    found = compared(graphs.cnn(), "model.onnx", "--b", "runtime=openvino")
    assert "B: opscope cannot see the tensors inside OpenVINO" in diagnostics(found)["no-accuracy"]
    assert "worst_layer" not in found
    assert found["outputs"][0]["relative_error"] < 0.05
