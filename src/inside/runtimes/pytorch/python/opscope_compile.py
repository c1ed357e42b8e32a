"""Runs inside a recorded program, and tells the agent what torch.compile does.

It changes none of the compiler's settings, so the same code is generated, under the same keys in the cache.
"""

import collections
import contextlib
import ctypes
import functools
import inspect
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from opscope_imports import encoded
from opscope_origins import Node, calls_external, modules_of_calls, nodes_of
from opscope_paths import paths_of_nodes
from opscope_wrapper import CALLS, Call, Wrapper

Text, Address = ctypes.c_char_p, ctypes.c_void_p
# The addresses of the functions in torch_compile.cc.
DEFINE_KERNEL, DEFINE_CALL, BIND, DESCRIBE_TENSORS, MARK, BEGIN, END, ADD_BREAK, REPORT = globals()["ADDRESSES"]
define_kernel = ctypes.PYFUNCTYPE(Address, Text, Text)(DEFINE_KERNEL)
define_call = ctypes.PYFUNCTYPE(Address, Text, Text, Text, Text, Address, ctypes.c_bool)(DEFINE_CALL)
bind_call = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(BIND)
describe_tensors = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_size_t)(DESCRIBE_TENSORS)
mark_region = ctypes.PYFUNCTYPE(None, Text, ctypes.c_bool)(MARK)
begin_compilation = ctypes.PYFUNCTYPE(Address, Text)(BEGIN)
end_compilation = ctypes.PYFUNCTYPE(None, Address, Text)(END)
add_graph_break = ctypes.PYFUNCTYPE(None, Text)(ADD_BREAK)
report_failure = ctypes.PYFUNCTYPE(None, Text)(REPORT)

LONGEST_REASON = 200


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
    is_active = False


compiling = Compiling()
first_class: list[type] = []
wrapped_models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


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
    convolutions = [call for call in reversed(wrapper.calls) if calls_external(call, "conv") and call in modules]
    served = {producer: modules[call][0] for call in convolutions for producer in call.producers}
    kernels = {name: define_kernel(encoded(name), encoded(kernel.source)) for name, kernel in wrapper.kernels.items()}
    is_fixed = not wrapper.has_symbolic_sizes()
    find_tensor_layout()

    def replacement_of(call: Call, function: Any) -> Any:
        paths = modules.get(call)
        counts[key := (call.callee, paths[0] if paths else "")] += 1
        texts = (f"{call.callee} {counts[key]}", "\n".join(paths) if paths else None, compiling.owner, served.get(call))
        return bind_call((define_call(*map(encoded, texts), kernels.get(call.callee), is_fixed), function))

    wrapper.redirect(replacement_of)
    return wrapper.calls_only_python()


def record_new_wrappers(earlier: list[Any], nodes: dict[str, Node]) -> bool:
    """Returns whether there are any, and all their calls will be recorded."""
    seen = [record_calls(module, nodes) for module in loaded_wrappers() if module not in earlier]
    return bool(seen) and all(seen)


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
            is_seen = record_new_wrappers(earlier, nodes)
        compiling.sees_all_calls &= is_seen
        return compiled

    return call_user_compiler


def with_reason(place: str, reason: object) -> bytes | None:
    return encoded(f"{place}: {str(reason).strip().splitlines()[0][:LONGEST_REASON]}")


def note_graph_break(stack: Any, reason: object) -> None:
    if str(reason).startswith("generic_jump"):
        reason = "a branch depends on a value that is not known while compiling"
    if stack:
        add_graph_break(with_reason(f"{stack[-1].filename}:{stack[-1].lineno}", reason))


def known_graph_breaks() -> list[Any]:
    return list(getattr(sys.modules["torch._dynamo.utils"], "graph_break_reasons", ()))


def note_graph_breaks(first: int) -> None:
    for reason in known_graph_breaks()[first:]:
        note_graph_break(reason.user_stack, reason.reason)


def owner_of(variables: dict[str, Any]) -> str:
    kind = type(variables.get("self"))
    first_class[:] = first_class or [kind]
    return kind.__name__ if kind is not first_class[0] and issubclass(kind, sys.modules["torch"].nn.Module) else ""


def is_pytorchs(code: CodeType) -> bool:
    return code.co_filename.startswith(sys.modules["torch"].__path__[0] + "/")


def wrapped_model(code: CodeType, variables: dict[str, Any]) -> Any:
    """Dynamo compiles some models, such as a Sequential, through one function of its own that they all share."""
    return variables.get("fn") if is_pytorchs(code) and code.co_name == "inner" else None


