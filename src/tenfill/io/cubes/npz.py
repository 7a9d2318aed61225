"""NumPy's .npz: named arrays in a zip archive."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy_format

from tenfill.io.cubes import archive
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    with ZipFile(path) as original:
        arrays = {}
        for member in original.namelist():
            if member.endswith(".npy") and not _holds_objects(original, member):
                with original.open(member) as file:
                    arrays[member.removesuffix(".npy")] = npy_format.read_array(file, allow_pickle=False)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        with ZipFile(path) as original:
            members = original.namelist()
            new = {name: np.asarray(update.values) for name, update in updates.items()}
            new.update(archive.companions(updates, {member.removesuffix(".npy") for member in members}))
            with ZipFile(target, "w", original.infolist()[0].compress_type) as copy:
                for member in dict.fromkeys([*members, *(f"{name}.npy" for name in new)]):
                    with copy.open(member, "w", force_zip64=True) as file:
                        if (name := member.removesuffix(".npy")) in new:
                            npy_format.write_array(file, new[name], allow_pickle=False)
                        else:
                            shutil.copyfileobj(original.open(member), file)

    parts = archive.choose(path, arrays, options)
    return Source(parts, write, spared=archive.spare(arrays, parts))


def _holds_objects(original: ZipFile, member: str) -> bool:
    """Such a member is a pickle. It is copied and never opened."""
    with original.open(member) as file:
        major, _ = npy_format.read_magic(file)
        read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        return read_header(file)[2].hasobject
