"""Turns the JSON's rows into Arrow and pandas tables. A column has a fixed type, even when all its values are null."""

import importlib
from typing import Any

from ._command import Error


def of_type(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


OPS = {
    **of_type("text", "name type kind level"),
    **of_type("texts", "layers"),
    **of_type("integer", "calls self_ns total_ns mean_ns min_ns max_ns stddev_ns device_ns macs bytes"),
    **of_type("real", "of_peak intensity macs_per_second bytes_per_second"),
    **of_type("text", "bound runtime_name model phase block"),
    **of_type("flag", "delegated"),
    **of_type("integer", "threads"),
    **of_type("real", "parallel_efficiency imbalance"),
    **of_type("texts", "launched_by peak_types"),
    **of_type("tensors", "inputs outputs"),
    **of_type("integer", "allocations allocated_bytes runtime_allocated_bytes total_allocated_bytes"),
    **of_type("code", "code"),
}
LAYERS = {
    **of_type("text", "name kind"),
    **of_type("texts", "a_layers b_layers"),
    **of_type("integer", "a_ns b_ns"),
    **of_type("text", "verdict"),
    **of_type("real", "ratio"),
    **of_type("reals", "interval"),
}
BLOCKS = {
    **of_type("text", "path parent model"),
    **of_type("integer", "repeats total_ns self_ns device_ns macs allocations allocated_bytes"),
}
WORKLOADS = {
    **of_type("text", "name model size_unit"),
    **of_type("integer", "runs profiled_ns macs_per_run known_macs_per_run"),
}
BLOCK_CHANGES = {**of_type("text", "path parent"), **of_type("integer", "repeats a_ns b_ns")}
OF_PROFILE = {"ops": OPS, "blocks": BLOCKS, "workloads": WORKLOADS}
OF_COMPARISON = {"layers": LAYERS, "blocks": BLOCK_CHANGES}
LAYER_ERRORS = {
    **of_type("real", "relative_error added_error saturated"),
    **of_type("text", "problem"),
    **of_type("integer", "position"),
    **of_type("text", "a_tensor b_tensor"),
}
OF_ACCURACY = {"layers": LAYER_ERRORS, "blocks": of_type("real", "added_error")}


def import_or_fail(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise Error(
            f"this needs the Python package {package}", f"install it (pip install {package})", "installation"
        ) from error


def to_arrow(rows: list[dict[str, Any]], columns: dict[str, str]) -> Any:
    """Each counter becomes a column, as in CSV. The type of a field that is not in `columns` is inferred."""
    pa = import_or_fail("pyarrow")
    tensor = pa.struct({"name": pa.string(), "type": pa.string(), "shape": pa.list_(pa.int64())})
    types = {"text": pa.string(), "integer": pa.int64(), "real": pa.float64(), "flag": pa.bool_(), "tensor": tensor}
    shares = pa.map_(pa.string(), pa.float64())
    functions = pa.list_(pa.struct({"name": pa.string(), "library": pa.string(), "share": pa.float64()}))
    code = {"samples": pa.int64(), "instructions": shares, "activities": shares, "functions": functions}
    types["code"] = pa.struct(code)
    types |= {f"{name}s": pa.list_(kind) for name, kind in types.items()}
    schema = {name: types[kind] for name, kind in columns.items()}
    for row in rows:
        counters = row.pop("counters", {})
        schema |= {name: None for name in row if name not in schema} | dict.fromkeys(counters, pa.int64())
        row.update(counters)
    return pa.table({name: pa.array([row.get(name) for row in rows], kind) for name, kind in schema.items()})


def to_pandas(table: Any) -> Any:
    # Use pandas' nullable integers. By default a column with nulls becomes floats, which would round large sums.
    pa, pandas = import_or_fail("pyarrow"), import_or_fail("pandas")
    return table.to_pandas(types_mapper={pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}.get)
