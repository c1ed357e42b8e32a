"""Reads the inputs of an AOTInductor package, and runs it.

A package has no example inputs, and by default it checks none: one of the wrong shape makes it read out of bounds. But
its C++ source has the checks, so they are read from there and made here.
"""

import ctypes
import importlib
import json
import os
import platform
import re
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from bridge import RunnerError, Tensor

OWN_FUNCTION_HINT = "load it with torch._inductor.aoti_load_package in a function, and run that as FILE.py:FUNCTION"


@dataclass
class Input:
    declared: Tensor
    bounds: dict[int, tuple[int, int | None]]  # The least and the greatest size of each free axis.
    strides: dict[int, int]  # Those that are fixed.

    def check(self, dims: list[int]) -> None:
        for axis, (least, most) in self.bounds.items():
            # The compiler assumes that a free size is at least 2, but its code is right for 1 too.
            if dims[axis] < (1 if least == 2 else least) or (most is not None and dims[axis] > most):
                allowed = f"from {least} to {most}" if most is not None else f"of at least {least}"
                message = f'input "{self.declared.name}" has the size {dims[axis]} at axis {axis}'
                raise RunnerError("bad-input", message, f"the package was compiled for sizes {allowed}")

    def laid_out(self, tensor: Any, torch: Any) -> Any:
        formats = {4: [torch.channels_last], 5: [torch.channels_last_3d]}.get(tensor.dim(), [])
        for candidate in [tensor, *(tensor.contiguous(memory_format=layout) for layout in formats)]:
            if all(candidate.stride(axis) == step or tensor.size(axis) == 1 for axis, step in self.strides.items()):
                return candidate
        if len(self.strides) < tensor.dim() or 0 in self.strides.values():
            message = f'input "{self.declared.name}" was compiled with unusual strides'
            raise RunnerError("unsupported", message, OWN_FUNCTION_HINT)
        strides = [self.strides[axis] for axis in range(tensor.dim())]
        return torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype, device=tensor.device).copy_(tensor)


def numbers_by_axis(pattern: str, text: str) -> dict[int, int]:
    return {int(found["axis"]): int(found["number"]) for found in re.finditer(pattern, text)}


def formulas_of(variable: str, rank: int, source: str) -> list[str]:
    """Each size in terms of the package's symbols, as in "2*s7". Some releases state only where a symbol first is."""
    stated = re.search(rf"assert_size_stride\({variable}, {{(.*?)}}", source)
    sizes = re.sub(r"(\d)L+", r"\1", stated[1]).split(", ") if stated else []
    if len(sizes) != rank:
        first = {int(axis): name for name, axis in re.findall(rf"int64_t (s\d+) = {variable}_size\[(\d+)]", source)}
        sizes = [first.get(axis, "") for axis in range(rank)]
    return [size if "s" in size and re.fullmatch(r"[s\d*+() -]+", size) else "" for size in sizes]


def can_all_hold(equations: list[tuple[str, int]]) -> bool:
    """Each is a formula and the size that it must have."""
    if all(formula.isidentifier() for formula, _ in equations):
        return len(set(equations)) == len(dict(equations))
    sympy = importlib.import_module("sympy")  # PyTorch depends on it.
    solutions = sympy.solve([sympy.sympify(formula) - size for formula, size in equations], dict=True)
    return any(all(value.is_integer is not False for value in solution.values()) for solution in solutions)


def read_input(name: str, check: str, source: str) -> Input | None:
    declared = re.search(r"(\w+)_expected_dtype = aoti_torch_dtype_(\w+)\(", check)
    if declared is None:
        return None
    sizes = numbers_by_axis(r"if \((?P<number>\d+)L? != \w+_size\[(?P<axis>\d+)]", check)
    least = numbers_by_axis(r"_size\[(?P<axis>\d+)] < (?P<number>\d+)", check)
    most = numbers_by_axis(r"_size\[(?P<axis>\d+)] > (?P<number>\d+)", check)
    strides = numbers_by_axis(r"if \((?P<number>\d+)L? != \w+_stride\[(?P<axis>\d+)]", check)
    rank = max([-1, *sizes, *least, *most, *strides]) + 1
    dims = [sizes.get(axis, -1) for axis in range(rank)]
    bounds = {axis: (least.get(axis, 0), most.get(axis)) for axis in range(rank) if axis not in sizes}
    return Input(Tensor(name, declared[2], dims, formulas_of(declared[1], rank, source)), bounds, strides)


def folders_of_models(archive: zipfile.ZipFile) -> dict[str, str]:
    found = (re.match(r"(?:.*/)?data/aotinductor/([^/]+)/", name) for name in archive.namelist())
    return {match[1]: match[0] for match in found if match}


def is_package(path: str) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(folders_of_models(archive))
    except zipfile.BadZipFile:
        return False


