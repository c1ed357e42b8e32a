"""What goes wrong on the way to a target, and on it."""

import contextlib
import json
import os
import platform
import pty
import select
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support import graphs, tflite_models
from support.command import OPSCOPE, diagnostics, environment, failure, result, run
from support.graphs import graph, node, save, tensor
from support.waiting import TIMEOUT_SECONDS, cpu_seconds, wait_until

ON = ("--on", "ssh:board")
BUILTIN = "builtin:mobilenet_v3_small"
OTHER_ARCHITECTURE = "x86_64" if platform.machine() == "aarch64" else "aarch64"


def error_of(*arguments, env=None):
    """The id and the text of a command's error."""
    printed = failure(*arguments, env={"OPSCOPE_PRIVATE_DIAGNOSTICS": "error.json", **(env or {})})
    return json.loads(Path("error.json").read_text().splitlines()[-1])["id"], printed


def wait_until_busy(board, command, name="worker-"):
    def is_busy():
        assert command.poll() is None, command.communicate()
        with contextlib.suppress(OSError):
            return any(cpu_seconds(pid) > 2 for pid, line in board.processes().items() if name in line)

    wait_until(is_busy)


@contextlib.contextmanager
def measuring(board, *arguments, busy="worker-"):
    """Starts a command that would go on for long, and waits until a worker on the target is busy."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([OPSCOPE, *arguments, *ON], env=environment(), process_group=0, **pipes) as command:
        try:
            wait_until_busy(board, command, busy)
            yield command
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


def endless_run(board, *options):
    return measuring(board, "run", BUILTIN, "--time", "1000s", *options)


def assert_nothing_is_left(board):
    wait_until(lambda: not board.processes())
    assert list((board.store / "jobs").iterdir()) == []


@pytest.mark.parametrize("target", ["pi", "ssh", "ssh:", "adb:", "ssh:-oProxyCommand=touch x", "telnet:pi"])
def test_a_target_must_name_its_transport(board, target):
    assert "is not ssh:[USER@]HOST, adb or adb:SERIAL" in failure("machine", "--on", target, status=2)
    assert "is not ssh:[USER@]HOST, adb or adb:SERIAL" in failure("bench", "--on", target, status=2)


@pytest.mark.parametrize(
    ("target", "id", "cause", "way_out"),
    [
        ("ssh:off", "unreachable", "Connection refused", "ssh off true"),
        ("ssh:stranger", "login-refused", "Permission denied", "ssh-copy-id"),
        ("ssh:other@board", "login-refused", "Permission denied", "the user's name"),
        ("ssh:new", "login-refused", "Host key verification failed", "log in once"),
    ],
)
def test_a_failed_login_gives_its_cause(board, target, id, cause, way_out):
    found, printed = error_of("run", BUILTIN, "--on", target)
    assert (found, f"error: {target}: " in printed, cause in printed, way_out in printed) == (id, True, True, True)


@pytest.mark.parametrize("target", ["ssh:board", "adb"])
def test_a_missing_client_is_named(target):
    found, printed = error_of("machine", "--on", target, env={"PATH": "/nonexistent"})
    assert (found, f"{target[:3]}: No such file" in printed) == ("installation", True)


def test_a_bad_model_or_output_is_refused_before_any_login(board):
    assert failure("run", "missing.onnx", "--on", "ssh:off") == failure("run", "missing.onnx")
    assert error_of("run", BUILTIN, "-o", "missing/kept.trace", "--on", "ssh:off")[0] == "file"
    assert error_of("bench", "--benchmark_out=missing/new.json", "--on", "ssh:off")[0] == "file"
    assert error_of("bench", "--benchmark_out=new.json", "--on", "ssh:off")[0] == "unreachable"
    assert not Path("new.json").exists()


@pytest.mark.parametrize(("folder", "id"), [("tiny", "no-room"), ("noexec", "no-exec"), ("passwd", "file")])
def test_a_folder_that_cannot_hold_the_kit_gives_the_way_to_another(board, folder, id):
    found, printed = error_of("run", BUILTIN, *ON, env={"OPSCOPE_TARGET_FOLDER": str(board.folder / folder)})
    assert (found, "OPSCOPE_TARGET_FOLDER" in printed) == (id, True)
    wait_until(lambda: not board.processes())
    assert "opscope" not in board.run(f"find {board.tiny} {board.noexec} -type f").stdout


def test_a_model_that_does_not_fit_is_refused_before_it_is_sent(board):
    main = graph([node("MatMul", "x w", "y")], [tensor("x", [1, 4])], [tensor("y")], w=(4, 4))
    save(main, save_as_external_data=True, location="weights", size_threshold=0)
    os.truncate("weights", 300 << 20)
    small = {"OPSCOPE_TARGET_FOLDER": str(board.small)}
    run(tflite_models.mixed("kept.tflite"), *ON, env=small)
    found, printed = error_of("run", "model.onnx", *ON, env=small)
    assert "kept.tflite" in board.run(f"find {board.small}").stdout
    assert (found, "free, and the job needs" in printed, "OPSCOPE_TARGET_FOLDER" in printed) == ("no-room", True, True)
    board.run(f"rm -r {board.small}/opscope")


@pytest.mark.parametrize(
    ("machine", "way_out"), [("armv7l", "64-bit system"), (OTHER_ARCHITECTURE, "pip install --upgrade --target")]
)
def test_a_processor_without_a_kit_is_named(board, machine, way_out):
    """The login's `uname` stands in for another processor."""
    greeting = (board.home / ".bashrc").read_text()
    (board.home / "uname").write_text(f"#!/bin/sh\necho Linux {machine}\n")
    (board.home / "uname").chmod(0o755)
    (board.home / ".bashrc").write_text("PATH=$HOME:$PATH")
    try:
        found, printed = error_of("run", BUILTIN, *ON, env={"OPSCOPE_CACHE": "empty"})
    finally:
        (board.home / ".bashrc").write_text(greeting)
        (board.home / "uname").unlink()
    assert (found, machine in printed, way_out in printed) == ("wrong-architecture", True, True)


