"""Parquet, as one file or a folder of parts. Columns that do not change never pass through pandas."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.formats import PARQUET
from tenfill.io.patching import copy_folder
from tenfill.io.source import ReadOptions, Source, Update
from tenfill.io.tables.columns import changed_labels, companion_columns, in_decimals


@dataclass(frozen=True)
class _Piece:
    name: Path  # within the folder
    table: pa.Table
    metadata: pq.FileMetaData
    keys: Mapping[str, Any]  # from the names of its folders, such as site=north


def read(path: Path, options: ReadOptions) -> Source:
    pieces = _pieces(path)
    table = _joined(pieces)
    frame = _frame(table)
    listed = (table.schema.pandas_metadata or {}).get("index_columns", ())
    index = tuple(name for name in listed if isinstance(name, str))
    fixed = (*index, *pieces[0].keys)
    hints = Hints(_decimals(table.schema), computed=fixed, keys=index if index[1:] else None)

    def owners(values: pd.DataFrame) -> np.ndarray:
        """The piece of each row. A new one joins the nearest row before it that has the same folder."""
        own = pd.Series(np.repeat(np.arange(len(pieces)), [len(piece.table) for piece in pieces]))
        own = own.reindex(values.index)
        if own.hasnans:
            folders = own.groupby([values[key] for key in pieces[0].keys] or np.zeros(len(own)), dropna=False)
            own = folders.ffill().fillna(folders.bfill())
        if own.hasnans:
            raise InputError(f"{path} has no folder for some rows that it lacks. Leave out --add-rows.")
        return own.to_numpy(int)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        result, own = _updated(table, frame, updates[""]), owners(updates[""].values)
        if path.is_dir():
            _copy_the_rest(path, target, pieces)
        for number, piece in enumerate(pieces):
            in_folders = [name for name in piece.keys if name not in piece.table.column_names]
            _save(result.filter(own == number).drop_columns(in_folders), piece, target / piece.name)

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        order = np.argsort(owners(updates[""].values), kind="stable")
        return Source({"": _frame(_joined(_pieces(target))).iloc[np.argsort(order)]}, write)

    return Source({"": frame}, write, hints={"": hints}, reopen=reopen)


def _pieces(path: Path) -> list[_Piece]:
    if not path.is_dir():
        return [_piece(path, path, {})]
    if (path / "_delta_log").exists():
        raise InputError(f"{path} is a Delta table, whose log would not match. Export it as plain Parquet.")
    files = sorted(file for file in path.rglob("*") if PARQUET.suffix_of(file) and file.is_file())
    shown = [str(file) for file in files if not any(name[0] in "._" for name in file.relative_to(path).parts)]
    found = ds.dataset(shown, partitioning="hive", partition_base_dir=str(path)).get_fragments()
    return [_piece(path, Path(each.path), ds.get_partition_keys(each.partition_expression)) for each in found]


def _piece(root: Path, path: Path, keys: Mapping[str, Any]) -> _Piece:
    # Spark's times are read as nanoseconds unless told, and in those a year such as 9999 wraps round.
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        table, metadata = file.read(), file.metadata
    if _has_spark_times(metadata):
        with pq.ParquetFile(path) as file:
            fine = file.read()
        for place, field in enumerate(fine.schema):
            if pa.types.is_timestamp(field.type) and _is_finer(fine[place], table[place]):
                table = table.set_column(place, field, fine[place])
    return _Piece(path.relative_to(root), table, metadata, keys)


def _has_spark_times(metadata: pq.FileMetaData) -> bool:
    return any(metadata.schema.column(at).physical_type == "INT96" for at in range(metadata.num_columns))


def _is_finer(fine: pa.ChunkedArray, coarse: pa.ChunkedArray) -> bool:
    """Whether these are the same times, with nanoseconds that the others lack."""
    rounded = pc.floor_temporal(fine, unit="microsecond")
    return not rounded.equals(fine) and rounded.cast(coarse.type).equals(coarse)


def _joined(pieces: list[_Piece]) -> pa.Table:
    tables = []
    for piece in pieces:
        tables.append(piece.table)
        for name in [name for name in piece.keys if name not in piece.table.column_names]:
            tables[-1] = tables[-1].append_column(name, pa.repeat(piece.keys[name], len(piece.table)))
    return pa.concat_tables(tables, promote_options="permissive")


def _frame(table: pa.Table) -> pd.DataFrame:
    return pd.DataFrame({field.name: _series(table[field.name]) for field in table.schema}, copy=False)


def _decimals(schema: pa.Schema) -> dict[Hashable, Storage]:
    types = {field.name: field.type for field in schema if pa.types.is_decimal(field.type)}
    storages = in_decimals({name: kind.scale for name, kind in types.items()})
    for name, kind in types.items():
        most = 10.0**kind.precision - 10.0 ** max(0, kind.precision - 14)  # a float has no more nines
        storages[name] = replace(storages[name], valid=(-most, most))
    return storages


def _copy_the_rest(path: Path, target: Path, pieces: list[_Piece]) -> None:
    """Less the checksums and summaries of the parts, which would no longer be true."""
    copy_folder(path, target)
    for file in [target / "_metadata", target / "_common_metadata", *(target / each.name for each in pieces)]:
        file.unlink(missing_ok=True)
        file.with_name(f".{file.name}.crc").unlink(missing_ok=True)


def _save(table: pa.Table, like: _Piece, path: Path) -> None:
    groups = [like.metadata.row_group(0)] if like.metadata.num_row_groups else []
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    codecs = {each.path_in_schema: each.compression.replace("UNCOMPRESSED", "NONE") for each in chunks}
    pq.write_table(
        table.replace_schema_metadata(like.table.schema.metadata),
        path,
        compression=dict.fromkeys(table.column_names, next(iter(codecs.values()), "NONE")) | codecs,
        row_group_size=max([1 << 16, *(group.num_rows for group in groups)]),
        use_deprecated_int96_timestamps=_has_spark_times(like.metadata),
    )


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    # As floats, integers with gaps would lose their last digits.
    return column.to_pandas(types_mapper=pd.ArrowDtype if pa.types.is_integer(column.type) else None)


def _updated(table: pa.Table, frame: pd.DataFrame, update: Update) -> pa.Table:
    values = update.values
    for name, filled, examples in changed_labels(frame, values):
        origins, place = np.arange(len(table)), table.schema.get_field_index(name)
        origins[filled] = examples
        table = table.set_column(place, table.field(place), table[name].take(origins))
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
        if not changed.any():
            continue
        cells = pa.array(new.mask(~changed), from_pandas=True).cast(field.type, safe=False)
        table = table.set_column(place, field, pc.if_else(changed, cells, table[place]))
    for name, suffix, column in companion_columns(table.column_names, update.companions):
        table = table.append_column(name + suffix, pa.array(column.to_numpy()))
    fields = [
        field.with_nullable(field.nullable or table[field.name].null_count > 0) for field in table.schema
    ]
    return table.cast(pa.schema(fields, table.schema.metadata))
