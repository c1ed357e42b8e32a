"""`record --pid` records a running process, and leaves it as it was."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from support import executorch_models, graphs, tflite_models
from support.command import OPSCOPE, diagnostics, failure, macs_of_a_run_by, operators, opscope, result, text
from support.networks import MIXED_MACS
from support.recording import PROGRAMS, alone, calls, report
from support.servers import (
    AS_NOBODY,
    ask,
    attached,
    busy_server,
    needs_root,
    public_installation,
    record_answers,
    server_command,
    started,
)
from support.waiting import wait_until

MACS = {"onnx": graphs.CNN_MACS, "torch": MIXED_MACS}


def per_run(profile):
    """The calls and the MACs of each operator in one run."""
    sums = Counter()
    for row in operators(profile):
        for field in ("calls", "macs"):
            sums[row["name"], row["type"], *(row["layers"] or []), field] += row[field] or 0
    return {key: total / profile["runs"] for key, total in sums.items()}


def traces_of_opscope(pid):
    """The threads and descriptors that an attachment adds to a process."""
    try:
        threads = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/comm")]
        files = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    except (FileNotFoundError, ProcessLookupError):
        return ["one that is just ending"]
    return [name for name in threads + files if name == "opscope\n" or "memfd:opscope" in name]


@pytest.mark.parametrize("runtime", MACS)
def test_each_run_has_the_calls_and_macs_of_a_recording_from_the_start(runtime):
    with started(OPSCOPE, "record", "--modules", "-o", "whole.trace", "--", *server_command(runtime)) as recorder:
        assert [recorder.stdout.readline(), ask(recorder)] == ["ready\n", "alive"]
        recorder.communicate()
    whole = result("report", "whole.trace")
    with busy_server(runtime) as server:
        for options in ([], [], ["--last", "10m"]):
            profile = record_answers(server, "--modules", *options)
            assert (per_run(profile), profile["macs_per_run"]) == (per_run(whole), MACS[runtime])
            assert [model["name"] for model in profile["program"]["models"]] == [whole["program"]["models"][0]["name"]]
            assert (profile["program"]["pid"], profile["latency"]["first_ns"]) == (server.pid, None)
    assert ("oneDNN" in diagnostics(profile).get("late-start", "")) == (runtime == "torch")


def attach_at_random(runtime, times):
    """Every third opscope is killed, at any moment from its start until it has been recording for a while."""
    moments = random.Random(1)
    with busy_server(runtime) as server:
        for attempt in range(times):
            time.sleep(moments.uniform(0, 0.01))
            if attempt % 3 == 0:
                with started(OPSCOPE, "record", "--modules", "--pid", server.pid):
                    time.sleep(moments.uniform(0, 0.3) ** 2)
                assert ask(server) == "alive"
            else:
                assert record_answers(server, "--modules")["macs_per_run"] == MACS[runtime]
        wait_until(lambda: not traces_of_opscope(server.pid))


@pytest.mark.parametrize("runtime", MACS)
def test_20_attachments_at_random_moments(runtime):
    attach_at_random(runtime, 20)


@pytest.mark.long
@pytest.mark.parametrize("runtime", MACS)
def test_500_attachments_at_random_moments(runtime):
    attach_at_random(runtime, 750)


@pytest.mark.parametrize("activity", ["read", "poll", "epoll", "sleep", "compute"])
def test_the_borrowed_thread_notices_nothing(activity):
    with started(PROGRAMS / "waiting-host", activity) as host:
        host.stdout.readline()
        for _ in range(5):
            done = opscope("record", "--pid", host.pid, "--duration", "1ms")
            assert done.returncode == 0, done.stderr
        assert "loaded no runtime" in done.stderr
        assert host.communicate() == ("undisturbed\n", "")


LOADS_LATER = """
import sys, numpy
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
"""
LOAD = "import onnxruntime; session = onnxruntime.InferenceSession('model.onnx')"
RUN = "session.run(None, {'x': numpy.ones((1, 3, 16, 16), 'f')})"


def test_a_runtime_that_is_imported_after_attaching_is_recorded():
    graphs.cnn()
    with started(sys.executable, "-c", LOADS_LATER) as host:
        assert ask(host) == "done"
        with attached(host.pid):
            assert ask(host, LOAD) == "done"
            wait_until(lambda: ask(host, RUN) and report()["runs"])
    assert report()["macs_per_run"] == graphs.CNN_MACS


def test_the_wrapper_of_modules_is_gone_afterwards():
    with started(sys.executable, "-c", LOADS_LATER) as host:
        assert ask(host, "import torch; real = torch.nn.Module._call_impl; run = torch.nn.ReLU()") == "done"
        with attached(host.pid, "--modules"):
            assert ask(host, "run(torch.ones(2))") == "done"
        assert ask(host, "run(torch.ones(2)); assert torch.nn.Module._call_impl is real") == "done"
    assert report()["runs"] == 1


def test_a_request_that_began_before_attaching_has_no_prefill_to_count():
    model = (
        "import torch, transformers as t; torch.set_grad_enabled(False); model = t.GPT2LMHeadModel("
        "t.GPT2Config(vocab_size=97, n_embd=32, n_layer=2, n_head=4)).eval()"
    )
    prefill = "cache = model(torch.ones(1, 6, dtype=int)).past_key_values"
    decode = "[model(torch.ones(1, 1, dtype=int), past_key_values=cache) for _ in range(3)]"
    with started(sys.executable, "-c", LOADS_LATER) as host:
        assert ask(host, f"{model}; {prefill}") == "done"
        with attached(host.pid, "--modules"):
            assert ask(host, f"{decode}; {prefill}; {decode}") == "done"
    assert (report()["generation"]["requests"], report()["generation"]["decode"]["tokens"]) == (2, 6)
    assert "Prefill   1 request, 6 tokens" in text("report", "opscope.trace")


RANGE = "agent = ctypes.CDLL('libopscope.so.1'); agent.opscope_range_{}"


def test_attachments_leave_no_mappings_behind_and_a_range_may_span_several():
    graphs.cnn()
    with started(sys.executable, "-c", LOADS_LATER) as host:
        assert ask(host, f"import ctypes; {LOAD}") == "done"
        for attachment in range(12):
            with attached(host.pid):
                assert ask(host, f"[{RUN} for _ in range(300)]") == "done"
                if attachment in (0, 3):
                    assert ask(host, RANGE.format("end()" if attachment else "begin(b'long')")) == "done"
        # The header and the thread's newest chunks stay. A leak would be at least one for each attachment.
        assert Path(f"/proc/{host.pid}/maps").read_text().count("opscope-spool") <= 6


LATE_MODELS = {
    "litert": (
        "from ai_edge_litert.interpreter import Interpreter",
        "model = Interpreter('model.tflite'); model.allocate_tensors()",
        "model.invoke()",
    ),
    "executorch": (
        "import torch; from executorch.runtime import Runtime",
        "program = Runtime.get().load_program('model.pte'); model = program.load_method('forward')",
        "model.execute([torch.ones(1, 3, 16, 16)])",
    ),
}


@pytest.mark.parametrize("runtime", LATE_MODELS)
def test_a_model_that_hides_its_operators_has_its_runs_and_unknown_macs_until_it_is_loaded_again(runtime):
    imports, load, infer = LATE_MODELS[runtime]
    if runtime == "litert":
        tflite_models.mixed(Path("model.tflite"))
    else:
        shutil.copy(executorch_models.mixed(True), "model.pte")
    with started(sys.executable, "-c", LOADS_LATER) as host:
        assert ask(host, f"{imports}; {load}; {infer}") == "done"
        with attached(host.pid):
            assert ask(host, f"[{infer} for _ in range(7)]") == "done"
        assert (report()["runs"], report()["macs_per_run"]) == (7, None)
        assert "late-start" in diagnostics(report())
        with attached(host.pid):
            assert ask(host, f"{load}; [{infer} for _ in range(3)]") == "done"
    assert report()["runs"] == 3
    assert report()["known_macs_per_run"] > 0


def test_an_xnnpack_runtime_that_was_created_earlier_has_its_runs_and_unknown_macs():
    with started(PROGRAMS / "xnnpack-host", "serve") as host:
        assert host.stdout.readline() == "result|1\n"
        with attached(host.pid):
            assert [ask(host) for _ in range(5)] == ["status|0"] * 5
    assert (report()["runs"], report()["macs_per_run"], "late-start" in diagnostics(report())) == (5, None, True)


def test_a_model_whose_file_is_gone_gets_its_layers_from_report():
    with busy_server("onnx") as server:
        os.rename("model.onnx", "moved.onnx")
        profile = record_answers(server)
    assert profile["runs"] > 0
    assert "report --model" in diagnostics(profile)["model-not-found"]
    assert profile["macs_per_run"] in (None, graphs.CNN_MACS)
    given = report("--model", "moved.onnx")
    assert (given["macs_per_run"], "model-not-found" in diagnostics(given)) == (graphs.CNN_MACS, False)
    assert "not those of any model" in failure("report", "opscope.trace", "--model", graphs.linear("other.onnx"))


def test_a_model_that_was_loaded_from_bytes_has_its_layers():
    with busy_server("onnx", "bytes") as server:
        assert record_answers(server)["macs_per_run"] == graphs.CNN_MACS


@pytest.mark.usefixtures("conda_onnxruntime")
def test_sessions_of_the_c_api_get_their_runs_and_the_file_that_they_were_loaded_from():
    with started(PROGRAMS / "onnx-host", graphs.cnn("first.onnx"), graphs.loop_around_if(), "serve") as host:
        answers = [host.stdout.readline() for _ in range(5)]
        with attached(host.pid):
            print(file=host.stdin, flush=True)
            assert [host.stdout.readline() for _ in range(5)] == answers
    profile = report()
    models = {model["name"]: model["latency"]["runs"] for model in profile["program"]["models"]}
    assert models == {"first.onnx": 5, "session": 5}
    assert macs_of_a_run_by({**report("--model", "model.onnx"), "runs": 5}, "model") == {
        "first.onnx": graphs.CNN_MACS,
        "model.onnx": graphs.LOOP_MACS,
    }


def test_a_process_in_other_mount_and_pid_namespaces_needs_none_of_our_files():
    hide = f'mount -t tmpfs -o ro none {OPSCOPE.parents[1]} && mount -t tmpfs -o ro none /tmp && exec "$@"'
    container = ["unshare", "-rmpf", "--mount-proc", "--kill-child", "sh", "-c", hide, "sh"]
    with started(*container, *server_command("onnx")) as outer:
        assert outer.stdout.readline() == "ready\n"
        (pid,) = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().split()
        with attached(pid):
            assert [ask(outer), ask(outer)] == ["alive"] * 2
        assert outer.communicate() == ("wrong: []\n", "")
    assert report()["macs_per_run"] == graphs.CNN_MACS


def test_the_recording_ends_with_the_process_and_names_its_children():
    with started("sh", "-c", f"{PROGRAMS / 'waiting-host'} read; true") as shell:
        shell.stdout.readline()
        with started(OPSCOPE, "record", "--pid", shell.pid) as recorder:
            assert any("recording process" in line for line in recorder.stderr)
            assert "another opscope is attached" in failure("record", "--pid", shell.pid, "-o", "second")
            assert shell.communicate() == ("undisturbed\n", "")
            assert recorder.wait() == 0
    assert "waiting-host" in diagnostics(report())["process-not-recorded"]
    assert (calls(report(), "kernel"), Path("second").exists()) == ({}, False)


@needs_root
def test_an_ordinary_user_attaches_to_their_own_process_and_is_told_why_not_to_roots():
    with (
        public_installation(),
        started(*AS_NOBODY, "./waiting-host", "read") as own,
        started("./waiting-host", "read") as roots,
    ):
        assert own.stdout.readline() == roots.stdout.readline() == "ready\n"
        allowed, refused = (
            alone(*AS_NOBODY, "bin/opscope", "record", "--duration", "1ms", "--pid", str(host.pid))
            for host in (own, roots)
        )
        assert opscope("record", "--duration", "1ms", "--pid", own.pid).returncode == 0
        assert own.communicate() == roots.communicate() == ("undisturbed\n", "")
    assert allowed.returncode == 0 or "ptrace_scope" in allowed.stderr
    assert (refused.returncode, "another user" in refused.stderr, "sudo" in refused.stderr) == (1, True, True)


TRACES_ITSELF = "import ctypes, sys; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print(flush=True); sys.stdin.read()"


def test_refusals_give_the_cause():
    with started(sys.executable, "-S", "-c", TRACES_ITSELF) as traced:
        traced.stdout.readline()
        assert f"process {os.getpid()} is tracing it" in failure("record", "--pid", traced.pid)
    with started(PROGRAMS / "waiting-host", "read") as stopped:
        stopped.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, stopped.pid, os.WSTOPPED)
        assert "kill -CONT" in failure("record", "--pid", stopped.pid)
    ended = subprocess.Popen(["true"])
    ended.wait()
    assert "no such process" in failure("record", "--pid", ended.pid)
    assert os.listdir() == []


def test_a_program_that_is_recorded_from_its_start_is_refused():
    with started(OPSCOPE, "record", "-o", "first", "sh", "-c", "echo $$; read line") as recorder:
        assert "has a trace already" in failure("record", "--pid", recorder.stdout.readline().strip())
        recorder.communicate()


@pytest.mark.parametrize("words", [["--pid", "me"], ["--pid", "0"], ["--pid", "1", "true"]])
def test_wrong_usage(words):
    failure("record", *words, status=2)
