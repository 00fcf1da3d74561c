"""Decides what each column of a table is, and turns its cells into numbers."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from tf_ssl.data import cells
from tf_ssl.data.dataset import Part
from tf_ssl.data.schema import Column
from tf_ssl.data.tables import Table
from tf_ssl.errors import InputError, listed, unknown

MAX_CATEGORIES = 100  # rarer ones count as unseen
UNSEEN = -1
DATE_PARTS = ("days", "month", "day_of_week", "hour")

_ID_NAME = re.compile(
    r"(?i:unnamed: \d+|index|idx|row ?(names?|number)?|#|level_0|__index_level_\d+__"
    r"|(.*[ _.-])?(id|uuid|guid))|.*[a-z]I[dD]"
)
_SERIAL_NAME = re.compile(r"(?i:(.*[ _.-])?(no|nr|num|number|key|code|serial)\.?)")


class _Useless(Exception):
    """Says why a column is no feature."""


def take_target(table: Table, target: str | None, where: str) -> Part:
    """The other columns, and the target's cells as their labels."""
    if target is None:
        return Part(table)
    name = find(table.frame.columns, [target]).get(target)
    if name is None:
        raise unknown(f"target column in {where}:", target, table.frame.columns)
    return Part(table._replace(frame=table.frame.drop(columns=name)), table.frame[name])


def learn(table: Table) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The inputs that a table offers, and notes on the columns that it leaves out."""
    columns: list[Column] = []
    notes: list[str] = []
    left_out: dict[str, list[str]] = {}
    for name, column in table.frame.items():
        try:
            columns += _learn_column(name, column, table.decimal_mark, notes)
        except _Useless as reason:
            left_out.setdefault(str(reason), []).append(name)
    notes += [f"Left out {listed(names)}: {reason}." for reason, names in left_out.items()]
    if not columns:
        raise InputError(" ".join(["No column can be learned from.", *notes, "Add measurements."]))
    return tuple(columns), tuple(notes)


def encode(table: Table, columns: tuple[Column, ...]) -> np.ndarray:
    """(rows, inputs) float64, with NaN for a missing cell."""
    found = find(table.frame.columns, [column.name for column in columns])
    missing = list(dict.fromkeys(column.name for column in columns if column.name not in found))
    if missing:
        spare = [name for name in table.frame.columns if name not in found.values()]
        nearest = get_close_matches(missing[0], spare, n=1)
        hint = f"Rename {nearest[0]!r} if that is it." if nearest else "Add what is missing."
        raise InputError(f"The model needs columns that are missing: {listed(missing)}. {hint}")
    x = np.empty((len(table.frame), len(columns)), order="F")
    times: dict[str, pd.Series] = {}
    for place, column in enumerate(columns):
        values = table.frame[found[column.name]]
        if column.kind == "category":
            x[:, place] = _codes(values, column.categories)
        elif column.kind in DATE_PARTS:
            if column.name not in times:
                times[column.name] = _times(values, column.day_first)
            x[:, place] = _date_part(times[column.name], column.kind)
        else:
            x[:, place] = _numbers(values, table.decimal_mark, column.kind)
    return x


def notes_on_unseen(x: np.ndarray, columns: tuple[Column, ...]) -> tuple[str, ...]:
    """A file that spells its categories otherwise would get worse answers, and no error."""
    counts = {
        column.name: np.count_nonzero(x[:, place] == UNSEEN)
        for place, column in enumerate(columns)
        if column.kind == "category"
    }
    return tuple(
        f"In {count:,} of {len(x):,} rows, {name!r} holds none of the model's categories."
        for name, count in counts.items()
        if count
    )


def find(header: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """The header's spelling of each name that it has. An exact match wins."""
    spellings: dict[str, list[str]] = {}
    for name in header:
        spellings.setdefault(cells.key(name), []).append(name)
    names = list(names)
    exact, found = set(names), {}
    for name in names:
        alike = spellings.get(cells.key(name), [])
        matches = [name] if name in alike else [other for other in alike if other not in exact]
        if len(matches) > 1:
            raise InputError(f"{listed(matches)} could each be the column {name!r}. Rename one.")
        if matches:
            found[name] = matches[0]
    return found


def named(table: Table, header: tuple[str, ...]) -> Table:
    """Gives the training table's names to columns that have only positions, as an array's do."""
    names = list(table.frame.columns)
    if names != [str(place) for place in range(len(names))] or set(names) & set(header):
        return table
    if len(names) != len(header):
        raise InputError(
            f"The rows have {len(names)} unnamed columns, but the model was trained on "
            f"{len(header)}: {listed(header)}. Give those, in order or by name."
        )
    return table._replace(frame=table.frame.set_axis(header, axis=1))


def by_position(table: Table, count: int) -> tuple[Column, ...]:
    """The inputs for a model that was trained on an array, and so knows no names."""
    names = list(table.frame.columns)
    if len(names) > count:
        names = [name for name in names if not _ID_NAME.fullmatch(name)]
    return tuple(Column(name, "number") for name in names)


