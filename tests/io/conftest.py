from pathlib import Path

import numpy as np
import pytest

from tenfill import io


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rewrite():
    """Read a file, pass each part through `change`, and write it beside the original."""

    def run(path: Path, change, name=None, companions=None, **options) -> Path:
        companions = companions or {}
        target = path.with_name(name or f"out{''.join(path.suffixes)}")
        output = io.check_output(path, target, companions=companions)
        source = io.read(path, io.ReadOptions(**options))
        updates = {
            part: io.Update(change(data), {kind: make(data) for kind, make in companions.items()})
            for part, data in source.parts.items()
        }
        output.write(source, updates)
        return target

    return run
