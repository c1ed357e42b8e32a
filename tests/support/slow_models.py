"""Small models with a known cause of slowness, their twins without it, and a load on the machine."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import onnx

from support import executorch_models
from support.graphs import graph, node, save, tensor
from support.places import ROOT

EAGER = ROOT / "tests" / "programs" / "slow_torch.py"
OPENCL = ROOT / "tests" / "programs" / "opencl_rounds.py"


def convolutions(path, transposed):
    """Six convolutions. If `transposed`, each is followed by a needless transpose of height and width."""
    nodes = []
    for i in range(6):
        nodes.append(node("Conv", f"x{i} w{i}", f"c{i}"))
        nodes.append(node("Relu", f"c{i}", f"r{i}" if transposed else f"x{i + 1}"))
        if transposed:
            nodes.append(node("Transpose", f"r{i}", f"x{i + 1}", perm=[0, 1, 3, 2]))
    weights = {f"w{i}": (32, 32, 1, 1) for i in range(6)}
    return save(graph(nodes, [tensor("x0", [1, 32, 56, 56])], [tensor("x6")], **weights), path)


def product(path, dtype):
    """One matrix product in the given NumPy type."""
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ends = [tensor("x", [128, 256], kind)], [tensor("y", None, kind)]
    return save(graph([node("MatMul", "x w", "y")], *ends, w=np.ones((256, 256), dtype)), path)


def fifth_power(path, with_pow):
    products = [node("Mul", "x x", "square"), node("Mul", "square square", "fourth"), node("Mul", "fourth x", "y")]
    nodes, weights = ([node("Pow", "x e", "y")], {"e": np.array(5, "f")}) if with_pow else (products, {})
    return save(graph(nodes, [tensor("x", [256, 512])], [tensor("y")], **weights), path)


def program(delegate):
    """Three convolutions as an ExecuTorch program, with or without the XNNPACK delegate."""

    def make():
        import torch

        layers = [layer for _ in range(3) for layer in (torch.nn.Conv2d(16, 16, 3, padding=1), torch.nn.ReLU())]
        return {"forward": (torch.nn.Sequential(*layers).eval(), (torch.ones(1, 16, 32, 32),))}

    return executorch_models.export("findings" if delegate else "findings-portable", make, delegate)


def eager(function):
    """One of the PyTorch models in tests/programs/slow_torch.py, as `run` takes it."""
    return f"{EAGER}:{function}"


@contextlib.contextmanager
def on_two_cores():
    """Limits this process and those that it starts to two cores, so that a large machine can be crowded too."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        yield sorted(cores)[:2]
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def competing(cores):
    """Runs a busy loop on each of `cores`. The loops also end if this process is killed."""
    loop = "import os\nos.sched_setaffinity(0, [{}])\nprint(flush=True)\nwhile os.getppid() == {}: pass"
    commands = [[sys.executable, "-c", loop.format(core, os.getpid())] for core in cores]
    loops = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    try:
        for process in loops:
            process.stdout.readline()
        yield
    finally:
        for process in loops:
            process.kill()
            process.communicate()


def wide(path="model.onnx"):
    """Each row of its input takes 4 KiB in two tensors, and 1 KiB in its output."""
    nodes = [
        node("Mul", "x w", "wide", "widen"),
        node("Softmax", "wide", "soft", "soften"),
        node("Slice", "soft start end axis", "y", "cut"),
    ]
    bounds = {"start": np.array([0]), "end": np.array([256]), "axis": np.array([1])}
    inputs, outputs = [tensor("x", ["rows", 1])], [tensor("y")]
    return save(graph(nodes, inputs, outputs, w=(1, 1024), **bounds), path)
