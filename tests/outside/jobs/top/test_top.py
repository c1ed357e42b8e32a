"""`opscope top`, on a pipe and in a real terminal, which tmux provides."""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile

import pytest

from support import graphs
from support.command import OPSCOPE, failure, text
from support.graphs import graph, node, save, tensor
from support.recording import record, report
from support.servers import ask, busy_server, started
from support.waiting import TIMEOUT_SECONDS, wait_until

ON_REQUEST = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
for line in sys.stdin:
    for _ in range(int(line)): session.run(None, {"x": numpy.ones((1, 3, 16, 16), "f")})
    print("done", flush=True)
"""


@contextlib.contextmanager
def terminal(command, rows=24):
    """Runs a shell's command in a terminal of 80 columns. Yields a function that sends a command to tmux."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def tmux(*words):
            words = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *words]
            return subprocess.run(words, check=True, capture_output=True, text=True).stdout

        tmux("new-session", "-d", "-x", "80", "-y", str(rows), f"{command}; echo status $?; stty -a; sleep 900")
        try:
            yield tmux
        finally:
            tmux("kill-server")


def screen_with(tmux, pattern, *options):
    return wait_until(lambda: re.search(pattern, screen := tmux("capture-pane", "-p", *options)) and screen)


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_the_screen_is_redrawn_in_place_and_the_terminal_is_restored(key):
    with busy_server("torch") as server:
        with terminal(shlex.join([str(OPSCOPE), "top", "--pid", str(server.pid), "--interval", "200ms"]), 12) as tmux:
            screen = screen_with(tmux, r"[1-9]\d* s · q quits(?s:.*)HOTTEST IN Mixed\s+SHARE\n.*%")
            assert re.search(r"^MODEL +RUNS/S +MEDIAN.*\nMixed +[1-9]", screen, re.M)
            assert screen.count("RUNS/S") == 1
            assert tmux("display-message", "-p", "#{alternate_on}") == "1\n"
            tmux("send-keys", key)
            screen = screen_with(tmux, "echoke", "-S", "-100")
            assert tmux("display-message", "-p", "#{alternate_on}") == "0\n"
        assert "status 0" in screen
        assert {"icanon", "echo"} <= set(screen.split())
        assert ask(server) == "alive"


@pytest.mark.parametrize("options", [[], ["--last", "10m"]], ids=["plain", "flight"])
def test_on_a_pipe_each_interval_is_a_line_and_every_run_is_in_one(options):
    with started(OPSCOPE, "record", *options, "--", sys.executable, "-c", ON_REQUEST, graphs.cnn()) as recorder:
        assert ask(recorder, 50) == "done"
        with started(OPSCOPE, "top", "opscope.trace", "--interval", "1s") as top:
            lines = [top.stdout.readline()]
            assert re.fullmatch(r"[\d.]+ s  no model has run\n", lines[0])
            assert ask(recorder, 200) == "done"
            while ": 0 runs/s" not in lines[-1]:
                lines.append(top.stdout.readline())
            recorder.communicate()
            assert top.wait() == 0
    ends = [float(line.split()[0]) for line in lines]
    rates = [float(rate[1]) if (rate := re.search(r"model.onnx: ([\d.]+) runs/s", line)) else 0 for line in lines]
    # The times are printed to a tenth of a second.
    assert sum(
        rate * (end - start) for rate, start, end in zip(rates[1:], ends[:-1], ends[1:], strict=True)
    ) == pytest.approx(200, 0.15)
    assert any(re.search(r"median .*, max .*_node \d+", line) for line in lines)


def test_a_name_from_a_model_stays_text():
    save(graph([node("Relu", "x", "y", "\x1b[2J\nrelu")], [tensor("x", [1, 3, 16, 16])], [tensor("y")]), "a\x1bb.onnx")
    with started(sys.executable, "-c", ON_REQUEST, "a\x1bb.onnx") as host:
        assert ask(host, 1) == "done"
        print(10**9, file=host.stdin, flush=True)
        lines = text("top", "--pid", host.pid, "--interval", "200ms", "--duration", "1s")
    assert "\x1b" not in lines
    assert any(r"a\x1bb.onnx" in line and r"\x1b[2J" in line for line in lines.splitlines())


def test_it_ends_when_the_recorder_is_killed():
    with started(OPSCOPE, "record", "--last", "1s", "cat") as recorder:
        assert ask(recorder, "begun") == "begun"
        with started(OPSCOPE, "top", "opscope.trace", "--interval", "100ms") as top:
            assert top.stdout.readline()
            recorder.kill()
            assert top.wait(TIMEOUT_SECONDS) == 0
    record("true")  # This removes the spool.


def test_what_is_no_live_trace_is_refused():
    record("true")
    assert "opscope report opscope.trace" in failure("top", "opscope.trace")
    assert report()["source"]["complete"]
    assert "not a trace" in failure("top", graphs.cnn())
    failure("top", "missing")
    failure("top", status=2)
