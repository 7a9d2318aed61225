"""Files and folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenfill.errors import InputError


def check_writable(path: Path, *, force: bool) -> None:
    """Refuse an output path now, so that no work is lost to it later."""
    folder = path.absolute().parent
    if not folder.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or write somewhere else.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"The folder {path.parent} is not writable. Write somewhere else.")
    if _staging(path).is_file():
        raise InputError(f"{_staging(path)} is in the way. Remove it, or choose another name.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists. Use --force to replace it, or choose another name.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft of `path` to write to. It and any files written beside it then move into place.

    The draft lies in a folder named `path`.partial under its final name, because libraries choose
    a format by the suffix. The `kept_folder` in it is removed only once the draft is in place.
    """
    staging, kept = _staging(path), kept_folder(path)
    _clear(staging, kept)  # left by a run that was killed
    try:
        staging.mkdir(exist_ok=True)
        yield staging / path.name
        # The main file goes last: once it is there, so is everything that belongs to it.
        for draft in sorted(set(staging.iterdir()) - {kept}, key=lambda draft: draft.name == path.name):
            _move(draft, path.with_name(draft.name))
        shutil.rmtree(kept, ignore_errors=True)
    finally:
        _clear(staging, kept)


def kept_folder(path: Path) -> Path:
    """For finished work towards `path` that outlives an interruption."""
    return _staging(path) / f"{path.name}.kept"


def _clear(staging: Path, kept: Path) -> None:
    if not kept.exists():
        shutil.rmtree(staging, ignore_errors=True)
        return
    for draft in set(staging.iterdir()) - {kept}:
        shutil.rmtree(draft) if draft.is_dir() and not draft.is_symlink() else draft.unlink()


def _staging(path: Path) -> Path:
    return path.parent / f"{path.name}.partial"


def _move(draft: Path, target: Path) -> None:
    if not (draft.is_dir() and target.exists()):
        draft.replace(target)
        return
    # A rename cannot replace a folder, so the old one steps aside until the new one is in place.
    old = target.rename(draft.with_name(draft.name + ".old"))
    try:
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)
