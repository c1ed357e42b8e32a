"""Eager models for `opscope run`, each with a cause of slowness or with its fix applied.

As a program, it calls the model that its argument names ten times.
"""

import sys
import time

import torch
from torch import nn


def with_batch_norms():
    layers = [layer for _ in range(6) for layer in (nn.Conv2d(32, 32, 1), nn.BatchNorm2d(32), nn.ReLU())]
    return nn.Sequential(*layers).eval(), (torch.rand(1, 32, 56, 56),)


def folded():
    from torch.fx.experimental.optimization import fuse

    model, inputs = with_batch_norms()
    return fuse(model), inputs


def convolutions(channels, size, kernel, batch=1):
    layers = [
        layer for _ in range(6) for layer in (nn.Conv2d(channels, channels, kernel, padding=kernel // 2), nn.ReLU())
    ]
    return nn.Sequential(*layers).eval(), (torch.rand(batch, channels, size, size),)


def optimized(model, inputs):
    return torch.jit.optimize_for_inference(torch.jit.trace(model, inputs)), inputs


def small():
    return convolutions(16, 32, 3)


def small_optimized():
    return optimized(*small())


def tiny():
    return convolutions(8, 16, 3)


def tiny_batch():
    return convolutions(8, 16, 3, batch=16)


def bookkeeping(batch=1):
    """Its layers are so small that calling them takes longer than computing them."""
    layers = [nn.Sequential(nn.Identity(), nn.Dropout(), nn.Linear(64, 64), nn.Identity()) for _ in range(20)]
    return nn.Sequential(*layers).eval(), (torch.rand(batch, 64),)


def bookkeeping_batch():
    return bookkeeping(2048)


def resnet():
    import torchvision
    from torch.fx.experimental.optimization import fuse

    return fuse(torchvision.models.resnet18().eval()), (torch.rand(1, 3, 224, 224),)


def pointwise():
    return convolutions(96, 28, 1)


def pointwise_optimized():
    return optimized(*pointwise())


def resnet_optimized():
    return optimized(*resnet())


def bags(sizes):
    """An embedding bag with bags of the given sizes. On two threads, each takes one half of the list."""
    sizes = torch.tensor(sizes)
    table, offsets = nn.EmbeddingBag(1000, 64, mode="sum"), sizes.cumsum(0) - sizes
    # The offsets are not an input, because `compare` would then give both sides the same ones.
    return lambda words: table(words, offsets), (torch.randint(1000, (int(sizes.sum()),)),)


def sorted_bags():
    return bags([4000] * 64 + [20] * 64)


def mixed_bags():
    return bags([4000, 20] * 64)


class Lazy(nn.Linear):
    """A layer that sleeps in its first call, as if it were loading its weights."""

    is_ready = False

    def forward(self, x):
        if not self.is_ready:
            time.sleep(0.3)
            self.is_ready = True
        return super().forward(x)


def large_buffers():
    return torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Hardtanh()), (torch.rand(10_000, 1024),)


def lazy():
    return Lazy(256, 256), (torch.rand(64, 256),)


def warmed_up():
    model, inputs = lazy()
    model(*inputs)
    return model, inputs


if __name__ == "__main__":
    module, example = globals()[sys.argv[1]]()
    with torch.no_grad():
        for _ in range(10):
            module(*example)
