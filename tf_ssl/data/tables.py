"""Finds the table in a CSV, Excel or Parquet file."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tf_ssl.data import cells, dialect, limits
from tf_ssl.errors import InputError, refusing

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq")
HEAD_ROWS = 100  # the header is looked for in these
_UNIT = r"(?:[(\[]\D.*[)\]]|[-:=]*)"  # (cm), [kg], a rule, or nothing


class Table(NamedTuple):
    frame: pd.DataFrame  # one row per data row, under tidy names
    decimal_mark: str | None  # None where the table does not show it
    notes: tuple[str, ...] = ()


def read(path: Path, expected: Sequence[str]) -> Table:
    """The expected column names help to pick the sheet and the header row."""
    wanted = {cells.key(name) for name in expected}
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        with refusing(f"Cannot read {path} as Parquet", "Save it again"):
            return _read_parquet(path, wanted)
    if suffix in (".xlsx", ".xlsm"):
        with refusing(f"Cannot read {path} as an Excel workbook", "Save it again"):
            return _read_workbook(path, wanted)
    with refusing(f"Cannot read {path} as a table", "Check its quotes and separators"):
        return _read_text(path, wanted)


def from_frame(frame: pd.DataFrame, usual_mark: str | None = ".") -> Table:
    limits.check_table("The table", *frame.shape)
    if frame.empty:
        raise InputError(
            f"The table has {len(frame)} rows and {frame.shape[1]} columns. Give it some data."
        )
    names = [cells.tidy(name) for name in frame.columns]
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{count} columns are called {name!r}. Start the table with a header row that gives "
            "each column its own name."
        )
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    return Table(frame, cells.decimal_mark(frame, usual_mark))


def from_array(array: np.ndarray) -> Table:
    """A table whose columns are called 0, 1, 2 and so on."""
    text_decoded = array.astype(str) if array.dtype.kind == "S" else array
    return from_frame(pd.DataFrame(text_decoded).infer_objects())


def _read_parquet(path: Path, wanted: set[str]) -> Table:
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    limits.check_table(path, about.num_rows, about.num_columns)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check(path, size, limits.MAX_ARRAY_BYTES, "bytes unpacked")
    frame = pd.read_parquet(path)
    asked_for = [name for name in frame.index.names if name and cells.key(name) in wanted]
    asked_for = [name for name in asked_for if name not in frame.columns]
    return from_frame(frame.reset_index(asked_for) if asked_for else frame)


def _read_workbook(path: Path, wanted: set[str]) -> Table:
    import openpyxl

    limits.check_archive(path, limits.MAX_TEXT_BYTES)
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = max(book.worksheets, key=lambda sheet: _promise(sheet, wanted))
        rows = _sheet_rows(sheet)
    limits.check_table(path, len(rows), max(map(len, rows), default=0))
    if not rows:
        raise InputError(f"{path} is empty. Give it a header row and some data.")
    start = _header_row(rows[:HEAD_ROWS], wanted)
    notes = [f"Read the sheet {sheet.title!r} only."] if len(book.worksheets) > 1 else []
    return _under_header(path, pd.DataFrame(rows[start:], dtype="string"), ".", notes)


def _promise(sheet: Any, wanted: set[str]) -> tuple[bool, int, int]:
    """Ranks a sheet of data above a cover sheet or a summary."""
    head = _sheet_rows(sheet, HEAD_ROWS)
    found = max((len(wanted.intersection(map(cells.key, row))) for row in head), default=0)
    return sheet.sheet_state == "visible", found, len(head)


def _sheet_rows(sheet: Any, limit: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    rows, count = [], 0
    for row in islice(sheet.values, limit):
        count += len(row)
        limits.check(f"The sheet {sheet.title!r}", count, limits.MAX_CELLS, "cells or more")
        if any(cell is not None for cell in row):
            rows.append(["" if cell is None else str(cell) for cell in row])
    return rows


def _read_text(path: Path, wanted: set[str]) -> Table:
    limits.check(path, path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes", "Save it as Parquet")
    text, notes = dialect.decoded(path)
    lines = list(islice(io.StringIO(text[:4_000_000], newline=""), HEAD_ROWS))
    separator = dialect.separator(lines, or_spaces=path.suffix.lower() == ".txt")
    head = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if not any(map(_filled, head)):
        raise InputError(f"{path} is empty. Give it a header row and some data.")
    start = _header_row(head, wanted)
    width = max(map(len, head[start:]))
    limits.check_table(path, max(text.count("\n"), text.count("\r")), width)
    grid = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        names=range(width),
        skiprows=start,
        skipinitialspace=True,
        dtype="string",
        na_filter=False,
    )
    overflowing = grid.index[(grid.iloc[:, len(head[start]) :] != "").any(axis=1)]
    if len(overflowing):
        raise InputError(
            f"Row {overflowing[0] - 1} of {path} has more cells than the header's "
            f"{len(head[start])}. Name every column, and quote cells that hold {separator!r}."
        )
    unended = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    if unended.strip() and unended.count(separator) + 1 < len(head[start]):
        notes.append("The file ends in the middle of a row. If it was cut short, get all of it.")
    # Only between commas, or where there is none, is a decimal point safe to assume.
    has_points = separator == "," or (separator != ";" and "," not in "".join(lines[start + 1 :]))
    return _under_header(path, grid, "." if has_points else None, notes)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_row(head: list[list[str]], wanted: set[str]) -> int:
    """The first row that spans the table and names what is wanted. Titles do neither."""
    counts = sorted(count for count in map(_filled, head) if count)
    usual = counts[len(counts) // 2]
    wide = [place for place, row in enumerate(head) if _filled(row) > usual / 2]
    return max(wide, key=lambda place: len(wanted.intersection(map(cells.key, head[place]))))


def _under_header(
    path: Path, grid: pd.DataFrame, usual_mark: str | None, notes: list[str]
) -> Table:
    """Keeps the data rows of a grid of text whose first row is the header."""
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = grid != ""
    is_data = filled.any(axis=1) & (grid != grid.iloc[0]).any(axis=1)  # joined files repeat it
    grid = grid.loc[:, filled.any()]
    header, body = grid.iloc[0], grid[is_data]
    if len(body) and body.iloc[0].str.fullmatch(_UNIT).all():
        notes.append("Left out the line of units or dashes under the header.")
        body = body.iloc[1:]
    while len(body) and len(notes) < 10 and _is_footer(body.iloc[-1]):
        notes.append(f"Left out the closing line {' '.join(body.iloc[-1]).strip()[:60]!r}.")
        body = body.iloc[:-1]
    if body.empty:
        raise InputError(f"{path} has no rows under its header. Give it some data.")
    table = from_frame(body.set_axis(list(header), axis=1), usual_mark)
    return table._replace(notes=tuple(notes))


def _is_footer(row: pd.Series) -> bool:
    """A total, or a remark or a rule alone in the first cell."""
    filled = [cell for cell in row if cell]
    if cells.key(filled[0]).rstrip(":") in ("total", "totals", "grand total"):
        return len(filled) < len(row)
    is_remark = len(filled[0].split()) > 2 or not filled[0].strip("`-=*")
    return len(row) > 2 and filled == [row.iloc[0]] and is_remark
