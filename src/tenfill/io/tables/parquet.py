"""Parquet. Columns that do not change never pass through pandas, so their types stay as they are."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tenfill.containers.hints import Hints
from tenfill.io.source import ReadOptions, Source, Update
from tenfill.io.tables.columns import companion_columns, in_decimals


def read(path: Path, options: ReadOptions) -> Source:
    with pq.ParquetFile(path) as file:
        table, metadata = file.read(), file.metadata
    frame = pd.DataFrame({field.name: _series(table[field.name]) for field in table.schema}, copy=False)
    listed = (table.schema.pandas_metadata or {}).get("index_columns", ())
    index = tuple(name for name in listed if isinstance(name, str))
    decimals = {field.name: field.type.scale for field in table.schema if pa.types.is_decimal(field.type)}
    hints = Hints(in_decimals(decimals), options.day_first, computed=index, keys=index if index[1:] else None)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        group = metadata.row_group(0)
        codecs = {
            chunk.path_in_schema: chunk.compression for chunk in map(group.column, range(group.num_columns))
        }
        codecs = {name: "NONE" if codec == "UNCOMPRESSED" else codec for name, codec in codecs.items()}
        result = _updated(table, frame, updates[""]) if updates else table
        compression = dict.fromkeys(result.column_names, next(iter(codecs.values()))) | codecs
        pq.write_table(result, target, compression=compression, row_group_size=max(group.num_rows, 1 << 16))

    return Source({"": frame}, write, hints={"": hints})


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    # As floats, integers with gaps would lose their last digits.
    return column.to_pandas(types_mapper=pd.ArrowDtype if pa.types.is_integer(column.type) else None)


def _updated(table: pa.Table, frame: pd.DataFrame, update: Update) -> pa.Table:
    values = update.values
    rows = frame.index.get_indexer(values.index)
    added = rows < 0
    if added.any():
        table, frame = table.take(pa.array(rows, mask=added)), frame.reindex(values.index)
    for place, field in enumerate(table.schema):
        new, old = values[field.name], frame[field.name]
        if pa.types.is_nested(field.type) or new.equals(old):
            continue
        changed = new.notna().to_numpy() & added
        if new.dtype.kind in "iuf":
            changed = new.notna().to_numpy() & (new != old).to_numpy(bool, na_value=True)
        cells = pa.array(new.mask(~changed), from_pandas=True).cast(field.type, safe=False)
        table = table.set_column(place, field, pc.if_else(changed, cells, table[place]))
    for name, suffix, column in companion_columns(table.column_names, update.companions):
        table = table.append_column(name + suffix, pa.array(column.to_numpy()))
    fields = [
        field.with_nullable(field.nullable or table[field.name].null_count > 0) for field in table.schema
    ]
    return table.cast(pa.schema(fields, table.schema.metadata))
