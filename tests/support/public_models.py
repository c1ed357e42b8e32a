"""Public models, downloaded by name, checked, and exported or quantized once into the cache."""

import fcntl
import hashlib
import json
import warnings
from contextlib import contextmanager
from functools import cache

from support.places import CACHE

RESNET = "timm/resnet18.a1_in1k"
MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
SHA256 = {
    (RESNET, "model.safetensors"): "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    (MINILM, "onnx/model.onnx"): "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    (MINILM, "onnx/model_quantized.onnx"): "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    (MINILM, "config.json"): "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7",
    (MINILM, "tokenizer.json"): "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    (SMOLLM, "config.json"): "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
    (SMOLLM, "generation_config.json"): "87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013",
    (SMOLLM, "model.safetensors"): "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    (WHISPER, "config.json"): "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
    (WHISPER, "generation_config.json"): "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
    (WHISPER, "model.safetensors"): "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
}
FOLDER = CACHE / "models"
TOKENS = 32


@contextmanager
def locked(path):
    """Keeps other test processes, and other checkouts, from making the same file at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def download(repository, name):
    path = FOLDER / repository / name
    with locked(path):
        if not path.exists():
            from huggingface_hub import hf_hub_download

            hf_hub_download(repository, name, local_dir=FOLDER / repository)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert digest == SHA256[repository, name], f"{path} does not have the pinned SHA-256"
    return path


def pretrained(repository):
    """Downloads all the pinned files of a model, and returns a folder that `from_pretrained` takes."""
    for owner, name in SHA256:
        if owner == repository:
            download(repository, name)
    return FOLDER / repository


def made_once(name, make):
    """Returns the cached file of that name. If there is none, `make(path)` writes it first."""
    path = FOLDER / name
    with locked(path):
        if not path.exists():
            partial = path.with_name(f"{name}.partial.onnx")
            make(partial)
            partial.rename(path)
    return path


def export(module, inputs, path, **options):
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), inputs, path, **{"external_data": False, "verbose": False, **options})
    return path


def torch_macs(module, *inputs):
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        module.eval()(*inputs)
    return counter.get_total_flops() // 2


def quantize(source, path, form, shape=(1, 3, 224, 224), signed=False, **options):
    """Quantizes an ONNX model with ONNX Runtime's tools. `form` is "dynamic", "qdq" or "operators"."""
    import numpy as np
    import onnx
    from onnxruntime import quantization as q

    model = onnx.load(source)
    del model.graph.value_info[:]
    if form == "dynamic":
        q.quantize_dynamic(model, path, weight_type=q.QuantType.QUInt8, **options)
        return path

    class Samples(q.CalibrationDataReader):
        left = iter([{model.graph.input[0].name: np.random.default_rng(0).random(shape, dtype=np.float32)}])

        def get_next(self):
            return next(self.left, None)

    layout = q.QuantFormat.QDQ if form == "qdq" else q.QuantFormat.QOperator
    activations = q.QuantType.QInt8 if signed else q.QuantType.QUInt8
    q.quantize_static(model, path, Samples(), quant_format=layout, activation_type=activations, **options)
    return path


def resnet_module():
    import timm
    from safetensors.torch import load_file

    module = timm.create_model("resnet18")
    module.load_state_dict(load_file(download(RESNET, "model.safetensors")))
    return module


def resnet(form="float"):
    import torch

    image = (torch.zeros(1, 3, 224, 224),)
    exported = made_once("resnet18.onnx", lambda path: export(resnet_module(), image, path))
    if form == "float":
        return exported
    return made_once(f"resnet18-{form}.onnx", lambda path: quantize(exported, path, form))


@cache
def resnet_macs():
    import torch

    return torch_macs(resnet_module(), torch.zeros(1, 3, 224, 224))


def minilm(form="float"):
    return download(MINILM, "onnx/model.onnx" if form == "float" else "onnx/model_quantized.onnx")


@cache
def minilm_macs():
    import torch
    from transformers import BertConfig, BertModel

    config = BertConfig(**json.loads(download(MINILM, "config.json").read_text()), attn_implementation="eager")
    return torch_macs(BertModel(config, add_pooling_layer=False), torch.ones(1, TOKENS, dtype=torch.int64))
