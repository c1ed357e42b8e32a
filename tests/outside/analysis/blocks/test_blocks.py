"""Tests blocks on real runtimes. Expected values come from the models' sizes and the profiles' files."""

import csv
import gzip
import io
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import torch

from support import graphs
from support.command import failure, operators, result, run, text
from support.gguf_models import Llama
from support.language_models import TORCH_PROGRAM
from support.profiles import read, span, trace
from support.public_models import export
from support.recording import record, report

WIDTH, HIDDEN, TOKENS, LAYERS = 64, 256, 128, 4
STACK = f"""
import torch
from torch import nn

class Feed(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear({WIDTH}, hidden, bias=False), nn.Linear(hidden, {WIDTH}, bias=False)

    def forward(self, x):
        return self.fc2(self.fc1(x).relu())

class Layer(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.mix, self.mlp = nn.Linear({WIDTH}, {WIDTH}, bias=False), Feed(hidden)

    def forward(self, x):
        return x + self.mlp(self.mix(x))

class Stack(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.layers, self.head = nn.ModuleList(map(Layer, hidden)), nn.Linear({WIDTH}, 100, bias=False)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.head(x).tanh()

def stack(hidden=({HIDDEN},) * {LAYERS}):
    return Stack(hidden).eval(), (torch.ones(1, {TOKENS}, {WIDTH}),)

def uneven():
    return stack([{HIDDEN}, {HIDDEN}, 32 * {HIDDEN}, {HIDDEN}])
"""
MLP_MACS = LAYERS * TOKENS * 2 * WIDTH * HIDDEN


def blocks(document):
    return {block["path"]: block for block in document["blocks"]}


def assert_is_a_tree_that_adds_up(profile, field="self_ns", total="total_ns"):
    rows = operators(profile)
    for block in profile["blocks"]:
        own = sum(row[field] for row in rows if row["block"] == block["path"])
        assert block[total] == own + sum(b[total] for b in profile["blocks"] if b["parent"] == block["path"])
    tops = sum(block[total] for block in profile["blocks"] if block["parent"] is None)
    assert tops + sum(row[field] for row in rows if row["block"] is None) == sum(row[field] for row in rows)


def tree(output):
    """The lines of the table of blocks, without its heading."""
    return re.search(r"^BLOCK.*\n((?:.+\n)+)", output, re.M)[1].splitlines()


def labels(output):
    return [re.match(r" *\S+( \S+)*", line)[0] for line in tree(output)]


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    """A folder with the stack as Python and as ONNX, once with even layers and once with a far wider third one."""
    folder = tmp_path_factory.mktemp("stacks")
    (folder / "stack.py").write_text(STACK)
    models = {}
    exec(STACK, models)
    for name in "stack", "uneven":
        export(*models[name](), folder / f"{name}.onnx", dynamo=False)
        run(folder / f"{name}.onnx", "-o", folder / f"{name}.trace", runs=10)
    return folder


def test_modules_fold_into_blocks_with_their_macs(stacks):
    profile = run(f"{stacks}/stack.py:stack")
    mlp = blocks(profile)["layers.*.mlp"]
    assert (mlp["parent"], mlp["repeats"], mlp["macs"], mlp["device_ns"]) == ("layers.*", LAYERS, 2 * MLP_MACS, None)
    assert {"layers.*.mlp.fc1", "layers.*.mlp.fc2", "head"} <= set(blocks(profile))
    assert {row["block"] for row in operators(profile) if "tanh" in row["type"]} == {None}
    assert_is_a_tree_that_adds_up(profile)


def test_the_names_of_nodes_fold_with_their_own_separators(stacks):
    profile = result("report", stacks / "stack.trace")
    mlp = blocks(profile)["layers.*/mlp"]
    assert (mlp["parent"], mlp["repeats"], mlp["macs"]) == ("layers.*", LAYERS, 10 * MLP_MACS)
    assert_is_a_tree_that_adds_up(profile)


def test_a_repeat_that_differs_is_pointed_out(stacks):
    outlier = blocks(result("report", stacks / "uneven.trace"))["layers.*"]["outlier"]
    assert outlier["path"] == "layers.2"
    assert re.search(r"^layers\.2\S* takes .* times as long", text("report", stacks / "uneven.trace"), re.M)


def test_the_tree_opens_to_a_depth_and_its_shares_add_up(stacks):
    trace = stacks / "stack.trace"
    assert set(labels(text("report", trace, "--depth", 1))) == {"layers.* ×4", "head", "(in no block)", "unattributed"}
    assert {"  mlp", "  mix"} <= set(labels(text("report", trace, "--by", "block", "--depth", 2)))
    assert "    fc1" not in labels(text("report", trace, "--depth", 2))
    whole = text("report", trace, "--depth", 9)
    assert "    fc1" in labels(whole)
    shares = [float(re.search(r"([\d.]+)%", line)[1]) for line in tree(whole) if line[0] != " "]
    assert sum(shares) == pytest.approx(100, abs=2)
    assert "--depth" in failure("report", trace, "--by", "type", "--depth", 2, status=2)


def test_every_format_has_the_blocks(stacks):
    arguments = ["report", stacks / "stack.trace", "--by", "block"]
    profile = result(*arguments)
    table = list(csv.DictReader(io.StringIO(text(*arguments, "--format", "csv"))))
    assert [row["path"] for row in table] == [*blocks(profile), "(in no block)", "unattributed"]
    assert sum(int(row["self_ns"]) for row in table) == profile["profiled_ns"]
    assert {row["name"]: row["self_ns"] for row in operators(profile)}["head"] == blocks(profile)["head"]["self_ns"]
    assert r"| layers.\*/mlp ×4 |" in text(*arguments, "--format", "md")
    assert set(blocks(result(*arguments, "--depth", 1))) == {"layers", "layers.*", "head"}
    assert len([line for line in labels(text(*arguments, "--top", 2)) if "(" not in line]) == 2 + 1  # and unattributed


