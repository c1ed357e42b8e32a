"""Runs the AArch64 wheel and the cross-built C++ tests on the guest. The emulated times say nothing of a real board."""

import json
import os
import re
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from support import graphs, guest, slow_models
from support.command import assert_adds_up, diagnostics, operators, result, row_of
from support.graphs import graph, node, save, tensor
from support.places import ROOT, script_output
from support.recording import alone, calls

TESTS = ROOT / "build-aarch64" / "tests"
OPSCOPE = "/opt/opscope/bin/opscope"
RUN_ONNX = f"{OPSCOPE} run --runtime-lib /opt/onnxruntime --format json"
# These tests parse thousands of damaged files, which takes many minutes on the guest and does not depend on its pages.
SLOWEST_SUITE = "Damage.*"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The folder that holds the wheel's package."""
    (wheel,) = (ROOT / "dist").glob("opscope-*_aarch64.whl")
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, folder), member.external_attr >> 16)
    subprocess.run(["tar", "-xf", "system.tar"], cwd=folder / "opscope/lib", check=True)
    return folder / "opscope"


@pytest.fixture(scope="module")
def sysroot():
    return Path(script_output("scripts/sysroot.sh"))


@pytest.fixture(scope="module")
def onnxruntime():
    folder = Path(script_output("scripts/python.sh", "--aarch64-runtime", "onnxruntime"))
    return {f"/opt/onnxruntime/{path.name}": path for path in folder.glob("onnxruntime/capi/libonnxruntime.so*")}


def test_every_binary_of_the_wheel_is_for_aarch64_and_can_be_loaded_with_pages_of_64k(package):
    binaries = [path for path in package.rglob("*") if path.is_file() and path.read_bytes()[1:4] == b"ELF"]
    assert {"opscope", "libXNNPACK.so", "libc.so.6", "ld-linux-aarch64.so.1"} <= {path.name for path in binaries}
    for path in binaries:
        headers = alone("readelf", "--wide", "--file-header", "--segments", "--sections", "--dynamic", path).stdout
        assert re.search(r"Machine: +AArch64", headers), path
        assert {int(align, 16) % 65536 for align in re.findall(r"^ +LOAD .* (0x\w+)$", headers, re.M)} == {0}, path
        assert (".symtab" in headers) == (path.name == "libXNNPACK.so"), path  # --sample shows its kernels' names
        for folders in re.findall(r"Library r\w+: \[(.*)\]", headers):
            assert all(each.startswith("$ORIGIN") and "system" not in each for each in folders.split(":")), path


def test_the_embedded_xnnpack_has_the_kernels_of_newer_cores(package):
    library = package / "lib/opscope/libXNNPACK.so"
    code = alone("aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", library).stdout
    for instruction in (r"\tsdot\t", r"\tsmmla\t", r"\tfmla\tv\d+\.8h"):
        assert re.search(instruction, code), instruction


@pytest.mark.long
@pytest.mark.parametrize(("pages", "timer_hertz"), [("4k", 24_000_000), ("16k", 1_000_000)])
def test_the_cpp_tests_pass(package, pages, timer_hertz):
    programs = ["unit-tests", "recorder-tests", "api-tests"]
    files = {"/opt/opscope": package, "/opt/tests/data": ROOT / "tests/data"}
    for name in programs:
        subprocess.run(["aarch64-linux-gnu-strip", "-o", name, TESTS / name], check=True)
        files[f"/opt/tests/{name}"] = name
    set_up = "cd /opt/tests; export LD_LIBRARY_PATH=/opt/opscope/lib:/opt/opscope/lib/opscope RC_PARAMS=seed=1"
    with guest.boot(pages=pages, timer_hertz=timer_hertz, memory_mb=3072, files=files) as board:
        for name in programs:
            output = board.run(f"{set_up}; ./{name} --gtest_filter=-{SLOWEST_SUITE}").stdout
            assert re.search(r"\[  PASSED  \] [1-9]", output), output
            print(*re.findall(r"^\[  (?:PASSED|SKIPPED) .*", output, re.M), sep="\n")
            # The tests against the runtimes' own headers are skipped, because those are pinned only for x86-64.
            assert all("conda-forge" in reason for reason in re.findall(r": Skipped\n(.*)", output))


