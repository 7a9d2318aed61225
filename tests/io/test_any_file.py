"""Seeded random files of every format, read by that format's own library before and after a fill."""

from itertools import count

import av
import h5py
import netCDF4
import nibabel
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rasterio
import scipy.io
import segyio
import tifffile
import zarr
from astropy.io import fits
from PIL import Image

NUMBERS = ["u1", "i2", "u2", "i4", "f4", "f8"]
MARKER, FILL = 111, 50  # each fits every type, and no observed value is either


class Sample:
    """Random choices, and numbers with gaps. A maker below saves them, and gives its own reader."""

    def __init__(self, seed):
        self.seed, self.rng, self._choices = seed, np.random.default_rng(seed), count()
        self.declared = False  # whether the file itself says what marks its gaps

    def pick(self, *options):
        """The first choice goes round with the seed, so that each of its options is tried."""
        return options[self.rng.integers(len(options)) if next(self._choices) else self.seed % len(options)]

    def numbers(self, dtype, shape=None, whole_along=()):
        shape = shape or tuple(self.rng.integers(5, 12, self.rng.integers(2, 4)))
        own = [1 if axis in whole_along else length for axis, length in enumerate(shape)]
        gaps = self.rng.random(own) < 0.15
        gaps.flat[[0, gaps.size // 2, -1]] = False, True, False
        self.gaps = np.broadcast_to(gaps, shape)
        return np.where(self.gaps, MARKER, self.rng.uniform(60, 110, shape)).astype(dtype)


def npy(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS, ">f4", "f2", "c8", "i8"))
    np.save(folder / "in.npy", np.asarray(values, order=sample.pick("C", "F")))
    return "in.npy", np.load


def npz(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS))
    sample.pick(np.savez, np.savez_compressed)(folder / "in.npz", v=values, note="text")
    return "in.npz", lambda path: np.load(path)["v"]


def matlab(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS, "c16"))
    scipy.io.savemat(
        folder / "in.mat", {"v": values, "note": "text"}, do_compression=sample.pick(True, False)
    )
    return "in.mat", lambda path: scipy.io.loadmat(path)["v"]


def hdf5_reader(path):
    with h5py.File(path) as file:
        return file["v"][...]


def matlab73(sample, folder):
    dtype, name = sample.pick(("f8", "double"), ("f4", "single"), ("i2", "int16"), ("u1", "uint8"))
    with h5py.File(folder / "in.mat", "w", userblock_size=512) as file:
        stored = file.create_dataset("v", data=sample.numbers(dtype), compression=sample.pick(None, "gzip"))
        stored.attrs["MATLAB_class"] = np.bytes_(name)
    with (folder / "in.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return "in.mat", hdf5_reader


def hdf5(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS, ">i2", ">f8"))
    filters = [{}, {"compression": "gzip", "shuffle": True}, {"compression": "lzf", "fletcher32": True}]
    filters += [{"scaleoffset": 0}] * (values.dtype.kind != "f")
    sample.declared = True
    with h5py.File(folder / "in.h5", "w") as file:
        by_attribute = sample.pick(True, False)
        fill_value = None if by_attribute else MARKER
        stored = file.create_dataset("v", data=values, fillvalue=fill_value, **sample.pick(*filters))
        stored.attrs.update({"_FillValue": values.dtype.type(MARKER)} if by_attribute else {})
    return "in.h5", hdf5_reader


def netcdf(sample, folder):
    dtype = sample.pick(*NUMBERS, "i1")
    version = "NETCDF4" if "u" in dtype else sample.pick("NETCDF4", "NETCDF3_CLASSIC", "NETCDF4_CLASSIC")
    values, settings = sample.numbers(dtype), {"compression": sample.pick(None, "zlib")}
    if "f" in dtype and "3" not in version:
        settings |= {"significant_digits": 5, "quantize_mode": sample.pick("BitGroom", "GranularBitRound")}
    sample.declared = True
    with netCDF4.Dataset(folder / "in.nc", "w", format=version) as file:
        dims = [file.createDimension(*pair) for pair in zip("zyx", values.shape, strict=False)]
        stored = file.createVariable("v", dtype, dims, fill_value=MARKER, **settings)
        for index, row in enumerate(values):
            stored[index] = row
        if "f" not in dtype and sample.pick(True, False):
            stored.setncatts({"scale_factor": sample.pick(0.5, np.float32(0.6)), "add_offset": 20.0})

    def reader(path):
        with netCDF4.Dataset(path) as file:
            return file["v"][:].data

    return "in.nc", reader


