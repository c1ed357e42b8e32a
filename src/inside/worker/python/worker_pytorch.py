"""The worker that runs a .pt2 file, or the module that FILE.py:FUNCTION returns, on PyTorch."""

import contextlib
import functools
import importlib.util
import inspect
import itertools
import logging
import os
import sys
import traceback
import zipfile
from pathlib import Path
from typing import Any

from bridge import AGENT, Bridge, RunnerError, Tensor, describe_stack, make_importable, require_version
from compiled_package import CompiledPackage, is_package

OLDEST_VERSION = "2.1"  # It brought torch.export, and the attribute through which modules are marked.
RETURN_HINT = "it must return a module and a tuple or dict of example inputs"


def from_script(model: str) -> tuple[Any, Any]:
    script, _, name = model.rpartition(":")
    sys.path.insert(0, str(Path(script).resolve().parent))
    sys.argv = [script]
    spec: Any = importlib.util.spec_from_file_location("__model__", script)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(Path(script).read_bytes(), script, "exec"), vars(module))
        function = getattr(module, name, None)
        made = function() if callable(function) else None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script]
        where = f"line {lines[-1]}: " if lines else ""
        raise RunnerError(
            "bad-model", f"{where}{type(error).__name__}: {error}", "run it with python to see more"
        ) from error
    if not callable(function):
        raise RunnerError("bad-model", f'it has no function "{name}"', f"name one in the file; {RETURN_HINT}")
    if not (isinstance(made, tuple | list) and len(made) == 2 and callable(made[0])):
        raise RunnerError("bad-model", f"it returned a {type(made).__name__}", RETURN_HINT)
    return made[0], made[1]


class LoggedErrors(logging.Handler):
    """Keeps the exceptions that are logged. torch.export.load logs the real cause, and then raises a vaguer error."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self.errors.append(record.exc_info[1])


def hint_for_refused_export(path: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {Path(name).name for name in archive.namelist()}
    except zipfile.BadZipFile:
        return "it is cut short or damaged; copy or export it again"
    if not names & {"archive_format", "serialized_exported_program.json"}:
        return "it is not from torch.export.save; load it in a function, and run that as FILE.py:FUNCTION"
    return "if it needs operators of another package, import that in a function that loads it: FILE.py:FUNCTION"


def in_callers_place(bound: dict[str, Any], paths_of_sites: dict[int, str], marks: Any) -> Any:
    """A module with several paths takes the one under its caller. `bound` has its marked function for each path."""

    @functools.cache
    def under(caller: int) -> Any:
        prefix = paths_of_sites.get(caller, "")
        below = [path for path in bound if not prefix or path.startswith(prefix + ".")]
        return bound[min(below or bound, key=lambda path: path.count("."))]

    return lambda *arguments, **keywords: under(marks.running_site())(*arguments, **keywords)


def mark_modules(root: Any, marks: Any) -> None:
    """Records a span around each module's calls by setting _compiled_call_impl. A hook would disable fast paths."""
    model = marks.model_of(root)
    paths_of_sites: dict[int, str] = {}
    marked: dict[int, dict[str, Any]] = {}
    for path, module in root.named_modules(remove_duplicate=False):
        site = marks.site_of(path, type(module).__name__, model)
        paths_of_sites[site] = path
        real = module._compiled_call_impl or module._call_impl
        marked.setdefault(id(module), {})[path] = marks.bind(site, model, real)
    for module in root.modules():
        bound = marked[id(module)]
        call = next(iter(bound.values())) if len(bound) == 1 else in_callers_place(bound, paths_of_sites, marks)
        vars(module)["_compiled_call_impl"] = call


def model_behind(function: Any, torch: Any) -> Any:
    """The module that a method belongs to, or the largest that a function refers to. It is None if there is none."""
    values = [function]
    if isinstance(function, functools.partial):
        values += [function.func, *function.args, *function.keywords.values()]
    for value in list(values):
        values.append(getattr(value, "__self__", None))
        with contextlib.suppress(TypeError, ValueError):  # It is no function, or one of its variables has no value.
            used = inspect.getclosurevars(inspect.unwrap(value))
            values += [*used.nonlocals.values(), *used.globals.values()]
    modules = [value for value in values if isinstance(value, torch.nn.Module)]
    return max(modules, key=lambda module: len(list(module.modules())), default=None)


def with_module_marks(flat: Any, marks: Any) -> Any:
    """An exported graph calls no modules, so this wraps each node in a span of the module that it came from."""
    model = marks.model_site("exported", 0)
    for node in [node for node in flat.graph.nodes if node.op == "call_function"]:
        name, kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
        if name.startswith("_empty_nn_module_stack"):  # One of the exporter's own passes added the node.
            name = kind = ""
        kind = str(kind).rpartition(".")[2] or "exported"
        node.target = functools.partial(marks.bind(marks.site_of(name, kind, model), model, node.target))
        node.target.__name__, node.target.__module__ = "in_module", "opscope"
    flat.recompile()
    return flat


