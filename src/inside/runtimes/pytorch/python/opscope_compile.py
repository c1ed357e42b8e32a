"""Runs inside a recorded program, and tells the agent what torch.compile does.

It changes none of the compiler's settings, so the same code is generated, under the same keys in the cache.
"""

import collections
import contextlib
import ctypes
import functools
import re
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from opscope_imports import when_imported
from opscope_origins import Node, modules_of_calls, nodes_of
from opscope_paths import paths_of_nodes
from opscope_wrapper import CALLS, Call, Wrapper

Text, Address = ctypes.c_char_p, ctypes.c_void_p
# The addresses of the functions in torch_compile.cc.
DEFINE, BIND, DESCRIBE_TENSORS, MARK, BEGIN, END, ADD_BREAK, REPORT = globals()["ADDRESSES"]
define_call = ctypes.PYFUNCTYPE(Address, Text, Text, Text, Text, Text)(DEFINE)
bind_call = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(BIND)
describe_tensors = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_size_t)(DESCRIBE_TENSORS)
mark_region = ctypes.PYFUNCTYPE(None, Text, ctypes.c_bool)(MARK)
begin_compilation = ctypes.PYFUNCTYPE(Address, Text)(BEGIN)
end_compilation = ctypes.PYFUNCTYPE(None, Address, Text)(END)
add_graph_break = ctypes.PYFUNCTYPE(None, Text)(ADD_BREAK)
report_failure = ctypes.PYFUNCTYPE(None, Text)(REPORT)

LONGEST_REASON = 200


def encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="backslashreplace")


@contextlib.contextmanager
def harmless() -> Iterator[None]:
    """These parts of PyTorch are private. If they have changed, the program goes on and the report says so."""
    try:
        yield
    except Exception as error:
        report_failure(encoded(f"it cannot follow this release of torch.compile ({type(error).__name__}: {error})"))


class Compiling(threading.local):
    owner = ""  # The class whose method is being compiled, unless that of the first compiled function.
    sees_all_calls = True


compiling = Compiling()
first_class: list[type] = []


