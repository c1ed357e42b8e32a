"""Runs inside a recorded program and reports each call of a module to the agent.

It wraps Module._call_impl. Forward hooks would be simpler, but a module that has hooks leaves its fast path.
"""

import collections
import contextlib
import ctypes
import functools
import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FrameType, SimpleNamespace
from typing import Any

from opscope_imports import encoded, when_imported

Id = ctypes.c_uint32
# The addresses of the functions in modules.cc and module_calls.cc.
DEFINE, RUNNING, IS_OVER, KEEP_INSTALLER, NEW_MARK, BIND, BIND_ANY, FORGET = globals()["ADDRESSES"]
define = ctypes.PYFUNCTYPE(Id, ctypes.c_char_p, ctypes.c_char_p, Id, Id)(DEFINE)
running_site = ctypes.PYFUNCTYPE(Id)(RUNNING)
is_recording_over = ctypes.PYFUNCTYPE(ctypes.c_bool)(IS_OVER)
keep_installer = ctypes.PYFUNCTYPE(None, ctypes.py_object)(KEEP_INSTALLER)
new_mark = ctypes.PYFUNCTYPE(ctypes.c_void_p, Id, Id)(NEW_MARK)
bind_to_module = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(BIND)
bind_to_any_module = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(BIND_ANY)
forget_callees = ctypes.PYFUNCTYPE(None)(FORGET)

# After so many modules of one class had no parent, the search ends for that class. A program may create one for each
# call, as it does with a loss.
MOST_FAILED_SEARCHES = 8


@functools.cache
def site_of(path: str, kind: str, model: int) -> int:
    """The root has no path, so it is named after its class. A site of the type "path" tells others so named from it."""
    path = ".".join(name for name in path.split(".") if name != "_orig_mod")  # torch.compile adds that name.
    parent = define(encoded(path), b"path", model, 0) if path == kind else 0
    return int(define(encoded(path or kind), encoded(kind), model, parent))


@functools.cache
def model_site(kind: str, _structure: int) -> int:
    """Modules with the same structure share a site, so a loss object that is created for each call is one model."""
    return int(define(encoded(kind), b"", 0, 0))


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name


def walk(root: Any) -> Iterator[tuple[str, Any]]:
    """Yields each module once, with its shortest path. Module.named_modules fails on modules that are not hashable."""
    found, seen = [("", root)], {id(root)}
    for path, module in found:
        yield path, module
        for key, child in list(getattr(module, "_modules", {}).items()):
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                found.append((joined(path, str(key)), child))


def model_of(root: Any) -> int:
    return model_site(type(root).__name__, hash(tuple((path, type(module).__name__) for path, module in walk(root))))


# Every table of modules is keyed by id(), because a module may not be hashable. An entry ends with its module.
paths: dict[int, tuple[str, Any]] = {}  # The path of each module that a model is known to hold.
failed_searches: collections.Counter[str] = collections.Counter()


def while_alive(module: Any, table: dict[int, Any]) -> Any:
    """Returns a weak reference that removes the module's entry from `table`. The entry must hold on to it."""
    key, forget = id(module), forget_callees  # Globals may be gone when a module dies at exit.
    return weakref.ref(module, lambda _: (table.pop(key, None), forget()))


def remember_paths(root: Any, prefix: str) -> None:
    for path, module in walk(root):
        if path and id(module) not in paths:
            paths[id(module)] = joined(prefix, path), while_alive(module, paths)


def values_in(frame: FrameType) -> list[Any]:
    """The frame's variables, and the attributes of its `self`."""
    variables = frame.f_locals
    values = list(variables.values())
    code = frame.f_code
    if code.co_varnames[:1] == ("self",) and type(variables.get("self")).__dictoffset__:
        values += object.__getattribute__(variables["self"], "__dict__").values()
    # Before Python 3.13, a function's frame keeps this copy of its variables, which would keep their values alive. The
    # copy is in use if anything refers to it but the frame, `variables` and the argument here.
    if code.co_flags & inspect.CO_OPTIMIZED and type(variables) is dict and sys.getrefcount(variables) <= 3:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            variables.pop(name, None)
    return values


def search_callers(module: Any) -> None:
    """Remembers the paths in the largest model that holds `module`, among the variables of the calling functions."""
    base = sys.modules["torch"].nn.Module
    values = list(getattr(sys.modules.get("__main__"), "__dict__", {}).values())
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        # Before Python 3.13, reading a frame's variables would change the dictionary that its locals() returned.
        if frame.f_globals is not globals() and {"locals", "vars", "exec", "eval"}.isdisjoint(frame.f_code.co_names):
            values += values_in(frame)
        frame = frame.f_back
    models = {id(value): value for value in values if issubclass(type(value), base) and value is not module}
    # What torch.compile returns holds the model too, but is no parent of it.
    trees = [list(walk(model)) for model in models.values() if "_orig_mod" not in vars(model).get("_modules", ())]
    holders = [tree for tree in trees if any(held is module for _, held in tree)]
    if holders:
        holder = max(holders, key=len)[0][1]
        remember_paths(holder, known_path(holder) or "")


