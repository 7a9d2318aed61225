import errno
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from tenfill import io
from tenfill.atomic import kept_folder
from tenfill.errors import InputError


@pytest.fixture
def origin(tmp_path):
    np.save(tmp_path / "in.npy", np.array([1.0, np.nan, 3.0]))
    return tmp_path / "in.npy"


def names(folder):
    return sorted(entry.name for entry in folder.iterdir())


def killed_draft(path):
    """Leave what a process leaves that dies while it writes the folder `path`."""
    script = """
import os, pathlib, sys
from tenfill.atomic import atomic
with atomic(pathlib.Path(sys.argv[1])) as draft:
    draft.mkdir()
    (draft / "half.npy").touch()
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    (half,) = path.parent.rglob("half.npy")
    return half


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "out.txt").write_text("old")

    def write():
        with io.atomic(tmp_path / "out.txt") as draft:
            draft.write_text("half")
            draft.with_name("companion.txt").write_text("half")
            raise failure

    with pytest.raises(type(failure)):
        write()
    assert names(tmp_path) == ["out.txt"]
    assert (tmp_path / "out.txt").read_text() == "old"


def test_a_folder_is_replaced_whole_despite_a_killed_run(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()
    killed_draft(tmp_path / "out")
    with io.atomic(tmp_path / "out") as draft:
        draft.mkdir()
        (draft / "new").touch()
    assert names(tmp_path) == ["out"]
    assert names(tmp_path / "out") == ["new"]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a.npy", "taken.npy", "--force"),
        ("a.npy", "nowhere/b.npy", "does not exist"),
        ("a.npy", "b.csv", "Name the output .npy"),
        ("a.nc", "b.zarr", "Name the output .nc"),
        ("a.jpg", "b.JPG", "lossy"),
        ("a.webm", "b.webm", "lossy"),
        ("a.xyz", "b.xyz", "known format"),
        ("a.npy", "b.npy", "b_std.npy exists"),
    ],
)
def test_a_bad_output_is_refused_without_reading(tmp_path, source, target, message):
    for name in (source, "taken.npy", "b_std.npy"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=message):
        io.check_output(tmp_path / source, tmp_path / target, companions=["std"])


@pytest.mark.parametrize("own", [[], ["notes.txt", "out.txt"]])
@pytest.mark.parametrize("fails", [False, True])
def test_a_partial_folder_of_the_users_is_left_as_it_was(tmp_path, own, fails):
    folder = tmp_path / "out.txt.partial"
    folder.mkdir()
    for name in own:
        (folder / name).write_text("mine")
    with suppress(KeyboardInterrupt), io.atomic(tmp_path / "out.txt") as draft:
        draft.write_text("new")
        if fails:
            raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in folder.iterdir()} == dict.fromkeys(own, "mine")
    assert names(tmp_path) == ["out.txt"] * (not fails) + [folder.name]


def test_an_input_beside_the_tiles_of_an_interrupted_run_survives(tmp_path, origin):
    out = tmp_path / "out.npy"
    kept_folder(out).mkdir(parents=True)
    origin = origin.rename(tmp_path / "out.npy.partial" / "in.npy")
    io.check_output(origin, out).write(io.read(origin), {"": io.Update(np.ones(3))})
    assert names(origin.parent) == ["in.npy"]
    assert np.load(out).tolist() == [1, 1, 1]


def test_nothing_is_read_or_written_among_drafts_that_will_be_deleted(tmp_path):
    half = killed_draft(tmp_path / "out")
    with pytest.raises(InputError, match="which tenfill deletes"):
        io.read(half)
    with pytest.raises(InputError, match="which tenfill deletes"):
        io.check_writable(half.with_name("model.json"), force=True)


def test_drafts_are_never_written_into_the_input(tmp_path):
    (tmp_path / "out.partial").mkdir()
    with pytest.raises(InputError, match="change the input"):
        io.check_output(tmp_path / "out.partial", tmp_path / "out")


@pytest.mark.parametrize("precious", ["out.zarr/notes.txt", "out_std.zarr/notes.txt"])
def test_force_never_deletes_a_folder_that_is_only_named_like_a_store(tmp_path, precious):
    for name in ("in.zarr/.zarray", precious):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=r"would delete notes\.txt"):
        io.check_output(tmp_path / "in.zarr", tmp_path / "out.zarr", force=True, companions=["std"])


def test_force_tells_an_earlier_result_from_a_namesake_of_another_kind(tmp_path):
    for name in ("in/a.jpg", "earlier/a.png", "raw/a.cr2"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    io.check_output(tmp_path / "in", tmp_path / "earlier", force=True)
    with pytest.raises(InputError, match=r"would delete a\.cr2"):
        io.check_output(tmp_path / "in", tmp_path / "raw", force=True)


def test_force_never_replaces_the_input(origin):
    with pytest.raises(InputError, match="change the input"):
        io.check_output(origin, origin, force=True)


def test_force_never_deletes_a_folder_of_other_things(tmp_path):
    for folder, name in (("in", "a.png"), ("earlier", "a.png"), ("holiday", "beach.png")):
        (tmp_path / folder).mkdir()
        Image.new("L", (2, 2)).save(tmp_path / folder / name)
    assert io.check_output(tmp_path / "in", tmp_path / "earlier", force=True).path.name == "earlier"
    with pytest.raises(InputError, match=r"would delete beach\.png"):
        io.check_output(tmp_path / "in", tmp_path / "holiday", force=True)


def test_suffixes_are_read_in_any_case_and_companions_lie_beside(origin, rewrite):
    shouted = origin.rename(origin.with_name("IN.NPY"))
    out = rewrite(shouted, np.nan_to_num, companions={"filled": np.isnan})
    assert np.load(out).tolist() == [1, 0, 3]
    assert np.load(out.with_name("out_filled.npy")).tolist() == [False, True, False]


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".png", ".tif", ".nc", ".nii.gz", ".mat", ".mp4"])
@pytest.mark.parametrize("contents", [b"", b"not what its name says" * 20])
def test_a_damaged_file_gets_one_line(tmp_path, suffix, contents):
    (tmp_path / f"bad{suffix}").write_bytes(contents)
    with pytest.raises(InputError, match=f"bad{suffix}") as caught:
        io.read(tmp_path / f"bad{suffix}")
    assert "\n" not in str(caught.value)


def test_a_missing_extra_gives_the_line_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "a.nii").touch()
    monkeypatch.delitem(sys.modules, "tenfill.io.cubes.nifti", raising=False)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(InputError, match=r'pip install "\.\[nifti\]"'):
        io.read(tmp_path / "a.nii")


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    with pytest.raises(InputError, match="Object arrays"):
        io.read(tmp_path / "objects.npy")
