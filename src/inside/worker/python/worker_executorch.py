"""The worker that runs a .pte file on ExecuTorch's own Python package."""

import contextlib
import ctypes
import importlib
import itertools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge import Bridge, RunnerError, Tensor, make_importable, require_version

if TYPE_CHECKING:
    from pte_file import PteFile

OLDEST_VERSION = "1.6"
GENERAL_HINT = "check that it runs in ExecuTorch's own Python API"


def read_log() -> str:
    """ExecuTorch logs the cause of a failure to standard error, which the command has redirected to a file."""
    return Path("/proc/self/fd/2").read_text(errors="replace")


def missing_part() -> str:
    """Names the kernels or the backend that ExecuTorch has logged as missing, if any."""
    log = read_log()
    if missing := re.findall(r"Missing operator: \[\d+\] (\S+)", log):
        return f"this ExecuTorch has no kernel for {', '.join(dict.fromkeys(missing))}"
    backend = re.search(r"Backend (\S+) is not (registered|available)", log)
    return f"this ExecuTorch has no {backend[1]}" if backend else ""


def reason_for(error: Exception) -> str:
    """ExecuTorch's own words. Its exceptions often carry only a number, and then the log has the cause."""
    logged = re.findall(r"^\[(\w+)\.(?:cpp|h):\d+\] (.*)", read_log(), re.M)
    lines = [line for source, line in logged if not source.startswith(("cpuinfo", "threadpool"))]
    # After a kernel has failed, the log lists the type of each of its arguments.
    lines = [line for line in lines if not re.fullmatch(r"arg \d+ with type id \d+", line)]
    return "; ".join(lines[-3:]) or " ".join(str(error).split())


def installed_version(package: str) -> str:
    """Old releases have no module `version`. Returns an empty string if the package's metadata is missing too."""
    with contextlib.suppress(ImportError):
        return str(importlib.import_module("executorch.version").__version__)
    metadata = next(Path(package).parent.glob("executorch-*.dist-info"), None)
    return metadata.stem.removeprefix("executorch-") if metadata else ""


def describe(name: str, info: Any) -> Tensor:
    return Tensor(name, info.dtype_name(), info.sizes())


