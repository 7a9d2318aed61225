from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tenfill
from tenfill import io


def through(folder, flags=False, **options):
    source = io.read(folder / "in.parquet")
    result = tenfill.fill(source.hinted(""), method="smooth", **options)
    update = io.Update(result.filled, {"filled": result.gaps} if flags else {})
    io.check_output(folder / "in.parquet", folder / "out.parquet", force=True).write(source, {"": update})
    return folder / "out.parquet"


def test_types_metadata_and_compression_survive(tmp_path):
    table = pa.table(
        {
            "day": [date(2024, 1, day) for day in (1, 2, 3)],
            "count": pa.array([10, None, 12], pa.int16()),
            "level": pa.array([0.1, np.nan, 0.3], pa.float32()),
            "price": [Decimal("1.10"), None, Decimal("1.30")],
            "device_id": [2**62 + 1, None, 2**62 + 3],
            "tags": [["a"], None, []],
        },
        metadata={"source": "a logger"},
    )
    pq.write_table(table, tmp_path / "in.parquet", compression="zstd")
    filled = pq.read_table(through(tmp_path))
    assert filled.schema.equals(pq.read_schema(tmp_path / "in.parquet"), check_metadata=True)
    assert filled.take([0, 2]).to_pylist() == table.take([0, 2]).to_pylist()
    middle = {"count": 11, "level": pytest.approx(0.2, abs=0.01), "price": Decimal("1.20")}
    assert filled.to_pylist()[1] == table.to_pylist()[1] | middle
    assert pq.read_metadata(tmp_path / "out.parquet").row_group(0).column(1).compression == "ZSTD"


def test_a_pandas_index_survives_added_rows_and_flags(tmp_path):
    index = pd.MultiIndex.from_product(
        [["a", "b"], pd.date_range("2024", periods=6, tz="UTC")], names=["k", "at"]
    )
    truth = pd.DataFrame(
        {"value": np.tile(np.arange(6) + 10.5, 2), "kind": pd.Categorical(["x"] * 12)}, index
    )
    truth.drop(index[3]).to_parquet(tmp_path / "in.parquet")
    filled = pd.read_parquet(through(tmp_path, flags=True, add_rows=True))
    pd.testing.assert_frame_equal(filled, truth.assign(value_filled=np.arange(12) == 3), rtol=0.05)


@pytest.mark.parametrize(("estimate", "stored"), [(101.5, "99.9"), (-1e6, "-99.9")])
def test_a_decimal_stays_within_its_precision(tmp_path, rewrite, estimate, stored):
    column = pa.array([Decimal("98.1"), None, Decimal("97.5")], pa.decimal128(3, 1))
    pq.write_table(pa.table({"v": column}), tmp_path / "in.parquet")
    assert pq.read_table(rewrite(tmp_path / "in.parquet", estimate))["v"][1].as_py() == Decimal(stored)


def test_the_end_of_time_and_sparks_timestamps_survive(tmp_path):
    table = pa.table(
        {
            "until": [date(9999, 12, 31)] * 3,
            "valid_to": [datetime(9999, 12, 31)] * 3,
            "at": pa.array([10**18 + 1 + 10**9 * step for step in range(3)], pa.timestamp("ns")),
            "v": [2.0, None, 4.0],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    out = through(tmp_path)
    coarse = pq.ParquetFile(out, coerce_int96_timestamp_unit="us").read()
    assert coarse.select([0, 1]).equals(table.select([0, 1]))
    assert coarse["v"].null_count == 0
    assert pq.read_table(out)["at"].equals(table["at"])
    assert pq.ParquetFile(out).schema.column(1).physical_type == "INT96"


def test_a_folder_is_one_table_and_each_row_stays_in_its_part(tmp_path):
    days = pd.date_range("2024", periods=8)
    truth = pd.DataFrame(
        {"day": [*days] * 2, "v": np.tile(np.arange(8) + 10.5, 2), "site": [*"a" * 8, *"b" * 8]}
    )
    given = truth.assign(v=truth.v.mask(truth.index == 3)).drop(12)
    pq.write_to_dataset(
        pa.Table.from_pandas(given, preserve_index=False),
        tmp_path / "in.parquet",
        ["site"],
        basename_template="{i}.parquet",
    )
    for name in ("_SUCCESS", "site=a/.0.parquet.crc"):
        (tmp_path / "in.parquet" / name).touch()
    through(tmp_path, add_rows=True)
    out = through(tmp_path, add_rows=True)  # which replaces the first
    pd.testing.assert_frame_equal(pd.read_parquet(out).astype({"site": truth.site.dtype}), truth, atol=0.2)
    files = {file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file()}
    assert files == {"_SUCCESS", "site=a/0.parquet", "site=b/0.parquet"}


def test_an_empty_row_is_left_although_the_index_numbers_it(tmp_path):
    frame = pd.DataFrame(
        {"day": pd.date_range("2024", periods=5), "v": [2, 3, 4, np.nan, 6]}, [1, 2, 4, 7, 9]
    )
    frame.reindex([1, 2, 3, 4, 7, 9]).to_parquet(tmp_path / "in.parquet")
    assert pd.read_parquet(through(tmp_path)).v.isna().tolist() == [False, False, True, False, False, False]
