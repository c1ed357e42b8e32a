"""Runs a small CNN or transformer three times, on any PyTorch. Usage: torch_models.py none|cnn|transformer [profile]

With `profile` it prints torch.profiler's calls by name, as JSON. Otherwise it prints the result and the MACs of a run.
"""

import contextlib
import json
import sys

import torch
from torch import nn


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        block = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.BatchNorm2d(16), nn.ReLU6())
        self.features = nn.Sequential(nn.Conv2d(3, 16, 3, stride=2, padding=1), block, nn.ConvTranspose2d(16, 4, 2, 2))
        self.head = nn.Linear(4, 10)

    def forward(self, image):
        return self.head(self.features(image).mean((2, 3)))


def cnn():
    macs = 2 * (32 * 32 * (16 * 3 * 9 + 16 * 9 + 16 * 4 * 4) + 4 * 10)
    return Cnn(), torch.ones(2, 3, 64, 64), macs


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    macs = 2 * 2 * 20 * (4 * 64 * 64 + 2 * 20 * 64 + 2 * 64 * 128)
    return nn.TransformerEncoder(layer, 2), torch.ones(2, 20, 64), macs


def main(name, profiled):
    torch.manual_seed(0)
    torch.set_num_threads(2)
    with torch.profiler.profile() if profiled else contextlib.nullcontext() as profiler, torch.no_grad():
        model, example, macs = {"cnn": cnn, "transformer": transformer}[name]()
        for _ in range(3):
            with torch.profiler.record_function("one step"):
                result = model.eval()(example)
        total = result.sum().item()
    print(json.dumps({event.key: event.count for event in profiler.key_averages()} if profiled else [total, macs]))


if sys.argv[1] != "none":
    main(sys.argv[1], len(sys.argv) > 2)
