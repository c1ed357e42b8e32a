"""Loads the scripts that follow torch.compile when a program imports the compiler, which most programs never do."""

import ctypes
import sys

from opscope_imports import when_imported

# The address is that of load_compile_scripts in torch_compile.cc.
load_scripts = ctypes.PYFUNCTYPE(ctypes.c_bool)(*globals()["ADDRESSES"])


def watch_dynamo() -> None:
    if load_scripts():
        sys.modules["opscope_compile"].watch_dynamo()


def watch_inductor() -> None:
    if load_scripts():
        sys.modules["opscope_compile"].watch_inductor()


when_imported("torch._dynamo.convert_frame", watch_dynamo)
when_imported("torch._inductor.compile_fx", watch_inductor)