class ExecuTorch:
    uses_device = False

    def __init__(self, package: str, threads: int) -> None:
        make_importable(package)
        self.version = installed_version(package)
        require_version("executorch", self.version, OLDEST_VERSION)
        os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"  # Avoids importing torch.
        self.bindings = importlib.import_module("executorch.extension.pybindings.portable_lib")
        ctypes.CDLL(f"{package}/lib/libexecutorch_kernels_quantized.so")  # The bindings do not load these kernels.
        self.numpy = importlib.import_module("numpy")
        self.pte_file = importlib.import_module("pte_file")  # It needs flatbuffers, which comes with the package.
        self.bindings._unsafe_reset_threadpool(threads)
        self.settings = {"method": "", "data": ""}
        self.inputs: list[Any] = []
        self.changed_inputs = False  # Whether a size or a number differs from the one in the file.
        self.generated_inputs = False

    def set(self, key: str, value: str) -> None:
        if key not in self.settings:
            raise RunnerError(
                "bad-setting", f'ExecuTorch has no setting "{key}"', f"it has: {', '.join(self.settings)}"
            )
        self.settings[key] = value

    def choose_method(self) -> str:
        names = [self.program.get_method_name(index) for index in range(self.program.num_methods())]
        name = self.settings["method"] or (names[0] if len(names) == 1 else "forward")
        if name not in names:
            raise RunnerError(
                "bad-setting", f'it has no method "{name}"', f"choose one with --set method=NAME: {', '.join(names)}"
            )
        return name

    def load_method(self, model: str, file: "PteFile") -> str:
        try:
            self.program = self.bindings._load_program(model, data_path=self.settings["data"] or None)
        except RuntimeError as error:
            hint = "it is cut short; copy or export it again" if file.is_cut_short() else GENERAL_HINT
            raise RunnerError("runtime-failed", f"ExecuTorch could not load it: {reason_for(error)}", hint) from error
        name = self.choose_method()
        try:
            self.method = self.program.load_method(name)
        except RuntimeError as error:
            hint = GENERAL_HINT
            if missing := missing_part():
                hint = "export it without that, or give a build that has it with --runtime-lib"
            elif file.is_cut_short():
                hint = "it is cut short; copy or export it again"
            elif file.may_lack_weights(name):
                hint = "if its weights are in a separate file, give that with --set data=FILE.ptd"
            message = f"ExecuTorch could not load it: {missing or reason_for(error)}"
            raise RunnerError("runtime-failed", message, hint) from error
        return name

    def load(self, model: str) -> list[Tensor]:
        file: PteFile = self.pte_file.PteFile(model)
        if file.data.find(b"llama::", 0, 1 << 24) >= 0:  # Operator names come before the weights.
            importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
        self.declared = file.inputs(self.load_method(model, file))
        file.data.close()  # Otherwise the pages that were read would count as the model's memory.
        meta = self.method.method_meta()
        self.inputs = [declared.value for declared in self.declared]
        # The inputs that opscope fills, by position. A string or None keeps the value that it was exported with.
        filled = {
            i: describe(f"input{i}", meta.input_tensor_meta(i))
            if declared.is_tensor
            else Tensor(f"input{i}", declared.number_type, [])
            for i, declared in enumerate(self.declared)
            if declared.is_tensor or declared.number_type
        }
        self.unbound = itertools.cycle(filled.items())
        return list(filled.values())

    def bind(self, data: memoryview, dims: list[int], given: bool) -> bool:
        position, spec = next(self.unbound)
        declared = self.declared[position]
        array = self.numpy.frombuffer(data, spec.type).reshape(dims)
        if not declared.is_tensor:
            if dims:
                raise RunnerError("bad-input", f'input "{spec.name}" is a single number', "give it no shape")
            if not given:
                array[()] = declared.value
            self.inputs[position] = array.item()
            self.changed_inputs |= self.inputs[position] != declared.value
            return True
        order = list(declared.dim_order)
        if order != sorted(order) and len(order) == len(dims):
            array = array.transpose(order).copy().transpose(self.numpy.argsort(order))
        self.inputs[position] = array
        self.changed_inputs |= dims != list(spec.dims)
        self.generated_inputs |= not given
        return given

    def invoke(self, profiled: bool) -> None:
        accepted = False
        try:
            # Set the inputs every time, because a run may reuse their memory.
            self.method.set_inputs(self.inputs)
            accepted = True
            self.method.execute()
        except RuntimeError as error:
            hint = GENERAL_HINT
            if self.changed_inputs:
                hint = "it may not take these sizes or numbers; try without --shape and --input"
            elif accepted and self.generated_inputs:
                hint = "it may need real values (--input NAME=FILE.npy, or NAME=NUMBER)"
            raise RunnerError("runtime-failed", f"ExecuTorch could not run it: {reason_for(error)}", hint) from error

    def compiled_in_last_run(self) -> bool:
        return False

    def outputs(self) -> list[Tensor]:
        meta = self.method.method_meta()
        tensors, self.results = [], []
        for index, output in enumerate(self.method.get_outputs()):
            with contextlib.suppress(RuntimeError, IndexError):  # Skips an output that is not a tensor.
                tensors.append(describe(f"output{index}", meta.output_tensor_meta(index)))
                # The metadata has the largest possible shape, not the actual one.
                tensors[-1].dims = list(output.shape)
                self.results.append(output)
        return tensors

    def address_of_output(self, index: int) -> int:
        self.contiguous_output = self.numpy.ascontiguousarray(self.results[index])
        return 0 if self.contiguous_output.dtype.hasobject else int(self.contiguous_output.ctypes.data)


if __name__ == "__main__":
    os._exit(Bridge(ExecuTorch).serve())
