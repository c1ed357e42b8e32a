"""Starts programs that go on running, and attaches to them."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from support import graphs
from support.command import OPSCOPE, environment, result
from support.places import BUILD, ROOT
from support.recording import PROGRAMS
from support.waiting import is_running, wait_until

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
needs_root = pytest.mark.skipif(
    os.geteuid() != 0 and not os.environ.get("CI"), reason="only root can start a program as another user"
)


@contextlib.contextmanager
def started(*command, env=None, **options):
    """A process with pipes for all its streams. It is killed if the test fails."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(map(str, command), env=environment(**env or {}), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, line=""):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def kill_recorded_program(recorder, after_seconds, with_recorder):
    """Kills a program whose first line of output is its id, and perhaps opscope just before it."""
    program = int(recorder.stdout.readline())
    time.sleep(after_seconds)
    if with_recorder:
        recorder.kill()
    with contextlib.suppress(ProcessLookupError):
        os.kill(program, signal.SIGKILL)
    recorder.communicate()
    wait_until(lambda: not is_running(program))


def server_command(runtime, *arguments):
    model = [graphs.cnn()] if runtime == "onnx" else []
    return [sys.executable, ROOT / "tests/programs/busy_server.py", runtime, *model, *arguments]


@contextlib.contextmanager
def busy_server(runtime, *arguments, env=None):
    """Checks at the end that the server gave no wrong answer, printed nothing else, and ended well."""
    with started(*server_command(runtime, *arguments), env=env) as server:
        assert server.stdout.readline() == "ready\n", server.stderr.read()
        yield server
        assert (*server.communicate(), server.returncode) == ("wrong: []\n", "", 0)


@contextlib.contextmanager
def attached(pid, *options):
    """Records the process for as long as the block lasts."""
    with started(OPSCOPE, "record", "--pid", pid, *options) as recorder:
        assert "recording process" in (said := recorder.stderr.readline() + recorder.stderr.readline()), said
        yield recorder
        recorder.send_signal(signal.SIGINT)
        errors = recorder.stderr.read()
        assert recorder.wait() == 0, errors


def record_answers(server, *options):
    """The profile of an attachment during which each of the server's threads made a whole run."""
    with attached(server.pid, *options):
        assert [ask(server), ask(server)] == ["alive"] * 2
    return result("report", "opscope.trace")


@contextlib.contextmanager
def public_installation():
    """Enters a folder that any user can write to, with copies of opscope and of two test programs."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name, contextlib.chdir(name):
        for file in (OPSCOPE, BUILD / "lib/libopscope.so.1"):
            Path(file.parent.name).mkdir()
            shutil.copy(file, file.parent.name)
        for program in ("rough-host", "waiting-host"):
            shutil.copy(PROGRAMS / program, ".")
        os.chmod(name, 0o777)
        yield Path(name)
