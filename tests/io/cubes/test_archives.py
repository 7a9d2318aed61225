from pathlib import Path
from zipfile import ZipFile

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io

from tenfill import io
from tenfill.errors import InputError

SAVED_BY_MATLAB = Path(scipy.io.__file__).parent / "matlab/tests/data"


def nine(data):
    return np.where(np.isnan(data), 9, data)


@pytest.fixture
def cube(rng):
    return np.where(rng.random((3, 1, 4, 2)) < 0.3, np.nan, rng.random((3, 1, 4, 2)))


def test_npz_fills_data_and_copies_the_rest(tmp_path, rewrite, cube):
    rest = {
        "mask": np.isnan(cube),
        "time": np.arange(3.0),
        "labels": [2, 0, 1],
        "cube_filled": 1,
        "notes": {},
    }
    np.savez_compressed(tmp_path / "in.npz", cube=cube, **rest)
    assert list(io.read(tmp_path / "in.npz").parts) == ["cube"]
    out = rewrite(tmp_path / "in.npz", nine, companions={"filled": np.isnan})
    assert np.array_equal(np.load(out)["cube"], nine(cube))
    assert np.array_equal(np.load(out)["cube_filled_2"], np.isnan(cube))
    for name in rest:
        assert ZipFile(out).read(f"{name}.npy") == ZipFile(tmp_path / "in.npz").read(f"{name}.npy")


def test_any_array_can_be_named_and_a_wrong_name_lists_them(tmp_path, cube):
    np.savez(tmp_path / "in.npz", cube=cube, mask=np.isnan(cube))
    assert list(io.read(tmp_path / "in.npz", io.ReadOptions(variables=("mask",))).parts) == ["mask"]
    with pytest.raises(InputError, match="cube, mask"):
        io.read(tmp_path / "in.npz", io.ReadOptions(variables=("cub",)))


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_5_fills_variables_and_fields(tmp_path, rewrite, cube, compressed):
    spectrum = (cube * (1 + 2j)).astype(np.complex64)
    variables = {"cube": cube, "title": "text", "scan": {"spectrum": spectrum, "rate": 5, "none": []}}
    scipy.io.savemat(tmp_path / "in.mat", variables, do_compression=compressed)
    out = scipy.io.loadmat(rewrite(tmp_path / "in.mat", nine, companions={"filled": np.isnan}))
    assert np.array_equal(out["cube"], nine(cube))
    assert np.array_equal(out["scan"]["spectrum"][0, 0], nine(spectrum))
    assert np.array_equal(out["scan_spectrum_filled"], np.isnan(cube))
    assert (out["title"], out["scan"]["rate"][0, 0]) == ("text", 5)


def test_matlab_doubles_stored_as_integers_stay_doubles(tmp_path, rewrite):
    (tmp_path / "in.mat").write_bytes((SAVED_BY_MATLAB / "test3dmatrix_7.4_GLNX86.mat").read_bytes())
    out = rewrite(tmp_path / "in.mat", lambda data: data + 1)
    assert scipy.io.whosmat(out) == [("test3dmatrix", (2, 3, 4), "double")]
    assert scipy.io.loadmat(out)["test3dmatrix"].ravel("F").tolist() == list(range(2, 26))


def test_matlab_objects_are_still_found_after_other_variables_grow(tmp_path, rewrite):
    given = (SAVED_BY_MATLAB / "some_functions.mat").read_bytes()
    (tmp_path / "in.mat").write_bytes(given)
    out = rewrite(tmp_path / "in.mat", abs, companions={"std": abs}, variables=("a",)).read_bytes()
    before, after = (int.from_bytes(contents[116:124], "little") for contents in (given, out))
    assert after > before
    assert out[after:] == given[before:]


def test_matlab_73_has_matlabs_order_of_axes(tmp_path, rewrite, cube):
    with h5py.File(tmp_path / "in.mat", "w", userblock_size=512) as file:
        file.create_group("scan").attrs["MATLAB_class"] = np.bytes_("struct")
        file["scan/spectrum"] = np.ascontiguousarray(cube.T * 1j).view([("real", "f8"), ("imag", "f8")])
        file["cube"], file["title"] = cube.T, np.array([[104, 105], [106, 107]], np.uint16)
        for name, kind in (("cube", "double"), ("scan/spectrum", "double"), ("title", "char")):
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM"
    with (tmp_path / "in.mat").open("r+b") as file:
        file.write(header)

    shapes = {name: part.shape for name, part in io.read(tmp_path / "in.mat").parts.items()}
    assert shapes == {"cube": (3, 1, 4, 2), "scan.spectrum": (3, 1, 4, 2)}
    out = rewrite(tmp_path / "in.mat", nine, companions={"filled": np.isnan})
    assert out.read_bytes().startswith(header)
    with h5py.File(out) as file:
        assert np.array_equal(file["cube"], nine(cube).T)
        assert np.array_equal(file["scan/spectrum"][...].view(complex), nine(cube * 1j).T)
        assert np.array_equal(file["cube_filled"], np.isnan(cube).T)
        assert file["cube_filled"].attrs["MATLAB_class"] == b"logical"


@pytest.mark.parametrize(
    ("kind", "name"), [(nibabel.Nifti1Image, "in.nii.gz"), (nibabel.Nifti2Image, "in.nii")]
)
def test_nifti_keeps_its_header_and_packing(tmp_path, rng, rewrite, kind, name):
    stored = rng.integers(0, 5, (4, 5, 6), np.int16)
    image = kind(stored, np.diag([2.0, -3, 4, 1]))
    image.header.set_slope_inter(0.5, 10)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"kept"))
    image.to_filename(tmp_path / name)

    path = rewrite(tmp_path / name, 10.1, None, {"std": np.sqrt}, missing=10)
    given, out = nibabel.load(tmp_path / name), nibabel.load(path)
    assert out.header.binaryblock == given.header.binaryblock
    assert out.header.extensions == given.header.extensions
    assert np.array_equal(out.get_fdata(), np.maximum(stored, 1) * 0.5 + 10)
    std = nibabel.load(path.with_name(path.name.replace("out", "out_std")))
    assert np.array_equal(std.affine, given.affine)
    assert np.array_equal(std.get_fdata(), np.sqrt(given.get_fdata()))
