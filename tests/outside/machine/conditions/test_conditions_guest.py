"""Conditions with --on: they are read on the target, here an AArch64 guest with scripted sensors."""

import contextlib
import subprocess

import pytest

from support import guest
from support.command import result
from support.findings import found
from support.sensors import HOT_BUT_STEADY, SCRIPT, SMALL_MODEL, THROTTLED

pytestmark = pytest.mark.long
SLOWED = ["--set", "env.LD_PRELOAD=/opt/slow-clock.so", "--set", "env.SLOWDOWN_FILE=/sys/class/slowdown"]


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    library = tmp_path_factory.mktemp("library") / "slow-clock.so"
    source = SCRIPT.with_name("slow_clock.c")
    subprocess.run(["aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    with guest.boot(files={"/opt/slow-clock.so": library, "/opt/sensors.sh": SCRIPT}) as running:
        yield running


@contextlib.contextmanager
def sensors_on(board, change):
    script = f"sh /opt/sensors.sh 6 {' '.join(map(str, change))} sh -c 'echo ready; cat'"
    ssh = [board.folder / "bin" / "ssh", "-T", board.ssh_as_root, script]
    with subprocess.Popen(ssh, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield
        process.communicate()


@pytest.mark.parametrize("change", [THROTTLED, HOT_BUT_STEADY], ids=["throttled", "steady"])
def test_a_board_that_slows_as_it_heats_and_its_steady_twin(board, change):
    with sensors_on(board, change):
        profile = result("run", *SMALL_MODEL, *SLOWED, "--on", f"ssh:{board.ssh}", "--time", "12s", env=board.env)
    conditions = profile["machine"]["conditions"]
    assert (conditions["temperature"]["first_celsius"], conditions["temperature"]["max_celsius"]) == (50, change[0])
    assert conditions["frequency"]["min_hz"] == change[1] * 1e6
    assert ("slows-when-hot" in found(profile)) == (change == THROTTLED)
