"""The time axis that Datasets from many files are joined along."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tenfill.containers import cf
from tenfill.containers.names import is_time
from tenfill.errors import InputError
from tenfill.io.many.stamps import Stamps, stamps_of


@dataclass(frozen=True)
class Clock:
    dim: Hashable
    spans: Mapping[Path, slice]  # the steps of each file, in order
    stamps: Stamps  # of each step
    attrs: Mapping[Hashable, Any]

    @staticmethod
    def of(datasets: Mapping[Path, xr.Dataset], day_first: bool | None) -> "Clock":
        """By the times in the files, or else by their names or attributes."""
        files, first = list(datasets), next(iter(datasets.values()))
        names, twins = _clocks(first), None
        for name in names:
            if (times := _times(name, list(datasets.values()))) is None:
                continue
            source, starts = first.variables[name], np.array([own.min() for own in times])
            order = np.argsort(starts, kind="stable")
            if not (same := [(a, b) for a, b in pairwise(order) if starts[a] == starts[b]]):
                dim = source.dims[0] if _is_axis(name, source) else _dimension(first, names)
                if all(len(t) == d.sizes.get(dim, 1) for t, d in zip(times, datasets.values(), strict=True)):
                    attrs = source.attrs if times[0].dtype.kind in "iuf" else {}
                    return _in_order(dim, files, times, f"their {name}", attrs)
            # Numbers without units may count the steps of each file afresh.
            elif cf.is_time(source):
                twins = twins or (files[same[0][0]], files[same[0][1]], name)

        dim, stamps = _dimension(first, names), stamps_of(files, _attributes, day_first)
        lengths = [dataset.sizes.get(dim, 1) for dataset in datasets.values()]
        if twins and (max(lengths) > 1 or not stamps.are_dates):
            raise InputError(
                "{} and {} have the same {}, so they are not steps of one series. ".format(*twins)
                + "Leave one out, or fill each by itself."
            )
        if max(lengths) == 1:
            return _in_order(dim, files, list(stamps.values[:, None]), stamps.by, {})
        order = np.argsort(stamps.values)
        steps = np.split(np.arange(sum(lengths)), np.cumsum([lengths[at] for at in order])[:-1])
        return _in_order(dim, [files[at] for at in order], steps, stamps.by, {})


def _in_order(
    dim: Hashable, files: Sequence[Path], times: Sequence[np.ndarray], by: str, attrs: Mapping[Hashable, Any]
) -> Clock:
    order = sorted(range(len(files)), key=lambda at: times[at].min())
    ends = pairwise(np.cumsum([0, *(len(times[at]) for at in order)]).tolist())
    spans = {files[at]: slice(*own) for at, own in zip(order, ends, strict=True)}
    return Clock(dim, spans, Stamps(np.concatenate([times[at] for at in order]), by), attrs)


def _clocks(dataset: xr.Dataset) -> list[Hashable]:
    """The variables that may say when, the likeliest first."""
    found = {
        name: source
        for name, source in dataset.variables.items()
        if (cf.is_time(source) or (is_time(name) and (name in dataset.dims or name == "time")))
        and (source.size == 1 or _is_axis(name, source))
    }
    return sorted(
        found, key=lambda name: (name not in dataset.dims, not cf.is_time(found[name]), name != "time")
    )


def _is_axis(name: Hashable, source: xr.Variable) -> bool:
    return source.ndim == 1 and (name in source.dims or is_time(source.dims[0]))


def _dimension(dataset: xr.Dataset, clocks: Sequence[Hashable]) -> Hashable:
    own = [*(name for name in clocks if name in dataset.dims), *filter(is_time, dataset.dims)]
    return own[0] if own else "time"


def _times(name: Hashable, datasets: Sequence[xr.Dataset]) -> list[np.ndarray] | None:
    """None unless each file has them, and they can be compared."""
    if not all(name in dataset.variables for dataset in datasets):
        return None
    sources = [dataset.variables[name] for dataset in datasets]
    times = [source.values.ravel() for source in sources]
    if not all(len(own) and (own == own).all() for own in times):
        return None
    # Units that were left undecoded, such as "months since", may have another origin in each file.
    sorts = {
        (own.dtype.kind in "iuf" or type(own[0]), source.attrs.get("units"))
        for own, source in zip(times, sources, strict=True)
    }
    return times if len(sorts) == 1 and times[0].dtype.kind not in "SU" else None


def _attributes(path: Path) -> dict[str, Any]:
    with netCDF4.Dataset(path) as file:
        return {key: file.getncattr(key) for key in file.ncattrs()}