@functools.cache
def find_tensor_layout() -> None:
    base = sys.modules["torch"]._C.TensorBase
    tensor = base._make_subclass(sys.modules["torch"].Tensor, base.__new__(sys.modules["torch"].Tensor))
    words = (ctypes.c_size_t * (base.__basicsize__ // ctypes.sizeof(ctypes.c_size_t))).from_address(id(tensor))
    describe_tensors(base, list(words).index(tensor._cdata))


def loaded_wrappers() -> list[Any]:
    cache = getattr(sys.modules.get("torch._inductor.codecache"), "PyCodeCache", None)
    return [module for module in getattr(cache, "modules", ()) if "call" in vars(module) and CALLS not in vars(module)]


def record_calls(module: Any, nodes: dict[str, Node]) -> bool:
    """Returns whether all the calls of this wrapper will be recorded."""
    wrapper = Wrapper(module)
    modules = modules_of_calls({} if wrapper.is_backward() else nodes, wrapper.calls)
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    find_tensor_layout()

    def replacement_of(call: Call, function: Any) -> Any:
        paths = modules.get(call)
        counts[key := (call.callee, paths[0] if paths else "")] += 1
        kernel = None if call.source is None else call.callee
        texts = (f"{call.callee} {counts[key]}", paths and "\n".join(paths), compiling.owner, kernel, call.source)
        return bind_call((define_call(*(encoded(text) for text in texts)), function))  # type: ignore[arg-type]

    wrapper.redirect(replacement_of)
    return wrapper.calls_only_python()


def with_recorded_calls(real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def call_user_compiler(self: Any, graph_module: Any, *arguments: Any, **keywords: Any) -> Any:
        nodes: dict[str, Node] = {}
        earlier: list[Any] = []
        with harmless():
            earlier = loaded_wrappers()
            nodes = nodes_of(
                graph_module.graph, paths_of_nodes(graph_module.graph, self.local_scope, self.global_scope)
            )
        compiled = real(self, graph_module, *arguments, **keywords)
        is_seen = False
        with harmless():
            seen = [record_calls(module, nodes) for module in loaded_wrappers() if module not in earlier]
            is_seen = bool(seen) and all(seen)
        compiling.sees_all_calls &= is_seen
        return compiled

    return call_user_compiler


def with_reason(place: str, reason: object) -> bytes | None:
    return encoded(f"{place}: {str(reason).strip().splitlines()[0][:LONGEST_REASON]}")


def note_graph_break(stack: Any, reason: object) -> None:
    if stack:
        add_graph_break(with_reason(f"{stack[-1].filename}:{stack[-1].lineno}", reason))


def note_graph_breaks(first: int) -> None:
    for reason in sys.modules["torch._dynamo.utils"].graph_break_reasons[first:]:
        note_graph_break(reason.user_stack, reason.reason)


def owner_of(variables: dict[str, Any]) -> str:
    kind = type(variables.get("self"))
    first_class[:] = first_class or [kind]
    return kind.__name__ if kind is not first_class[0] and issubclass(kind, sys.modules["torch"].nn.Module) else ""


def with_span(real: Callable[..., Any]) -> Callable[..., Any]:
    utils = sys.modules["torch._dynamo.utils"]

    @functools.wraps(real)
    def _compile(code: CodeType, names: Any, variables: dict[str, Any], *arguments: Any, **keywords: Any) -> Any:
        # The code after a graph break is a function of its own, which is named after the original.
        function = re.sub(r"^torch_dynamo_resume_in_(.*)_at_\d+$", r"\1", code.co_name)
        place = f"{function} at {code.co_filename}:{code.co_firstlineno}"
        outer = compiling.owner, compiling.sees_all_calls
        compiling.owner, compiling.sees_all_calls = owner_of(variables), True
        earlier_breaks = len(utils.graph_break_reasons)
        span = begin_compilation(encoded(place))
        name = None
        try:
            result = real(code, names, variables, *arguments, **keywords)
            guarded = getattr(result, "guarded_code", result)
            mark_region(encoded(getattr(guarded, "trace_annotation", "")), compiling.sees_all_calls)
            return result
        except Exception as error:
            # Dynamo gives up on a function that breaks inside a loop, and runs it eagerly.
            if type(error).__name__ == "Unsupported":
                note_graph_break(getattr(error, "real_stack", None), error)
            raise
        finally:
            with harmless():
                note_graph_breaks(earlier_breaks)
                metrics = utils.get_compilation_metrics()[-1:]
                if reason := metrics and getattr(metrics[0], "recompile_reason", None):
                    name = with_reason(place, re.sub(r"^[\d/]+: |  # .*", "", reason))
            end_compilation(span, name)
            compiling.owner, compiling.sees_all_calls = outer

    return _compile


def record_earlier_graphs(frames: Any) -> None:
    """Their traced graphs are gone, so the calls have no modules."""
    seen = [record_calls(module, {}) for module in loaded_wrappers()]
    entries_of = sys.modules["torch"]._C._dynamo.eval_frame._debug_get_cache_entry_list
    innermost = sys.modules["torch._dynamo.eval_frame"].innermost_fn
    for code in filter(None, (reference() for reference in frames.input_codes.seen)):
        for entry in entries_of(code):
            is_inductor = getattr(innermost(entry.backend), "compiler_name", "") == "inductor"
            mark_region(encoded(entry.trace_annotation), is_inductor and all(seen))
    note_graph_breaks(0)


def install() -> None:
    with harmless():
        frames: Any = sys.modules["torch._dynamo.convert_frame"]
        graph = sys.modules["torch._dynamo.output_graph"].OutputGraph
        frames._compile = with_span(frames._compile)
        graph.call_user_compiler = with_recorded_calls(graph.call_user_compiler)
        if frames.input_codes.seen:
            record_earlier_graphs(frames)


when_imported("torch._dynamo.convert_frame", install)
