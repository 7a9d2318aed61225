"""A result whose arrays are lazy. Its figures are computed, in one pass, when they are first asked for."""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import dask

from tenfill.arrays import Array
from tenfill.containers.cube import Cube
from tenfill.core.apply import Recovery
from tenfill.numerics.tiles import Box
from tenfill.plan.gaps import count
from tenfill.plan.jobs import Job
from tenfill.results.result import Result, norm
from tenfill.tiled.drawing import LazySampler
from tenfill.tiled.facts import by_chunk
from tenfill.tiled.graph import grid_of


class LazyResult(Result):
    def __init__(self, *arguments: Any, on_disk: bool) -> None:
        super().__init__(*arguments)
        self._on_disk = on_disk

    def _measure(self, masks: Iterator[Mapping[str, Array]], std: Mapping[Hashable, Array]) -> Any:
        named = dict(zip(self._entries, masks, strict=True))
        (found,) = dask.compute(
            {name: by_chunk(_figures_of, *own.values(), std.get(name)) for name, own in named.items()}
        )
        totals, norms = [], {}
        for name, own in named.items():
            *counts, norms[name] = zip(*found[name].flat, strict=True)
            totals.append(dict(zip(own, map(sum, counts), strict=True)))
        return totals, {name: math.hypot(*norms[name]) for name in std}

    def _unknown_errors(self) -> list[str]:
        return super()._unknown_errors() if "_figures" in vars(self) else []  # which would take a pass

    def _sampler(self, job: Job, answer: Recovery) -> LazySampler:
        return LazySampler(job, answer)

    def _computed(self, figures: list[Any]) -> list[Any]:
        """All at once, so that they share the solve of each tile."""
        return list(dask.compute(*figures))

    def _most_filled(self) -> Hashable:
        return super()._most_filled() if self._is_cheap else next(iter(self._audits or self._entries))

    def _to_draw(self, cube: Cube, at: Mapping[int, int]) -> tuple[Box, bool]:
        """The tile of `at`, and in the middle of the other axes."""
        tile = tuple(
            next(span for span in spans if span.stop > at.get(axis, spans[-1].stop // 2))
            for axis, spans in enumerate(grid_of(cube).spans)
        )
        return tile, self._on_disk

    @property
    def _is_cheap(self) -> bool:
        return self._on_disk or "_figures" in vars(self)

    def __str__(self) -> str:
        if self._is_cheap:
            return super().__str__()
        return "A lazy fill. Its tiles are solved when its arrays, rmse or summary() are computed."


def _figures_of(*chunks: Array | None) -> list[float]:
    """The count of each mask, and then the norm of the errors, which come last."""
    *masks, std = chunks
    return [*map(count, masks), 0.0 if std is None else norm(std)]
