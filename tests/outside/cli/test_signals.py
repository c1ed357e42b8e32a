"""Interrupts, deaths, terminals and a busy machine."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import graphs
from support.command import OPSCOPE, assert_adds_up, diagnostics, environment, result
from support.waiting import TIMEOUT_SECONDS, is_running, wait_until


def busy_workers(command):
    """The command's workers, once each has used half a second of processor time."""
    children = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        ticks = [
            sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13])) for pid in children
        ]
        return list(map(int, children)) if ticks and min(ticks) > 50 else None


@pytest.fixture
def start():
    started = []

    def start(*options):
        Path("scratch").mkdir()
        arguments = [OPSCOPE, "run", graphs.cnn(), "--time", "100s", "--format", "json", "-o", "out.trace", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(arguments, env=environment(TMPDIR="scratch"), process_group=0, **pipes))
        return started[0], wait_until(lambda: busy_workers(started[0]))

    yield start
    started[0].kill()


@pytest.mark.parametrize("profiler", ["probe", "runtime"])
def test_ctrl_c_reports_what_was_measured_and_leaves_nothing_behind(start, profiler):
    Path("out.trace").write_text("precious")
    command, workers = start("--set", f"profiler={profiler}")
    os.killpg(command.pid, signal.SIGINT)
    output, warnings = command.communicate(timeout=TIMEOUT_SECONDS)
    profile = json.loads(output)
    assert (command.returncode, profile["macs_per_run"]) == (130, graphs.CNN_MACS)
    assert_adds_up(profile)
    assert "interrupted" in warnings
    assert not any(map(is_running, workers))
    assert os.listdir("scratch") == []
    assert Path("out.trace").read_text() == "precious"
    assert result("report", "out.trace.interrupted") == profile


def test_sigkill_takes_the_worker_along_and_leaves_a_readable_trace(start):
    command, workers = start()
    command.kill()
    wait_until(lambda: not any(map(is_running, workers)))
    (partial,) = Path().glob("out.trace.*.partial")
    profile = result("report", partial)
    assert (profile["source"]["complete"], profile["source"]["invalid"]) == (False, 0)
    assert profile["latency"]["profiled"]
    assert {row["calls"] for row in profile["ops"]} == {profile["runs"]}


def test_a_worker_that_dies_while_measuring(start):
    command, (worker,) = start()
    os.kill(worker, signal.SIGSEGV)
    output, message = command.communicate(timeout=TIMEOUT_SECONDS)
    assert (command.returncode, output) == (1, "")
    assert "the runtime crashed (signal 11" in message
    assert sorted(os.listdir()) == ["model.onnx", "scratch"]


def on_a_terminal(**variables):
    ours, theirs = pty.openpty()
    arguments = [OPSCOPE, "run", graphs.cnn(), "--time", "300ms"]
    variables = environment(TERM="xterm", OPSCOPE_NO_PROGRESS="", **variables)
    command = subprocess.Popen(arguments, env=variables, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert command.wait() == 0
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_colour_and_a_progress_bar():
    shown = on_a_terminal(NO_COLOR="")
    assert "measuring ▕" in shown
    assert "\x1b[1m" in shown
    assert "\x1b[1m" not in on_a_terminal(NO_COLOR="1")


@pytest.mark.parametrize(("command", "models"), [("run", 1), ("compare", 2)])
def test_a_busy_machine_gets_a_warning(command, models):
    core = {min(os.sched_getaffinity(0))}
    pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, core)}
    hog = subprocess.Popen([sys.executable, "-c", "while True: pass"], **pinned)
    try:
        document = result(command, *[graphs.cnn()] * models, "--time", "1s", **pinned)
    finally:
        hog.kill()
        hog.wait()
    assert "other programs used" in diagnostics(document)["busy-machine"]
