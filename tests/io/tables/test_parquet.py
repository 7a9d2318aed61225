from datetime import date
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
    source.write(
        folder / "out.parquet", {"": io.Update(result.filled, {"filled": result.gaps} if flags else {})}
    )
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
