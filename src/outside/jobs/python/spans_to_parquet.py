"""Receives spans from jobs/export/parquet.cc, and writes them to a Parquet file with one row group for each batch.

Usage: spans_to_parquet.py OUT
"""

import json
import os
import sys
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from channel import Channel

TEXT = pa.dictionary(pa.int32(), pa.string())
TIMES = ["start_ns", "duration_ns", "self_ns"]
# Each span has an index into four lookup tables: sites, shapes, lanes and runs. These are those tables' columns.
LOOKUPS = [
    dict.fromkeys(["name", "runtime_name", "type", "kind", "level", "layer", "model", "phase"], TEXT),
    {"input_shapes": TEXT},
    {"rank": pa.int64(), "process": pa.int64(), "thread": pa.int64(), "device": TEXT, "track": TEXT},
    {"run": pa.int64(), "run_ns": pa.int64(), "warm_up": pa.bool_()},
]


def column(data: bytes, kind: Any) -> Any:
    return pa.Array.from_buffers(kind, 8 * len(data) // kind.bit_width, [None, pa.py_buffer(data)])


def write(channel: Channel, output: Any) -> None:
    lookups = [pa.RecordBatch.from_pylist(json.loads(channel.receive()), pa.schema(fields)) for fields in LOOKUPS]
    looked_up = [field for lookup in lookups for field in lookup.schema]
    schema = pa.schema([*((name, pa.int64()) for name in TIMES), *looked_up])
    # Leave Arrow's own schema out of the file, so that readers see the dictionary columns as ordinary strings.
    with pq.ParquetWriter(
        output,
        schema,
        compression="zstd",
        store_schema=False,
        use_dictionary=[field.name for field in looked_up],
        column_encoding=dict.fromkeys(TIMES, "DELTA_BINARY_PACKED"),
    ) as writer:
        for starts in channel.until_empty():
            columns = [column(data, pa.int64()) for data in (starts, channel.receive(), channel.receive())]
            for lookup in lookups:
                columns += lookup.take(column(channel.receive(), pa.uint32())).columns
            writer.write_batch(pa.record_batch(columns, schema=schema))


def main(path: str) -> None:
    channel = Channel()
    try:
        with open(path, "wb") as output:
            write(channel, output)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        channel.fail(f"the Parquet file cannot be written: {reason}", "free some disk space")
    channel.send(b"")


if __name__ == "__main__":
    main(*sys.argv[1:])
