"""A pandas DataFrame or Series, wide or long. Its keys make the grid, and each value column is a variable."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tenfill.containers.bare import nonzero
from tenfill.containers.calendar import better_clock, fold
from tenfill.containers.categories import Labels, refusal
from tenfill.containers.cube import Change, Coordinate, Cube, Roles, Storage, Variable
from tenfill.containers.hints import Hints, Spared
from tenfill.containers.names import POSITION, is_label, is_named, places_rows
from tenfill.containers.table.keys import Key, as_numpy, find_keys, is_plain, placed
from tenfill.containers.table.rows import Rows, absent_cells, in_order, merged_order, span
from tenfill.errors import InputError, check_names, listed
from tenfill.problem import Axis

_FIRST_STEPS = 4000

_check_names = partial(check_names, lacking="The table has no column")


class Table:
    labelled = True

    def __init__(
        self,
        data: pd.DataFrame | pd.Series,
        variables: Sequence[Hashable] | None,
        keys: Sequence[Hashable] | None,
        add_rows: bool,
        day_first: bool | None,
        hints: Hints,
        roles: Roles,
    ) -> None:
        self._data, self._hints, self._roles = data, hints, roles
        frame = data.to_frame() if isinstance(data, pd.Series) else data.copy(deep=False)
        frame.attrs = {}  # pandas would copy them for every column
        _check(frame)
        _check_names(roles.ignored, frame.columns)
        self._frame, self._levels = frame, _levels(frame)
        self._rows = np.arange(len(frame))  # for each row of the result, the given row; -1 if it was added
        if isinstance(data, pd.Series):
            variables = list(frame)
        self._keys = self._find_keys(keys, variables or (), day_first)
        self._fixed = {*hints.computed, *(name for k in self._keys for name in k.columns)}
        # Dictionaries, which keep their order and are quick to search in a table of thousands of columns.
        self._measured = {name: None for name, column in frame.items() if not self._role(name, column)}
        self._names = dict.fromkeys(self._choose(variables))
        self._context = [name for name in self._measured if name not in self._names]
        self._grid = span(self._keys, len(frame), len(self._names) + len(self._context))
        if not self._keys and hints.spacers is not None and not add_rows:
            self._grid = in_order(~hints.spacers)
        self._given, self._nowhere = frame, self._grid.cells < 0

        absent = absent_cells(self._grid, self._keys)
        self.facts: dict[str, Any] = {"keys": [key.name for key in self._keys], "absent_rows": len(absent)}
        used = {*self._names, *(name for key in self._keys for name in key.columns)}
        if others := [str(name) for name in frame if name not in used]:
            self.facts["not_filled"] = others
        if add_rows and len(absent):
            self.facts["added_rows"] = len(absent)
            self._add_rows(absent)
        self.cubes = [self._cube()]

    def spared(self) -> Iterator[Spared]:
        frame, nowhere = self._given, self._nowhere
        yield Spared(None, "keyless_row" if self._keys else "empty_row", frame[nowhere].isna().to_numpy())
        for name, column in frame.items():
            if name not in self._names:
                own = column[~nowhere]
                numbers, gaps = _numbers(own), self._gaps(own)
                cells = gaps if numbers is None else Variable(name, numbers, gaps)
                reason = self._role(name, column) or "not_named"
                is_category = reason == "text" and gaps.any() and self._is_category(column)
                yield Spared(name, "category" if is_category else reason, cells)

    def covariates(self, cube: Cube) -> Iterator[Variable]:
        for name, column in self._frame.items():
            if name not in self._names and name not in self._fixed:
                is_position = self._role(name, column) == "coordinate" and is_named(name, POSITION)
                if is_position or self._is_category(column):
                    yield self._variable(name)

    def align(self, cells: Any, cube: Cube, variable: Variable) -> np.ndarray | None:
        if isinstance(cells, str):
            _check_names([cells], self._frame.columns)
            return self._grid.scatter(_marks(self._frame[cells]))
        if isinstance(cells, pd.DataFrame):
            if cells.columns.intersection(list(self._names)).empty:
                raise InputError(
                    "The marks have none of the table's value columns. Give them its column names."
                )
            if variable.name not in cells:
                return None
            cells = cells[variable.name]
        if isinstance(cells, pd.Series):
            marks: np.ndarray | None = _marks(self._on_given_rows(cells))
        else:
            marks = self._column_of(np.asarray(nonzero(cells)), variable.name)
        return None if marks is None else self._grid.scatter(np.append(marks, False)[self._rows])

    def replace(self, changes: Mapping[Hashable, Change]) -> Any:
        columns = dict(self._frame.items())
        for name, change in changes.items():
            where = self._grid.gather(change.where)
            if where.any():
                column = columns[name]
                is_sparse = isinstance(column.dtype, pd.SparseDtype)  # which cannot be written to
                array = (column.to_numpy() if is_sparse else column.array).copy()
                new = self._grid.gather(change.values)[where]
                array[where] = array[labels.examples[new]] if (labels := self._coded(column)) else new
                columns[name] = pd.Series(array, column.index, column.dtype)
        filled = self._like_data(list(columns.values()), self._frame.columns)
        filled.attrs = deepcopy(self._data.attrs)
        return filled

    def label(self, arrays: Mapping[Hashable, np.ndarray]) -> Any:
        names = self._frame.columns[self._frame.columns.isin(list(arrays))]
        return self._like_data([self._grid.gather(arrays[name]) for name in names], names)

    def _like_data(self, columns: Sequence[Any], names: pd.Index) -> Any:
        frame = pd.DataFrame(dict(enumerate(columns)), self._frame.index, copy=True).set_axis(names, axis=1)
        if isinstance(self._data, pd.DataFrame):
            return frame
        series = frame.iloc[:, 0]
        series.name = self._data.name
        return series

    def _find_keys(
        self, named: Sequence[Hashable] | None, variables: Sequence[Hashable], day_first: bool | None
    ) -> list[Key]:
        frame, index = self._frame, self._frame.index
        rows = pd.RangeIndex(len(index)) if self._levels else index  # as messages name them
        columns = {name: pd.Series(index.get_level_values(i), rows) for i, name in enumerate(self._levels)}
        columns |= {name: column.set_axis(rows) for name, column in frame.items()}
        if named is None:
            named = self._levels if index.nlevels > 1 else self._hints.keys
        elif list(named) == ["none"] and "none" not in columns:
            return []
        if named is not None:
            named = list(dict.fromkeys(named))
            _check_names(named, columns)
        coordinate = self._levels[0] if len(self._levels) == 1 else None
        offered = {
            name: column
            for name, column in columns.items()
            if name in (named or ()) or not (name in variables or name in self._roles.ignored)
        }
        used = np.logical_or.reduce([column.notna().to_numpy() for column in columns.values()])
        if not (offered and used.any()):
            return []
        offered = offered if used.all() else {name: column[used] for name, column in offered.items()}
        keys = [key.among(used) for key in find_keys(offered, named, coordinate, day_first)]
        if keys and (lost := ~placed(keys)).any():
            lost[lost] = (
                frame.loc[lost, ~frame.columns.isin(self._hints.computed)].notna().any(axis=1).to_numpy()
            )
            if lost.any():
                key = next(key for key in keys if key.codes[lost.argmax()] < 0)
                raise InputError(
                    f"Row {rows[lost.argmax()]} has no valid {key.name}. Give it one, or drop the row."
                )
        return keys

    def _choose(self, variables: Sequence[Hashable] | None) -> list[Hashable]:
        if variables:
            _check_names(variables, self._frame.columns)
            for name in variables:
                if name in self._fixed:
                    raise InputError(f"{name!r} holds keys or formulas. Fill a column of values.")
                if _numbers(column := self._frame[name]) is None and not self._is_category(column):
                    raise refusal(name, self._labels(column))
            return [name for name in self._frame if name in variables]
        if not (names := list(self._measured)):
            raise InputError(
                f"No column holds measurements among: {listed(self._frame.columns)}. "
                "To fill a category, flags or coordinates, name them with variables= (--var)."
            )
        return names

    def _role(self, name: Hashable, column: pd.Series) -> str | None:
        """Why a column is not filled unasked. None for measurements."""
        if name in self._roles.ignored:
            return "ignored"
        if name in self._hints.computed:
            return "computed"
        if (numbers := _numbers(column)) is None:
            return "text"
        if name in self._roles.categories and name not in self._fixed:
            return "category"
        if name in self._fixed or places_rows(name):
            return "coordinate"
        return "flags" if is_label(name, numbers[column.notna().to_numpy()]) else None

    def _is_category(self, column: pd.Series) -> bool:
        role = None if column.name in self._measured else self._role(column.name, column)
        if column.name in self._fixed or role not in ("text", "flags", "category"):
            return False
        if role == "flags" and isinstance(self._data, pd.Series):  # nobody had to name it
            return False
        labels = self._labels(column)
        return labels is not None and (labels.are_few or column.name in self._roles.categories)

    def _gaps(self, column: pd.Series) -> np.ndarray:
        gaps = column.isna().to_numpy()
        if self._hints.gap_words and column.name not in self._fixed and _numbers(column) is None:
            return gaps | column.isin(self._hints.gap_words).to_numpy()
        return gaps

    def _labels(self, column: pd.Series) -> Labels | None:
        return Labels.of(column.array, self._gaps(column))

    def _coded(self, column: pd.Series) -> Labels | None:
        """The labels of a column that the core cannot be given as it is."""
        return self._labels(column) if _numbers(column) is None else None

    def _cube(self) -> Cube:
        variables, context = (tuple(map(self._variable, names)) for names in (self._names, self._context))
        absent = ~self._grid.present
        if not self._keys:
            return Cube(variables, (Axis(),), ("row",), context=context)
        first = self._keys[0]
        times = folding = None
        if first.is_time and first.labels.dtype.kind in "mM":
            times = as_numpy(first.labels)
            if times.dtype.kind == "M":
                # The first weeks show a rhythm, but a change of the clocks may come at any time.
                level = _level(variables, _FIRST_STEPS if first.labels.tz is None else len(times))
                folding = fold(times, level)
                if first.labels.tz is not None:
                    folding = better_clock(folding, first.labels.tz_localize(None).to_numpy(), level)
        return Cube(
            variables,
            tuple(key.axis for key in self._keys),
            tuple(key.name for key in self._keys),
            time=0 if first.is_time else None,
            times=times,
            folding=folding,
            absent=absent if absent.any() else None,
            context=context,
            coordinates={axis: Coordinate(key.labels.to_numpy()) for axis, key in enumerate(self._keys)},
        )

    def _variable(self, name: Hashable) -> Variable:
        column, storage = self._frame[name], self._hints.storage.get(name, Storage())
        gaps = ~self._grid.scatter(~self._gaps(column) & (self._rows >= 0))
        if labels := self._coded(column):
            codes, meanings = self._grid.scatter(labels.codes), list(column.array[labels.examples])
            return Variable(name, codes, gaps, kind="category", holds="codes", labels=meanings)
        numbers = _numbers(column)
        assert numbers is not None
        kind = "category" if self._is_category(column) else ""
        return Variable(name, self._grid.scatter(numbers), gaps, storage, kind=kind)

    def _add_rows(self, cells: np.ndarray) -> None:
        """Take in a row for each of these cells, with its keys and whatever they determine."""
        frame, given = self._frame, len(self._frame)
        order = merged_order(self._grid, self._keys, cells)
        places = np.unravel_index(cells[order[order >= given] - given], self._grid.shape)
        self._rows = np.where(order < given, order, -1)
        spelled: dict[Hashable, Any] = {}
        for key, place in zip(self._keys, places, strict=True):
            spelled |= key.spell(key.labels[place])

        def extended(name: Hashable, column: pd.Series | pd.Index) -> pd.Series:
            column = pd.Series(column).reset_index(drop=True)
            new = spelled.get(name)
            if new is None and name not in self._names and is_plain(column):
                new = _implied(column, self._keys, places)
            return _with_rows(column, self._rows, new)

        if self._levels:
            levels = [extended(name, frame.index.get_level_values(i)) for i, name in enumerate(self._levels)]
            index = pd.MultiIndex.from_arrays(levels) if levels[1:] else pd.Index(levels[0])
        else:
            index = _with_rows(
                pd.Series(frame.index), self._rows, frame.index.max() + 1 + np.arange(len(cells))
            )
        columns = dict(enumerate(extended(name, column) for name, column in frame.items()))
        index = (index if self._levels else pd.Index(index)).set_names(frame.index.names)
        self._frame = pd.DataFrame(columns).set_axis(frame.columns, axis=1).set_axis(index)
        self._grid = Rows(self._grid.shape, np.append(self._grid.cells, cells)[order])

    def _on_given_rows(self, marks: pd.Series) -> pd.Series:
        index = self._data.index
        if marks.index.equals(index):
            return marks
        if not (marks.index.is_unique and index.isin(marks.index).all()):
            raise InputError("The marks have other rows than the table. Give them its index.")
        return marks.reindex(index)

    def _column_of(self, marks: np.ndarray, name: Hashable) -> np.ndarray | None:
        """This variable's part of marks for each row, each column or both."""
        rows = len(self._data)
        if marks.shape in ((rows,), (rows, 1), ()):
            return np.broadcast_to(marks.ravel(), rows)
        for names in (list(self._frame), list(self._names)):
            if marks.shape in ((rows, len(names)), (1, len(names)), (len(names),)):
                if name in names:
                    return np.broadcast_to(marks[..., names.index(name)], rows)
                if name not in self._context:  # they say nothing of a covariate
                    return None
        raise InputError(
            f"Marks of shape {marks.shape} do not fit a table of shape {self._frame.shape}. "
            "Give one for each row or each cell, or name a column."
        )


