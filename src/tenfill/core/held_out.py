"""The held-out cells of an audit, kept so that a report can show them. A fill pays only for copying them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfill.arrays import Shape
from tenfill.kinds.coding import Coding
from tenfill.kinds.cumulative import Cumulative
from tenfill.kinds.number import Guess, Number
from tenfill.measure.exam import Exam
from tenfill.measure.study import Study
from tenfill.numerics.baselines import linear_fill
from tenfill.numerics.joining import join, part
from tenfill.numerics.tiles import Box
from tenfill.problem import Axis, fold_of


class Marked(NamedTuple):
    """The held-out cells of one variable, in the user's units."""

    truth: np.ndarray
    fills: np.ndarray
    mean: np.ndarray  # of the cells that were not held out; for a category, the commonest
    lines: list[np.ndarray]  # interpolations, one along each ordered axis
    weights: np.ndarray  # under which these cells are as hard to fill as the real gaps
    cells: int  # fewer than the values, if some were held out more than once


@dataclass(frozen=True)
class _Sheet:
    """A block as the models saw it: encoded, arranged and at unit scale."""

    given: np.ndarray
    axes: tuple[Axis, ...]
    origin: np.ndarray
    scale: np.ndarray
    held: np.ndarray  # flat indices
    crop: Box
    whole: Shape  # of the array that it was cropped from
    marked: np.ndarray  # at those: the truth, the fill, its expected error and the weight

    def by_channel(self, channels: list[int]) -> np.ndarray:
        """The given cells, all that was marked and where, each with a first axis of channels."""
        index = zip(np.unravel_index(self.held, self.given.shape), self.crop, strict=True)
        numbers = np.ravel_multi_index([at + (span.start or 0) for at, span in index], self.whole)
        layers = np.full((6, *self.given.shape), np.nan, np.result_type(self.given, float))
        layers[0], layers.reshape(6, -1)[1:, self.held] = self.given, [*self.marked, numbers]
        layers[:4] *= self.scale
        layers[:3] += self.origin
        layers = np.moveaxis(layers, [1 + axis for axis in channels], range(1, 1 + len(channels)))
        return layers.reshape(6, -1, *layers.shape[1 + len(channels) :])

    @property
    def places(self) -> list[Axis]:
        """The axes that are left within one channel."""
        return [axis for axis in self.axes if axis.kind != "variables"]


@dataclass(frozen=True)
class HeldOut:
    sheets: tuple[_Sheet, ...]
    channels: list[int]  # the sheets' axes of variables, in the order that the data had them
    coding: Coding | None

    @staticmethod
    def of(audit: Exam, guess: Guess, study: Study, coding: Coding | None) -> "HeldOut":
        marked, sheets = np.stack([audit.truth, *guess, audit.weights]), []
        for sheet in audit.sheets:
            origin, scale = (
                np.broadcast_to(x, audit.shape)[sheet.crop] for x in (study.units.origin, study.units.scale)
            )
            own, marked = np.split(marked, [len(sheet.held)], axis=1)
            sheets.append(
                _Sheet(
                    sheet.block.given(),
                    sheet.block.data.axes,
                    origin,
                    scale,
                    sheet.held,
                    sheet.crop,
                    audit.shape,
                    own,
                )
            )
        order = study.layout.order or range(len(audit.shape))
        return HeldOut(tuple(sheets), sorted(study.problem.variables, key=order.__getitem__), coding)

    @cached_property
    def _layers(self) -> list[np.ndarray]:
        return [sheet.by_channel(self.channels) for sheet in self.sheets]

    def marks(self, variable: int) -> Marked | None:
        """None if no cell of that variable was held out."""
        coding = None if self.coding is None or self.coding.plain else self.coding
        kind = coding.kinds[variable] if coding else None
        # The held-out cells of a running total are decoded alone, without the lines that they lie on.
        kind = Number() if isinstance(kind, Cumulative) else kind
        channels = coding.channels[variable] if coding else slice(variable, variable + 1)
        blocks = [np.moveaxis(layers[:, channels], 1, -1) for layers in self._layers]
        held = [~np.isnan(block[1]).any(axis=-1) for block in blocks]
        truth, fills, told, weights, numbers = np.concatenate(
            [b[1:, at] for b, at in zip(blocks, held, strict=True)], 1
        )
        if not len(truth):
            return None

        # A user would take means and lines of the values themselves, but not of angles or labels.
        single = kind is None or kind.channels == 1
        given = [_decoded(kind, block[0])[..., None] if single else block[0] for block in blocks]
        mean = np.nanmean(np.concatenate([x.reshape(-1, x.shape[-1]) for x in given]), axis=0)
        lines = (_lines(x, sheet.places, at) for x, sheet, at in zip(given, self.sheets, held, strict=True))
        simple = [np.broadcast_to(mean, truth.shape), *map(np.concatenate, zip(*lines, strict=True))]
        simple = [_decoded(None if single else kind, np.where(np.isnan(x), mean, x)) for x in simple]
        return Marked(
            _decoded(kind, truth),
            _decoded(kind, fills, told),
            simple[0],
            simple[1:],
            weights[:, 0].real,
            len(np.unique(numbers[:, 0])),
        )


def _decoded(kind: Number | None, encoded: np.ndarray, std: np.ndarray | None = None) -> np.ndarray:
    """Fills with their expected error, or without one, values that are known."""
    first = encoded[..., 0]
    if kind is None:
        return first
    guess = Guess(np.nan_to_num(encoded), np.zeros_like(encoded) if std is None else std)
    values = kind.decode(guess, np.full_like(first, np.nan), np.full(first.shape, std is not None)).mean
    return np.where(np.isnan(first), np.nan, values)


def _lines(given: np.ndarray, axes: list[Axis], held: np.ndarray) -> list[np.ndarray]:
    """The held cells' interpolations along each ordered axis. A time axis that was folded is one axis."""
    pair = fold_of(axes)
    lines = [
        linear_fill(given, index, axis.positions)[held]
        for index, axis in enumerate(axes)
        if axis.kind == "ordered" and index not in (pair or ())
    ]
    if pair:
        lines.append(part(linear_fill(join(given, pair), -1), pair, given.shape)[held])
    return lines
