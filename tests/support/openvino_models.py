"""A transformer block and a convolutional network, exported for OpenVINO. `opscope run` takes each function too."""

import torch
from torch import nn

WIDTH, HEADS, TOKENS = 256, 4, 96


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        batch, tokens, _ = x.shape
        normed = self.first_norm(x)
        query, key, value = (
            project(normed).view(batch, tokens, HEADS, WIDTH // HEADS).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = torch.softmax(query @ key.transpose(2, 3) / 8, -1) @ value
        x = x + self.out(attended.transpose(1, 2).reshape(batch, tokens, WIDTH))
        return x + self.down(nn.functional.gelu(self.up(self.second_norm(x))))


def block():
    torch.manual_seed(0)
    return Block().eval(), (torch.rand(1, TOKENS, WIDTH),)


def block_macs(tokens):
    return tokens * (12 * WIDTH * WIDTH + 2 * tokens * WIDTH)


def cnn():
    """It has a dense, a pointwise, a depthwise, a grouped and a transposed convolution."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 96, 1), nn.ReLU6()]
    layers += [nn.Conv2d(96, 96, 3, 2, 1, groups=96), nn.ReLU6(), nn.Conv2d(96, 32, 3, groups=2)]
    layers += [nn.ConvTranspose2d(32, 8, 2, 2), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(8, 10)).eval(), (torch.rand(1, 3, 224, 224),)


def write_all(folder):
    """Writes NAME.onnx and NAME.xml for "block", "cnn" and "free", which is the block with free dimensions."""
    import openvino

    from support.public_models import export

    free = {"dynamic_axes": {"x": {0: "batch", 1: "tokens"}}}
    for name, make, options in ("block", block, {}), ("cnn", cnn, {}), ("free", block, free):
        path = export(*make(), folder / f"{name}.onnx", dynamo=False, input_names=["x"], **options)
        openvino.save_model(openvino.Core().read_model(path), path.with_suffix(".xml"))
    return folder