def _check(frame: pd.DataFrame) -> None:
    if frame.empty:
        raise InputError(
            "The table has no rows or no columns, so there is nothing to fill. Check what was read."
        )
    if not frame.columns.is_unique:
        raise InputError(
            f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )


def _levels(frame: pd.DataFrame) -> list[Hashable]:
    """A name for each level of the index, and none for one that only numbers the rows."""
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind in "iu":
        return []
    names = list(index.names)
    clashes = (name is None or name in frame.columns or names.count(name) > 1 for name in names)
    spare = [f"index level {i}" for i in range(len(names))] if names[1:] else ["the index"]
    return [spare[i] if clash else names[i] for i, clash in enumerate(clashes)]


def _numbers(column: pd.Series) -> np.ndarray | None:
    """The column in a NumPy type, with anything at its gaps. None if it does not hold numbers."""
    if column.dtype == object:
        if pd.api.types.infer_dtype(column) not in (
            "floating",
            "integer",
            "mixed-integer-float",
            "integer-na",
        ):
            return None
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind not in "iufc":
        return None
    if isinstance(column.dtype, np.dtype | pd.SparseDtype):
        return column.to_numpy()
    return column.to_numpy(column.dtype.numpy_dtype, na_value=0)


def _marks(column: pd.Series) -> np.ndarray:
    if _numbers(column) is None and pd.api.types.infer_dtype(column) != "boolean":
        raise InputError(f"The marks in {column.name!r} are not numbers. Use zeros and ones, or booleans.")
    return np.asarray(nonzero(column.to_numpy(float, na_value=np.nan)))


