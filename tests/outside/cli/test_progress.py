"""Progress on a pipe. Paced runs make a job long on any machine, and leave the cores idle."""

import json
import os
import re
import subprocess

from support import graphs
from support.command import OPSCOPE, environment, opscope
from support.waiting import TIMEOUT_SECONDS

SHOWN = {"OPSCOPE_NO_PROGRESS": ""}


def test_a_long_job_says_its_time_and_then_prints_whole_lines():
    done = opscope("run", graphs.cnn(), "--runs", 30, "--rate", "5/s", "--format", "json", env=SHOWN)
    assert json.loads(done.stdout)["runs"] == 30
    assert done.stderr.startswith("progress: profiling will take about ")
    assert done.stderr.endswith("\n")
    assert all(line.startswith(("progress: ", "warning: ")) for line in done.stderr.splitlines())
    seconds = [int(second) for second in re.findall(r"^progress: after (\d+) s, ", done.stderr, re.M)]
    assert seconds
    assert all(second >= 10 * (place + 1) for place, second in enumerate(seconds))


def test_a_reader_that_has_gone_does_not_end_the_job():
    reading, writing = os.pipe()
    os.close(reading)
    command = [OPSCOPE, "run", graphs.cnn(), "--runs", "3", "--rate", "1/s", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": writing}
    done = subprocess.run(command, env=environment(**SHOWN), timeout=TIMEOUT_SECONDS, **pipes)
    os.close(writing)
    assert json.loads(done.stdout)["runs"] == 3
