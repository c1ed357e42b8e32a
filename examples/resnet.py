"""ResNet-18 before and after a fix: opscope compare examples/resnet.py:eager examples/resnet.py:optimized."""

import timm
import torch


def eager():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    return model, torch.rand(1, 3, 224, 224)


def optimized():
    model, image = eager()
    return torch.jit.optimize_for_inference(torch.jit.trace(model, image)), image
