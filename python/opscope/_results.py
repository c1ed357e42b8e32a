"""What the functions return: the command's JSON, text and page of one result."""

import html
import json
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from . import _tables
from ._command import Answer, Error
from ._traces import TraceFile

# The page's scripts may run, but have no access to the notebook, because the page shows names from untrusted models.
FRAME = '<iframe sandbox="allow-scripts" title="opscope" style="width:100%;height:720px;border:0" srcdoc="{}"></iframe>'


class Fields(dict[str, Any]):
    """A JSON object whose fields can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no field {name!r}; there are: {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def no_trace_to_compare() -> Error:
    hint = "keep the traces with output=, and compare two of those files"
    return Error("this result has no single trace to compare", hint, "usage")


class Result:
    """What all results share: the JSON's fields as attributes, and conversions to tables, text and HTML."""

    _columns: ClassVar[dict[str, dict[str, str]]]  # the columns of each field that makes a table, the default first

    schema: int
    warnings: list[str]
    diagnostics: list[Fields]

    def __init__(self, answer: Answer | None) -> None:
        self._answer = answer

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints, as plain values."""
        return dict(json.loads(self._ready().json))

    def to_arrow(self, field: str | None = None) -> Any:
        """The rows, or those of another field such as "blocks", as a pyarrow.Table."""
        field = self._table_named(field)
        return _tables.to_arrow(self.to_dict()[field], self._columns[field])

    def to_pandas(self, field: str | None = None) -> Any:
        """The same as a pandas.DataFrame."""
        return _tables.to_pandas(self.to_arrow(field))

    def _table_named(self, field: str | None) -> str:
        if field is not None and field not in self._columns:
            raise Error(f"there is no table {field!r}", f"there are: {', '.join(self._columns)}", "usage")
        return field or next(iter(self._columns))

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def __contains__(self, field: str) -> bool:
        return field in self._fields

    def __getattr__(self, field: str) -> Any:
        if field.startswith("_"):  # pickle and IPython probe for optional methods, which are never fields.
            raise AttributeError(field)
        return self._fields.__getattr__(field)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self._fields if self._answer else [])]

    def __repr__(self) -> str:
        return (
            self._answer.text.removesuffix("\n") if self._answer else "<opscope.Profile of a block that has not ended>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._answer,)

    def to_html(self) -> str:
        """The page of --html."""
        return self._ready().page

    def _repr_html_(self) -> str:
        return FRAME.format(html.escape(self.to_html()))

    @cached_property
    def _fields(self) -> Fields:
        return Fields(json.loads(self._ready().json, object_hook=Fields))

    def _ready(self) -> Answer:
        if self._answer is None:
            raise Error("the profile is empty", "read it after its `with` block has ended", "usage")
        return self._answer


class Profile(Result):
    """Has each field of the JSON of `opscope report`. Its rows are `ops`."""

    _columns = _tables.OF_PROFILE

    source: Fields
    runs: int
    latency: Fields | None
    overhead: float | None
    macs_per_run: int | None
    profiled_ns: int
    unattributed_ns: int
    ops: list[Fields]
    blocks: list[Fields]
    workloads: list[Fields]
    generation: Fields | None
    findings: list[Fields]

    def __init__(self, answer: Answer | None, trace: TraceFile | None = None) -> None:
        super().__init__(answer)
        self._trace = trace

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._answer, self._trace)

    def _trace_path(self) -> Path:
        self._ready()
        if self._trace is None:
            raise no_trace_to_compare()
        return self._trace.unchanged_path()


class Sweep(Profile):
    """What `run` returns for a sweep. Its `sweep` has the JSON of each run's profile, with the values in `varied`.

    Of a single profile's fields it has only the warnings. It is a Profile so that `run` has one return type.
    """

    sweep: list[Fields]
    ranking: Fields  # only with runtime="all"

    def __getattr__(self, field: str) -> Any:
        if field in ("warnings", "diagnostics"):
            of_runs = [warning for point in self.sweep for warning in point[field]]
            return [warning for warning in self._fields.get(field, []) if warning not in of_runs] + of_runs
        return super().__getattr__(field)

    def to_arrow(self, field: str | None = None) -> Any:
        """The rows of all runs, as a pyarrow.Table. The column `varied` tells the runs apart, as in "threads=2"."""
        field = self._table_named(field)
        rows = [
            {**row, "varied": " ".join(f"{key}={value}" for key, value in point["varied"].items())}
            for point in self.to_dict()["sweep"]
            for row in point[field]
        ]
        return _tables.to_arrow(rows, {"varied": "text", **self._columns[field]})


class Comparison(Result):
    """Has each field of the JSON of `opscope compare`. Its rows are `layers`."""

    _columns = _tables.OF_COMPARISON

    verdict: str
    ratio: float
    interval: list[float] | None
    gate: Fields | None
    outputs: list[Fields]
    large_error: bool
    made_up_inputs: bool
    layers: list[Fields]
    blocks: list[Fields]
    remainder_ns: int
    accuracy: Fields  # only with accuracy=True, and only if the layers could be compared
    worst_layer: Fields | None  # likewise

    def to_arrow(self, field: str | None = None) -> Any:
        """The layers or the blocks, as a pyarrow.Table. With accuracy=True it has their errors too."""
        field = self._table_named(field)
        errors = _tables.OF_ACCURACY[field] if "accuracy" in self else {}
        return _tables.to_arrow(self.to_dict()[field], self._columns[field] | errors)


class GateError(Error):
    """Raised by `compare` when the gate of one of its `fail_if_` keywords fails. `comparison` is the whole result."""

    comparison: Comparison
