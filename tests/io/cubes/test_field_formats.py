"""FITS, HDF5 and SEG-Y."""

import h5py
import numpy as np
import pytest
import segyio
from astropy.io import fits
from segyio import TraceField

import tenfill
from tenfill import io
from tenfill.errors import InputError

pytestmark = pytest.mark.filterwarnings("error:.*verification failed")


def test_fits_differs_only_in_the_bytes_of_its_gaps(tmp_path, rewrite):
    image = fits.PrimaryHDU(np.array([[10, -32768], [30, 40]], "i2"))
    image.header.update(BSCALE=0.5, BZERO=100, BLANK=-32768, CTYPE1="RA---TAN", HISTORY="reduced")
    others = [
        fits.ImageHDU(np.array([[0, 4], [8, 0]], "i2"), name="DQ"),
        fits.BinTableHDU(np.ones(2, [("a", "f4")])),
    ]
    fits.HDUList([image, *others]).writeto(tmp_path / "in.fits")
    assert list(io.read(tmp_path / "in.fits").parts) == ["PRIMARY"]
    out = rewrite(tmp_path / "in.fits", 110, companions={"filled": np.ma.getmaskarray})
    assert out.read_bytes().startswith(
        (tmp_path / "in.fits").read_bytes().replace(b"\0\x0a\x80\0", b"\0\x0a\0\x14")
    )
    assert fits.getdata(out)[0, 1] == 110
    flags, header = fits.getdata(out, "PRIMARY_filled", header=True)
    assert (flags.tolist(), header["CTYPE1"]) == ([[0, 1], [0, 0]], "RA---TAN")


def test_the_range_and_checksums_in_a_fits_header_stay_true(tmp_path, rewrite):
    image = fits.PrimaryHDU(
        np.array([[1, np.nan], [3, 4]], "f4"), fits.Header({"DATAMIN": 1.0, "DATAMAX": 4.0})
    )
    image.writeto(tmp_path / "in.fits", checksum=True)
    with fits.open(rewrite(tmp_path / "in.fits", 9)) as (unit,):
        assert (unit.verify_checksum(), unit.verify_datasum()) == (1, 1)
        assert (unit.header["DATAMIN"], unit.header["DATAMAX"]) == (1, 9)


def test_hdf5_keeps_its_attributes_and_links_and_unpacks_for_the_user(tmp_path, rewrite):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["v"] = [[1.0, np.nan], [2, 3]]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["scan/v"], file["x"] = np.array([[4, -1], [6, 8]], "i2"), [5.0, 1.0, 3.0]
        file["scan/v"].attrs.update(scale_factor=0.5, _FillValue=np.int16(-1), units="K")
        file["x"].make_scale()
        file["alias"], file["far"] = h5py.SoftLink("/scan/v"), h5py.ExternalLink("other.h5", "v")
    assert list(io.read(tmp_path / "in.h5").parts) == ["scan/v"]
    with h5py.File(rewrite(tmp_path / "in.h5", 2.5, companions={"filled": np.ma.getmaskarray})) as file:
        assert file["alias"][...].tolist() == [[4, 5], [6, 8]]
        assert file["scan/v"].attrs["units"] == "K"
        assert file["scan/v_filled"][...].tolist() == [[0, 1], [0, 0]]
        assert np.isnan(file["far"][0, 1])


def test_numbers_that_hdf5_keeps_in_another_file_are_never_written_to(tmp_path, rewrite):
    raw = np.array([[1.0, np.nan], [2, 3]]).tobytes()
    (tmp_path / "raw").write_bytes(raw)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("v", (2, 2), "f8", external=str(tmp_path / "raw"))
    with pytest.raises(InputError, match="in other files"):
        rewrite(tmp_path / "in.h5", 2)
    assert (tmp_path / "raw").read_bytes() == raw


@pytest.mark.parametrize("endian", ["big", "little"])
@pytest.mark.parametrize(
    "fields",
    [(TraceField.INLINE_3D, TraceField.CROSSLINE_3D), (TraceField.FieldRecord, TraceField.TraceNumber)],
)
def test_dead_traces_are_filled_from_their_neighbours_and_come_alive(tmp_path, endian, fields):
    places = [
        (line, cross) for cross in range(7) for line in range(6) if line + cross > 1
    ]  # a corner is cut off
    truth = np.array([np.arange(8) / 30 + line + cross / 2 + 1 for line, cross in places], "f4")
    spec = segyio.spec()
    spec.format, spec.samples, spec.tracecount, spec.endian = 1, range(8), len(places), endian
    with segyio.create(tmp_path / "in.sgy", spec) as file:
        for index, place in enumerate(places):
            file.trace[index] = {12: np.full(8, 77, "f4"), 24: np.zeros(8, "f4")}.get(index, truth[index])
            file.header[index] = {**dict(zip(fields, place, strict=True)), 29: 2 if index == 12 else 1}
    source = io.read(tmp_path / "in.sgy")
    result = tenfill.fill(source.hinted(""), method="smooth")
    assert (result.gaps.shape, result.gaps.sum()) == ((6, 7, 8), 16)
    io.check_output(tmp_path / "in.sgy", tmp_path / "out.sgy").write(source, {"": io.Update(result.filled)})
    with segyio.open(tmp_path / "out.sgy", ignore_geometry=True, endian=endian) as file:
        np.testing.assert_allclose(file.trace.raw[:], truth, atol=0.2)
        assert set(file.attributes(29)[:]) == {1}
    before, after = (np.fromfile(tmp_path / name, "u1") for name in ("in.sgy", "out.sgy"))
    traces, offsets = np.divmod(np.flatnonzero(before != after) - 3600, 240 + 8 * 4)
    assert (set(traces), np.sum(offsets < 240)) == ({12, 24}, 1)
