"""Checks the README and the docs: each opscope command that they show must work, and so must each link."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from support import executorch_models, gguf_models, graphs, networks, tflite_models
from support.command import OPSCOPE, environment, text
from support.graphs import node, tensor
from support.places import ROOT
from support.profiles import SAMPLES
from support.public_models import quantize
from support.waiting import TIMEOUT_SECONDS

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Commands with these words need a cluster, another machine, a GPU or a running server. Other tests cover them.
PLACEHOLDERS = ("HOST", "SYSROOT", "--evaluate", "provider=cuda", "--on ", "--pid ")
# Options that are added to a command so that it ends sooner.
SHORTER = {"run": "--runs 2", "compare": "--runs 8", "tune": "--time 200ms"}
SERVE = """import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
for _ in range(5): session.run(None, {"image": numpy.ones((1, 3, 224, 224), "f")})
"""
PROGRAM = "import torch; torch.nn.Conv2d(8, 8, 3)(torch.ones(2, 8, 32, 32))"
MODULE = "import torch\ndef make(): return torch.nn.Conv2d(3, 4, 3, 2), torch.ones(1, 3, 224, 224)"


def page_name(page):
    return str(page.relative_to(ROOT))


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = [re.sub(r"\s+#.*", "", line) for line in "".join(blocks).replace("\\\n", "").splitlines()]
    return [line for line in lines if re.search(r"(^| )opscope \w", line) and not any(map(line.count, PLACEHOLDERS))]


def shortened(command):
    more = SHORTER.get(command.split()[1], "")
    return command if "--runs" in command else f"{command} {'--time 200ms' if '--time' in command and more else more}"


def script(path, line):
    Path(path).write_text(f"#!/bin/sh\n{line}\n")
    Path(path).chmod(0o755)


def write_guide_files():
    """Writes small stand-ins for the guide's public models. Its scripts make the inputs and the quantized models."""
    names = "input_ids", "attention_mask", "token_type_ids"
    inputs = [tensor(name, ["batch_size", "sequence_length"], graphs.INT64) for name in names]
    nodes = [node("Gather", "table input_ids", "x"), node("MatMul", "x w", "y")]
    Path("onnx").mkdir()
    graphs.save(graphs.graph(nodes, inputs, [tensor("y")], table=(2, 64), w=(64, 64)), "onnx/model.onnx")
    Tokenizer(WordLevel({"?": 0}, unk_token="?")).save("tokenizer.json")
    for name, *arguments in (
        ("sentences.py", "tokenizer.json", "sentences"),
        ("quantize.py", "onnx/model.onnx", "onnx/model_quantized.onnx"),
        ("quantize.py", "onnx/model.onnx", "mixed.onnx", "y_node"),
    ):
        subprocess.run([sys.executable, ROOT / "examples" / name, *arguments], check=True, timeout=TIMEOUT_SECONDS)
    Path("examples/resnet.py").write_text(f"{MODULE}\neager = optimized = make")
    Path("examples/generate.py").write_text(PROGRAM)
    shutil.copy("opscope.trace", "server.trace")


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """A folder of small models, programs and profiles, under the names that the docs use."""
    folder = tmp_path_factory.mktemp("examples")
    os.chdir(folder)
    image = tensor("image", ["batch", 3, 224, 224])
    graphs.save(graphs.graph([node("Conv", "image w", "y", strides=[2, 2])], [image], [tensor("y")], w=(4, 3, 3, 3)))
    quantize("model.onnx", "quantized.onnx", "qdq")
    np.save("image.npy", np.ones((1, 3, 224, 224), np.float32))
    Path("examples").mkdir()
    for batch in 1, 2:
        np.savez(f"examples/{batch}.npz", image=np.ones((batch, 3, 224, 224)))
    tflite_models.mixed(Path("model.tflite"))
    shutil.copy(executorch_models.mixed(True), "model.pte")
    gguf_models.Llama().write("model.gguf")
    torch.export.save(torch.export.export(*networks.mixed()), "model.pt2")
    Path("model.py").write_text(MODULE)
    Path("serve.py").write_text(SERVE)
    script("server", "exec python serve.py")
    script("program", f"exec python -c '{PROGRAM}'")

    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    session = onnxruntime.InferenceSession("model.onnx", options)
    session.run(None, {"image": np.load("image.npy")})
    os.rename(session.end_profiling(), "profile.json")
    text("run", "model.onnx", "--runs", 2, "-o", "opscope.trace")
    Path("trace.json.gz").write_bytes(gzip.compress(SAMPLES["pytorch"].read_bytes()))
    for name in "ranks", "traces":
        Path(name).mkdir()
        shutil.copy("trace.json.gz", name)
    Path("logs").mkdir()
    shutil.copy(ROOT / "tests/data/jax.xplane.pb", "logs")
    write_guide_files()
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_name)
def test_the_commands_of_a_page_work(page, example_files, conda):
    shutil.copytree(example_files, ".", dirs_exist_ok=True)
    path = f"{OPSCOPE.parent}:{ROOT / '.venv/bin'}:{os.environ['PATH']}"
    brief = {"BENCHMARK_FILTER": "FP32MobileNetV3Small", "BENCHMARK_MIN_TIME": "0.001"}
    variables = environment(PATH=path, CONDA_PREFIX=conda("llama"), **brief)
    for command in commands(page):
        words = ["bash", "-o", "pipefail", "-c", shortened(command)]
        done = subprocess.run(words, env=variables, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
