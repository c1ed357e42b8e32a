"""What the other scripts share: acting on a module as soon as it has been imported, and passing text to the agent."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class Finder:
    """An import hook that removes itself once it has seen its module."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action = name, action

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == self.name else None
        if spec is None:
            return None
        sys.meta_path.remove(self)
        load = spec.loader.exec_module

        def load_and_act(module: ModuleType) -> None:
            load(module)
            self.action()

        spec.loader.exec_module = load_and_act
        return spec  # type: ignore[no-any-return]


def when_imported(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, Finder(name, action))


def encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="backslashreplace")