def place_of(code: CodeType, model: Any) -> str:
    if model is None:
        # The code after a graph break is a function of its own, which is named after the original.
        function = re.sub(r"^torch_dynamo_resume_in_(.*)_at_\d+$", r"\1", code.co_name)
        return f"{function} at {code.co_filename}:{code.co_firstlineno}"
    caller = sys._getframe()
    while is_pytorchs(caller.f_code) and caller.f_back is not None:
        caller = caller.f_back
    return f"{type(model).__name__} at {caller.f_code.co_filename}:{caller.f_lineno}"


def reason_for_recompiling(model: Any) -> str | None:
    if model is not None:
        is_new = id(model) not in wrapped_models
        with contextlib.suppress(TypeError):  # Not every callable can have a weak reference.
            wrapped_models[id(model)] = model
        if is_new:
            return None
    metrics = sys.modules["torch._dynamo.utils"].get_compilation_metrics()
    reason = getattr(metrics[-1], "recompile_reason", None) if metrics else None
    return reason and re.sub(r"^[\d/]+: |  # .*", "", reason)


def with_span(real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def _compile(code: CodeType, names: Any, variables: dict[str, Any], *arguments: Any, **keywords: Any) -> Any:
        outer = compiling.owner, compiling.sees_all_calls, compiling.is_active
        model = wrapped_model(code, variables)
        place, earlier_breaks = place_of(code, model), len(known_graph_breaks())
        compiling.owner, compiling.sees_all_calls, compiling.is_active = owner_of(variables), True, True
        span, name = begin_compilation(encoded(place)), None
        try:
            result = real(code, names, variables, *arguments, **keywords)
            guarded = getattr(result, "guarded_code", result)
            mark_region(encoded(getattr(guarded, "trace_annotation", "")), compiling.sees_all_calls)
            return result
        except Exception as error:
            # Dynamo gives up on a function that breaks inside a loop, and runs it eagerly. With fullgraph, it raises.
            with harmless():
                given = inspect.signature(real).bind(code, names, variables, *arguments, **keywords).arguments
                if type(error).__name__ == "Unsupported" and not given["one_graph"]:
                    note_graph_break(getattr(error, "real_stack", None), error)
            raise
        finally:
            with harmless():
                note_graph_breaks(earlier_breaks)
                if reason := reason_for_recompiling(model):
                    name = with_reason(place, reason)
            end_compilation(span, name)
            compiling.owner, compiling.sees_all_calls, compiling.is_active = outer

    return _compile


def with_span_of_its_own(real: Callable[..., Any]) -> Callable[..., Any]:
    """Inductor also runs without Dynamo: for a package, and for a backward graph when that is first needed."""

    @functools.wraps(real)
    def _compile_fx_inner(*arguments: Any, **keywords: Any) -> Any:
        if compiling.is_active:
            return real(*arguments, **keywords)
        earlier, span = loaded_wrappers(), begin_compilation(b"Inductor")
        try:
            compiled = real(*arguments, **keywords)
            with harmless():
                record_new_wrappers(earlier, {})
            return compiled
        finally:
            end_compilation(span, None)

    return _compile_fx_inner


def record_earlier_graphs(frames: Any) -> None:
    """Their traced graphs are gone, so the calls have no modules."""
    sees_all_calls = record_new_wrappers([], {})
    entries_of = sys.modules["torch"]._C._dynamo.eval_frame._debug_get_cache_entry_list
    innermost = sys.modules["torch._dynamo.eval_frame"].innermost_fn
    for code in filter(None, (reference() for reference in frames.input_codes.seen)):
        for entry in entries_of(code):
            is_inductor = getattr(innermost(entry.backend), "compiler_name", "") == "inductor"
            mark_region(encoded(entry.trace_annotation), is_inductor and sees_all_calls)
    note_graph_breaks(0)


def watch_dynamo() -> None:
    with harmless():
        frames: Any = sys.modules["torch._dynamo.convert_frame"]
        graph = sys.modules["torch._dynamo.output_graph"].OutputGraph
        frames._compile = with_span(frames._compile)
        graph.call_user_compiler = with_recorded_calls(graph.call_user_compiler)
        if frames.input_codes.seen:
            record_earlier_graphs(frames)


def watch_inductor() -> None:
    with harmless():
        inductor: Any = sys.modules["torch._inductor.compile_fx"]
        inductor._compile_fx_inner = with_span_of_its_own(inductor._compile_fx_inner)