def check_machine(metadata: dict[str, str], torch: Any) -> None:
    machine, instructions = metadata.get("AOTI_MACHINE", platform.machine()), metadata.get("AOTI_CPU_ISA", "")
    lacks_avx512 = "AVX512" in instructions and torch.backends.cpu.get_cpu_capability() != "AVX512"
    if machine != platform.machine() or (lacks_avx512 and metadata.get("AOTI_DEVICE_KEY") == "cpu"):
        message = f"it was compiled for {machine} {instructions}".strip() + ", which this processor cannot run"
        raise RunnerError("unsupported", message, "compile the package on this kind of machine")


def settle_threads(source: str, torch: Any) -> None:
    """The compiler usually writes its own number of threads into the kernels, which then ignore PyTorch's setting.

    Plain loops are right on one thread too. A generated matrix product may divide its work by that number.
    """
    fixed = {int(count) for count in re.findall(r"omp parallel.* num_threads\((\d+)\)", source)}
    if fixed <= {torch.get_num_threads()}:
        return
    if torch.get_num_threads() > 1 or "micro_gemm" in source:
        raise RunnerError("bad-setting", f"its kernels always use {max(fixed)} threads", f"add --threads {max(fixed)}")
    ctypes.CDLL(torch._C.__file__).omp_set_max_active_levels(0)


class CompiledPackage:
    def __init__(self, path: str, model: str | None, torch: Any) -> None:
        with zipfile.ZipFile(path) as archive:
            folders = folders_of_models(archive)
            model = model or ("model" if len(folders) > 1 else next(iter(folders)))
            if model not in folders:
                hint = f"choose one with --set model=NAME: {', '.join(folders)}"
                raise RunnerError("bad-setting", f'the package has no model "{model}"', hint)
            files = [name for name in archive.namelist() if name.startswith(folders[model])]
            if not any(name.endswith(".so") for name in files):
                raise RunnerError("bad-model", "the package has only source code", "make it without package_cpp_only")
            metadata: Any = next(
                (json.loads(archive.read(name)) for name in files if name.endswith("_metadata.json")), {}
            )
            sources = [archive.read(name).decode() for name in files if PurePosixPath(name).suffix == ".cpp"]
        check_machine(metadata, torch)
        settle_threads("".join(sources), torch)
        self.torch = torch
        self.device = metadata.get("AOTI_DEVICE_KEY", "cpu")
        self.load(path, model)
        self.inputs = self.read_inputs(next((text for text in sources if "::run_impl(" in text), ""))

    def load(self, path: str, model: str) -> None:
        """aoti_load_package would run a compiler to test the processor, so this uses the class behind it.

        That unpacks the package, and would leave the files behind when the worker is killed. A GPU's kernels are read
        during the first run, and all else at once.
        """
        self.unpacked = tempfile.TemporaryDirectory()
        usual_folder = tempfile.gettempdir()
        os.environ["TMPDIR"] = self.unpacked.name
        try:
            self.loader = self.torch._C._aoti.AOTIModelPackageLoader(path, model, False)
        except RuntimeError as error:
            self.unpacked.cleanup()
            cause = f"PyTorch could not load it: {' '.join(str(error).split())[:300]}"
            raise RunnerError("runtime-failed", cause, "use the release of PyTorch that compiled it") from error
        finally:
            os.environ["TMPDIR"] = usual_folder
        self.has_files = self.device != "cpu"
        if not self.has_files:
            self.unpacked.cleanup()

    def names_of_inputs(self, count: int) -> list[str]:
        trees = self.torch.utils._pytree
        structure = trees.treespec_loads(self.loader.get_call_spec()[0])
        # The structure also has the arguments that are no tensors, but does not say which those are.
        keywords = trees.tree_unflatten(range(count), structure)[1] if structure.num_leaves == count else {}
        named = {place: name for name, place in keywords.items() if isinstance(place, int)}
        return [named.get(place, f"input{place}") for place in range(count)]

    def read_inputs(self, source: str) -> list[Input]:
        count = len(re.findall(r"inputs_info_\[\d+]\.name = ", source))
        checks = dict(re.findall(r"void check_input_(\d+)\((.*?)\n}", source, re.DOTALL))
        names = self.names_of_inputs(count)
        inputs = [read_input(name, checks.get(str(place), ""), source) for place, name in enumerate(names)]
        if not source or None in inputs:
            raise RunnerError("bad-model", "the package does not describe its inputs", OWN_FUNCTION_HINT)
        return [one for one in inputs if one]

    def prepare(self, tensors: list[Any]) -> list[Any]:
        equations: list[tuple[str, int]] = []
        for one, tensor in zip(self.inputs, tensors, strict=True):
            one.check(list(tensor.shape))
            equations += [pair for pair in zip(one.declared.symbols or (), tensor.shape, strict=True) if pair[0]]
        if not can_all_hold(equations):
            given = ", ".join(f"{formula} = {size}" for formula, size in dict.fromkeys(equations))
            hint = "the package was compiled for free sizes that depend on each other"
            raise RunnerError("bad-input", f"the inputs' sizes do not fit together: {given}", hint)
        return [one.laid_out(tensor, self.torch) for one, tensor in zip(self.inputs, tensors, strict=True)]

    def __call__(self, *tensors: Any) -> Any:
        outputs = self.loader.run(tensors)
        if self.has_files:
            self.has_files = False
            self.unpacked.cleanup()
        return outputs
