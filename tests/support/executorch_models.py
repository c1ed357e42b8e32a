"""Models that the tests export to ExecuTorch, once."""

import torch

from support import networks
from support.public_models import made_once


def export(name, make, delegate=True):
    """`make` gives a module and its example inputs for each method."""

    def write(path):
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
        from executorch.exir import to_edge_transform_and_lower

        methods = {method: torch.export.export(module.eval(), inputs) for method, (module, inputs) in make().items()}
        edge = to_edge_transform_and_lower(methods, partitioner=[XnnpackPartitioner()] if delegate else [])
        path.write_bytes(edge.to_executorch().buffer)

    return made_once(f"{name}-executorch-1.6.pte", write)


def mobilenet_v2():
    def make():
        import torchvision

        return {"forward": (torchvision.models.mobilenet_v2(), (torch.ones(1, 3, 224, 224),))}

    return export("mobilenet_v2", make)


def mixed(delegate):
    """Its second method is `double`."""
    methods = {"forward": networks.mixed(), "double": (networks.Double(), (torch.ones(5),))}
    return export("mixed" if delegate else "mixed-portable", lambda: methods, delegate)
