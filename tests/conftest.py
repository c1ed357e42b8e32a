"""The fixtures that all of the Python tests share."""

import importlib.util
import os
import platform
import shutil
import signal

import pytest

from support.places import CACHE, SHARED, release, script_output

pytest.register_assert_rewrite("support.command", "support.fake_recording", "support.pages", "support.recording")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# PyTorch takes half a minute to compile its first model, so its cache is kept.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / "inductor")
# Without cached bytecode, every recorded program would compile PyTorch's Python files again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A background job ignores these signals, and its children would inherit that. Some tests send them to a child.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="session")
def older_onnxruntime():
    """A function that installs a release of ONNX Runtime from PyPI, and returns the options that select it."""
    return lambda version: ["--runtime-lib", f"{release(f'onnxruntime=={version}')}/onnxruntime/capi"]


@pytest.fixture(scope="session")
def conda():
    """A function that installs one of the packages of scripts/conda.sh, and returns its prefix."""

    def prefix(name):
        if not (shutil.which("micromamba") and platform.machine() == "x86_64") and not os.environ.get("CI"):
            pytest.skip("conda-forge's build needs micromamba, and is pinned for x86-64")
        return script_output("scripts/conda.sh", name)

    return prefix


@pytest.fixture(scope="session")
def conda_onnxruntime(conda):
    return conda("onnxruntime")


@pytest.fixture(scope="session")
def shared():
    """The folder of real models and of profiles that other tools wrote."""
    if not SHARED.is_dir():
        pytest.skip("it needs other tools' files from ../shared/data, and that folder does not exist")
    return SHARED


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Runs every test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def openvino_files(tmp_path_factory):
    """The folder of the models of support/openvino_models.py."""
    assert importlib.util.find_spec("openvino_telemetry") is None, "with that package, OpenVINO sends usage data"
    return importlib.import_module("support.openvino_models").write_all(tmp_path_factory.mktemp("openvino"))