def zarr_store(sample, folder):
    values, version = sample.numbers(sample.pick(*NUMBERS)), sample.pick(2, 3)
    names = sample.pick(None, list("zyx"[: values.ndim]))
    settings = {"chunks": (3,) * values.ndim, "compressors": sample.pick("auto", None), "fill_value": MARKER}
    if version == 3:
        settings |= {"dimension_names": names, "shards": sample.pick(None, (6,) * values.ndim)}
    if names:
        settings["attributes"] = {"_ARRAY_DIMENSIONS": names} if version == 2 else {"_FillValue": MARKER}
    sample.declared = True
    settings |= {"shape": values.shape, "dtype": values.dtype, "zarr_format": version}
    zarr.create_array(folder / "in.zarr", name="v", **settings)[...] = values
    return "in.zarr", lambda path: zarr.open_array(path / "v")[...]


def nifti(sample, folder):
    values, name = sample.numbers(sample.pick(*NUMBERS)), sample.pick("in.nii", "in.nii.gz")
    sample.pick(nibabel.Nifti1Image, nibabel.Nifti2Image)(values, np.eye(4)).to_filename(folder / name)
    return name, lambda path: np.asarray(nibabel.load(path).dataobj)


def fits_image(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS))
    compression = sample.pick(None, None, "RICE_1", "GZIP_1")
    if values.dtype.kind == "f":
        values[sample.gaps], sample.declared = np.nan, True
    unit = fits.CompImageHDU(values, compression_type=compression) if compression else fits.ImageHDU(values)
    name = sample.pick("in.fits", "in.fits.gz")
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(folder / name, checksum=sample.pick(True, False))

    def reader(path):
        with fits.open(path, checksum=True) as units:  # which warns of a wrong one
            return units[1].data.copy()

    return name, reader


def segy(sample, folder):
    code, dtype = sample.pick((1, "f4"), (2, "i4"), (3, "i2"), (5, "f4"), (8, "i1"))
    values = sample.numbers(dtype, (6, 5, 9), whole_along=[2]) * ~sample.gaps
    segyio.tools.from_array(str(folder / "in.sgy"), values, format=code)
    sample.declared = True
    return "in.sgy", lambda path: segyio.tools.cube(str(path))


def tiff(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS), (5, 20, 18))
    compression = sample.pick(None, "lzw", "zlib", "zstd", "packbits")
    settings = {"tile": sample.pick(None, (16, 16)), "byteorder": sample.pick("<", ">")}
    settings |= {"predictor": compression in ("lzw", "zlib"), "bigtiff": sample.pick(True, False)}
    tifffile.imwrite(folder / "in.tif", values, compression=compression, **settings)
    return "in.tif", tifffile.imread


def geotiff(sample, folder):
    values = sample.numbers(sample.pick(*NUMBERS), (sample.pick(1, 2, 3), 20, 18))
    settings = dict(zip(("count", "height", "width"), values.shape, strict=True))
    settings |= {
        "compress": sample.pick("none", "lzw", "deflate"),
        "interleave": sample.pick("band", "pixel"),
    }
    settings |= {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6), "nodata": MARKER}
    with rasterio.open(
        folder / "in.tif", "w", sample.pick("GTiff", "COG"), dtype=values.dtype, **settings
    ) as file:
        file.write(values)
    sample.declared = True

    def reader(path):
        with rasterio.open(path) as file:
            return file.read()

    return "in.tif", reader


def image(sample, folder):
    suffix, dtype, colours = sample.pick(
        ("png", "u1", ()),
        ("png", "u2", ()),
        ("png", "u1", (3,)),
        ("bmp", "u1", (3,)),
        ("webp", "u1", (3,)),
        ("gif", "u1", (3,)),
    )
    values = sample.numbers(dtype, (9, 11, *colours), whole_along=[2])
    Image.fromarray(values).save(folder / f"in.{suffix}", lossless=True)
    return f"in.{suffix}", lambda path: np.asarray(Image.open(path).convert("RGB" if colours else None))