@pytest.mark.long
def test_the_slowest_cpp_tests_pass_without_the_guest(sysroot):
    os.symlink(ROOT / "tests/data", "data")
    done = alone("qemu-aarch64", "-L", sysroot, TESTS / "unit-tests", f"--gtest_filter={SLOWEST_SUITE}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"\[  PASSED  \] [1-9]", done.stdout)


@pytest.mark.long
def test_the_recorder_works_when_the_system_claims_pages_of_64k(sysroot):
    # Debian has no such kernel. qemu reports this size to the program, and aligns its mappings to it.
    done = alone("qemu-aarch64", "-p", "65536", "-L", sysroot, TESTS / "recorder-tests")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.long
def test_sessions_work_in_a_small_address_space(sysroot):
    # The program gets 64 GiB of addresses, which is an eighth of what a kernel with 39-bit addresses gives.
    done = alone("qemu-aarch64", "-R", "64G", "-L", sysroot, TESTS / "api-tests")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def counting_board(package, onnxruntime):
    """A guest in which each instruction takes one cycle and one nanosecond. Its timer ticks every 8 µs."""
    files = {"/opt/opscope": package, "/opt/known-loop.so": TESTS / "arm/libknown-loop.so", **onnxruntime}
    with guest.boot(cores=1, icount=True, timer_hertz=125_000, files=files) as board:
        yield board


def run_there(board, model, options):
    board.run("cat >/tmp/model.onnx", input=Path(model).read_bytes(), text=False)
    return json.loads(board.run(f"su user -c '{RUN_ONNX} /tmp/model.onnx {options}'").stdout)


@pytest.mark.long
def test_a_known_loops_instructions_and_cycles_are_counted_within_one_percent(counting_board):
    model = save(graph([node("Neg", "x", "t"), node("Asinh", "t", "y")], [tensor("x", [3])], [tensor("y")]))
    options = "--runs 2 --counters cycles,instructions --set env.LD_PRELOAD=/opt/known-loop.so"
    profile = run_there(counting_board, model, options)
    loop, other = row_of(profile, "y_node"), row_of(profile, "t_node")
    runs, elements = 2, 3
    instructions = runs * elements * 2 * 5_000_000
    assert loop["counters"] == pytest.approx({"cycles": instructions, "instructions": instructions}, rel=0.01)
    assert 0 < other["counters"]["instructions"] < instructions / 100


@pytest.mark.long
def test_memory_and_samples_are_given_to_operators(counting_board):
    options = "--runs 2 --shape x=64x1 --set enable_mem_pattern=0 --memory --sample"
    profile = run_there(counting_board, slow_models.wide(), options)
    assert row_of(profile, "widen")["runtime_allocated_bytes"] == profile["runs"] * 64 * 4096
    assert profile["memory"]["heap_peak_bytes"] > 1 << 20
    assert profile["sampling"]["widest_instructions"] in ("neon", "sve", "sme")
    assert set(row_of(profile, "soften")["code"]["instructions"]) & {"neon", "sve"}


@pytest.mark.long
def test_operators_shorter_than_a_tick_are_all_counted_and_the_report_warns(counting_board):
    # ONNX Runtime needs about 2,000 instructions for each of these.
    nodes = [node("Neg", f"t{i}", f"t{i + 1}") for i in range(20)]
    profile = run_there(counting_board, save(graph(nodes, [tensor("t0", [1])], [tensor("t20")])), "--runs 50")
    assert profile["machine"]["timer_tick_ns"] == 8000
    assert [row["calls"] for row in operators(profile)] == [50] * 20
    assert all(row["self_ns"] == row["total_ns"] for row in operators(profile))
    assert_adds_up(profile)
    assert diagnostics(profile)["coarse-timer"].startswith("20 operators ")


@pytest.mark.long
def test_record_sees_arm_compute_librarys_kernels_and_its_trace_of_16k_pages_is_read_here(package):
    # Debian 13's library needs that release's C library, so the program is started by that release's loader.
    libraries = Path(script_output("scripts/arm.sh")) / "usr/lib/aarch64-linux-gnu"
    names = ["ld-linux-aarch64.so.1", "libarm_compute.so.43", "libc.so.6", "libm.so.6", "libstdc++.so.6"]
    files = {f"/opt/acl/{name}": libraries / name for name in names}
    files |= {"/opt/opscope": package, "/opt/acl/acl-host": TESTS / "arm/acl-host"}
    program = "/opt/acl/ld-linux-aarch64.so.1 --library-path /opt/acl /opt/acl/acl-host own-scheduler"
    with guest.boot(pages="16k", cpu="neoverse-n1", files=files) as board:
        output = board.run(program).stdout
        assert board.run(f"{OPSCOPE} record -o /tmp/trace -- {program}").stdout == output
        there = json.loads(board.run(f"{OPSCOPE} report /tmp/trace --format json").stdout)
        Path("trace").write_bytes(board.run("cat /tmp/trace", text=False).stdout)
    scheduled = Counter(re.findall(r"^kernel\|(.*)", output, re.M))
    assert scheduled["CpuIm2ColKernel"] == 2
    assert calls(there, "kernel") == scheduled
    here = result("report", "trace")
    assert [(row["name"], row["calls"], row["self_ns"]) for row in here["ops"]] == [
        (row["name"], row["calls"], row["self_ns"]) for row in there["ops"]
    ]


IN_PYTHON = """
import json, platform, opscope
with opscope.profile() as block:
    for _ in range(3):
        with opscope.range("step"): pass
model = opscope.run("/opt/model.onnx", runs=1, runtime_lib="/opt/onnxruntime")
print(json.dumps([platform.machine(), [(row.name, row.calls) for row in block.ops], model.macs_per_run]))
"""


@pytest.mark.long
def test_the_python_package_profiles_a_block_and_a_model(package, sysroot, onnxruntime):
    (headers,) = sysroot.glob("usr/include/python3.*")
    (expat,) = sysroot.glob("lib/aarch64-linux-gnu/libexpat.so.1")
    python = [sysroot / "usr/bin" / headers.name, sysroot / "usr/lib" / headers.name, expat]
    files = {f"/{path.relative_to(sysroot)}": path for path in python}
    files |= {"/opt/opscope": package, "/opt/model.onnx": graphs.cnn(), **onnxruntime}
    with guest.boot(files=files) as board:
        output = board.run(f"PYTHONPATH=/opt /usr/bin/{headers.name}", input=IN_PYTHON).stdout
    assert json.loads(output) == ["aarch64", [["step", 3]], graphs.CNN_MACS]
