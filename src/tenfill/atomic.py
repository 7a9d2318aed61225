"""Files and folders that appear whole or not at all.

Work towards OUT lies in two folders inside OUT.partial. Only those two are ever deleted, because
OUT.partial itself may be the user's, or hold files that the user put there.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tenfill.errors import InputError

_DRAFTS, _KEPT = "tenfill-drafts", "tenfill-tiles"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_writable(path: Path, *, force: bool) -> None:
    """Refuse an output path now, so that no work is lost to it later."""
    folder = path.absolute().parent
    if not folder.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or write somewhere else.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"The folder {path.parent} is not writable. Write somewhere else.")
    check_lasting(path)
    staging = staging_folder(path)
    if staging.is_symlink() or staging.is_file():  # a link may lead to a disk that a rename cannot leave
        raise InputError(f"{staging} is in the way. Move it, or choose another name.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists. Use --force to replace it, or choose another name.")


def check_lasting(path: Path) -> None:
    """Refuse an input or output that would be deleted along with the work towards some output."""
    place = path.resolve()
    for folder in (place, *place.parents):
        if folder.name in (_DRAFTS, _KEPT) and folder.parent.suffix == ".partial":
            raise InputError(f"{path} lies in {folder.name}, which tenfill deletes. Keep it somewhere else.")


@contextmanager
def atomic(path: Path, *, merging: bool = False) -> Iterator[Path]:
    """Yield a draft of `path` to write to. It and any files written beside it then move into place.

    The draft has its final name, because libraries choose a format by the suffix.
    The `kept_folder` is removed only once the draft is in place.
    With `merging`, the files of a drafted folder join those that are there, and do not replace them all.
    """
    staging, kept = staging_folder(path), kept_folder(path)
    drafts = staging / _DRAFTS
    ours = not staging.exists() or drafts.exists() or kept.exists()
    shutil.rmtree(drafts, ignore_errors=True)  # left by a run that was killed
    try:
        with naming_a_full_disk(path):
            staging.mkdir(exist_ok=True)
            drafts.mkdir()
            yield drafts / path.name
        # The main file goes last: once it is there, so is everything that belongs to it.
        whole = filter(Path.is_file, drafts.rglob("*")) if merging else drafts.iterdir()
        for draft in sorted(whole, key=lambda draft: draft == drafts / path.name):
            target = path.parent / draft.relative_to(drafts)
            target.parent.mkdir(parents=True, exist_ok=True)
            _move(draft, target)
        shutil.rmtree(kept, ignore_errors=True)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        if ours:
            with suppress(OSError):  # it still holds tiles, or the user's files
                staging.rmdir()


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """For work towards `path`. Libraries often report a short write with neither its file nor its cause."""
    try:
        yield
    except OSError as error:
        cause = max(error.errno or 0, 0) or _why_unwritable(staging_folder(path))
        if cause not in _NO_ROOM:
            raise
        raise OSError(cause, os.strerror(cause), str(path)) from error


def staging_folder(path: Path) -> Path:
    return path.parent / f"{path.name}.partial"


def kept_folder(path: Path) -> Path:
    """For finished work towards `path` that outlives an interruption."""
    return staging_folder(path) / _KEPT


def _why_unwritable(folder: Path) -> int:
    """The number of the error, or 0, when a file there grows a little longer than the longest."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.seek(max((file.stat().st_size for file in folder.rglob("*")), default=0))
            probe.write(bytes(1 << 20))
    except OSError as error:
        return error.errno or 0
    return 0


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
