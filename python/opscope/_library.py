"""Binds the ranges and sessions of libopscope's C API, which include/opscope/opscope.h declares."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._command import Error

NAME = "libopscope.so.1"
FAILED = 3  # OPSCOPE_FAILED. The other failures are the caller's mistakes.


def load_library() -> ctypes.CDLL:
    """Under `opscope record` the process already has a copy, which may come from another installation."""
    try:
        return ctypes.CDLL(NAME, os.RTLD_NOLOAD)
    except OSError:
        pass
    try:
        return ctypes.CDLL(str(Path(__file__).parent / "lib" / NAME))
    except OSError as error:
        raise ImportError(str(error)) from None


# Calls through `library` release the GIL. Starting and stopping a session take the dynamic loader's lock, and a thread
# that is loading a library holds that lock and may be waiting for the GIL.
library = load_library()
library.opscope_error_message.restype = ctypes.c_char_p
library.opscope_session_destroy.restype = None

# Ranges keep the GIL. Otherwise each would let another thread run, and its time would include the wait to get it back.
library_with_gil = ctypes.PyDLL(NAME, os.RTLD_NOLOAD)
range_begin = library_with_gil.opscope_range_begin
range_end = library_with_gil.opscope_range_end


def error_of(status: int) -> Error:
    return Error(os.fsdecode(library.opscope_error_message()), id="system" if status == FAILED else "usage")


def check(status: int) -> None:
    if status:
        raise error_of(status)


class Session:
    """A session of the C API. `new_session` makes one."""

    def __init__(self) -> None:
        self.handle = ctypes.c_void_p()

    def start(self, trace: Path) -> None:
        # The library was loaded with RTLD_LOCAL. Runtimes that load later can reach its hooks only if it is global.
        ctypes.CDLL(NAME, os.RTLD_NOLOAD | os.RTLD_GLOBAL)
        check(library.opscope_session_keep_trace(self.handle, os.fsencode(trace)))
        check(library.opscope_session_start(self.handle))

    def stop(self) -> None:
        check(library.opscope_session_stop(self.handle))


@contextmanager
def new_session() -> Iterator[Session]:
    """Destroys the session at the end of the block. That also stops it, if Ctrl-C has left it running."""
    session = Session()
    try:
        check(library.opscope_session_create(ctypes.byref(session.handle)))
        yield session
    finally:
        library.opscope_session_destroy(session.handle)


class range:
    """Names a `with` block, in opscope.profile() and under `opscope record`."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a range's name must be a str, not {type(name).__name__}")
        self._name = name

    # These two do without `check`, to save a call in the user's hot loops.
    def __enter__(self) -> None:
        if status := range_begin(self._name.encode()):
            raise error_of(status)

    def __exit__(self, *exception: object) -> None:
        if status := range_end():
            raise error_of(status)
