"""What a target keeps between runs."""

import os
import subprocess
from pathlib import Path

import pytest

from support import graphs
from support.command import OPSCOPE, diagnostics, environment, failure, run
from support.graphs import graph, node, save, tensor
from support.waiting import TIMEOUT_SECONDS

ON = ("--on", "ssh:board")
MEBIBYTE = 1 << 20


@pytest.fixture
def board(board):
    """The store holds just the kit and ONNX Runtime."""
    for folder in board.store.glob("bundles/*"):
        os.utime(folder, (0, 0))
    run(graphs.cnn("first.onnx"), *ON)
    for folder, names in board.bundles().items():
        if folder.stat().st_mtime == 0 or "first.onnx" in names:
            subprocess.run(["rm", "-r", folder], check=True)
    return board


def model_of(mebibytes, name):
    weights = (1024, mebibytes * 256)
    return save(graph([node("MatMul", "x w", "y")], [tensor("x", [1, 1024])], [tensor("y")], w=weights), name)


def bytes_sent(board, model):
    """Runs the model through an `ssh` that keeps a copy of its input."""
    Path("ssh").write_text(f'#!/bin/sh\ntee sent | {board.folder}/bin/ssh "$@" | cat\n')
    Path("ssh").chmod(0o755)
    run(model, *ON, env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"})
    return Path("sent").stat().st_size


def stored_bytes(board):
    return sum(path.stat().st_size for path in board.store.rglob("*") if path.is_file())


def kept_models(board):
    return sorted(name for names in board.bundles().values() for name in names if name.endswith(".onnx"))


def test_a_second_run_sends_nothing(board):
    assert bytes_sent(board, model_of(1, "model.onnx")) > MEBIBYTE
    assert bytes_sent(board, model_of(1, "model.onnx")) < 10_000


def test_a_changed_model_of_the_same_name_and_size_is_sent_again(board):
    for rows in 2, 3:
        main = graph([node("MatMul", "x w", "y")], [tensor("x", [rows, 64])], [tensor("y")], w=(64, 32))
        assert run(save(main), *ON)["macs_per_run"] == rows * 64 * 32


def test_the_model_that_was_used_longest_ago_makes_room(board):
    limit = stored_bytes(board) + 5 * MEBIBYTE
    for name in "abac":
        profile = run(model_of(2, f"{name}.onnx"), *ON, env={"OPSCOPE_TARGET_LIMIT": str(limit)})
        assert "not-kept" not in diagnostics(profile)
        assert stored_bytes(board) <= limit
    assert kept_models(board) == ["a.onnx", "c.onnx"]


def test_a_model_past_the_limit_runs_but_is_not_kept(board):
    limit = stored_bytes(board) + MEBIBYTE
    profile = run(model_of(2, "large.onnx"), *ON, env={"OPSCOPE_TARGET_LIMIT": str(limit)})
    assert "OPSCOPE_TARGET_LIMIT" in diagnostics(profile)["not-kept"]
    assert stored_bytes(board) <= limit
    assert "not a size" in failure("run", "large.onnx", *ON, env={"OPSCOPE_TARGET_LIMIT": "much"})


def test_a_damaged_kit_is_sent_again(board):
    (command,) = board.store.glob("bundles/*/bin/opscope")
    command.write_bytes(b"")
    assert run("first.onnx", *ON)["macs_per_run"] == graphs.CNN_MACS


def test_jobs_can_share_a_store_while_they_empty_it(board):
    variables = environment(OPSCOPE_TARGET_FOLDER="shared", OPSCOPE_TARGET_LIMIT="1")
    command = [OPSCOPE, "run", "first.onnx", "--time", "200ms", *ON]
    jobs = [subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [job.wait(TIMEOUT_SECONDS) for job in jobs] == [0, 0, 0]
    board.run("rm -r shared")
