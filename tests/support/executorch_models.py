"""Models that the tests export to ExecuTorch, once."""

from support.public_models import made_once


def export(name, make, delegate=True):
    """`make` gives a module and its example inputs for each method."""

    def write(path):
        import torch
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
        from executorch.exir import to_edge_transform_and_lower

        methods = {method: torch.export.export(module.eval(), inputs) for method, (module, inputs) in make().items()}
        edge = to_edge_transform_and_lower(methods, partitioner=[XnnpackPartitioner()] if delegate else [])
        path.write_bytes(edge.to_executorch().buffer)

    return made_once(f"{name}-executorch-1.6.pte", write)


def mobilenet_v2():
    def make():
        import torch
        import torchvision

        return {"forward": (torchvision.models.mobilenet_v2(), (torch.ones(1, 3, 224, 224),))}

    return export("mobilenet_v2", make)


MIXED_MACS = 8 * 8 * (8 * 3 * 9 + 8 * 9) + 16 * 16 * 64 + 16 * 16 * 10


def mixed(delegate):
    """Its second method is `double`. XNNPACK cannot take its cumulative sum."""

    def make():
        import torch
        from torch import nn

        class Mixed(nn.Module):
            def __init__(self):
                super().__init__()
                self.dense = nn.Conv2d(3, 8, 3, stride=2, padding=1)
                self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
                self.head = nn.Linear(16, 10)

            def forward(self, image):
                features = self.dense(image)
                rows = torch.cat([features, self.depthwise(features)], 1).cumsum(3).reshape(1, 16, 64)
                return self.head(torch.bmm(rows, rows.transpose(1, 2)))

        class Double(nn.Module):
            def forward(self, x):
                return x + x

        return {"forward": (Mixed(), (torch.ones(1, 3, 16, 16),)), "double": (Double(), (torch.ones(5),))}

    return export("mixed" if delegate else "mixed-portable", make, delegate)
