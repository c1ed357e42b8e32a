"""Gives each node of a graph that Dynamo traced the path of its module."""

import collections
import re
import sys
from typing import Any

Names = tuple[str, ...]


def member_of(holder: Any, name: str) -> Any:
    """Runs none of the program's code."""
    if type(holder) in (tuple, list):
        return holder[int(name)] if name.isdigit() and int(name) < len(holder) else None
    return (holder if type(holder) is dict else getattr(holder, "__dict__", {})).get(name)


def split_at_root(expression: str, scopes: dict[str, Any]) -> tuple[Names, Names]:
    """Dynamo names a module by an expression, such as L['args'][0].layers[0].mlp. The root is its first module."""
    plain = re.sub(r"getattr\(|\[slice\(.*?\)]|\._modules|\._orig_mod", "", expression)
    names = tuple(re.findall(r"[^.,'\"\[\]() ]+", plain))
    value: Any = scopes
    for count, name in enumerate(names, 1):
        value = member_of(value, name)
        if issubclass(type(value), sys.modules["torch"].nn.Module):
            return names[:count], names[count:]
    return names[:2], names[2:]


def paths_of_nodes(graph: Any, local_variables: dict[str, Any], global_variables: dict[str, Any]) -> dict[str, str]:
    """Paths are relative to the root that has the most nodes. A module that it calls but does not hold counts for its
    caller, and the paths of any other root begin with that root's name.
    """
    scopes = {"L": local_variables, "G": global_variables}
    stacks = {node.name: [name for name, _ in node.meta.get("nn_module_stack", {}).values()] for node in graph.nodes}
    places = {name: split_at_root(name, scopes) for name in set().union(*stacks.values())}
    roots = collections.Counter(places[stack[0]][0] for stack in stacks.values() if stack)
    main = ("L", "self") if ("L", "self") in roots else max(roots, key=roots.__getitem__, default=None)

    def path_of(stack: list[str]) -> str:
        if not stack:
            return ""
        root = places[stack[0]][0]
        names = [places[name][1] for name in stack if places[name][0] == root][-1]
        return ".".join(names if root == main else (root[-1], *names))

    return {name: path_of(stack) for name, stack in stacks.items()}
