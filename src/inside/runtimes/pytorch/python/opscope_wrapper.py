"""Reads the Python file in which Inductor calls a graph's kernels, which it calls the wrapper, and redirects the calls.

Only the functions in memory change. The file and the kernels stay as they are in the user's cache.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

EXTERNAL_PREFIXES = ("extern_kernels.", "torch.ops.", "aten.", "inductor_ops.", "_quantized.")
# The variable of a redirected wrapper that holds the functions to call.
CALLS = "_opscope_calls"


@dataclass(eq=False)
class Call:
    node: ast.Call
    callee: str
    source: str | None  # It is None for an external call, such as one of a matrix product in ATen.
    named_nodes: list[str]  # The nodes of the traced graph that Inductor's comment names, in their order.
    is_in_subgraph: bool  # It is in a branch, a loop or a nested region, whose nodes are in a graph of their own.
    producers: list["Call"] = field(default_factory=list)  # The calls that wrote what it reads.


@dataclass
class Buffer:
    writers: list[Call] = field(default_factory=list)
    is_reused: bool = False  # Its contents are another tensor's, until the next write.


@dataclass
class Kernel:
    source: str
    parameter_types: list[str]


def texts_in(node: ast.AST) -> list[str]:
    return [part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def names_in(node: ast.AST) -> list[str]:
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]


def dotted_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def simple_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.If | ast.While | ast.For):
            yield from simple_statements(statement.body + statement.orelse)
        elif isinstance(statement, ast.With):
            yield from simple_statements(statement.body)
        else:
            yield statement


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)


class Wrapper:
    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.text = Path(str(module.__file__)).read_text(encoding="utf-8")
        self.lines = self.text.split("\n")
        self.tree = ast.parse(self.text)
        self.kernels: dict[str, Kernel] = {}
        self.buffers: dict[str, Buffer] = {}
        self.calls: list[Call] = []
        self.functions: list[ast.FunctionDef] = []
        for statement in self.tree.body:
            self.read_definition(statement)
        for function in self.functions:
            self.read_function(function)

    def is_backward(self) -> bool:
        return "_backward" in self.lines[0]

    def has_symbolic_sizes(self) -> bool:
        """Inductor names a free size s0, s1 and so on, or u0 if it depends on a tensor's values."""
        return any(re.fullmatch(r"[su]\d+", name) for function in self.functions for name in names_in(function))

    def calls_only_python(self) -> bool:
        """With the option cpp_wrapper, the file only starts a C++ function that makes all the calls."""
        return "inductor_entry" not in vars(self.module)

    def read_definition(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.ClassDef):
            for member in statement.body:
                self.read_definition(member)
        elif isinstance(statement, ast.FunctionDef):
            if not statement.name.startswith(("benchmark_", "get_args")):
                self.functions.append(statement)
        elif (
            isinstance(statement, ast.Assign)
            and isinstance(value := statement.value, ast.Call)
            and dotted_name(value.func).startswith("async_compile.")
        ):
            types = texts_in(value.args[0]) if isinstance(value.args[0], ast.List) else []
            self.kernels[dotted_name(statement.targets[0])] = Kernel(max(texts_in(value), key=len), types)

    def read_function(self, function: ast.FunctionDef) -> None:
        first_line = function.lineno
        is_subgraph = not re.fullmatch(r"call|partition_\d+", function.name)
        for statement in simple_statements(function.body):
            if not isinstance(statement, ast.Assign | ast.Expr):
                continue
            value = statement.value
            targets = names_in(statement.targets[0]) if isinstance(statement, ast.Assign) else []
            callee = dotted_name(value.func) if isinstance(value, ast.Call) else ""
            kernel = self.kernels.get(callee.removesuffix(".run"))
            if isinstance(value, ast.Call) and (kernel or callee.startswith(EXTERNAL_PREFIXES)):
                comments = re.findall(r"Source Nodes: \[(.*?)]", "\n".join(self.lines[first_line : statement.lineno]))
                named = comments[-1].replace(",", " ").split() if comments else []
                call = Call(value, callee.removesuffix(".run"), kernel.source if kernel else None, named, is_subgraph)
                self.add_call(call, kernel.parameter_types if kernel else [], targets)
                first_line = statement.lineno
            elif targets:
                self.assign(targets, value, "# reuse" in self.lines[statement.lineno - 1])

    def assign(self, targets: list[str], value: ast.expr, is_reused: bool) -> None:
        viewed = next((self.buffers[name] for name in names_in(value) if name in self.buffers), None)
        for target in targets:
            if target.startswith("buf"):
                self.buffers[target] = (
                    Buffer(list(viewed.writers), True) if viewed and is_reused else viewed or Buffer()
                )

    def add_call(self, call: Call, parameter_types: list[str], targets: list[str]) -> None:
        """A kernel's parameters for tensors that it writes are not const, and it may read those too."""
        read = [name for argument in call.node.args for name in names_in(argument)]
        pairs = zip(call.node.args, parameter_types, strict=False)
        written = [name for argument, kind in pairs if not kind.startswith("const") for name in names_in(argument)]
        if call.source is None and re.search(r"_(\.\w+)?$", call.callee):  # It works in place.
            written += read[:1]
        for keyword in call.node.keywords:
            (written if keyword.arg == "out" else read).extend(names_in(keyword.value))
        call.producers = [writer for name in read if name in self.buffers for writer in self.buffers[name].writers]
        for buffer in [self.buffers[name] for name in written if name in self.buffers]:
            buffer.writers = [call] if buffer.is_reused else [*buffer.writers, call]
            buffer.is_reused = False
        self.buffers.update((target, Buffer([call])) for target in targets)
        self.calls.append(call)

    def redirect(self, replacement_of: Callable[[Call, Any], Any]) -> None:
        """Makes each call go to `replacement_of(call, function)`. Tracebacks keep their lines."""
        variables = vars(self.module)
        replacements = []
        for index, call in enumerate(self.calls):
            first, *attributes = dotted_name(call.node.func).split(".")
            function = variables[first]
            for attribute in attributes:
                function = getattr(function, attribute)
            replacements.append(replacement_of(call, function))
            item = ast.Subscript(ast.Name(CALLS, ast.Load()), ast.Constant(index), ast.Load())
            call.node.func = ast.fix_missing_locations(ast.copy_location(item, call.node.func))
        compiled = compile(self.tree, str(self.module.__file__), "exec", dont_inherit=True)
        codes = {(code.co_name, code.co_firstlineno): code for code in codes_in(compiled)}
        variables[CALLS] = tuple(replacements)
        methods = vars(variables["Runner"]).values() if "Runner" in variables else []
        for function in [*variables.values(), *methods]:
            if isinstance(function, FunctionType) and function.__globals__ is variables:
                function.__code__ = codes.get((function.__name__, function.__code__.co_firstlineno), function.__code__)
