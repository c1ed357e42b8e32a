"""A program under any limits, of any user, behaves as it does without opscope, and is recorded or named."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.command import OPSCOPE, diagnostics, result
from support.places import BUILD
from support.recording import PROGRAMS, alone, calls, record, report
from support.servers import AS_NOBODY, ask, needs_root, public_installation, started
from support.waiting import is_running, wait_until

HOST = PROGRAMS / "rough-host"


@pytest.fixture(params=[pytest.param([], id="this-user"), pytest.param(AS_NOBODY, id="nobody", marks=needs_root)])
def user(request):
    """The words that start a program as the user. The current folder is one that this user can write to."""
    with public_installation():
        yield [*request.param, "env", "-u", "TMPDIR", "HOME=."]


def both_ways(prefix, *command):
    """Runs the command alone and recorded, checks that it did the same, and returns its output and the profile."""
    plain = alone(*prefix, *command)
    if Path("peak").exists():
        Path("peak").rename("plain-peak")
    for options in (["--sample", "--memory"], []):
        done = alone(*prefix, "bin/opscope", "record", *options, "--format", "json", "--", *command)
        assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout), done.stderr
        assert done.stderr.startswith(plain.stderr + "{")
    return plain.stdout, json.loads(done.stderr.removeprefix(plain.stderr))


def calls_without_the_spool():
    """The calls that have reached the live trace itself."""
    data = bytearray(Path("opscope.trace").read_bytes())
    data[1024:2048] = bytes(1024)  # the path of the spool
    Path("copy").write_bytes(data)
    return calls(result("report", "copy"), "kernel")


def test_locking_all_memory_works_and_adds_little(user):
    # An ordinary user may lock 8 MiB, of which the program alone needs less than half.
    output, profile = both_ways(user, "./rough-host", "lock")
    assert calls(profile, "kernel") == {"sgemm": int(output.split()[-1])}
    plain_kib, recorded_kib = (int(Path(name).read_text().split()[0]) for name in ("plain-peak", "peak"))
    assert recorded_kib - plain_kib < 8 * 1024


def test_a_limit_of_address_space_is_left_to_the_program(user):
    output, profile = both_ways([*user, "prlimit", f"--as={1 << 30}"], "./rough-host", "allocate")
    assert output == "malloc: 1\n100010\n"
    assert calls(profile, "kernel") == {"sgemm": 100010}


def test_a_program_that_enters_a_sandbox_is_recorded_to_its_end(user):
    _, profile = both_ways(user, "./rough-host", "sandbox")
    assert (calls(profile, "kernel"), profile["warnings"]) == ({"sgemm": 100010}, [])


@pytest.mark.parametrize("limit", [f"--as={64 << 20}", "--fsize=0", "--nofile=4", "--memlock=0"])
def test_a_child_with_lower_limits_is_recorded(user, limit):
    _, profile = both_ways(user, "prlimit", limit, "./rough-host", "many")
    assert calls(profile, "kernel") == {"sgemm": 100010}


def test_a_process_that_can_map_nothing_more_is_named_with_the_cause(user):
    _, profile = both_ways(user, "./rough-host", "no-memory")
    assert "Cannot allocate memory" in diagnostics(profile)["process-not-recorded"]
    assert calls(profile, "kernel")["sgemm"] + profile["source"]["dropped"] == 100010


@needs_root
@pytest.mark.parametrize("is_private", [False, True])
def test_a_child_that_changes_its_user_is_recorded(is_private, tmp_path):
    with public_installation():
        if is_private:
            os.chmod("lib", 0o700)
        _, profile = both_ways(["env", f"TMPDIR={tmp_path}"], *AS_NOBODY, "./rough-host", "many")
    assert (calls(profile, "kernel"), profile["warnings"]) == ({"sgemm": 100010}, [])


def test_a_child_with_a_cleared_environment_is_named_and_the_program_is_not_said_to_have_no_runtime():
    script = f"(echo 5; sleep 1) | env -i {HOST} serve; true"
    done = record("sh", "-c", script)
    assert "loaded no runtime" not in done.stderr
    message = diagnostics(report())["process-not-recorded"]
    assert "rough-host" in message
    assert "LD_PRELOAD" in message


@pytest.mark.parametrize("options", [[], ["--last", "10m"]], ids=["plain", "flight"])
@pytest.mark.parametrize(("contents", "kept_in"), [(b"", "opscope.trace"), (b"notes\n" * 3, "opscope.trace.2")])
def test_truncating_or_overwriting_the_live_trace_harms_nothing(user, options, contents, kept_in):
    with started(*user, "bin/opscope", "record", *options, "./rough-host", "serve") as recorder:
        assert ask(recorder, 100000) == "done"
        # A write that opscope has under way would land in the new contents.
        wait_until(lambda: calls_without_the_spool() == {"sgemm": 100010})
        Path("opscope.trace").write_bytes(contents)
        wait_until(lambda: Path(kept_in).exists() and Path(kept_in).read_bytes().startswith(b"OPSCOPE"))
        assert ask(recorder, 30000) == "done"
        output, errors = recorder.communicate()
    assert (recorder.returncode, output) == (7, "130010\n"), errors
    profile = result("report", kept_in)
    assert 30000 <= calls(profile, "kernel")["sgemm"] <= 130010
    assert kept_in in diagnostics(profile)["trace-restarted"]
    assert profile["source"]["invalid"] == 0
    assert not contents or Path("opscope.trace").read_bytes() == contents


def test_a_late_child_prints_no_loader_error_when_our_path_has_a_space(user):
    Path("my tools").mkdir()
    for folder in ("bin", "lib"):
        shutil.move(folder, "my tools")
    late = "(until [ -e stop ]; do sleep 0.05; done; ./rough-host nothing; : >ended) >late 2>&1 &"
    assert alone(*user, "my tools/bin/opscope", "record", "sh", "-c", late).returncode == 0
    Path("stop").touch()
    wait_until(Path("ended").exists)
    assert Path("late").read_text() == "10\n"


def test_recording_goes_on_after_opscope_is_killed_and_the_next_one_removes_its_spool():
    with public_installation() as folder:
        Path("tmp").mkdir()
        with started("bin/opscope", "record", HOST, "serve", env={"TMPDIR": str(folder / "tmp")}) as recorder:
            assert ask(recorder, 1000) == "done"
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
            (program,) = (pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "rough-host\n")
            recorder.kill()
            assert ask(recorder, 500000) == "done"
            os.kill(int(program), signal.SIGKILL)
            wait_until(lambda: not any(map(is_running, children)))
        assert calls(report(), "kernel") == {"sgemm": 501010}
        record("true")
        assert os.listdir("tmp") == []


def test_a_copy_of_a_live_trace_soon_has_every_span_without_the_spool():
    with started(OPSCOPE, "record", HOST, "serve") as recorder:
        assert ask(recorder, 100000) == "done"
        wait_until(lambda: calls_without_the_spool() == {"sgemm": 100010})
        recorder.communicate()


SESSIONS = """
import ctypes, sys
library, session, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_size_t()
library.opscope_session_create(ctypes.byref(session))
for round in range(3):
    library.opscope_session_start(session)
    for name in [b"first"] + [b"many"] * 400_000 + [b"last %d" % round]:
        library.opscope_range_begin(name), library.opscope_range_end()
    library.opscope_session_stop(session)
    library.opscope_session_count(session, ctypes.byref(count))
    print(count.value)
"""


@pytest.mark.parametrize("options", [[], ["--last", "1s"]], ids=["plain", "flight"])
def test_a_session_sees_its_spans_though_they_are_collected_meanwhile(options):
    done = record(sys.executable, "-c", SESSIONS, BUILD / "lib/libopscope.so.1", options=options)
    assert done.stdout.split() == ["3"] * 3
