"""A transformer block and a convolutional network, eager, compiled and as AOTInductor packages."""

import hashlib
import os
import warnings
from pathlib import Path

import torch
from torch import nn

SCRIPT = Path(__file__)


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.q, self.k, self.v, self.o = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x):
        q, k, v = (layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for layer in (self.q, self.k, self.v))
        mixed = (q @ k.transpose(-1, -2) / 8).softmax(-1) @ v
        return self.o(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width=256):
        super().__init__()
        self.n1, self.attn, self.n2 = nn.LayerNorm(width), Attention(width, 4), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width))

    def forward(self, x):
        x = x + self.attn(self.n1(x))
        return x + self.mlp(self.n2(x))


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32), nn.ReLU())
        self.depthwise = nn.Sequential(nn.Conv2d(32, 32, 3, 1, 1, groups=32), nn.ReLU6())
        self.pointwise = nn.Sequential(nn.Conv2d(32, 128, 1), nn.ReLU(), nn.MaxPool2d(2))
        self.residual = nn.Conv2d(128, 128, 3, padding=1, bias=False)
        self.head = nn.Linear(128, 40)

    def forward(self, x):
        x = self.pointwise(self.depthwise(self.stem(x)))
        return self.head((x + self.residual(x).relu()).mean((2, 3)))


def block():
    torch.manual_seed(0)
    return Block().eval(), (torch.randn(1, 128, 256),)


def network():
    torch.manual_seed(0)
    return Network().eval(), (torch.randn(1, 3, 128, 128),)


def resnet():
    import torchvision

    return torchvision.models.resnet18().eval(), (torch.randn(1, 3, 224, 224),)


def compiled(make, **options):
    module, inputs = make()
    torch._inductor.config.load_config(options)  # Tracing reads the setting for freezing too, so it must be global.
    return torch.compile(module), inputs


def compiled_block():
    return compiled(block)


def compiled_network():
    return compiled(network)


def compiled_resnet():
    return compiled(resnet)


def frozen_network():
    return compiled(network, freezing=True)


AUTOTUNED = {"freezing": True, "max_autotune": True, "max_autotune_gemm_backends": "CPP"}


def autotuned_block():
    return compiled(block, **AUTOTUNED)


def package(name, module, inputs, keywords=None, dynamic_shapes=None, **options):
    """Compiles a package, or finds it in the cache. Its key covers the exported program and the processor."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exported = torch.export.export(module, inputs, keywords, dynamic_shapes=dynamic_shapes)
        parts = (exported.graph_module.code, exported.range_constraints.values(), options, torch.__version__)
        facts = f"{parts} {SCRIPT.read_text()} {torch.cpu.get_capabilities()} {[x.stride() for x in inputs]}"
        key = hashlib.sha256(facts.encode()).hexdigest()[:16]
        path = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"], "packages", key, f"{name}.pt2")
        if not path.exists():
            made = Path(f"{name}.pt2").resolve()
            torch._inductor.aoti_compile_and_package(exported, package_path=str(made), inductor_configs=options)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(made.read_bytes())
            partial.replace(path)
    return path
