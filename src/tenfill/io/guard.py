"""Read an output back before it is moved into place, and compare it with what was meant."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tenfill.containers.cube import Storage
from tenfill.errors import InputError
from tenfill.io.cubes.chunking import in_blocks, is_untouched
from tenfill.io.patching import changes, gaps_in
from tenfill.io.source import Data, Source, Update
from tenfill.plan.gaps import count

_PRECISION = 2e-6  # of the coarsest floats that a file stores fills in: IBM's, in SEG-Y
_ROUNDING = 0.71  # of a step: half of one, in each part of a complex number

# A variable's name, its cells as they were read, as they were meant and as they came back, and its storage.
_Versions = tuple[Hashable, Any, Any, Any, Storage]


def verify(path: Path, source: Source, updates: Mapping[str, Update], copy: Source) -> None:
    """Refuse a `copy` of `source` in which a cell differs from the updates by more than its rounding."""
    for part, update in updates.items():
        storages = source.hinted(part).hints.storage
        for name, old, new, got, storage in _versions(
            source.parts[part], update.values, copy.parts.get(part), storages
        ):
            if got is None or got.shape != new.shape:
                raise mismatch(path, f"{name or part or 'the data'} would lose its shape")
            faults = [_faults(cells, storage, copy.rounding) for _, cells in in_blocks(old, new, got)]
            lost, wrong = np.sum(faults, axis=0)
            place = f" in {name or part}" if name or part else ""
            if lost:
                raise mismatch(path, f"{lost:,} of the cells{place} outside the fills would change")
            if wrong:
                raise mismatch(path, f"{wrong:,} of the fills{place} would be lost or wrong")


def mismatch(path: Path, fault: str) -> InputError:
    return InputError(
        f"{path} was not written, because it does not read back right: {fault}. "
        "Save the input in a plainer form, such as without lossy compression, and fill that."
    )


def _versions(old: Data, new: Data, got: Data, storages: Mapping[Hashable, Storage]) -> Iterator[_Versions]:
    if got is not None and hasattr(old, "data_vars"):
        from tenfill.containers import cf

        for name in old.data_vars:
            before = old.variables[name]
            if name in new and cf.is_numeric(before) and not is_untouched(before, new.variables[name]):
                storage = cf.storage_of(np.dtype(before.encoding.get("dtype", before.dtype)), before.encoding)
                after = new.variables[name].transpose(*before.dims)
                yield name, before, after, got.variables.get(name), storage
    elif got is not None and hasattr(old, "columns"):
        before = old if old.index.equals(new.index) else old.reindex(new.index)
        for name in old.columns[[dtype.kind in "iuf" for dtype in old.dtypes]]:
            cells = (_masked(frame[name]) if name in frame else None for frame in (before, new, got))
            yield name, next(cells), next(cells), next(cells), storages.get(name, Storage())
        for name in old.columns[[dtype.kind not in "iuf" for dtype in old.dtypes]]:
            if name in got and name in new and (codes := _coded(before[name], new[name], got[name])):
                yield name, codes[0], codes[1], codes[2], Storage()
    else:
        storage = storages.get(None, Storage())
        yield None, old, new, got, Storage() if storage.packed else storage


def _coded(old: Any, new: Any, got: Any) -> list[np.ndarray] | None:
    """Versions of a column with a number for each label. None unless labels were filled."""
    import pandas as pd

    from tenfill.io.tables.columns import changed_labels

    if not any(changed_labels(old.to_frame(), new.to_frame())):
        return None
    codes = pd.factorize(np.concatenate([column.to_numpy(object) for column in (old, new, got)]))[0]
    return np.split(np.where(codes < 0, np.nan, codes), [len(old), len(old) + len(new)])


def _masked(column: Any) -> np.ndarray:
    """As floats, integers with gaps would lose their last digits."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return np.ma.MaskedArray(column.to_numpy(column.dtype.numpy_dtype, na_value=0), column.array.isna())


def _faults(versions: Sequence[Any], storage: Storage, rounding: tuple[int, ...] | None) -> tuple[int, int]:
    """How many cells that were to stay did not, and how many new values did not arrive."""
    old, new, got = map(np.asanyarray, versions)
    changed, empty = changes(old, new), gaps_in(got)
    kept = ~changed.any(axis=rounding, keepdims=True) if rounding else ~changed
    lost = kept & (changes(old, got) | (empty & ~gaps_in(old)))
    wrong = empty[changed]
    if rounding is None:
        meant, stored = np.ma.getdata(new)[changed], np.ma.getdata(got)[changed]
        wrong |= ~np.isclose(stored, meant, *_tolerance(storage, got.dtype))
    return count(lost), count(wrong)


def _tolerance(storage: Storage, read_as: np.dtype) -> tuple[float, float]:
    """How far storing a number may move it: as a share of it, and besides that."""
    dtype = read_as if storage.dtype is None else storage.dtype
    if dtype.kind in "biu":
        return _PRECISION, _ROUNDING * abs(storage.scale) + _PRECISION * abs(storage.offset)
    share = max(_PRECISION, float(np.finfo(dtype).eps))
    return share, share * abs(storage.offset) + float(np.finfo(dtype).smallest_normal)
