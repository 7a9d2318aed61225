"""MATLAB 5 to 7, patched in place.

Loading and saving with SciPy would change classes and lose objects such as strings and tables.
So this only finds where the numbers lie, and leaves every other byte alone.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
from scipy.io import savemat

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.cubes import archive
from tenfill.io.patching import patch_parts
from tenfill.io.source import ReadOptions, Source, Update

_HEADER = 128  # bytes
_OBJECTS_AT = slice(116, 124)  # in the header: the offset of the variable that holds all objects
_MATRIX, _COMPRESSED = 14, 15  # kinds of record
_STRUCT_CLASS, _NUMERIC_CLASSES = 2, range(6, 16)
_DTYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}


def read(path: Path, options: ReadOptions) -> Source:
    contents = memoryview(path.read_bytes())
    if contents[_HEADER - 2 : _HEADER] != b"IM":
        raise InputError(f"{path} was saved on a big-endian machine. Load it and save it again.")
    records = {}  # of the variables, by their offset
    offset = _HEADER
    while offset < len(contents):
        records[offset] = contents[offset : offset + 8 + struct.unpack_from("<I", contents, offset + 4)[0]]
        offset += len(records[offset])

    arrays, storages, taken = {}, {}, set()
    for record in records.values():
        for name, planes in _arrays(_inflate(record)):
            taken.add(name)
            if planes:
                arrays[name] = planes[0] if len(planes) == 1 else planes[0] + 1j * planes[1]
                # The parts of a complex number may each be stored as integers.
                storages[name] = Storage(max((plane.dtype for plane in planes), key=lambda each: each.kind))

    def patched(record: memoryview, updates: Mapping[str, Update]) -> bytes | memoryview:
        body = _inflate(record)
        found = [(planes, updates[name].values) for name, planes in _arrays(body) if name in updates]
        for planes, new in found:
            patch_parts(planes, new)
        if not found:
            return record
        if record[0] != _COMPRESSED:
            return bytes(record[:8]) + body
        deflated = zlib.compress(struct.pack("<II", _MATRIX, len(body)) + body)
        return struct.pack("<II", _COMPRESSED, len(deflated)) + deflated

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        header = bytearray(contents[:_HEADER])
        objects_at = int.from_bytes(header[_OBJECTS_AT], "little")
        pieces = [patched(record, updates) for offset, record in records.items() if offset != objects_at]
        buffer = BytesIO()
        savemat(buffer, dict(archive.field_companions(updates, taken)), do_compression=True)
        pieces.append(buffer.getvalue()[_HEADER:])
        if objects_at in records:
            header[_OBJECTS_AT] = (_HEADER + sum(map(len, pieces))).to_bytes(8, "little")
            pieces.append(records[objects_at])
        with target.open("wb") as file:
            file.writelines([header, *pieces])

    parts = archive.choose(path, arrays, options)
    hints = {name: Hints.bare(storages[name]) for name in parts}
    return Source(parts, write, hints=hints, spared=archive.spare(arrays, parts))


def _inflate(record: memoryview) -> memoryview:
    """A copy of a variable's contents that can be written to."""
    return memoryview(bytearray(zlib.decompress(record[8:]) if record[0] == _COMPRESSED else record))[8:]


def _elements(body: memoryview) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start < len(body):
        kind, size = struct.unpack_from("<II", body, start)
        if kind >> 16:  # up to four bytes share eight with their tag
            yield kind & 0xFFFF, body[start + 4 : start + 4 + (kind >> 16)]
            start += 8
        else:
            yield kind, body[start + 8 : start + 8 + size]
            start += 8 + size + -size % 8


def _arrays(body: memoryview, name: str = "") -> Iterator[tuple[str, list[np.ndarray]]]:
    """A variable and its fields, each with views of its real and imaginary parts if it is numeric."""
    if not body:
        return
    (_, flags), (_, lengths), (_, own_name), *rest = _elements(body)
    name = name or bytes(own_name).decode()
    if flags[0] in _NUMERIC_CLASSES and name:
        shape = np.frombuffer(lengths, "<i4")
        yield name, [np.frombuffer(plane, _DTYPES[kind]).reshape(shape, order="F") for kind, plane in rest]
        return
    yield name, []
    if flags[0] == _STRUCT_CLASS and np.frombuffer(lengths, "<i4").prod() == 1:
        (_, width), (_, field_names), *fields = rest
        names = np.frombuffer(field_names, f"S{int.from_bytes(width, 'little') or 1}")
        for field_name, (_, field) in zip(names, fields, strict=True):
            yield from _arrays(field, f"{name}.{field_name.decode()}")