def video(sample, folder):
    layout, stored, colours = sample.pick(
        ("gray", "gray", ()), ("rgb24", "bgr0", (3,)), ("gray16le", "gray16le", ())
    )
    name = sample.pick("in.mkv", "in.avi")
    with av.open(folder / name, "w") as file:
        stream = file.add_stream("ffv1", 25, width=12, height=10, pix_fmt=stored)
        for frame in sample.numbers("u2" if "16" in layout else "u1", (4, 10, 12, *colours)):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, layout)))
        file.mux(stream.encode())

    def reader(path):
        with av.open(path) as file:
            return np.stack([frame.to_ndarray(format=layout) for frame in file.decode(video=0)])

    return name, reader


def table(sample):
    values = sample.numbers("f8", (40, 3)).round(sample.pick(0, 1, 4, 15))
    sample.declared = True
    frame = pd.DataFrame(np.where(sample.gaps, np.nan, values), columns=list("abc"))
    return frame.set_axis(pd.date_range("2024", periods=40, freq="h", name="time"))


def text(sample, folder):
    encoding = sample.pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
    sep, decimal = sample.pick((",", "."), (";", ","), ("\t", "."), ("|", "."))
    name, settings = sample.pick("in.csv", "in.dat"), {"sep": sep, "decimal": decimal, "encoding": encoding}
    written = {"na_rep": sample.pick("", "NA"), "lineterminator": sample.pick("\n", "\r\n")}
    table(sample).rename(columns={"a": "°C"}).to_csv(folder / name, **settings, **written)
    return name, lambda path: pd.read_csv(path, index_col=0, **settings).to_numpy(float)


def excel(sample, folder):
    table(sample).to_excel(folder / "in.xlsx", engine="openpyxl", na_rep=sample.pick("", "n/a"))

    def reader(path):
        cells = pd.DataFrame(list(openpyxl.load_workbook(path).active.values)[1:]).iloc[:, 1:]
        return cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)

    return "in.xlsx", reader


def parquet(sample, folder):
    kind = sample.pick(
        pa.float64(), pa.float32(), pa.int16(), pa.uint64(), pa.decimal128(5, 2), pa.decimal128(30, 0)
    )
    whole = pa.Table.from_pandas(table(sample).reset_index())
    for place in (1, 2, 3):
        whole = whole.set_column(place, whole.column_names[place], whole[place].cast(kind, safe=False))
    settings = {"compression": sample.pick("none", "snappy", "zstd"), "row_group_size": sample.pick(7, 100)}
    settings["use_deprecated_int96_timestamps"] = sample.pick(True, False)
    if sample.pick(True, False):
        pq.write_table(whole, folder / "in.parquet", **settings)
    else:
        (folder / "in.parquet").mkdir()
        for start in (0, 20):
            pq.write_table(whole.slice(start, 20), folder / f"in.parquet/{start:02}.parquet", **settings)
    return (
        "in.parquet",
        lambda path: np.array([pq.read_table(path)[name].to_pylist() for name in "abc"], float).T,
    )


MAKERS = [npy, npz, matlab, matlab73, hdf5, netcdf, zarr_store, nifti, fits_image, segy]
MAKERS += [tiff, geotiff, image, video, text, excel, parquet]


@pytest.mark.filterwarnings("error:.*verification failed")
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("maker", MAKERS)
def test_only_the_gaps_change(tmp_path, rewrite, maker, seed):
    sample = Sample(seed)
    name, reader = maker(sample, tmp_path)
    given = reader(tmp_path / name)
    written = reader(rewrite(tmp_path / name, FILL, missing=None if sample.declared else MARKER))
    assert (written.dtype, written.shape) == (given.dtype, given.shape)
    assert written[~sample.gaps].tobytes() == given[~sample.gaps].tobytes()
    np.testing.assert_allclose(written[sample.gaps], FILL, atol=0.3)
