from pathlib import Path

import numpy as np
import pytest

from tenfill import io
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def estimated(data, number, options):
    bounds = None if isinstance(data.data, np.ndarray) and np.iscomplexobj(data.data) else (-np.inf, None)
    plan = make_plan(data, Options(missing=options.get("missing"), bounds=bounds))
    changes = {name: e.change(np.full_like(e.floats, number)) for name, e in plan.entries.items()}
    return plan.container.replace(changes)


@pytest.fixture
def rewrite():
    """Read a file, pass each part through `change`, and write it beside the original.

    A number for `change` is the solver's estimate of every gap, which is then fitted to the file.
    """

    def run(path: Path, change, name=None, companions=None, **options) -> Path:
        companions = companions or {}
        target = path.with_name(name or f"out{''.join(path.suffixes)}")
        output = io.check_output(path, target, companions=companions)
        source = io.read(path, io.ReadOptions(**options))
        updates = {
            part: io.Update(
                change(data) if callable(change) else estimated(source.hinted(part), change, options),
                {kind: make(data) for kind, make in companions.items()},
            )
            for part, data in source.parts.items()
        }
        output.write(source, updates)
        return target

    return run
