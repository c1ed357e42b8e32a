"""The rules of docs/architecture.md."""

import re
import subprocess

import pytest

from support.places import BUILD, ROOT

SOURCE = ROOT / "src"
AGENT = BUILD / "lib" / "libopscope.so"
# The functions that the C start-up code, oneDNN, OpenCL, CUDA and NVTX look for in the agent.
HOOKS = {
    "__gmon_start__",
    "__itt_api_init",
    "__opscope_add_operators",
    "__opscope_attach",
    "__opscope_set_observer",
    "__opscope_settle_devices",
    "__opscope_opencl_problem",
    "clGetLayerInfo",
    "clInitLayer",
    "clInitLayerWithProperties",
    "clDeinitLayer",
    "InitializeInjection",
    "InitializeInjectionNvtx2",
}


def folders(pattern):
    return {str(path.relative_to(SOURCE)) for path in SOURCE.glob(pattern) if path.is_dir() and sources_in(path)}


def sources_in(folder):
    return [path for path in folder.iterdir() if path.suffix in (".cc", ".h", ".py")]


def modules():
    """Maps each module to those that the document's tables let it use directly."""
    rows = re.findall(r"^\| `(\w+/[\w/*]+)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {
        module: {used for pattern in re.findall(r"`(.*?)`", cell) for used in folders(pattern)}
        for name, cell in rows
        for module in folders(name)
    }


def reachable(module, uses):
    """The module and all that it may use, directly or not. It fails on a cycle."""
    found, waiting = set(), list(uses[module])
    while waiting:
        if (other := waiting.pop()) not in found:
            found.add(other)
            waiting.extend(uses[other])
    assert module not in found
    return found | {module}


def test_each_module_includes_only_what_it_may_use():
    uses = modules()
    assert set(uses) == folders("*/**")
    for module in uses:
        allowed = reachable(module, uses) | {"opscope"}
        for path in sources_in(SOURCE / module):
            assert set(re.findall(r'#include "(.*)/\w+\.h"', path.read_text())) <= allowed, path


def test_in_process_code_and_host_code_never_use_each_other():
    uses = modules()
    for module in uses:
        assert {other.split("/")[0] for other in reachable(module, uses)} <= {"common", module.split("/")[0]}, module


def test_no_module_has_grown_into_a_heap():
    sizes = {module: len(list((SOURCE / module).glob("*.cc"))) for module in folders("*/**")}
    assert {module: size for module, size in sizes.items() if size > 20} == {}


def test_the_tests_mirror_the_source():
    mirrored = [path for top in ("common", "inside", "outside") for path in (ROOT / "tests" / top).rglob("*test*.*")]
    folders_of_tests = {path.parent.relative_to(ROOT / "tests") for path in mirrored if path.suffix in (".cc", ".py")}
    assert [folder for folder in folders_of_tests if not (SOURCE / folder).is_dir()] == []


def runtime_names():
    """Matches the name and title of each runtime, its other usual names, and the prefixes of its operators."""
    descriptors = "".join(path.read_text() for path in SOURCE.glob("outside/runtimes/*/descriptor.cc"))
    names = {*re.findall(r'\.name = "(.*?)",\s*\.title', descriptors), *re.findall(r'\.title = "(.*?)"', descriptors)}
    names -= {"threads"}  # The probe of thread pools is named with an ordinary word.
    names |= {"ort", "xnn", "tflite", "tensorflow", "llama", "torch", "libtorch", "aten", "dnnl", "mkldnn", "trt"}
    # A name may be part of an identifier, as in `is_onednn` or `OrtSession`, but not of a longer word.
    whole_word = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{})(?![a-z])"
    prefixes = r"\b(?:aten|prim|quantized|c10d|torch|cortex_m)::|com\.microsoft|GGML_OP|native_call_|DELEGATE_CALL"
    return re.compile(whole_word.format("|".join(map(re.escape, names))) + "|" + prefixes)


@pytest.mark.parametrize(
    "line",
    ['if (runtime == "onnxruntime")', "// as ONNX Runtime does", "is_pytorch(site)", '"aten::mm"', "readTfLite(path)"],
)
def test_the_search_for_runtimes_finds_each_way_to_name_one(line):
    assert runtime_names().search(line)


def test_only_descriptors_importers_and_exporters_name_a_runtime():
    outside = SOURCE / "outside"
    files = [path for path in outside.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    pattern = runtime_names()
    named = [
        f"{path.relative_to(ROOT)}:{number}: {line.strip()}"
        for path in files
        if path.relative_to(outside).parts[0] not in ("runtimes", "import", "export")
        for number, line in enumerate([path.name, *path.read_text().splitlines()])
        if pattern.search(line)
    ]
    assert named == []


def tool(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_library_exports_only_its_api_and_its_hooks_and_brings_no_library_of_its_own():
    headers = "".join(path.read_text() for path in (ROOT / "include/opscope").glob("*.h"))
    declared = set(re.findall(r"OPSCOPE_API .* (opscope_\w+)\(", headers))
    exported = {line.split()[-1] for line in tool("nm", "-D", "--defined-only", AGENT).splitlines()}
    assert exported == declared | HOOKS
    needed = set(re.findall(r"NEEDED.*\[([a-z_+]+)", tool("readelf", "-d", AGENT)))
    assert {"libgcc_s", "libc"} <= needed <= {"libgcc_s", "libc", "libm", "ld"}


def test_the_command_links_no_runtime():
    needed = tool("readelf", "-d", BUILD / "bin" / "opscope").lower()
    assert "libc.so" in needed
    assert "xnnpack" not in needed
    assert "onnx" not in needed