def _level(variables: Sequence[Variable], steps: int) -> np.ndarray:
    """At each time, the mean of a few series that are each in units of their own spread."""
    series = np.hstack(
        [
            np.where(np.asarray(each.gaps), np.nan, each.values.real).reshape(len(each.values), -1)[:, :8]
            for each in variables[:8]
        ]
    )
    ranks = pd.DataFrame(series[:steps]).rank(pct=True)
    return ranks.mean(axis=1).reindex(range(len(series))).to_numpy()


def _implied(column: pd.Series, keys: Sequence[Key], places: Sequence[np.ndarray]) -> Any:
    """The added rows' values of a column that one key determines, as a station does its latitude."""
    codes, values = pd.factorize(column)
    for key, place in zip(keys, places, strict=True):
        by_label = np.full(len(key.labels) + 1, -1)
        by_label[key.codes] = codes
        if not key.is_time and np.array_equal(by_label[key.codes], codes):
            return values.array.take(by_label[place], allow_fill=True)
    return None


def _with_rows(column: pd.Series, rows: np.ndarray, new: Any) -> pd.Series:
    """The column's cells at `rows`, and where those are -1 the new cells, or else gaps."""
    added = rows < 0
    fresh = pd.Series(column.array.take(rows[added], allow_fill=True) if new is None else new)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub" and fresh.hasnans:
        column = column.convert_dtypes()  # NumPy's integers and booleans have no gap
    if not isinstance(column.dtype, pd.CategoricalDtype):
        fresh = fresh.astype(column.dtype)
    else:
        column = column.cat.add_categories(
            pd.Index(fresh.dropna().unique()).difference(column.cat.categories)
        )
        fresh = fresh.astype(object).astype(column.dtype)
    joined = pd.concat([column, fresh], ignore_index=True)
    return joined.take(np.where(added, len(column) + np.cumsum(added) - 1, rows)).reset_index(drop=True)