def test_the_first_screen_has_blocks_only_for_a_model_with_structure(stacks):
    screen = text("run", stacks / "stack.onnx", "--runs", 10)
    assert re.search(r"layers\.\* ×4.*mlp", screen, re.S)
    assert len(screen.splitlines()) <= 24
    graphs.cnn()
    assert "block" not in text("run", "model.onnx", "--runs", 2).lower()
    assert "names no blocks" in text("run", "model.onnx", "--runs", 2, "--by", "block")


def test_a_sequence_of_different_layers_is_not_folded():
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.GroupNorm(2, 8), torch.nn.Conv2d(8, 4, 3), torch.nn.Conv2d(4, 4, 1)]
    export(torch.nn.Sequential(*layers), (torch.ones(1, 3, 16, 16),), "model.onnx", dynamo=False)
    assert {"0", "2", "3"} <= set(blocks(run("model.onnx")))


def test_compare_sums_its_changes_by_block(stacks):
    arguments = ["compare", stacks / "stack.trace", stacks / "uneven.trace"]
    comparison = result(*arguments)
    mlp = blocks(comparison)["layers.*/mlp"]
    assert (mlp["parent"], mlp["repeats"]) == ("layers.*", LAYERS)
    inside = [layer for layer in comparison["layers"] if "/mlp/" in layer["name"]]
    assert [mlp[side] for side in ("a_ns", "b_ns")] == [sum(x[side] or 0 for x in inside) for side in ("a_ns", "b_ns")]
    assert labels(text(*arguments))[:2] == ["layers.* ×4", "  mlp"]


def test_a_fleet_sums_the_blocks_of_its_files(stacks):
    Path("traces").mkdir()
    for name in "ab":
        shutil.copy(stacks / "stack.trace", f"traces/{name}.trace")
    assert blocks(result("fleet", "traces", "--workers", 1))["layers.*/mlp"]["macs"] == 2 * 10 * MLP_MACS
    assert "  mlp" in labels(text("fleet", "traces", "--workers", 1, "--by", "block"))


def test_a_language_model_shows_attention_mlps_and_head_for_both_phases_in_30_lines():
    printed = record(sys.executable, TORCH_PROGRAM, "llama-wide", options=["--modules"]).stderr
    # The summary starts with the command, after any warnings of the program's own.
    summary = re.search(f"^{re.escape(Path(sys.executable).name)} .*", printed, re.M | re.S)[0]
    assert len(summary.splitlines()) <= 30
    assert re.search("^BLOCK +PREFILL +SHARE +DECODE +SHARE", summary, re.M)
    for name in "self_attn", "mlp", "lm_head":
        assert re.search(f"^ *{name} .*%.*%", summary, re.M), name
    assert_is_a_tree_that_adds_up(report())


def test_the_blocks_of_llama_cpp_fold(conda):
    Llama(blocks=3).write("model.gguf")
    profile = run("model.gguf", "--set", "prompt=8", "--set", "generate=2", env={"CONDA_PREFIX": conda("llama")})
    assert blocks(profile)["blk.*"]["repeats"] == 3
    assert_is_a_tree_that_adds_up(profile)


def test_the_frames_of_a_gpu_profile_fold_by_device_time(shared):
    path = shared / "kineto/h100_bert_small.json.gz"
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    layers = {event["name"] for event in events if event.get("name", "").startswith("nn.Module: BertLayer_")}
    work_ns = sum(event["dur"] * 1000 for event in events if event.get("cat") in ("kernel", "gpu_memcpy"))
    profile = result("report", path)
    (layer,) = (block for block in profile["blocks"] if block["path"].endswith("BertLayer_*"))
    assert layer["repeats"] == len(layers)
    assert_is_a_tree_that_adds_up(profile, "device_ns", "device_ns")
    (line,) = (line for line in tree(text("report", path)) if "BertLayer_*" in line)
    assert f" {round(100 * layer['device_ns'] / work_ns)}% " in line


def test_a_kernel_has_the_same_share_as_the_only_block_that_launched_it(shared):
    output = text("report", shared / "kineto/h100_bert_small.json.gz")
    assert re.search("^KERNEL .* OF DEVICE$", output, re.M)
    # The head's product is a single kernel of 41.3 µs, and the device works for 309 µs.
    assert re.search(r"^ +Linear +41\.3 µs +13% ", output, re.M)
    assert re.search(r" 1 +41\.3 µs .* 13%$", output, re.M)


def test_one_cold_call_makes_no_outlier():
    events = []
    for index, product in enumerate([20_000, 1000, 1000, 1000, 1000, 1000]):
        start = 30_000 * index
        events += [span(f"nn.Module: Block_{index}", start + 1, 29_000, "python_function")]
        events += [span("aten::addmm", start + 2, product), span("aten::conv2d", start + 21_000, 1000)]
        events += [span("aten::view", start + 23_000 + 10 * call, 2 if index == 0 else 1) for call in range(3)]
    profile = read(trace(span("nn.Module: Net_0", 0, 200_000, "python_function"), *events))
    assert [(block["repeats"], block["outlier"]) for block in profile["blocks"]][-1] == (6, None)
