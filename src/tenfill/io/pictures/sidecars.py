"""The files beside a picture that say where on the map it lies."""

import re
from pathlib import Path

_STATISTICS = re.compile(rb'<MDI key="STATISTICS_.*?</MDI>|<Histograms>.*?</Histograms>', re.DOTALL)


def sidecars(picture: Path, target: Path) -> dict[Path, Path]:
    """Each sidecar that the picture has, and the name that it would have beside `target`."""
    found = {}
    for own, theirs in zip(_endings(picture), _endings(target), strict=True):
        spellings = (picture.with_name(picture.stem + ending) for ending in (own, own.lower(), own.upper()))
        if file := next(filter(Path.is_file, spellings), None):
            found[file] = target.with_name(target.stem + theirs)
    return found


def copy_sidecar(sidecar: Path, target: Path) -> None:
    """Without the statistics that GDAL stored, which the fills have changed."""
    target.write_bytes(_STATISTICS.sub(b"", sidecar.read_bytes()))


def _endings(picture: Path) -> tuple[str, ...]:
    suffix = picture.suffix.lower()
    return f"{suffix[:2]}{suffix[-1]}w", f"{suffix}w", ".wld", ".prj", f"{picture.suffix}.aux.xml"