def test_a_library_for_another_processor_is_refused(board):
    (library,) = Path(sys.prefix).glob("lib/*/site-packages/onnxruntime/capi/libonnxruntime_providers_shared.so")
    with open(shutil.copy(library, "libonnxruntime.so"), "r+b") as file:
        file.seek(18)  # e_machine
        file.write(struct.pack("<H", {"aarch64": 183, "x86_64": 62}[OTHER_ARCHITECTURE]))
    found, printed = error_of("run", graphs.cnn(), "--runtime-lib", "libonnxruntime.so", *ON)
    assert (found, f"is for {OTHER_ARCHITECTURE}" in printed) == ("wrong-architecture", True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_what_was_measured_and_spares_an_older_trace(board, ending):
    Path("kept.trace").write_text("older")
    with endless_run(board, "-o", "kept.trace", "--format", "json") as command:
        os.killpg(command.pid, ending)
        output, errors = command.communicate(timeout=TIMEOUT_SECONDS)
    assert command.returncode == 128 + ending, errors
    profile = json.loads(output)
    assert {"interrupted", "trace-renamed"} <= set(diagnostics(profile))
    assert result("report", "kept.trace.interrupted")["runs"] == profile["runs"] > 0
    assert Path("kept.trace").read_text() == "older"
    assert_nothing_is_left(board)


def test_on_a_terminal_ssh_can_ask_for_a_passphrase_and_outlives_ctrl_c(board):
    shutil.copy(board.folder / "user", "key")
    subprocess.run(["ssh-keygen", "-q", "-p", "-P", "", "-N", "open sesame", "-f", "key"], check=True)
    Path("ssh").write_text(f'#!/bin/sh\nexec {board.folder}/bin/ssh -o BatchMode=no -i key "$@"\n')
    Path("ssh").chmod(0o755)
    terminal, its_end = pty.openpty()
    command = ["setsid", "--ctty", OPSCOPE, "run", BUILTIN, "--time", "1000s", "--on", "ssh:stranger", "--format=json"]
    variables = environment(PATH=f"{Path.cwd()}:{os.environ['PATH']}", SSH_ASKPASS_REQUIRE="never")
    with subprocess.Popen(command, env=variables, stdin=its_end, stdout=subprocess.PIPE) as process:
        try:
            shown = b""
            while b"passphrase" not in shown:
                assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0]
                shown += os.read(terminal, 1000)
            os.write(terminal, b"open sesame\n")
            wait_until_busy(board, process)
            os.write(terminal, b"\x03")
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)
    assert (process.returncode, json.loads(output)["runs"] > 0) == (130, True)


def test_ctrl_c_ends_the_benchmarks(board):
    flags = ["--benchmark_filter=FP32MobileNetV1", "--benchmark_min_time=1000"]
    with measuring(board, "bench", *flags, busy="worker-bench") as command:
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(TIMEOUT_SECONDS) == 130
    assert_nothing_is_left(board)


def test_nothing_is_left_when_the_host_is_killed(board):
    with endless_run(board) as command:
        command.kill()
        assert_nothing_is_left(board)


def test_a_lost_link_is_said_and_ends_the_job(board):
    with endless_run(board, "-o", "kept.trace") as command:
        os.kill(board.process_named("pi@notty"), signal.SIGKILL)
        output, errors = command.communicate(timeout=TIMEOUT_SECONDS)
    assert (command.returncode, output) == (1, "")
    assert "ssh:board: the connection ended before the job did" in errors
    assert list(Path().iterdir()) == []
    assert_nothing_is_left(board)


def test_the_next_job_cleans_up_after_one_that_was_killed_there(board):
    with endless_run(board) as command:
        os.kill(board.process_named("serve-job"), signal.SIGKILL)
        _, errors = command.communicate(timeout=TIMEOUT_SECONDS)
    assert (command.returncode, "Killed" in errors, "free memory" in errors) == (1, True, True)
    run(BUILTIN, *ON)
    assert_nothing_is_left(board)


@pytest.mark.long
def test_both_sides_give_up_on_a_silent_link(board):
    """A stopped server passes nothing on and closes nothing, as a cable that was pulled."""
    with endless_run(board) as command:
        session = board.process_named("pi@notty")
        os.kill(session, signal.SIGSTOP)
        _, errors = command.communicate(timeout=TIMEOUT_SECONDS)
        wait_until(
            lambda: (
                not any("opscope" in line.split("/")[-1] or "worker-" in line for line in board.processes().values())
            )
        )
        os.kill(session, signal.SIGKILL)
    assert (command.returncode, "silent for 60 s" in errors) == (1, True)
    assert_nothing_is_left(board)
