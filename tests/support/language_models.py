"""Tiny random language models for ONNX Runtime, onnxruntime-genai and ExecuTorch, and what to expect of them."""

import os
import runpy
import subprocess
import sys
from itertools import pairwise
from types import SimpleNamespace

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from support import executorch_models
from support.places import ROOT, release
from support.public_models import FOLDER, export, locked, made_once

TORCH_PROGRAM = ROOT / "tests" / "programs" / "generate_torch.py"
ONNX_PROGRAM = ROOT / "tests" / "programs" / "generate_onnx.py"
tiny = SimpleNamespace(**runpy.run_path(str(TORCH_PROGRAM)))
CACHE_NAMES = [f"{layer}.{part}" for layer in range(tiny.LAYERS) for part in ("key", "value")]
# What counts() gives for the usual two requests, and the longest context in them.
COUNTS = (len(tiny.PROMPTS), sum(tiny.PROMPTS), len(tiny.PROMPTS) * (tiny.NEW_TOKENS - 1))
LONGEST = max(tiny.PROMPTS) + tiny.NEW_TOKENS - 1


def cache_bytes(tokens, heads=tiny.HEADS, head_size=tiny.HEAD_SIZE):
    return tiny.LAYERS * 2 * heads * tokens * head_size * 4


def macs_of_each_call(model, action):
    """Counts the MACs of each call of `model` that `action()` makes, with PyTorch's own counter."""
    totals = [0]
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model.register_forward_hook(lambda *_: totals.append(counter.get_total_flops() // 2))
        action()
    return [after - before for before, after in pairwise(totals)]


def macs_of_phases(model, action, steps=tiny.NEW_TOKENS):
    """The same for requests that have `steps` calls each, the first of which is the prefill."""
    macs = macs_of_each_call(model, action)
    return {"prefill": sum(macs[::steps]), "decode": sum(macs) - sum(macs[::steps])}


def counts(profile):
    """The requests, the tokens of their prompts, and the tokens that decoding steps generated."""
    generation = profile["generation"]
    return generation["requests"], generation["prefill"]["tokens"], generation["decode"]["tokens"]


class FlatCache(nn.Module):
    """The hand-written decoder, with each tensor of its cache as an input and an output."""

    def __init__(self):
        super().__init__()
        self.decoder = tiny.Decoder()

    def forward(self, ids, *past):
        logits, present = self.decoder(ids, list(zip(past[::2], past[1::2], strict=True)))
        return logits, *(tensor for pair in present for tensor in pair)


class Translator(FlatCache):
    """A decoder that attends to an encoded source before its head."""

    def __init__(self):
        super().__init__()
        self.head, self.decoder.head = self.decoder.head, nn.Identity()

    def forward(self, ids, source, *past):
        x, *present = super().forward(ids, *past)
        return self.head(x + (x @ source.transpose(1, 2)).softmax(-1) @ source), *present


def onnx_decoder(with_past=True, with_source=False):
    def write(path):
        inputs = {"input_ids": (tiny.prompt(3), 1)}
        if with_source:
            inputs["source"] = (torch.ones(1, 7, tiny.WIDTH), 1)
        for name in CACHE_NAMES if with_past else []:
            inputs[f"past_key_values.{name}"] = (torch.ones(1, tiny.HEADS, 2, tiny.HEAD_SIZE), 2)
        export(
            Translator() if with_source else FlatCache(),
            tuple(example for example, _ in inputs.values()),
            path,
            dynamo=False,
            input_names=list(inputs),
            output_names=["logits", *(f"present.{name}" for name in CACHE_NAMES)],
            dynamic_axes={name: {axis: name.split(".")[0]} for name, (_, axis) in inputs.items()},
        )

    return made_once(f"tiny-decoder{'-with-past' * with_past}{'-with-source' * with_source}.onnx", write)


def onnx_encoder():
    options = {"dynamo": False, "input_names": ["input_ids"], "dynamic_axes": {"input_ids": {1: "tokens"}}}
    return made_once(
        "tiny-encoder.onnx", lambda path: export(tiny.Decoder(nn.Identity()), (tiny.prompt(3),), path, **options)
    )


def genai_environment():
    return {"PYTHONPATH": str(release("onnxruntime-genai==0.18.0")), "ORT_DISABLE_TELEMETRY": "1"}


def genai_model(name, source, precision):
    """Converts the model in the folder `source()` with onnxruntime-genai's own builder, and returns the new folder."""
    folder = FOLDER / f"{name}-genai-0.18-{precision}"
    with locked(folder):
        if not (folder / "done").exists():
            options = ["-i", source(), "-o", folder, "-p", precision, "-e", "cpu", "-c", folder / "cache"]
            command = [sys.executable, "-m", "onnxruntime_genai.models.builder", *options]
            subprocess.run(command, env=os.environ | genai_environment(), check=True)
            (folder / "done").touch()
    return folder


GENAI_HEAD_SIZE = 16  # GroupQueryAttention needs a multiple of 16 for its rotary embedding.


def genai_llama(precision="fp32"):
    def source():
        from tokenizers import Tokenizer, models
        from transformers import PreTrainedTokenizerFast

        folder = FOLDER / "tiny-llama"
        tiny.llama(head_dim=GENAI_HEAD_SIZE).save_pretrained(folder)
        words = models.WordLevel({str(i): i for i in range(tiny.VOCABULARY)}, unk_token="0")
        PreTrainedTokenizerFast(tokenizer_object=Tokenizer(words)).save_pretrained(folder)
        return folder

    return genai_model("tiny-llama", source, precision)


class StaticCache(nn.Module):
    """A decoder whose cache is a buffer of a fixed size, as ExecuTorch's language models have."""

    def __init__(self, fused):
        super().__init__()
        self.fused = fused
        self.embed = nn.Embedding(tiny.VOCABULARY, tiny.WIDTH)
        self.qkv = nn.Linear(tiny.WIDTH, 3 * tiny.WIDTH)
        self.head = nn.Linear(tiny.WIDTH, tiny.VOCABULARY)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(1, tiny.CAPACITY, tiny.HEADS, tiny.HEAD_SIZE))

    def forward(self, ids, positions):
        q, k, v = self.qkv(self.embed(ids)).unflatten(-1, (3, tiny.HEADS, tiny.HEAD_SIZE)).unbind(2)
        self.keys[:, positions], self.values[:, positions] = k, v
        if self.fused:
            x = torch.ops.llama.custom_sdpa(q, self.keys, self.values, positions[0].item(), None, 0.0, True)
        else:
            scores = (q.transpose(1, 2) @ self.keys.permute(0, 2, 3, 1)).softmax(-1)
            x = (scores @ self.values.transpose(1, 2)).transpose(1, 2)
        return self.head(x.flatten(2))


def executorch_decoder(fused):
    def make():
        from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401 (it registers the operator)

        tokens = torch.export.Dim("tokens", min=1, max=tiny.CAPACITY - 1)
        return {
            "forward": (
                StaticCache(fused).requires_grad_(False),
                (tiny.prompt(3), torch.arange(3)),
                [{1: tokens}, {0: tokens}],
            )
        }

    return executorch_models.export("tiny-decoder-fused" if fused else "tiny-decoder", make)
