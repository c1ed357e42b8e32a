"""Tests what the wheels' tags promise: every CPython from 3.10, on a system as old as glibc 2.28 and GCC 7."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from support import graphs, guest
from support.command import NO_RUNTIME
from support.places import ROOT, script_output
from support.recording import alone, calls

GLIBC = ["libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libutil.so.1"]
# Usage: sh -c ENTER sh ROOT FOLDER... -- COMMAND... The command sees only ROOT, with the folders mounted in it.
ENTER = """root=$1
while shift && [ "$1" != -- ]; do mkdir -p "$root$1" && mount --rbind "$1" "$root$1" || exit; done
exec unshare --root "$root" --wd "$PWD" "$@"
"""


def wheel_for(architecture):
    (wheel,) = (ROOT / "dist").glob(f"opscope-*_{architecture}.whl")
    return wheel


def unpacked(architecture):
    """Unpacks a wheel into the current folder, and returns its package."""
    with zipfile.ZipFile(wheel_for(architecture)) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member), member.external_attr >> 16 | 0o700)
    return Path("opscope").absolute()


def output_of(*command, env=None):
    done = alone(*command, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def old_libraries(conda):
    """A function that lists the loader and then the other libraries of an architecture's old system."""

    def libraries(architecture):
        if architecture == "x86_64":
            glibc, libgcc, libstdcxx = conda("glibc2.28"), conda("libgcc7"), conda("libstdcxx7")
        else:  # For AArch64, GCC's libraries are recent ones that were built for an old glibc.
            glibc, libgcc, libstdcxx = conda("glibc2.28-aarch64"), *[conda("libstdcxx-aarch64")] * 2
        (folder,) = Path(glibc).glob("*/sysroot/lib64")
        gcc = [Path(libgcc, "lib/libgcc_s.so.1"), Path(libstdcxx, "lib/libstdc++.so.6")]
        return [*folder.glob("ld-linux-*"), *(folder / name for name in GLIBC), *gcc]

    return libraries


@pytest.mark.parametrize("architecture", sorted({platform.machine(), "aarch64"}))
def test_auditwheel_agrees_with_the_tag(architecture):
    tag = f"manylinux_2_28_{architecture}"
    assert wheel_for(architecture).name.endswith(f"-py3-none-{tag}.whl"), "python/manylinux/ lacks a newer symbol"
    verdict = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", wheel_for(architecture)).split())
    assert f'is consistent with the following platform tag: "{tag}"' in verdict


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_old_loader_finds_every_symbol(old_libraries, architecture):
    # auditwheel reads only the symbols' versions, and some symbols of the bundled libraries have none.
    loader, *libraries = old_libraries(architecture)
    os.mkdir("old")
    for library in libraries:
        shutil.copy(library, "old")
    package = unpacked(architecture)
    checking = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1"}  # as `ldd -r` sets them
    settings = [f"{name}={value}" for name, value in checking.items()]
    start = ["qemu-aarch64", "-E", ",".join(settings)] if architecture == "aarch64" else ["env", *settings]
    for binary in [package / "bin/opscope", package / "lib/libopscope.so.1", *package.glob("lib/opscope/worker-*")]:
        done = alone(*start, loader, "--library-path", Path("old").absolute(), binary)
        assert (done.returncode, done.stderr) == (0, ""), binary
        found = re.findall(r"(?<!ld-linux-aarch64.so.1)(?<!ld-linux-x86-64.so.2) => (\S+)", done.stdout)
        assert found, binary
        assert all(Path(path).is_relative_to(Path.cwd()) for path in found), done.stdout


def test_the_library_and_the_workers_replace_none_of_the_c_librarys_symbols():
    package = unpacked(platform.machine())
    in_users_processes = [package / "lib/libopscope.so.1", *package.glob("lib/opscope/worker-[!b]*")]
    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", *in_users_processes).split()
    assert "opscope_range_begin" in exported
    assert not {"stat", "fstat", "gettid", "exp", "__libc_single_threaded", "_Unwind_Resume"} & set(exported)


