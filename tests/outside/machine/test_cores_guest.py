"""--cores on an AArch64 guest whose device tree gives its cores unequal capacities. Its timings mean nothing."""

import subprocess

import pytest

from support import guest
from support.command import OPSCOPE, diagnostics, environment, failure, result, run
from support.waiting import wait_until

pytestmark = pytest.mark.long
MODEL = ["builtin:attention", *(word for size in ("T=8", "H=8", "N=2", "S=8") for word in ("--set", size))]
ON_GUEST = ["--on", f"ssh:{guest.Guest.ssh}"]
# The brackets keep the pattern from matching the shell that runs it.
CORES_OF_WORKERS = """for file in $(grep -ls 'worker-[x]nnpack' /proc/[0-9]*/cmdline); do
  sed -n 's/Cpus_allowed_list:.//p' $(dirname $file)/task/*/status
done"""


@pytest.fixture(scope="module")
def booted():
    with guest.boot(capacities=[400, 400, 1024, 1024], memory_mb=512) as running:
        yield running


@pytest.fixture
def board(booted, monkeypatch):
    monkeypatch.setenv("PATH", booted.env["PATH"])
    return booted


@pytest.mark.parametrize(
    ("options", "cores"), [([], "2-3"), (["--cores", "little"], "0-1"), (["--cores", "1,3"], "1,3")]
)
def test_every_thread_of_the_worker_is_pinned_as_asked(board, options, cores):
    def cores_of_workers():
        return board.run(CORES_OF_WORKERS, check=False).stdout.split()

    wait_until(lambda: not cores_of_workers())
    command = [OPSCOPE, "run", *MODEL, *ON_GUEST, *options, "--threads", "2", "--time", "10m"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: process.poll() is not None or len(cores_of_workers()) >= 2)
            assert set(cores_of_workers()) == {cores}
        finally:
            process.kill()


def test_each_cluster_has_a_name_and_peaks(board):
    machine = result("machine", *ON_GUEST)["machine"]
    assert machine["processor"] == "Cortex-A76 (linux,dummy-virt)"
    assert [(cluster["name"], cluster["cores"]) for cluster in machine["clusters"]] == [
        ("big Cortex-A76", [2, 3]),
        ("little Cortex-A76", [0, 1]),
    ]
    for peaks in (cluster["peaks"] for cluster in machine["clusters"]):
        assert (peaks["threads"], peaks["memory"][0]["level"]) == (2, "L1")
        assert all(peak["instructions"].startswith("NEON") for peak in peaks["compute"])


def test_more_threads_than_big_cores_get_the_little_ones_too(board):
    profile = run(*MODEL, *ON_GUEST, "--threads", 3)
    assert profile["machine"]["used_cores"] == [0, 1, 2, 3]
    assert "more than the 2 big cores" in diagnostics(profile)["unequal-cores"]


def test_an_offline_core_is_left_out(board):
    board.run("echo 0 >/sys/devices/system/cpu/cpu2/online")
    try:
        machine = run(*MODEL, *ON_GUEST)["machine"]
        assert (machine["used_cores"], machine["peaks"]["memory"][0]["level"]) == ([3], "L1")
        assert "core 2 is offline" in failure("machine", *ON_GUEST, "--cores", "2")
    finally:
        board.run("echo 1 >/sys/devices/system/cpu/cpu2/online")