def operator_symbols(torch: Any) -> dict[str, str]:
    """The entry points of aten::add.Tensor are the methods of the C++ class at::_ops::add_Tensor."""
    symbols = {}
    for overload in torch._C._dispatch_get_all_op_names():
        if overload.startswith("aten::"):
            cpp_class = overload.removeprefix("aten::").replace(".", "_")
            symbols[f"_ZN2at4_ops{len(cpp_class)}{cpp_class}"] = overload.partition(".")[0]
    return symbols


class PyTorch:
    uses_device = False

    def __init__(self, package: str, threads: int) -> None:
        make_importable(package)
        os.environ["OPSCOPE_MODULES"] = "1"
        os.environ.setdefault("INTEL_LIBITTNOTIFY64", str(AGENT))
        os.environ.setdefault("DNNL_ITT_TASK_LEVEL", "1")
        self.torch = importlib.import_module("torch")
        self.version = str(self.torch.__version__)
        require_version("torch", self.version, OLDEST_VERSION)
        describe_stack(operator_symbols(self.torch), "torch", Path(self.torch.__path__[0]))
        self.trees = importlib.import_module("torch.utils._pytree")
        self.torch.set_num_threads(threads)
        self.marks_ranges = "OPSCOPE_GPU_RANGES" in os.environ and self.torch.cuda.is_available()
        self.torch.manual_seed(0)  # Makes random weights and examples the same in every process.
        self.autocast_type = None
        self.replaced_examples = False
        self.package: CompiledPackage | None = None
        self.model_in_package: str | None = None
        self.newest_compiled = None  # The last function that torch.compile has made.
        self.no_range = contextlib.nullcontext()
        # The helpers that the probe's opscope_modules.py provides. This is None if the worker has no trace.
        self.marks: Any = getattr(self.torch.nn.Module._call_impl, "opscope", None)
        if self.marks:
            self.torch.nn.Module._call_impl = self.marks.real

    def set(self, key: str, value: str) -> None:
        if key == "model":
            self.model_in_package = value
            return
        if key != "precision":
            hint = "it has: precision, model; make other choices in the function that builds the model"
            raise RunnerError("bad-setting", f'PyTorch has no setting "{key}"', hint)
        types = {"model": None, "bf16": self.torch.bfloat16, "fp16": self.torch.float16}
        if value.lower() not in types:
            raise RunnerError("bad-setting", f'precision cannot be "{value}"', f"choose one of: {', '.join(types)}")
        self.autocast_type = types[value.lower()]

    def from_export(self, path: str) -> tuple[Any, Any]:
        logged = LoggedErrors()
        logging.getLogger("torch.export").addHandler(logged)
        try:
            with open(path, "rb") as file:
                exported = self.torch.export.load(file)
        except Exception as error:
            reason = logged.errors[0] if logged.errors else error
            while reason.__cause__:  # The outer errors say only which node was being read.
                reason = reason.__cause__
            cause = f"PyTorch could not load it: {' '.join(str(reason).split())[:300]}"
            raise RunnerError("runtime-failed", cause, hint_for_refused_export(path)) from error
        if exported.example_inputs is None:
            raise RunnerError(
                "bad-model", "it was saved without example inputs", "run it from a function, as FILE.py:FUNCTION"
            )
        self.models = [exported.module()]
        if self.marks:
            self.models.append(with_module_marks(exported.module(), self.marks))
        return tuple(exported.example_inputs)

    def from_package(self, path: str) -> list[Tensor]:
        if self.autocast_type is not None:
            raise RunnerError("bad-setting", "a compiled package has a fixed precision", "compile it in the other one")
        package = self.package = CompiledPackage(path, self.model_in_package, self.torch)
        self.models = [package] * 2
        self.arguments: Any = ((), {})
        self.bound: list[Any] = []
        return [one.declared for one in package.inputs]

    def bind_to_package(self, package: CompiledPackage, data: memoryview, dims: list[int]) -> None:
        dtype = getattr(self.torch, package.inputs[len(self.bound)].declared.type)
        self.bound.append(self.tensor_over(data, dtype, dims).to(package.device))
        if len(self.bound) == len(package.inputs):
            self.arguments, self.bound = (package.prepare(self.bound), {}), []

    def tensor_over(self, data: memoryview, dtype: Any, dims: list[int]) -> Any:
        self.replaced_examples = True
        flat = self.torch.frombuffer(data, dtype=dtype) if data.nbytes else self.torch.empty(0, dtype=dtype)
        return flat.reshape(dims)

    def load(self, model: str) -> list[Tensor]:
        if Path(model).is_file() and is_package(model):
            return self.from_package(model)
        if self.model_in_package is not None:
            raise RunnerError("bad-setting", 'the setting "model" is only for a compiled package', "leave it out")
        if Path(model).is_file():
            examples = self.from_export(model)
        else:
            module, inputs = from_script(model)
            # A plain function has no eval(), and an exported module's eval() raises.
            with contextlib.suppress(AttributeError, NotImplementedError):
                module.eval()
            root = module if isinstance(module, self.torch.nn.Module) else model_behind(module, self.torch)
            if self.marks and root is not None:
                mark_modules(root, self.marks)
            self.models = [module] * 2
            positional = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
            examples = ((), dict(inputs)) if hasattr(inputs, "keys") else (positional, {})
        self.torch.set_grad_enabled(False)
        self.leaves, self.structure = self.trees.tree_flatten(examples)
        self.arguments = examples
        self.example_leaves = list(self.leaves)
        places = [place for place, leaf in enumerate(self.leaves) if isinstance(leaf, self.torch.Tensor)]
        self.unbound = itertools.cycle(places)
        names = {id(value): name for name, value in examples[1].items()}
        tensors = [self.leaves[place] for place in places]
        if self.autocast_type is not None:
            device = tensors[0].device.type if tensors else "cpu"
            self.torch.autocast(device, self.autocast_type).__enter__()
        return [self.describe(names.get(id(leaf), f"input{i}"), leaf) for i, leaf in enumerate(tensors)]

    def describe(self, name: str, tensor: Any) -> Tensor:
        if tensor.device.type not in ("cpu", "cuda"):
            raise RunnerError(
                "unsupported", f"{name} is on {tensor.device}, which run cannot wait for", "use the CPU or CUDA"
            )
        return Tensor(name, str(tensor.dtype).removeprefix("torch."), list(tensor.shape))

    def bind(self, data: memoryview, dims: list[int], given: bool) -> bool:
        self.result = None  # Freeing another example's outputs is no part of the next run.
        if self.package is not None:
            self.bind_to_package(self.package, data, dims)
            return given
        place = next(self.unbound)
        leaf = example = self.example_leaves[place]
        is_example = not given and dims == list(example.shape)
        if is_example:
            with contextlib.suppress(RuntimeError, ValueError):  # An empty or sparse tensor cannot be copied.
                self.torch.frombuffer(data, dtype=example.dtype).copy_(example.reshape(-1))
        else:
            leaf = self.tensor_over(data, example.dtype, dims).to(example.device)
        if leaf is not self.leaves[place]:
            self.leaves[place] = leaf
            self.arguments = self.trees.tree_unflatten(self.leaves, self.structure)
        return given or is_example

    def wait_for_gpus(self) -> None:
        """Waiting for a GPU that is not in use would create a context on it, which takes much of its memory."""
        for gpu in range(self.torch.cuda.device_count()):
            if self.torch._C._cuda_hasPrimaryContext(gpu):
                self.torch.cuda.synchronize(gpu)

    def compiled_in_last_run(self) -> bool:
        frames = sys.modules.get("torch._dynamo.convert_frame")
        newest = frames.output_codes.seen[-1] if frames is not None and frames.output_codes.seen else None
        earlier, self.newest_compiled = self.newest_compiled, newest
        return newest is not None and newest is not earlier

    def invoke(self, profiled: bool) -> None:
        self.result = None
        cuda = self.torch.cuda
        try:
            # Collecting GPU metrics by range takes several passes, which needs an outermost range that repeats.
            with cuda.nvtx.range("run") if profiled and self.marks_ranges else self.no_range:
                self.result = self.models[profiled](*self.arguments[0], **self.arguments[1])
            self.uses_device = cuda.is_initialized()
            if self.uses_device:
                self.wait_for_gpus()
        except Exception as error:
            cause = f"it failed with its inputs: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
            hint = "it fails on its own example inputs; run it with python to see more"
            if self.replaced_examples:
                hint = "it may not take these sizes or values; try without --shape and --input"
            elif self.autocast_type is not None:
                hint = "it may not run under autocast; try without --set precision"
            raise RunnerError("runtime-failed", cause, hint) from error

    def outputs(self) -> list[Tensor]:
        self.results = [leaf for leaf in self.trees.tree_leaves(self.result) if isinstance(leaf, self.torch.Tensor)]
        return [self.describe(f"output{i}", tensor) for i, tensor in enumerate(self.results)]

    def address_of_output(self, index: int) -> int:
        self.contiguous_output = self.results[index].cpu().contiguous()
        return int(self.contiguous_output.data_ptr())


if __name__ == "__main__":
    os._exit(Bridge(PyTorch).serve())
