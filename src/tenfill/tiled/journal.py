"""Finished tiles on disk, so that an interrupted run does not solve them again."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from tenfill.core.learn import Learned
from tenfill.tiled.worker import Selection, Share, Worker


@dataclass(frozen=True)
class Kept:
    """A tile's share, of which only the part that is asked for is read."""

    path: Path

    def __getitem__(self, key: Selection) -> np.ndarray:
        return Share(np.load(self.path, mmap_mode="r"))[key]


@dataclass(frozen=True)
class Journal:
    folder: Path

    @staticmethod
    def open(root: Path, name: str, learned: Learned) -> "Journal":
        """The tiles of one cube. Those that were solved with anything else learned are dropped."""
        folder = root.absolute() / hashlib.sha256(name.encode()).hexdigest()[:16]
        note, text = folder / "learned.json", _as_json(asdict(learned))
        if not (note.is_file() and note.read_bytes() == text):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            note.write_bytes(text)
        return Journal(folder)

    def keep(self, solver: Worker, *arrays: np.ndarray) -> Kept:
        """A tile is named for all that went into it, so one whose input or place has changed is not found."""
        stamp = hashlib.sha256(
            _as_json([asdict(solver.tile), asdict(solver.stacking), [a.dtype for a in arrays]])
        )
        for array in arrays:
            stamp.update(array.data)
        path = self.folder / f"{stamp.hexdigest()[:32]}.npy"
        if not path.exists():
            records, draft = solver(*arrays).records, self.folder / f"{uuid4().hex}.draft"
            with draft.open("wb") as file:
                np.save(file, records, allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        return Kept(path)


def _as_json(value: Any) -> bytes:
    return json.dumps(value, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x)).encode()
