"""The interface of a runner that is written in Python, and the bridge that lets worker/python.cc call one."""

import ctypes
import faulthandler
import re
import signal
import sys
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from os import fsdecode, fsencode
from pathlib import Path
from typing import Any, Protocol

AGENT = Path(__file__).parents[2] / "libopscope.so.1"
LIBRARY = Path(__file__).parents[1] / "worker-python.so"
ONNX_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7, "bool": 9}
ONNX_TYPES |= {"float16": 10, "float64": 11, "uint32": 12, "uint64": 13, "bfloat16": 16}
MFD_CLOEXEC = 1


class RunnerError(Exception):
    """An expected failure. Its arguments are an error id from docs/diagnostics.md, a message and a hint."""


@dataclass
class Tensor:
    name: str
    type: str  # The element type, as NumPy spells it.
    dims: Sequence[int]  # Those of an example, unless there are `symbols`.
    symbols: Sequence[str] | None = None  # A name for each dimension. The negative ones are then free, and no others.


def make_importable(package: str) -> None:
    if str(Path(package).parent) not in sys.path:
        sys.path.insert(0, str(Path(package).parent))


def require_version(package: str, found: str, needed: str) -> None:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:2]]

    if numbers(found) and numbers(found) < numbers(needed):
        message = f"{package} {found} is too old; opscope needs {needed} or later"
        raise RunnerError("runtime-missing", message, f"upgrade it: pip install '{package}>={needed}'")


def describe_stack(operator_symbols: dict[str, str], library_word: str, package: Path) -> None:
    """Lets the worker say where an interrupted run is. runner/python_stack.h explains the arguments."""
    traceback_signal = signal.SIGRTMIN + 8
    # A Python that was built for an old glibc, such as conda-forge's 3.10, has no os.memfd_create.
    traceback_fd = ctypes.CDLL(None).memfd_create(b"traceback", MFD_CLOEXEC)
    faulthandler.register(traceback_signal, traceback_fd, all_threads=False)
    symbols = "\n".join(f"{prefix}={name}" for prefix, name in operator_symbols.items())
    # faulthandler writes characters outside ASCII as escapes.
    folders = f"{package}/\n{Path(__file__).parent}/".encode("ascii", "backslashreplace")
    ctypes.PyDLL(str(LIBRARY)).opscope_python_describe_stack(
        symbols.encode(), library_word.encode(), traceback_signal, traceback_fd, folders
    )


class Runner(Protocol):
    version: str
    uses_device: bool

    def set(self, key: str, value: str) -> None: ...
    def load(self, model: str) -> list[Tensor]: ...
    def bind(self, data: memoryview, dims: list[int], given: bool) -> bool:
        """Binds the next input. If the user gave no values, it may write the model's example into `data`.

        After the last input, the next call binds the first one again, for another example.
        Returns whether the values are real ones rather than generated ones.
        """

    def invoke(self, profiled: bool) -> None: ...
    def compiled_in_last_run(self) -> bool:
        """Such a run is left out of the latency. This is asked once after each run, outside its time."""

    def outputs(self) -> list[Tensor]: ...
    def address_of_output(self, index: int) -> int:
        """Returns the address of the output's elements, in C order. It is valid until the next call."""


class Bridge:
    def __init__(self, start: Callable[[str, int], Runner]) -> None:
        # Load the agent with global symbols, because otherwise it is not notified of libraries that load later.
        ctypes.CDLL(str(AGENT), ctypes.RTLD_GLOBAL)
        self.library = ctypes.PyDLL(str(LIBRARY))
        self.start = start

    def set_error(self, error_id: str, message: str, hint: str) -> None:
        self.library.opscope_python_set_error(fsencode(error_id), fsencode(message), fsencode(hint))

    def declare(self, tensors: list[Tensor]) -> None:
        for tensor in tensors:
            dims = (c_int64 * len(tensor.dims))(*tensor.dims)
            kind = ONNX_TYPES.get(tensor.type, 0)
            symbols = None if tensor.symbols is None else "\n".join(tensor.symbols).encode()
            self.library.opscope_python_declare(fsencode(tensor.name), kind, dims, c_size_t(len(dims)), symbols)

    def step(self, work: Callable[..., None], *parameters: Any) -> Any:
        def guarded(*arguments: Any) -> int:
            try:
                work(*arguments)
            except RunnerError as error:
                self.set_error(*error.args)
                return 1
            except Exception as error:
                error_id = "runtime-missing" if isinstance(error, ImportError) else "runtime-failed"
                message = " ".join(f"{type(error).__name__}: {error}".split())
                self.set_error(error_id, message, "opscope doctor checks the installation")
                return 1
            return 0

        return ctypes.PYFUNCTYPE(c_int, *parameters)(guarded)

    def prepare(self, library: bytes, threads: int) -> None:
        self.runner = self.start(fsdecode(library), threads)
        self.library.opscope_python_set_version(fsencode(self.runner.version))

    def bind(self, data: int, size: int, dims: Any, rank: int, given: Any) -> None:
        memory = memoryview((ctypes.c_char * size).from_address(data))
        given[0] = self.runner.bind(memory, dims[:rank] if rank else [], given[0])

    def ask_if_compiled(self, compiled: Any) -> None:
        compiled[0] = self.runner.compiled_in_last_run()

    def finish(self, used_device: Any) -> None:
        used_device[0] = self.runner.uses_device
        self.declare(self.runner.outputs())

    def locate(self, index: int, data: Any) -> None:
        data[0] = self.runner.address_of_output(index)

    def serve(self) -> int:
        steps = [
            self.step(self.prepare, c_char_p, c_int),
            self.step(lambda key, value: self.runner.set(fsdecode(key), fsdecode(value)), c_char_p, c_char_p),
            self.step(lambda model: self.declare(self.runner.load(fsdecode(model))), c_char_p),
            self.step(self.bind, c_void_p, c_size_t, POINTER(c_int64), c_size_t, POINTER(c_bool)),
            self.step(lambda profiled: self.runner.invoke(profiled), c_bool),
            self.step(self.ask_if_compiled, POINTER(c_bool)),
            self.step(self.finish, POINTER(c_bool)),
            self.step(self.locate, c_size_t, POINTER(c_void_p)),
        ]
        table = (c_void_p * len(steps))(*(ctypes.cast(step, c_void_p) for step in steps))
        return int(self.library.opscope_python_serve(table))
