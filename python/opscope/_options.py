"""Turns keyword arguments into the command's options. Their values are checked by the command, not here."""

import operator
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

File = str | os.PathLike[str]
Shape = str | Sequence[int]
Value = str | int | float


class ViewOptions(TypedDict, total=False):
    by: Literal["op", "type", "kind", "layer", "shape", "block"] | None
    depth: int | None
    level: Literal["scope", "operator", "kernel", "transfer", "api", "task"] | None
    top: int | None


class ModelOptions(TypedDict, total=False):
    runtime: str | None
    runtime_lib: File | None
    threads: int | Sequence[int] | None
    cores: str | int | Iterable[int] | None
    set: Mapping[str, Value | Sequence[Value]] | None
    shape: Shape | Sequence[Shape] | Mapping[str, Shape | int | Sequence[Shape]] | None
    input: Any
    inputs: File | Mapping[str, Any] | Iterable[Any] | None
    time: float | str | None
    runs: int | None
    on: str | None


class RunOptions(ModelOptions, ViewOptions, total=False):
    counters: Sequence[str] | None
    sample: bool
    memory: bool
    output: File | None


class CompareOptions(ModelOptions, total=False):
    a_options: Mapping[str, Value] | None
    b_options: Mapping[str, Value] | None
    margin: float | str | None
    accuracy: bool
    fail_if_slower: float | str | None
    fail_if_error: float | str | None
    fail_if_unsure: bool
    top: int | None


class LoadOptions(ViewOptions, total=False):
    model: File | None
    all_runs: bool
    slowest: int | None
    workload: str | None
    run: int | None


def word(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def items_of(value: Any) -> list[Any]:
    """The items of a list, a tuple or an array. Anything else, a string included, is one item."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    return list(value) if is_list else [value]


def joined(separator: str, value: object) -> str:
    return separator.join(map(word, items_of(value)))


def shapes_word(value: object) -> str:
    """Writes (1, 128) as "1x128", and several shapes, such as [(1, 64), "1x128"], as "1x64,1x128"."""
    items = items_of(value)
    is_one_shape = not any("x" in joined("x", item) or isinstance(item, list | tuple) for item in items)
    return joined("x", items) if is_one_shape else ",".join(joined("x", item) for item in items)


def pairs(values: Mapping[str, Any], convert: Callable[[Any], str] = word) -> list[str]:
    return [f"{key}={convert(value)}" for key, value in values.items()]


def data_word(data: Any, scratch: Path) -> str:
    """An input's data as --input takes it. An array is saved as a .npy file in `scratch`."""
    if not hasattr(data, "__array__"):
        return joined(",", data)
    import numpy

    path = scratch / f"{len(os.listdir(scratch))}.npy"
    numpy.save(path, numpy.asarray(data).copy(order="C"), allow_pickle=False)
    return str(path)


def examples_word(examples: Any, scratch: Path) -> str:
    """Examples as --inputs takes them. Unless they are a path, each is saved as a file in a folder of `scratch`."""
    if isinstance(examples, str | bytes | os.PathLike):
        return os.fsdecode(examples)
    import numpy

    folder = scratch / "inputs"
    folder.mkdir()
    is_one_example = isinstance(examples, Mapping) or hasattr(examples, "__array__")
    for index, example in enumerate([examples] if is_one_example else examples):
        if isinstance(example, str | bytes | os.PathLike):
            path = Path(os.fsdecode(example))
            suffix = ".npy" if path.suffix.lower() == ".npy" else ".npz"
            (folder / f"{index}-{path.stem}{suffix}").symlink_to(path.absolute())
        elif isinstance(example, Mapping):
            # numpy.savez would take arrays named "file" or "allow_pickle" for its own arguments.
            with zipfile.ZipFile(folder / f"{index}.npz", "w") as archive:
                for name, array in example.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                        numpy.save(entry, numpy.asarray(array), allow_pickle=False)
        else:
            numpy.save(folder / f"{index}.npy", numpy.asarray(example), allow_pickle=False)
    return str(folder)


def values_of(name: str, value: Any, scratch: Path) -> list[str]:
    """The values for one keyword's option. The option is repeated for each of them."""
    match name:
        case "set":
            return pairs(value, lambda values: joined(",", values))
        case "a_options" | "b_options":
            return pairs(value)
        case "input":
            named = value if isinstance(value, Mapping) else {"": value}
            return pairs(named, lambda data: data_word(data, scratch))
        case "inputs":
            return [examples_word(value, scratch)]
        case "shape":
            return pairs(value, shapes_word) if isinstance(value, Mapping) else [shapes_word(value)]
        case "threads":
            return [joined(",", [operator.index(count) for count in items_of(value)])]
        case "margin" | "fail_if_slower" | "fail_if_error" if not isinstance(value, str):
            return [f"{100 * value}%"]
    return [joined(",", value)]


def words_of(options: Mapping[str, Any], allowed: type, scratch: Path) -> list[str]:
    """The command's options for these keywords, which must be keys of the TypedDict `allowed`."""
    words = []
    for name, value in options.items():
        if name not in allowed.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}; there are: {', '.join(allowed.__annotations__)}")
        flag = "--" + name.removesuffix("_options").replace("_", "-")
        if name in ("accuracy", "all_runs", "fail_if_unsure", "sample", "memory"):
            words += [flag] if value else []
        elif value is not None:
            words += [part for each in values_of(name, value, scratch) for part in (flag, each)]
    return words
