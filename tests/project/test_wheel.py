"""Tests the wheel and the installed copy in a new Python environment, with the checkout and the cache hidden."""

import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import graphs
from support.command import NO_RUNTIME
from support.places import BUILD, CACHE, ROOT
from support.profiles import SAMPLES
from support.recording import alone, calls

SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")
HIDE = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec env "$@"'


def isolated(*command, status=0):
    """Runs a command with no environment active, and with empty folders mounted over the checkout and the cache."""
    not_activated = [f"{name}={value}" for name, value in NO_RUNTIME.items()]
    hidden = ["unshare", "-rm", "sh", "-c", HIDE, "sh", ROOT, CACHE]
    done = alone(*hidden, *not_activated, f"OPSCOPE_CACHE={Path.cwd() / 'cache'}", *command)
    assert done.returncode == status, done.stderr
    return done


def new_environment(*pip_install):
    """Makes the environment env/, installs into it, and returns its site-packages folder."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", "env", "install", "-q", *pip_install], check=True)
    (packages,) = Path("env").absolute().glob("lib/python*/site-packages")
    return packages


def assert_works(packages):
    def result(*words):
        return json.loads(isolated("env/bin/opscope", *words, "--format", "json").stdout)

    assert result("run", "builtin:mobilenet_v2", "--runs", "1")["macs_per_run"] == pytest.approx(300e6, rel=0.01)
    assert "pip install onnxruntime" in isolated("env/bin/opscope", "run", graphs.cnn(), status=1).stderr
    (installed,) = importlib.util.find_spec("onnxruntime").submodule_search_locations
    subprocess.run(["cp", "-r", installed, packages], check=True)
    assert result("run", "model.onnx", "--runs", "1")["macs_per_run"] == graphs.CNN_MACS

    program = "import opscope\nfor _ in range(3):\n with opscope.range('step'): pass"
    isolated("env/bin/opscope", "record", "--", "env/bin/python", "-c", program)
    assert calls(result("report", "opscope.trace"), "scope") == {"step": 3}
    assert "MobileNet" in isolated("env/bin/python", "-m", "opscope", "bench", "--benchmark_list_tests").stdout
    table = "import opscope; opscope.load('opscope.trace').to_arrow()"
    assert "pip install pyarrow" in isolated("env/bin/python", "-c", table, status=1).stderr

    package = packages / "opscope"
    files = [path for path in package.rglob("*") if path.is_file()]
    # libelf has no run path. It gets zlib from the command, whose own list covers both.
    binaries = [path for path in files if path.read_bytes()[1:4] == b"ELF" and path.name != "libelf.so.1"]
    for name, found in re.findall(r"(\S+) => (\S+)", alone("ldd", *binaries).stdout):
        assert Path(found).resolve().is_relative_to(packages) != bool(SYSTEM_LIBRARY.match(name)), name

    # With the wheel's own loader and C library, nothing at all comes from the system.
    subprocess.run(["tar", "-xf", package / "lib/system.tar", "-C", package / "lib"], check=True)
    system = package / "lib" / "system"
    (loader,) = system.glob("ld-linux-*")
    for program in [package / "bin" / "opscope", *package.glob("lib/opscope/worker-*")]:
        listed = alone(loader, "--library-path", system, "--list", program).stdout
        found = re.findall(r"=> (\S+)", listed)
        assert found, program
        assert all(Path(path).resolve().is_relative_to(package) for path in found), listed


def test_the_wheel_needs_nothing_but_glibc_and_gccs_libraries():
    (wheel,) = (ROOT / "dist").glob(f"opscope-*_{platform.machine()}.whl")
    assert_works(new_environment("--no-index", wheel))


@pytest.mark.long
def test_pip_installs_the_last_commit():
    packages = new_environment(f"git+file://{ROOT}")
    assert_works(packages)
    # Nothing has checked this wheel's symbols, so it must not claim to be a manylinux wheel.
    (description,) = packages.glob("opscope-*.dist-info/WHEEL")
    assert re.findall(r"Tag: (.*)", description.read_text()) == [f"py3-none-linux_{platform.machine()}"]


def test_an_installed_copy_uses_the_active_environments_python():
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "prefix"], check=True, stdout=subprocess.DEVNULL)
    done = alone("prefix/bin/opscope", "export", SAMPLES["onnxruntime"], "--to", "parquet", "-o", "spans")
    assert (done.returncode, Path("spans").read_bytes()[:4]) == (0, b"PAR1")
    assert {"fleet_on_dask.py", "channel.py"} <= set(os.listdir("prefix/lib/opscope/python"))