def known_path(module: Any) -> str | None:
    entry = paths.get(id(module))
    return entry[0] if entry else None


def path_in_parent(module: Any) -> str:
    """The path of a module that no other is calling. It has one if a method such as generate() calls it directly."""
    kind = type(module).__name__
    if id(module) not in paths and failed_searches[kind] < MOST_FAILED_SEARCHES:
        with contextlib.suppress(Exception):  # The program's objects may do anything when they are looked at.
            search_callers(module)
        failed_searches[kind] += id(module) not in paths
    return known_path(module) or ""


# By the caller's site, so that a caller that is created for each call finds them again.
callees_of_site: dict[int, dict[int, "Place"]] = collections.defaultdict(dict)
mark_of = functools.cache(new_mark)


class Place:
    """A module as one caller reaches it. It is worked out at the first such call, and later calls look it up."""

    def __init__(self, module: Any, path: str, site: int, model: int, table: dict[int, "Place"]) -> None:
        self.module = while_alive(module, table)
        self.path, self.site, self.model = path, site, model
        self.callees = callees_of_site[site]
        self.unheld: set[str] = set()  # The classes of its callees that nothing held.
        table[id(module)] = self

    def add_callee(self, module: Any) -> "Place":
        """A module is under its caller if that holds it, even if others do too, and also if nothing holds it."""
        kind = type(module).__name__
        is_known = id(module) in paths
        # A caller that nothing holds, such as a slice of a Sequential, must not rename the model's own modules.
        may_hold = (not self.path or id(self.module()) in paths) if is_known else kind not in self.unheld
        below = next((path for path, held in walk(self.module()) if held is module), None) if may_hold else None
        if below is None and not is_known:
            self.unheld.add(kind)
        path = joined(self.path, below) if below is not None else known_path(module) or joined(self.path, kind)
        return Place(module, path, site_of(path, kind, self.model), self.model, self.callees)


class Running(threading.local):
    wrapper: Any = None  # The wrapper that has seen the start of this thread's calls.


running = Running()
outermost: dict[int, Place] = {}


def add_outermost(module: Any) -> Place:
    path, model = path_in_parent(module), model_of(module)
    remember_paths(module, path)
    return Place(module, path, site_of(path, type(module).__name__, model) if path else model, model, outermost)


def is_in_unseen_call(real: Callable[..., Any]) -> bool:
    """Whether this thread is in a call of a module that began before the wrapper was installed."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not getattr(real, "__code__", None):
        frame = frame.f_back
    return frame is not None


def is_recorded(wrapper: Any) -> bool:
    """Decides for a call that no other is known to be around. The wrapper removes itself when recording is over."""
    if is_recording_over():
        base = sys.modules["torch"].nn.Module
        if base._call_impl is wrapper:
            base._call_impl = wrapper.opscope.real
        if not is_recording_over():  # Another recording has begun meanwhile.
            install()
        return False
    if running.wrapper is not wrapper and not is_in_unseen_call(wrapper.opscope.real):
        running.wrapper = wrapper
    return running.wrapper is wrapper


def bind(site: int, model: int, function: Callable[..., Any]) -> Any:
    """Returns a function that calls `function` in a span of the site."""
    return bind_to_module((function, new_mark(site, model)))


def timed(real: Callable[..., Any]) -> Callable[..., Any]:
    torch = sys.modules["torch"]

    def find_mark(module: Any, id_of_caller: int, site_above_caller: int) -> int:
        """Returns 0 if the call is not to be recorded. The probe remembers the result for all but outermost calls."""
        caller = (callees_of_site[site_above_caller] if site_above_caller else outermost).get(id_of_caller)
        if caller is not None:
            place = caller.callees.get(id(module)) or caller.add_callee(module)
        elif is_recorded(_call_impl):
            place = outermost.get(id(module)) or add_outermost(module)
        else:
            return 0
        return int(mark_of(place.site, place.model))

    in_span = bind_to_any_module((real, find_mark))

    def _call_impl(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        # torch.compile must trace only the model, and none of our code.
        if torch.compiler.is_compiling():
            return real(self, *arguments, **keywords)
        return in_span(self, *arguments, **keywords)

    # The worker of `opscope run` uses these helpers to remove this wrapper and to mark the modules itself.
    parts = SimpleNamespace(
        real=real, model_site=model_site, site_of=site_of, model_of=model_of, bind=bind, running_site=running_site
    )
    _call_impl.opscope = parts  # type: ignore[attr-defined]
    return _call_impl


def install() -> None:
    base = sys.modules["torch.nn.modules.module"].Module
    if not hasattr(base._call_impl, "opscope"):
        base._call_impl = timed(base._call_impl)


keep_installer(install)
when_imported("torch.nn.modules.module", install)