@pytest.fixture
def installed(conda, old_libraries, tmp_path_factory):
    """A function that installs the wheel in env/ for a release of Python, and returns a function that runs commands."""

    def install(version, system):
        python, packages = conda(f"python{version}"), script_output("scripts/python.sh", "--packages-for", version)
        subprocess.run([f"{python}/bin/python", "-m", "venv", "--without-pip", "env"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", "env"]
        subprocess.run([*pip, "install", "-q", "--no-index", wheel_for("x86_64")], check=True)
        Path(f"env/lib/python{version}/site-packages/pinned.pth").write_text(packages)
        start = ["env", *(f"{name}={value}" for name, value in NO_RUNTIME.items())]
        if system == "old":
            root = tmp_path_factory.mktemp("root")
            (root / "lib64").mkdir()
            (root / "tmp").mkdir()
            for library in old_libraries("x86_64"):
                shutil.copy(library, root / "lib64")
            folders = ["/dev", "/proc", "/sys", python, packages, Path.cwd()]
            start = ["unshare", "-rm", "sh", "-c", ENTER, "sh", root, *folders, "--"]
        variables = {"VIRTUAL_ENV": "", "TMPDIR": str(Path.cwd()), "OPSCOPE_CACHE": str(Path("cache").absolute())}
        return lambda *command: output_of(*start, *command, env=variables)

    return install


IN_A_BLOCK = """
import json, os, platform, numpy, opscope
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
with opscope.profile(): pass
import onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
with opscope.profile() as block:
    for _ in range(3):
        with opscope.range("step"):
            session.run(None, {"x": numpy.ones((1, 3, 16, 16), "float32")})
    try: session.run(None, {"x": numpy.ones(1, "float32")})  # The runtime throws an exception in C++.
    except Exception: pass
print(json.dumps([platform.python_version(), os.confstr("CS_GNU_LIBC_VERSION"), block.to_dict()]))
"""


@pytest.mark.parametrize("system", ["old", pytest.param("this", marks=pytest.mark.long)])
@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_models_run_and_programs_are_profiled(installed, version, system):
    run = installed(version, system)

    def result(*words):
        return json.loads(run("env/bin/opscope", *words, "--format", "json"))

    assert result("run", "builtin:mobilenet_v2", "--runs", "1")["macs_per_run"] == pytest.approx(300e6, rel=0.01)
    assert result("run", graphs.cnn(), "--runs", "1", "--threads", "2")["macs_per_run"] == graphs.CNN_MACS

    python, glibc, block = json.loads(run("env/bin/python", "-c", IN_A_BLOCK))
    assert python.startswith(version)
    assert (glibc == "glibc 2.28") == (system == "old")
    run("env/bin/opscope", "record", "--", "env/bin/python", "-c", IN_A_BLOCK)
    for profile in (block, result("report", "opscope.trace", "--all-runs")):
        assert calls(profile, "scope")["step"] == 3
        # The last ONNX Runtime for Python 3.10 is too old for the probe.
        kinds = calls(profile, "operator", key="kind")
        assert version == "3.10" or (kinds["conv"], kinds["depthwise_conv"]) == (3, 3)


def test_the_bundled_libraries_work_on_the_old_system(installed):
    run = installed("3.13", "old")
    one_model = ["--benchmark_filter=FP32MobileNetV3Small", "--benchmark_min_time=0.01", "--num_threads=2"]
    (row,) = json.loads(run("env/bin/opscope", "bench", *one_model, "--benchmark_format=json"))["benchmarks"]
    assert row["iterations"] > 0
    options = ["--sample", "--memory", "--time", "300ms", "--format", "json"]
    profile = json.loads(run("env/bin/opscope", "run", "builtin:mobilenet_v2", *options))
    assert any(each["name"].startswith("xnn_") for each in profile["ops"][0]["code"]["functions"])
    assert profile["memory"]["heap_peak_bytes"] > 14e6  # Its weights alone are 3.5 million floats.


def test_the_least_versions_of_the_extras_are_those_that_are_tested():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    least = {each.replace(">=", "==") for extra in extras.values() for each in extra}
    assert least <= set((ROOT / "scripts/python3.10.in").read_text().splitlines())


TABLES = """
import json, opscope, pyarrow.parquet
profile = opscope.run("model.onnx", runs=2, output="model.trace")
change = opscope.compare(profile, profile)
print(json.dumps([int(profile.to_pandas().calls.sum()), len(change.to_pandas()), len(change.layers)]))
"""


@pytest.mark.long
def test_the_extras_work_in_their_least_versions(installed):
    run = installed("3.10", "this")
    graphs.cnn()
    calls_in_table, layers_in_table, layers = json.loads(run("env/bin/python", "-c", TABLES))
    rows = json.loads(run("env/bin/opscope", "report", "model.trace", "--format", "json"))["ops"]
    assert (calls_in_table, layers_in_table) == (sum(row["calls"] for row in rows), layers)

    run("env/bin/opscope", "export", "model.trace", "--to", "parquet", "-o", "spans.parquet")
    names = "import pyarrow.parquet as p; print(*set(p.read_table('spans.parquet')['name'].to_pylist()), sep='\\n')"
    assert {row["name"] for row in rows} <= set(run("env/bin/python", "-c", names).splitlines())

    os.mkdir("traces")
    for name in ("a", "b"):
        shutil.copy("model.trace", f"traces/{name}.trace")
    fleet = json.loads(run("env/bin/opscope", "fleet", "traces", "--format", "json"))
    assert fleet["files"] == 2


@pytest.mark.long
def test_the_aarch64_wheel_runs_on_the_old_glibc(old_libraries):
    loader, *libraries = old_libraries("aarch64")
    files = {f"/opt/old/lib64/{library.name}": library for library in libraries}
    files |= {f"/opt/old/lib/{loader.name}": loader, "/opt/old/opscope": unpacked("aarch64")}
    onnxruntime = Path(script_output("scripts/python.sh", "--aarch64-runtime", "onnxruntime"))
    files |= {f"/opt/old/ort/{path.name}": path for path in onnxruntime.glob("onnxruntime/capi/libonnxruntime.so*")}
    with guest.boot(files=files | {"/opt/old/model.onnx": graphs.cnn()}) as board:
        board.run(
            "cd /opt/old && mkdir dev proc sys tmp && for each in dev proc sys; do mount --rbind /$each $each; done"
        )

        def result(words):
            return json.loads(board.run(f"chroot /opt/old /opscope/bin/opscope run {words} --format json").stdout)

        assert result("builtin:mobilenet_v3_small --runs 1")["macs_per_run"] == pytest.approx(56e6, rel=0.05)
        assert result("/model.onnx --runtime-lib /ort --runs 1")["macs_per_run"] == graphs.CNN_MACS
