"""Runs the command on a machine whose sensors are scripted files."""

import subprocess

from support.command import OPSCOPE, environment
from support.places import ROOT
from support.waiting import TIMEOUT_SECONDS

SCRIPT = ROOT / "tests/programs/scripted_sensors.sh"
# Its runs are short even on a busy machine, so a second of them gives many samples.
SMALL_MODEL = ["builtin:attention", *(word for size in ("T=32", "H=32", "N=2", "S=32") for word in ("--set", size))]
# What the script changes after a while: the degrees, the megahertz, and how many percent longer the work takes.
UNCHANGED = (50, 2000, 0)
THROTTLED = (85, 1000, 100)
HOT_BUT_STEADY = (78, 2000, 0)
SLOWER_BUT_COOL = (50, 2000, 100)


def with_sensors(*arguments, change=UNCHANGED, after_seconds=0, env=None):
    """The standard output of a command that must succeed."""
    command = map(str, ["unshare", "-rm", SCRIPT, after_seconds, *change, OPSCOPE, *arguments])
    done = subprocess.run(
        list(command), env=environment(**env or {}), capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