def _learn_column(name: str, column: pd.Series, mark: str | None, notes: list[str]) -> list[Column]:
    if _ID_NAME.fullmatch(name):
        raise _Useless("named like an id or a saved index")
    if pd.api.types.is_bool_dtype(column):
        return _learn_numbers(name, _numbers(column, mark, "boolean"), "boolean")
    if _holds_numbers(column):
        return _learn_numbers(name, _numbers(column, mark, "number"), "number")
    if (plain := cells.plain_numbers(column, mark)) is not None:
        return _learn_numbers(name, plain, "number")
    text, rows = cells.spellings(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        present = ~text.isin(cells.NO_VALUE).to_numpy(bool)
        counts = np.bincount(rows) * present
        if text[~text.isin(cells.MISSING)].isin(cells.BOOLEANS).all():
            return _learn_numbers(name, _numbers(column, mark, "boolean"), "boolean")
        values = cells.numbers(text, mark, name)
        if _nearly_all(~np.isnan(values), counts):
            _refuse_strays(column, (present & np.isnan(values))[rows], "a number")
            return _learn_numbers(name, values[rows], "number")
        if _nearly_all(cells.look_like_dates(text), counts):
            return _learn_dates(name, column, cells.day_comes_first(text, None, name))
        if not np.isnan(values).all():
            example = text[present & np.isnan(values)].iloc[0]
            notes.append(f"Column {name!r} mixes numbers with text such as {example!r}.")
    return _learn_categories(name, text, rows, notes)


def _nearly_all(fits: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the other spellings are slips, and not levels such as the last of 1, 2, 3, 4+."""
    good, strays = counts[fits].sum(), counts[~fits & (counts > 0)]
    if not strays.size:
        return bool(good)
    if np.count_nonzero(counts) <= 12 and strays.min() > 1:
        return False
    return bool(good >= 9 * strays.sum() or (strays.sum() == 1 and good >= 3))


def _learn_numbers(name: str, values: np.ndarray, kind: str) -> list[Column]:
    if not _varies(values):
        raise _Useless("the same in every row")
    consecutive = np.round(values.min()) + np.arange(len(values))
    if len(values) >= 10 and np.array_equal(np.sort(values), consecutive):
        raise _Useless("numbers the rows")
    is_whole = np.array_equal(values, np.round(values))
    if _SERIAL_NAME.fullmatch(name) and is_whole and len(np.unique(values)) == len(values) >= 30:
        raise _Useless("named like a serial number, and different in every row")
    return [Column(name, kind)]


def _learn_dates(name: str, column: pd.Series, day_first: bool | None) -> list[Column]:
    times = _times(column, day_first)
    if not _varies(_date_part(times, "days")):
        raise _Useless("the same in every row")
    parts = [p for p in DATE_PARTS if p == "days" or _varies(_date_part(times.dropna(), p))]
    return [Column(name, part, day_first=day_first) for part in parts]


def _learn_categories(
    name: str, text: pd.Series, rows: np.ndarray, notes: list[str]
) -> list[Column]:
    counts = pd.Series(np.bincount(rows)).groupby(text).sum()
    if len(counts) == 1:
        raise _Useless("the same in every row" + ", but for case and spaces" * (len(text) > 1))
    # Missing is an input of its own, so one spelling of it loses nothing. Beside a blank,
    # though, NA may be North America.
    absent = counts.index.intersection(list(cells.MISSING))
    counts = counts.drop(absent if len(absent) == 1 else [""], errors="ignore")
    all_differ = len(counts) == counts.sum() >= 5
    if all_differ or len(counts) > max(20, counts.sum() / 2):
        raise _Useless("names or free text, different in most rows")
    if len(counts) > MAX_CATEGORIES:
        notes.append(f"Kept the commonest {MAX_CATEGORIES} of {len(counts):,} values of {name!r}.")
    if text.duplicated().any():
        merged = text[text.duplicated()].iloc[0]
        notes.append(f"In {name!r}, the spellings of {merged!r} count as one category.")
    return [Column(name, "category", tuple(sorted(counts.nlargest(MAX_CATEGORIES).index)))]


def _varies(values: np.ndarray) -> bool:
    missing = np.isnan(values)
    return not missing.all() and bool(missing.any() or values.min() < values.max())


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "biufm"


def _numbers(column: pd.Series, mark: str | None, kind: str) -> np.ndarray:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if _holds_numbers(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    if (plain := cells.plain_numbers(column, mark)) is not None:
        return plain
    text, rows = cells.spellings(column)
    values = cells.numbers(text, mark, column.name)
    if kind == "boolean":
        values = np.where(np.isnan(values), [cells.BOOLEANS.get(t, np.nan) for t in text], values)
    strays = np.isnan(values) & ~text.isin(cells.NO_VALUE).to_numpy(bool)
    _refuse_strays(column, strays[rows], "yes or no" if kind == "boolean" else "a number")
    return values[rows]


def _codes(column: pd.Series, categories: tuple[str, ...]) -> np.ndarray:
    text, rows = cells.spellings(column)
    known: dict[str, float] = dict.fromkeys(cells.MISSING, np.nan)
    for code, category in enumerate(categories):
        known[category] = code
        # One blank cell makes pandas turn a column of 1, 2 into 1.0, 2.0.
        known.setdefault(category[:-2] if category.endswith(".0") else f"{category}.0", code)
    return np.array([known.get(spelling, UNSEEN) for spelling in text], np.float64)[rows]


def _times(column: pd.Series, day_first: bool | None) -> pd.Series:
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.as_unit("us")
    text, rows = cells.spellings(column)
    times = cells.dates(text, cells.day_comes_first(text, day_first, column.name))
    strays = times.isna() & ~text.isin(cells.NO_VALUE)
    _refuse_strays(column, strays.to_numpy(bool)[rows], "a date")
    return times.iloc[rows]


def _date_part(times: pd.Series, part: str) -> np.ndarray:
    if part == "days":
        values = (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    else:
        values = getattr(times.dt, part)
    return values.to_numpy(np.float64, na_value=np.nan)


def _refuse_strays(column: pd.Series, strays: np.ndarray, expected: str) -> None:
    if strays.any():
        row = int(strays.argmax())
        cell = str(column.iloc[row])[:60]
        raise InputError(
            f"Row {row} (counting from 0) of column {column.name!r} holds {cell!r}, "
            f"which is not {expected}. Correct it or leave it blank."
        )
