"""FITS images and cubes, through astropy. Headers and all other units are copied byte for byte."""

import gzip
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.io.cubes import archive
from tenfill.io.patching import as_numbers, patch
from tenfill.io.source import ReadOptions, Source, Update

_BLOCK = 2880  # bytes
_LOSSLESS_FOR_INTEGERS = ("RICE_1", "GZIP_1", "GZIP_2")
_OF_THE_VALUES = ("BSCALE", "BZERO", "BLANK", "DATAMIN", "DATAMAX", "CHECKSUM", "DATASUM", "EXTVER")


def read(path: Path, options: ReadOptions) -> Source:
    contents = gzip.decompress(path.read_bytes()) if _is_gzip(path) else path.read_bytes()
    images: dict[str, Any] = {}
    places, as_stored = {}, _open(contents, disable_image_compression=True)
    for index, unit in enumerate(_open(contents)):
        if unit.is_image and unit.data is not None:
            name = archive.free_name(unit.name or f"HDU{index}", images)
            images[name], places[name] = unit, as_stored[index].fileinfo()
    storages = {name: _storage(unit) for name, unit in images.items()}
    arrays = {name: _values(unit.data, storages[name]) for name, unit in images.items()}
    parts = archive.choose(path, arrays, options)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        pieces, done = [], 0
        for name, unit in images.items():
            stored = unit.data.copy()
            if name in updates and patch(stored, parts[name], updates[name].values, storages[name]).any():
                place, header = places[name], _with_range(unit.header, updates[name].values)
                pieces.append(contents[done : place["hdrLoc"]])
                if isinstance(unit, fits.CompImageHDU):
                    pieces.append(_compressed(unit, stored, header))
                else:
                    cells = stored.tobytes().ljust(place["datSpan"], b"\0")
                    header = _with_sums(type(unit), header, cells)
                    # Spelled anew, the cards that break the standard would be mended.
                    given = contents[place["hdrLoc"] : place["datLoc"]]
                    pieces += [given if header == unit.header else header.tostring().encode(), cells]
                done = place["datLoc"] + place["datSpan"]
        pieces.append(contents[done:].ljust(len(contents) - done + -len(contents) % _BLOCK, b"\0"))
        for owner, update in updates.items():
            for name, array in archive.companions({owner: update}, images):
                pieces.append(_extension(_companion(name, as_numbers(array), images[owner].header)))
        whole = b"".join(pieces)
        target.write_bytes(gzip.compress(whole, 6, mtime=0) if _is_gzip(target) else whole)

    hints = {name: Hints.bare(storages[name]) for name in parts}
    return Source(parts, write, hints=hints, spared=archive.spare(arrays, parts))


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open(contents: bytes, **settings: bool) -> fits.HDUList:
    return fits.open(BytesIO(contents), do_not_scale_image_data=True, uint=False, **settings)


def _storage(unit: Any) -> Storage:
    header, dtype = unit.header, unit.data.dtype.newbyteorder("=")
    markers = (header["BLANK"],) if "BLANK" in header and dtype.kind != "f" else ()
    return Storage(dtype, float(header.get("BSCALE", 1)), float(header.get("BZERO", 0)), markers)


def _values(stored: np.ndarray, storage: Storage) -> np.ndarray:
    values = stored if (storage.scale, storage.offset) == (1, 0) else storage.unpack(stored.astype(float))
    return np.ma.MaskedArray(values, stored == storage.markers[0]) if storage.markers else values


def _with_range(header: fits.Header, values: np.ndarray) -> fits.Header:
    """The header, with any range that it states wide enough for the fills."""
    header, known = header.copy(), np.ma.masked_invalid(values)
    for key, end, wider in (("DATAMIN", known.min(), min), ("DATAMAX", known.max(), max)):
        if isinstance(stated := header.get(key), int | float) and wider(stated, end) != stated:
            header[key] = end.item()
    return header


def _with_sums(kind: Any, header: fits.Header, cells: bytes) -> fits.Header:
    """The header, with any checksums that it has made anew."""
    if "CHECKSUM" not in header and "DATASUM" not in header:
        return header
    unit = kind.fromstring(header.tostring().encode() + cells, do_not_scale_image_data=True, uint=False)
    if "DATASUM" in header:
        unit.add_datasum(header.comments["DATASUM"])
    if "CHECKSUM" in header:
        unit.add_checksum(header.comments["CHECKSUM"], override_datasum=True)
    return unit.header


def _compressed(unit: Any, stored: np.ndarray, header: fits.Header) -> bytes:
    """Compressed floats are quantised, and doing that again would change the observed ones."""
    lossless = stored.dtype.kind != "f" and unit.compression_type in _LOSSLESS_FOR_INTEGERS
    kind = unit.compression_type if lossless else "GZIP_2"
    new = fits.CompImageHDU(
        stored, header, compression_type=kind, tile_shape=unit.tile_shape, quantize_level=0
    )
    new.header.update({key: header[key] for key in ("BSCALE", "BZERO", "BLANK") if key in header})
    return _extension(new, checksum=True)


def _companion(name: str, array: np.ndarray, header: fits.Header) -> fits.ImageHDU:
    """It has the world coordinates of its owner."""
    header = header.copy(strip=True)
    for key in (*_OF_THE_VALUES, *["BUNIT"] * (array.dtype.kind != "f")):
        header.remove(key, ignore_missing=True)
    return fits.ImageHDU(array, header, name)


def _extension(unit: Any, checksum: bool = False) -> bytes:
    buffer = BytesIO()
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(buffer, "ignore", checksum=checksum)
    return buffer.getvalue()[_BLOCK:]
