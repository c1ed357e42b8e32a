"""A recorded program behaves as it does without opscope, and its trace is readable however the program ends."""

import random
import signal
import sys
from pathlib import Path

import pytest

from support.command import OPSCOPE
from support.recording import PROGRAMS, alone, calls, record, report, unharmed
from support.servers import kill_recorded_program, started
from support.waiting import wait_until

HOST = PROGRAMS / "rough-host"


@pytest.mark.parametrize("action", ["fork", "raw-fork", "exec", "threads", "close", "reload"])
def test_every_call_is_recorded_through_forks_execs_threads_and_reloads(action):
    done = unharmed(HOST, action)
    profile = report()
    assert calls(profile, "kernel") == {"sgemm": sum(map(int, done.stdout.split()))}
    assert profile["source"] == {"format": "opscope", "complete": True, "dropped": 0, "invalid": 0, "open": []}


def test_a_program_that_fills_the_disk_runs_on_and_the_drops_are_counted():
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=2m none small && cd small && "$@"; status=$?; cp opscope.trace .. ; exit $status'
    on_a_small_disk = ["unshare", "-rm", "sh", "-c", script, "sh"]
    plain = alone(*on_a_small_disk, HOST, "fill-disk")
    done = alone(*on_a_small_disk, OPSCOPE, "record", HOST, "fill-disk")
    assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout) == (7, "100010\n")
    assert "did not fit" in done.stderr
    profile = report()
    assert 10 <= calls(profile, "kernel")["sgemm"] == 100010 - profile["source"]["dropped"]


def test_a_child_that_outlives_the_recording_is_not_killed_by_its_end():
    record(HOST, "leave-a-child", status=7)
    assert report()["source"]["invalid"] == 0
    Path("stop").touch()
    assert wait_until(Path("survived").exists)


def test_a_crash_names_what_was_running():
    done = record(HOST, "crash", status=128 + signal.SIGSEGV)
    assert '"sgemm" was running' in done.stderr
    assert (calls(report(), "kernel"), report()["source"]["open"]) == ({"sgemm": 10}, ["sgemm"])


def test_200_kills_leave_every_finished_span():
    moments = random.Random(1)
    for kill in range(200):
        Path("made").write_bytes(bytes(8))
        with started(OPSCOPE, "record", HOST, "for-ever", "made") as recorder:
            kill_recorded_program(recorder, moments.uniform(0, 0.01), with_recorder=kill % 2)
        profile = report()
        made = int.from_bytes(Path("made").read_bytes(), "little")
        # The program counts its calls in the file "made". Each of its two threads may have finished a call that it had
        # no time to count.
        assert 0 <= calls(profile, "kernel")["sgemm"] - made <= 2
        assert (profile["source"]["invalid"], profile["source"]["dropped"]) == (0, 0)
        assert set(profile["source"]["open"]) <= {"sgemm"}


ROUGH_PYTORCH = """
import multiprocessing, threading, traceback, torch

def work(size):
    return torch.mm(torch.ones(size, size), torch.ones(size, size)).sum().item()

if __name__ == "__main__":
    torch.set_num_threads(1)
    with torch.profiler.record_function("around the forks"):
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.map(work, [2, 3, 4]))
    thread = threading.Thread(target=work, args=[5])
    thread.start()
    thread.join()
    try:
        torch.mm(torch.ones(2, 3), torch.ones(4, 5))
    except RuntimeError:
        print(traceback.format_exc())
    with torch.profiler.profile(record_shapes=True) as profiler:
        work(6)
    print(sorted((event.key, event.count) for event in profiler.key_averages() if "::" in event.key))
    nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)])
    print(nested + nested, torch.ones(2, 2).to_sparse() * 2, torch.ones([1] * 9, device="meta") + 1)
    raise SystemExit(5)
"""


def test_pytorch_with_processes_threads_an_exception_and_its_own_profiler():
    Path("rough.py").write_text(ROUGH_PYTORCH)
    plain = alone(sys.executable, "rough.py")
    assert record(sys.executable, "rough.py", status=5).stdout == plain.stdout
    profile = report()
    assert calls(profile, "operator")["aten::mm"] == 3 + 3 + 1 + 1 + 1
    assert calls(profile, "scope")["around the forks"] == 1
    assert profile["source"]["open"] == []
