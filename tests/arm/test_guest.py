"""Checks that the test guest is what the other tests take it for."""

import os
import subprocess

import pytest

from support import guest
from support.waiting import TIMEOUT_SECONDS

pytestmark = pytest.mark.long
LOOK_AROUND = "id -u; cat /opt/greeting /sys/power/mounted; find / -xdev -name 'libc.so*' | wc -l; exit 7"


@pytest.mark.parametrize(("pages", "kibibytes"), [("4k", "4"), ("16k", "16")])
def test_each_login_has_the_user_and_the_libraries_that_it_should(pages, kibibytes):
    with guest.boot(pages=pages, capacities=[400, 1024], files={"/opt/greeting": b"hello\n"}) as board:
        assert board.run("grep -m1 KernelPageSize /proc/self/smaps").stdout.split()[1] == kibibytes
        assert board.run("cat /sys/devices/system/cpu/cpu?/cpu_capacity").stdout.split() == ["400", "1024"]
        board.run("mount -t tmpfs none /sys/power && echo later >/sys/power/mounted")
        for login, libraries in [
            (["ssh", board.ssh], "0"),
            (["adb", "-s", board.serial, "shell"], "0"),
            (["ssh", board.ssh_with_libc], "1"),
        ]:
            options = {"env": os.environ | board.env, "input": "", "text": True, "timeout": TIMEOUT_SECONDS}
            done = subprocess.run([*login, LOOK_AROUND], capture_output=True, **options)
            assert (done.returncode, done.stdout.split()) == (7, ["2000", "hello", "later", libraries]), done.stderr
