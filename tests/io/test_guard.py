from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
import zarr
from numcodecs import BitRound

from tenfill import io
from tenfill.errors import InputError
from tenfill.io import guard

GIVEN = np.array([1.5, np.nan, 3.5, np.nan, 5.5])
MEANT = np.array([1.5, 2.5, 3.5, np.nan, 5.5])


@pytest.mark.parametrize("suffix", [".npy", ".nc", ".zarr", ".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        (0, 1.4, "1 of the cells.* outside the fills"),
        (3, 4.5, "outside"),
        (1, 2.7, "1 of the fills"),
        (1, np.nan, "1 of the fills"),
    ],
)
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_writer_that_errs_writes_nothing(tmp_path, suffix, cell, value, message):
    path, table = tmp_path / f"in{suffix}", pd.DataFrame({"t": range(5), "v": GIVEN})
    dataset = xr.Dataset({"v": ("x", GIVEN)})
    {
        ".npy": lambda: np.save(path, GIVEN),
        ".nc": lambda: dataset.to_netcdf(path),
        ".zarr": lambda: dataset.to_zarr(path),
        ".csv": lambda: table.to_csv(path, index=False),
        ".xlsx": lambda: table.to_excel(path, index=False),
        ".parquet": lambda: table.to_parquet(path),
    }[suffix]()
    source, wrong = io.read(path), MEANT.copy()
    wrong[cell] = value

    def update(values):
        data = source.parts[""]
        new = (
            values if suffix == ".npy" else data.assign(v=("x", values) if hasattr(data, "dims") else values)
        )
        return {"": io.Update(new)}

    output = io.check_output(path, tmp_path / f"out{suffix}")
    faulty = replace(source, write=lambda target, _: source.write(target, update(wrong)))
    with pytest.raises(InputError, match=message):
        replace(output, as_npy=False).write(faulty, update(MEANT))
    assert list(tmp_path.iterdir()) == [path]
    output.write(source, update(MEANT))


def test_an_output_that_cannot_be_read_is_not_kept(tmp_path):
    np.savez(tmp_path / "in.npz", v=GIVEN)
    source = replace(io.read(tmp_path / "in.npz"), write=lambda target, _: target.write_text("broken"))
    with pytest.raises(InputError, match=r"out\.npz was not written"):
        io.check_output(tmp_path / "in.npz", tmp_path / "out.npz").write(source, {"v": io.Update(MEANT)})
    assert not (tmp_path / "out.npz").exists()


def test_a_tiled_file_is_compared_a_chunk_at_a_time(tmp_path):
    sizes = []

    class Disk:
        shape, ndim, dtype = (1000,), 1, np.dtype(float)

        def __getitem__(self, block):
            sizes.append(len(cells := np.arange(1000.0)[block]))
            return np.where(cells == 990, 0, cells)

    meant = da.arange(1000.0, chunks=100)
    with pytest.raises(InputError, match="1 of the cells outside"):
        guard.verify(
            tmp_path, io.Source({"": meant}, print), {"": io.Update(meant)}, io.Source({"": Disk()}, print)
        )
    assert sizes == [100] * 10


def test_fills_may_be_rounded_as_the_file_stores_them(tmp_path, rewrite):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 9, 0, -1, 50)}
    with rasterio.open(
        tmp_path / "in.tif", "w", "GTiff", 5, 1, 1, dtype="float32", nbits=16, **place
    ) as file:
        file.write(GIVEN[None], 1)
    with rasterio.open(rewrite(tmp_path / "in.tif", 2.1)) as file:
        assert file.read(1)[0, 1] == np.float16(2.1)
    zarr.create_array(tmp_path / "in.zarr", data=GIVEN, zarr_format=2, filters=[BitRound(4)])
    assert zarr.open_array(rewrite(tmp_path / "in.zarr", 2.1))[1] == 2.125
